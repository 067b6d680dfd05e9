"""The few things that `keras.ops` does not offer: compiling, differentiating, mapping and looping.

The product runs on TensorFlow. The JAX twin lets the engine be tried where only JAX has a GPU.
"""

from typing import TYPE_CHECKING

import keras

if TYPE_CHECKING or keras.backend.backend() != "jax":
    from .on_tensorflow import OutOfMemory, cholesky_solve, cond, grad, jit, place, vmap, while_loop
else:
    from .on_jax import OutOfMemory, cholesky_solve, cond, grad, jit, place, vmap, while_loop

__all__ = ["OutOfMemory", "cholesky_solve", "cond", "grad", "jit", "place", "vmap", "while_loop"]
