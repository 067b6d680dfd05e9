"""The few things that `keras.ops` does not offer: compiling, differentiating, looping and choosing a device.

`on_tensorflow.py` and `on_jax.py` each define all of the names below, and this module passes on those of the
library that Keras runs on. What each one does is told in `on_tensorflow.py`.
"""

from typing import TYPE_CHECKING

import keras

if TYPE_CHECKING or keras.backend.backend() != "jax":
    from . import on_tensorflow as _chosen
else:
    from . import on_jax as _chosen

LIBRARY: str = keras.backend.backend()

can_interpret = _chosen.can_interpret
cholesky_solve = _chosen.cholesky_solve
cond = _chosen.cond
fused = _chosen.fused
gpu_name = _chosen.gpu_name
grad = _chosen.grad
has_spare_core = _chosen.has_spare_core
interpret = _chosen.interpret
is_out_of_memory = _chosen.is_out_of_memory
jit = _chosen.jit
place = _chosen.place
split = _chosen.split
start = _chosen.start
take = _chosen.take
use_gpu = _chosen.use_gpu
uses_gpu = _chosen.uses_gpu
while_loop = _chosen.while_loop
