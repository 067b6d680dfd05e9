"""Screening: training a job's networks, and if that looks promising, twins with fewer columns.

Useless columns let a network learn noise. A statistical test tells which columns are *relevant* to the
target, but it is blind to those that matter only together. So it is not trusted by itself. Where most columns
fail it, there are two *rounds* of training:

1. The *twins* train: the job's networks with only the columns that passed in their own fold's training rows.
2. The networks with all columns train. They are stopped early if they prove hopeless beside the twins.

Each fold then keeps the kind that did better on the other folds' validation rows, or on its own if there are
no others. The halves of a split by time count as folds here (see `fitting/parts.py`). Most jobs have no
twins, and so have one round.

That is `network.screening: auto`. With `always` only the twins train, and with `never` there are none.
With `init_from`, the twins take the columns that the earlier model uses, if that was screened itself.

This search also enforces the job's `time_limit`, which it shares with any refit on all rows.
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.outcomes import StopReason
from bolddriver_answers.results import Epoch

from ..fitting.candidates import Candidate, Fit, SharedData
from ..fitting.round import Round
from ..fitting.used_columns import columns_in_use
from ..methods.callbacks.early_stopping import EarlyStopping
from ..methods.callbacks.time_limit import TimeLimit
from .base import ModelSearch, SearchProgress, Winner
from .ensemble_selection import Selector

# These thresholds are rules of thumb.
FEWEST_COLUMNS = 10
"""With fewer inputs than this, `auto` trains no twins."""
RELEVANT_SHARE = 0.5
"""`auto` trains twins only if a smaller share of the columns than this passes the test."""
MANY_ROWS = 25_000
"""With this many rows the networks can mostly tell the useless columns themselves, and twins cost more."""
RELEVANT_SHARE_WITH_MANY_ROWS = 0.2
"""This lower share then takes the place of the one above."""
FAR_BEHIND = 2
"""A validation loss is far behind if it is over this multiple of the twins'."""
CATCHING_UP = 0.25
"""From far behind, only a fall of this share of the loss that is left counts as an improvement."""
TIME_TO_SPARE = 0.2
"""The search leaves this much of its share of a time limit to the refit, which is lost if it is cut short."""

ColumnMask = Annotated[NDArray[np.bool_], "networks inputs"]
"""For each network, which of the input columns it takes."""


class ScreeningProgress(SearchProgress):
    """What the rounds so far have shown. The last three fields are for `_prune_if_hopeless`."""

    best: Fit | None = None
    """The model so far. It is None during the first round, and holds the twins during the second."""
    is_twin: bool = False
    """Whether most of the best networks are twins."""
    twin_loss: float = math.inf
    """The twins' lowest validation loss, if early stopping watches that."""
    loss_to_beat: float = math.inf
    """The validation loss of the networks with all columns, when it last improved enough."""
    epochs_waited: int = 0
    """How many epochs ago that was."""


