"""Useless columns let a network learn noise. So where most look useless, a twin does without them."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.outcomes import StopReason

from ...encoding.relevance import relevant_columns
from ...engine.run import Run
from ...methods.callbacks.early_stopping import KeepBest
from ...network.fitted import FittedNetworks
from ...search.ensemble_selection import winners
from ..unused import columns_in_use
from .base import Plan, Refit
from .narrowed import Narrowed
from .single import Single

FEWEST_COLUMNS = 10
MANY_ROWS = 25_000
"""From here on the networks can mostly tell the useless columns themselves, and a twin costs more."""


class Standing(NamedTuple):
    weights: NDArray[Any]
    """The best networks so far."""
    is_twin: bool = True
    """Whether most of them are. The next three tell of that kind's stage."""
    epoch: int = 0
    """The one that they are from, in the job's history."""
    epochs_before: int = 0
    stop_reason: str = ""
    twin_loss: float = math.inf
    """The lowest validation loss, where early stopping watches that."""
    stage: int = 0


class Screened(Plan[Standing]):
    """The twins, then the networks with all columns. Each kind stops by itself, and each fold keeps one."""

    def __init__(self, whole: Single, columns: NDArray[np.bool_]) -> None:
        super().__init__(whole.spec, whole.data, whole.parent)
        self._whole = whole
        self._twin = Narrowed(whole, columns[:, whole.data.encoding.owners])
        self._is_contest = self.spec.network.screening == "auto" and _holds_rows_out(whole)

    def begin(self) -> Standing:
        return Standing(self.initial_weights())

    def begin_stage(self, progress: Standing, epochs_before: int) -> Run:
        if progress.stage == 0:
            return self._twin.begin_stage(self._twin.begin(), epochs_before)
        callbacks = tuple(
            replace(each, rival=progress.twin_loss) if isinstance(each, KeepBest) else each
            for each in self.hyperparameters.callbacks
        )
        hyperparameters = replace(self.hyperparameters, callbacks=callbacks)
        return self._whole.run_of(self.setups(self.initial_weights(), hyperparameters, self.spec.epochs))

    def end_stage(
        self, progress: Standing, run: Run, epochs_before: int
    ) -> tuple[Standing, StopReason | None]:
        plan = self._whole if progress.stage else self._twin
        (weights, epoch), reason = plan.end_stage(plan.begin(), run, epochs_before)
        standing = Standing(weights, plan is self._twin, epochs_before + epoch, epochs_before, reason or "")
        if plan is self._whole:
            standing = self._winners(standing, progress)
        if reason in (None, StopReason.DIVERGED):
            return standing, reason
        if plan is self._twin and self._is_contest:
            return standing._replace(twin_loss=self._lowest_loss(run), stage=1), None
        return standing, StopReason(standing.stop_reason)

    def networks(self, progress: Standing) -> FittedNetworks:
        fitted = self.fitted(progress.weights, progress.epoch)
        return replace(fitted, epochs_before=progress.epochs_before, is_twin=progress.is_twin)

    def refit(self, judged: FittedNetworks, epochs_run: int) -> Refit:
        """Of the kind that won most folds."""
        refit = self._whole.refit(replace(judged, epoch=judged.epoch - judged.epochs_before), epochs_run)
        return refit._replace(spec=refit.spec.with_screening("always" if judged.is_twin else "never"))

    def _winners(self, whole: Standing, twin: Standing) -> Standing:
        by_fold = winners(self.data, [self.fitted(whole.weights), self.fitted(twin.weights)])
        twin_wins = np.resize(by_fold == 1, len(twin.weights))
        leader = twin if twin_wins.mean() > 0.5 else whole
        return leader._replace(weights=np.where(twin_wins[:, None], twin.weights, whole.weights))

    def _lowest_loss(self, run: Run) -> float:
        for callback, memory in zip(self.hyperparameters.callbacks, run.state.callbacks, strict=False):
            if isinstance(callback, KeepBest) and callback.monitor == "validation_loss":
                return float(np.mean(memory.value))
        return math.inf


def twin_columns(whole: Single) -> NDArray[np.bool_] | None:
    """[networks, inputs], or None if there is to be no twin. A model that goes on keeps its parent's."""
    spec, data = whole.spec, whole.data
    if spec.network.screening == "never":
        return None
    if whole.parent:
        inherited = columns_in_use(whole.architecture, whole.initial_weights(), data.encoding)
        if inherited.any() and not inherited.all():
            return inherited
    is_forced = spec.network.screening == "always"
    inputs = len(data.encoding.inputs)
    if not is_forced and (whole.parent or inputs < FEWEST_COLUMNS or not _holds_rows_out(whole)):
        return None
    columns = relevant_columns(data)
    is_worth_trying = columns.mean() < (0.5 if len(data.truth) < MANY_ROWS else 0.2)
    return np.resize(columns, (spec.network_count, inputs)) if is_forced or is_worth_trying else None


def _holds_rows_out(plan: Single) -> bool:
    return len(plan.data.folds[0].validation) > 0
