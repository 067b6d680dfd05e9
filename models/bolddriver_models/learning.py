"""A plan carried out, in moments short enough to report, checkpoint or stop between."""

from typing import Any, NamedTuple

import numpy as np

from . import history, judging
from .checkpoints import pack_checkpoint, unpack_checkpoint
from .engine.run import Stopwatch
from .ensemble import Ensemble
from .plans import Trainee, plan_for
from .problem import Problem
from .results import Epoch, TrainingError
from .spec import Spec
from .stored import StoredModel

BEGINNING: dict[str, Any] = {"epochs_before": 0, "seconds": 0.0, "reason": "", "losses": []}


class Learned(NamedTuple):
    trainee: Trainee
    ensemble: Ensemble
    stop_reason: str


class Learning:
    def __init__(
        self,
        spec: Spec,
        problem: Problem,
        parent: StoredModel | None,
        stopwatch: Stopwatch,
        checkpoint: bytes | None,
    ) -> None:
        self.spec, self.problem, self.stopwatch = spec, problem, stopwatch
        self._plan = plan_for(spec, problem, parent)
        memory = self._plan.begin()
        saved = unpack_checkpoint(checkpoint, problem.encoding.constants) if checkpoint else None
        progress = saved or BEGINNING
        self._memory = type(memory)(*(saved[name][()] for name in memory._fields)) if saved else memory
        self._epochs_before = int(progress["epochs_before"])
        self._reason = str(progress["reason"])
        self._earlier_seconds = float(progress["seconds"]) - stopwatch.training
        self._losses: list[float] = list(progress["losses"])
        """The training loss of the first epoch that was not undone, and of the latest."""
        self._run = self._plan.run(self._memory, self._epochs_before)
        if saved:
            self._run.restore(saved)

    @property
    def epoch(self) -> int:
        return self._epochs_before + self._run.epoch

    @property
    def finished(self) -> bool:
        return bool(self._reason)

    @property
    def _seconds(self) -> float:
        return self._earlier_seconds + self.stopwatch.training

    def advance(self, most_steps: int = 2**30) -> list[Epoch]:
        """Train for a moment, and give the epochs that ended in it."""
        epochs = []
        if not self._run.finished:
            stretch = self._plan.report(self._memory, self._run.advance(self.stopwatch, most_steps))
            epochs = history.entries(stretch, self._epochs_before)
        if losses := [
            np.inf if each.train_loss is None else each.train_loss for each in epochs if not each.rejected
        ]:
            self._losses = [[*self._losses, *losses][0], losses[-1]]
        if self._run.finished:
            self._end_stage()
        if any(each.type == "time_limit" and self._seconds >= each.seconds for each in self.spec.callbacks):
            self.stop("time_limit")
        return epochs

    def stop(self, reason: str = "stopped") -> None:
        self._reason = self._reason or reason

    def checkpoint(self) -> bytes:
        own = {
            "epochs_before": self._epochs_before,
            "seconds": self._seconds,
            "reason": self._reason,
            "losses": self._losses,
        }
        return pack_checkpoint(
            own | self._memory._asdict() | self._run.save(), self.problem.encoding.constants
        )

    def trainee(self) -> Trainee:
        """The networks that the model would hold if training ended now."""
        return self._plan.trainee(self._plan.absorb(self._memory, self._run, self._epochs_before)[0])

    def conclude(self) -> Learned:
        """Raises `TrainingError` rather than give a model that has blown up."""
        plan, trainee = self._plan, self.trainee()
        before = judging.starting_losses(
            self.problem, plan.ensemble(plan.architecture, plan.initial_weights())
        )
        trained = plan.ensemble(trainee.architecture, trainee.weights)
        after = judging.training_losses(self.problem, trained)
        if not np.isfinite(before).all():
            raise TrainingError(
                "diverged",
                "The numbers are too large to train on as they are. Leave `scaling` at its default.",
            )
        first, last = self._losses or (0.0, 0.0)
        blew_up = self._reason == "diverged" or not judging.is_sound(max(before.max(), first), last, False)
        if not (np.isfinite(trainee.weights).all() and judging.is_sound(before, after, blew_up).all()):
            worst = max(after.max(), last)
            end = f"{worst:.3g}" if np.isfinite(worst) else "infinity"
            raise TrainingError(
                "diverged", f"The training loss went from {before.mean():.3g} to {end}. {self.advice()}"
            )
        return Learned(trainee, trained, "diverged" if blew_up else self._reason)

    def advice(self) -> str:
        """What to do about a run that blew up."""
        optimizer = self.spec.optimizer
        for name in ("learning_rate", "initial_step"):
            if rate := getattr(optimizer, name, None):
                return f"The `{name}` of {rate:g} is too high for `{optimizer.type}`. Try a tenth of it."
        return f"`{optimizer.type}` did not suit this problem: try `lbfgs` or `adam`."

    def _end_stage(self) -> None:
        memory, reason = self._plan.absorb(self._memory, self._run, self._epochs_before)
        if reason:
            self.stop(reason)
        else:
            self._memory, self._epochs_before = memory, self.epoch
            self._run = self._plan.run(memory, self._epochs_before)
