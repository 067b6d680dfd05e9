"""Runs the two halves of a run's networks side by side, on two threads.

The steps of small networks are too short for XLA to share out, so one program keeps only one core busy. The
networks are independent of each other, and the halves have the same shapes, so one compiled program can run
twice at the same time.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from keras import ops

from ..core.tensors import Tensor, halves_of, joined, part_of
from ..methods.state import State
from .loop import Inputs, Program


@dataclass(frozen=True)
class InHalves:
    """A `Program` for all networks, made from a program for half of them."""

    program: Program
    inputs: list[Inputs]
    """The inputs of the first half and of the second. They stand in for those that a call passes."""

    def __call__(self, _: Inputs, state: State, steps: Tensor) -> tuple[State, Tensor]:
        before = [part_of(state, networks) for networks in halves_of(state.weights.shape[0])]
        # The first call takes no step, and compiles. With two threads it would compile twice.
        with ThreadPoolExecutor(2 if steps else 1) as pool:
            after, histories = zip(*pool.map(self.program, self.inputs, before, [steps, steps]), strict=True)
        # A half stands still once all its networks have stopped, so the one further on tells the epoch.
        epoch, step = max(((half.epoch, half.step) for half in after), key=lambda at: tuple(map(int, at)))
        return joined(after)._replace(epoch=epoch, step=step), ops.concatenate(histories, axis=1)
