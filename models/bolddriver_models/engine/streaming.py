"""The loop for examples that the device cannot hold.

They stay on the host, and the same loop runs uncompiled there. Only the steps through one window of
shuffled rows are compiled; sums over all rows fetch a chunk at a time.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from keras import ops

from .. import backend
from ..core.tensors import Tensor
from ..methods.state import State
from .batches import RowLists
from .loop import Blueprint, Inputs, Loop


class StreamingLoop(Loop):
    def step_through(self, state: State, key: Tensor, window: RowLists, end: Tensor) -> State:
        fed = self.inputs.examples.take(ops.reshape(window.index, (-1,)), self.dtype)
        places = ops.convert_to_tensor(
            np.arange(len(fed.targets), dtype=np.int32).reshape(window.index.shape)
        )
        inputs = self.inputs._replace(examples=fed)
        return _compiled(self.blueprint)(inputs, state, key, window._replace(index=places), end)


@lru_cache(maxsize=2)
def _compiled(blueprint: Blueprint) -> Callable[..., State]:
    def step_through(inputs: Inputs, state: State, key: Tensor, window: RowLists, end: Tensor) -> State:
        return Loop(blueprint, inputs).step_through(state, key, window, end)

    return backend.jit(step_through)
