"""The few things that `keras.ops` does not offer: compiling, differentiating and looping.

The product runs on TensorFlow. The JAX twin lets the engine be tried where only JAX has a GPU.
"""

from typing import TYPE_CHECKING

import keras

if TYPE_CHECKING or keras.backend.backend() != "jax":
    from . import on_tensorflow as _chosen
else:
    from . import on_jax as _chosen

OutOfMemory = _chosen.OutOfMemory
can_interpret = _chosen.can_interpret
cholesky_solve = _chosen.cholesky_solve
cond = _chosen.cond
fused = _chosen.fused
grad = _chosen.grad
has_gpu = _chosen.has_gpu
has_spare_core = _chosen.has_spare_core
interpret = _chosen.interpret
jit = _chosen.jit
place = _chosen.place
split = _chosen.split
take = _chosen.take
while_loop = _chosen.while_loop
