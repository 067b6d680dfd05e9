from statistics import mode

import numpy as np

from bolddriver_answers.outcomes import StopReason

from ...engine.run import Run
from ...evaluation.fitted import FittedNetworks
from ...methods.state import Snapshot
from .base import Plan


class Single(Plan[Snapshot]):
    """One run, from the initial weights to the end."""

    def begin(self) -> Snapshot:
        return Snapshot(self.initial_weights(), epoch=0)

    def begin_stage(self, progress: Snapshot, epochs_before: int) -> Run:
        return self.run_of(self.setups(progress.weights, self.hyperparameters, self.spec.epochs))

    def end_stage(
        self, progress: Snapshot, run: Run, epochs_before: int
    ) -> tuple[Snapshot, StopReason | None]:
        weights, epochs = run.kept()
        reasons = run.stop_reasons
        telling = (reason for reason in (StopReason.DIVERGED, StopReason.MAX_EPOCHS) if reason in reasons)
        return Snapshot(weights, int(np.median(epochs))), next(telling, mode(reasons))

    def networks(self, progress: Snapshot) -> FittedNetworks:
        return self.fitted(progress.weights, progress.epoch)
