from statistics import mode
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.run import Run
from .plan import Plan, Trainee


class Reached(NamedTuple):
    weights: NDArray[Any]
    epoch: int


class Single(Plan[Reached]):
    """One run, from the initial weights to the end."""

    def begin(self) -> Reached:
        return Reached(self.initial_weights(), 0)

    def run(self, memory: Reached, epochs_before: int) -> Run:
        return self.run_of(self.members(self.spec, memory.weights))

    def absorb(self, memory: Reached, run: Run, epochs_before: int) -> tuple[Reached, str | None]:
        weights, epochs, reasons = run.outcome()
        telling = [reason for reason in ("diverged", "max_epochs") if reason in reasons]
        return Reached(weights, int(np.median(epochs))), telling[0] if telling else mode(reasons)

    def trainee(self, memory: Reached) -> Trainee:
        return Trainee(self.architecture, memory.weights, memory.epoch)
