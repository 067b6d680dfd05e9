"""The few things that `keras.ops` does not offer: compiling, differentiating, looping and choosing a device.

`on_tensorflow.py` and `on_jax.py` define the same functions, and this module passes on those of the library
that Keras runs on. What each one does is told in `on_tensorflow.py`.
"""

from typing import TYPE_CHECKING

import keras

if TYPE_CHECKING or keras.backend.backend() != "jax":
    from .on_tensorflow import *  # noqa: F403
else:
    from .on_jax import *  # noqa: F403

LIBRARY: str = keras.backend.backend()
