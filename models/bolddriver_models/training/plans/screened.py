"""Useless columns let a network learn noise. So where most look useless, a twin does without them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.outcomes import StopReason

from ...data.relevance import relevant_columns
from ...engine.run import Run
from ...evaluation.choosing import winners
from ...evaluation.fitted import FittedNetworks
from ...evaluation.unused import columns_in_use
from .base import Plan, Refit
from .narrowed import Narrowed
from .single import Single

FEWEST_COLUMNS = 10
MANY_ROWS = 25_000
"""From here on the networks can mostly tell the useless columns themselves, and a twin costs more."""


class Standing(NamedTuple):
    weights: NDArray[Any]
    """The best networks so far."""
    epoch: int = 0
    """The one that most of them are from, in the job's history."""
    epochs_before: int = 0
    """Those in the stages before theirs."""
    stage: int = 0


class Screened(Plan[Standing]):
    """The networks with all columns, then their twin. Each stops by itself, and each fold keeps one."""

    def __init__(self, whole: Single, columns: NDArray[np.bool_]) -> None:
        super().__init__(whole.spec, whole.data, whole.parent)
        self._whole = whole
        twin = Narrowed(whole, columns[:, whole.data.encoding.owners])
        is_contest = self.spec.network.screening == "auto" and _holds_rows_out(whole)
        self._stages = [whole, twin] if is_contest else [twin]

    def begin(self) -> Standing:
        return Standing(self.initial_weights())

    def begin_stage(self, progress: Standing, epochs_before: int) -> Run:
        plan = self._stages[progress.stage]
        return plan.begin_stage(plan.begin(), epochs_before)

    def end_stage(
        self, progress: Standing, run: Run, epochs_before: int
    ) -> tuple[Standing, StopReason | None]:
        plan = self._stages[progress.stage]
        (weights, epoch), reason = plan.end_stage(plan.begin(), run, epochs_before)
        standing = Standing(weights, epochs_before + epoch, epochs_before, progress.stage + 1)
        if progress.stage:
            by_fold = winners(self.data, [self.fitted(progress.weights), self.fitted(weights)])
            twin_wins = np.resize(by_fold == 1, len(weights))
            leader = standing if twin_wins.mean() > 0.5 else progress
            standing = leader._replace(weights=np.where(twin_wins[:, None], weights, progress.weights))
        is_over = plan is self._stages[-1] or reason == StopReason.DIVERGED
        return standing, reason if is_over else None

    def networks(self, progress: Standing) -> FittedNetworks:
        return replace(self.fitted(progress.weights, progress.epoch), epochs_before=progress.epochs_before)

    def refit(self, judged: FittedNetworks, epochs_run: int) -> Refit:
        """Of the kind that won most folds."""
        is_twin = judged.epochs_before > 0 or len(self._stages) == 1
        refit = self._whole.refit(replace(judged, epoch=judged.epoch - judged.epochs_before), epochs_run)
        return refit._replace(spec=refit.spec.with_screening("always" if is_twin else "never"))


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