class ScreeningSearch(ModelSearch[ScreeningProgress]):
    """Trains a job's twins if it has any, and then its networks with all columns."""

    @cached_property
    def has_twins(self) -> bool:
        """Whether the first round trains twins."""
        screening, data = self.spec.network.screening, self.shared.data
        if screening != "auto":
            return screening == "always"
        if self.shared.parent:
            return self._inherited_columns() is not None
        if len(data.encoding.inputs) < FEWEST_COLUMNS or not self._holds_rows_out:
            return False
        bound = RELEVANT_SHARE if len(data.truth) < MANY_ROWS else RELEVANT_SHARE_WITH_MANY_ROWS
        return bool(self.shared.relevant_columns.mean() < bound)

    def propose(self) -> list[Candidate]:
        return [self._candidate(self.shared, is_twin=self.has_twins and self.progress.best is None)]

    def review(self, current: Round, epochs: list[Epoch]) -> None:
        stopping = self.spec.callback(EarlyStopping)
        if self.has_twins and stopping and stopping.monitor == "validation_loss":
            if self.progress.best is None:
                losses = (each.validation_loss for each in epochs if each.validation_loss is not None)
                self.progress.twin_loss = min([self.progress.twin_loss, *losses])
            else:
                self._prune_if_hopeless(current, epochs, stopping)
        self._enforce_time_limit(current)

    def select(self, fits: list[Fit]) -> None:
        (fit,), progress = fits, self.progress
        if progress.best:
            progress.best, progress.is_twin = self._better_by_fold(fit, progress.best)
            progress.is_over = True
            return
        progress.best, progress.is_twin = fit, self.has_twins
        is_contest = self.has_twins and self.spec.network.screening == "auto" and self._holds_rows_out
        progress.is_over = not is_contest or fit.is_cut_short or fit.stop_reason == StopReason.DIVERGED

    def best(self) -> Fit:
        assert self.progress.best
        return self.progress.best

    def winners(self, shared: SharedData) -> list[Winner]:
        """Only the kind that won most folds is refitted. The columns are tested again, on all the rows."""
        return [Winner(self._candidate(shared, is_twin=self.progress.is_twin), self.best())]

    def is_refit_overdue(self, seconds: float) -> bool:
        return self._is_overdue(seconds, 1 - self._share_of_time)

    def _candidate(self, shared: SharedData, *, is_twin: bool) -> Candidate:
        if not is_twin:
            return Candidate(self.spec)
        columns = self._inherited_columns()
        if columns is None:
            columns = self._for_each_network(shared.relevant_columns)
        # `owners` has the column that each feature comes from, so this spreads the choice to the features.
        return Candidate(self.spec, strengths=columns[:, shared.data.encoding.owners])

    def _inherited_columns(self) -> ColumnMask | None:
        """Give the columns that the model in `init_from` uses, if it was screened itself."""
        if self.shared.parent is None:
            return None
        parent = self.shared.networks(self.spec, self.shared.parent.weights)
        in_use = self._for_each_network(columns_in_use(parent))
        return in_use if in_use.any() and not in_use.all() else None

    def _for_each_network(self, columns: ColumnMask) -> ColumnMask:
        """Repeat these choices of columns in turn, until each of the job's networks has one."""
        return np.resize(columns, (self.spec.network_count, columns.shape[1]))

    def _prune_if_hopeless(self, current: Round, epochs: list[Epoch], stopping: EarlyStopping) -> None:
        """Give up on networks with all columns that have only learned the noise.

        Their training loss is then below the twins' validation loss, and their own validation loss is far
        above it. It may go on creeping down, so early stopping alone would let them run for long. They get
        half the patience in which to catch up markedly. They get that much because validation may score a
        running mean of the weights, which lags. So a network that learns fast looks like this for a while.
        """
        progress, patience = self.progress, math.ceil(stopping.patience / 2)
        for epoch in epochs:
            # The history has None for a loss that is not finite. As NaN, it fails every comparison.
            train_loss, loss = np.array([epoch.train_loss, epoch.validation_loss], float).tolist()
            is_behind = train_loss < progress.twin_loss and loss > FAR_BEHIND * progress.twin_loss
            margin = max(CATCHING_UP * loss if is_behind else 0, stopping.min_delta)
            progress.epochs_waited += 1
            if loss + margin < progress.loss_to_beat:
                progress.loss_to_beat, progress.epochs_waited = loss, 0
            if is_behind and progress.epochs_waited >= patience:
                current.stop(StopReason.EARLY_STOPPING)
        # Training pauses at the first epoch that could end it, so the result never depends on timing.
        current.next_review = current.epoch + max(1, patience - progress.epochs_waited)

    def _better_by_fold(self, first: Fit, second: Fit) -> tuple[Fit, bool]:
        """Give the model in which each fold has its better networks, and whether most are the second's."""
        sound = [fit for fit in (first, second) if not fit.failure] or [first]
        selector = Selector(self.shared.data, first.networks.parts)
        by_fold = selector.best_by_part([fit.networks for fit in sound])
        is_second = np.resize([sound[place] is second for place in by_fold], self.spec.network_count)
        leader = second if is_second.mean() > 0.5 else first
        weights = np.where(is_second[:, None], second.networks.weights, first.networks.weights)
        # If either was cut short, that is why the job has ended.
        decisive = next((fit for fit in (first, second) if fit.is_cut_short), leader)
        changes = {
            "networks": replace(leader.networks, weights=weights),
            "epochs": self.progress.epochs,
            "stop_reason": decisive.stop_reason,
        }
        return leader.model_copy(update=changes), leader is second

    def _enforce_time_limit(self, current: Round) -> None:
        if self._is_overdue(self.progress.seconds + current.progress.seconds, self._share_of_time):
            current.stop(StopReason.TIME_LIMIT)

    @property
    def _holds_rows_out(self) -> bool:
        return len(self.shared.data.folds[0].validation) > 0

    @property
    def _share_of_time(self) -> float:
        """The search's share of a time limit. If a refit is to follow, each gets time by its rows."""
        if not (self.spec.refits and self._holds_rows_out):
            return 1.0
        data = self.shared.data
        rows = len(data.folds[-1].train)
        return (1 - TIME_TO_SPARE) * rows / (rows + len(data.truth) * self.spec.subset)

    def _is_overdue(self, seconds: float, share: float) -> bool:
        """Tell whether so many seconds use up this share of the job's time limit, if it has one."""
        limit = self.spec.callback(TimeLimit)
        return limit is not None and seconds >= share * limit.seconds
