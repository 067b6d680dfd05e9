"""XLA keeps one core busy with the steps of small networks. So two halves of the models run side by side."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from keras import ops

from ..core.tensors import Tensor, halves_of, joined, part_of
from ..methods.state import State
from .loop import Inputs, Program


@dataclass(frozen=True)
class InHalves:
    """A `Program` for all networks, from one for half of them."""

    program: Program
    inputs: list[Inputs]
    """Each half's."""

    def __call__(self, _: Inputs, state: State, steps: Tensor) -> tuple[State, Tensor]:
        before = [part_of(state, networks) for networks in halves_of(state.weights.shape[0])]
        # The call without a step compiles, which is to happen once.
        with ThreadPoolExecutor(2 if steps else 1) as pool:
            after, histories = zip(*pool.map(self.program, self.inputs, before, [steps, steps]), strict=True)
        # A half stands still once all its networks have stopped.
        epoch, step = max(((half.epoch, half.step) for half in after), key=lambda at: tuple(map(int, at)))
        return joined(after)._replace(epoch=epoch, step=step), ops.concatenate(histories, axis=1)
