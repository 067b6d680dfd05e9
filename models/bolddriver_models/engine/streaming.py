"""The loop for a table that does not fit on the device.

The encoded rows stay on the host, and the usual loop runs there in Python, without being compiled. It
shuffles a *window* of rows at a time, enough for many mini-batches. For each window it copies just those rows
to the device, and a compiled program steps through them. A sum over all rows, as in validation, copies one
chunk of them at a time.
"""

from collections.abc import Callable
from functools import lru_cache

from keras import ops

from .. import backend
from ..core.tensors import Tensor
from ..methods.state import State
from .batches import RowLists
from .loop import Blueprint, Inputs, Loop


class StreamingLoop(Loop):
    """A `Loop` that sends each window of rows to the device as a small table of its own."""

    def step_through(self, state: State, key: Tensor, window: RowLists, end: Tensor) -> State:
        fed = self.inputs.examples.take(ops.reshape(window.index, (-1,)), self.dtype)
        # In that table the rows lie in the order of the window, so its index simply counts up.
        places = ops.reshape(ops.arange(len(fed.targets), dtype="int32"), window.index.shape)
        inputs = self.inputs._replace(examples=fed)
        return _compiled(self.blueprint)(inputs, state, key, window._replace(index=places), end)


@lru_cache(maxsize=2)
def _compiled(blueprint: Blueprint) -> Callable[..., State]:
    def step_through(inputs: Inputs, state: State, key: Tensor, window: RowLists, end: Tensor) -> State:
        return Loop(blueprint, inputs).step_through(state, key, window, end)

    return backend.jit(step_through)
