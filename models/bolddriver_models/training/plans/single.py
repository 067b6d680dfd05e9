import math
from statistics import mode

import numpy as np

from bolddriver_answers.outcomes import StopReason

from ...engine.run import Run
from ...methods.state import Snapshot
from ...network.fitted import FittedNetworks
from .base import Plan, Refit

FEWEST_STEPS = 400
"""When the target drifts, networks that have yet to learn anything can score best on the latest rows by luck.
So a refit in time takes this many mini-batches, if the judged networks ran as long."""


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

    def refit(self, judged: FittedNetworks, epochs_run: int) -> Refit:
        """The same schedule, up to the epoch that was kept."""
        spec = self.spec
        fewest = 1
        if spec.is_ordered and spec.batch_size != "full" and not spec.optimizer.full_batch:
            steps_per_epoch = math.ceil(len(self.data.truth) * spec.subset / spec.batch_size)
            fewest = max(1, min(round(FEWEST_STEPS / steps_per_epoch), epochs_run))
        return super().refit(judged, epochs_run)._replace(last_epoch=max(judged.epoch, fewest))
