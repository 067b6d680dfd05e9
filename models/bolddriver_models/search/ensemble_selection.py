"""Choosing between unlike networks by their held-out predictions, without spoiling those as a score.

The held-out rows are in parts, as a rule the folds. The networks that will answer for a part are chosen by
the rows of the other parts, so its own rows still judge them fairly.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Rows
from ..encoding.prepared import TrainingData
from ..evaluation.metrics import error, row_errors
from ..network.fitted import FittedNetworks

Key = TypeVar("Key", bound=Hashable)
Evidence = NDArray[np.float64]
"""For each of a jury's rows, the predicted values or the probability of its true class."""

MOST_CELLS = 2**18
SHRINKAGE = 0.7
"""Over √rows, the share by which one candidate must beat an even blend of many to be preferred to it."""


class Jury:
    def __init__(self, data: TrainingData, parts: Rows | None = None) -> None:
        """`parts` has each held-out row's, where they are not the folds."""
        held = [fold.validation for fold in data.folds]
        if parts is None:
            parts = np.repeat(np.arange(len(held)), [len(each) for each in held])
        self.part_count = int(parts.max()) + 1
        self._data = data
        stride = 1 + len(parts) * data.truth.shape[1] // MOST_CELLS
        self._sample = np.concatenate([np.flatnonzero(parts == part)[::stride] for part in np.unique(parts)])
        self._rows = np.concatenate(held)[self._sample]
        self._parts = parts[self._sample]
        self._weights = np.ones(len(self._rows)) if data.row_weights is None else data.row_weights[self._rows]
        self._truth = data.learned[self._rows]
        if data.encoding.target.classes:
            self._truth = np.zeros_like(self._truth)  # The evidence has the true class in its only column.

    def evidence_of(self, networks: FittedNetworks) -> Evidence:
        _, (predicted,) = networks.predict_held_out(self._data)
        if self._data.encoding.target.classes is None:
            return predicted[self._sample]
        return predicted[self._sample, self._data.truth[self._rows, 0].astype(int)][:, None]

    def error(self, evidence: Evidence, for_part: int | None = None) -> float:
        """On all rows, or on those that choose for a part."""
        found = error(self._data.encoding.target, self._truth, evidence, self._votes(for_part))
        return found if np.isfinite(found) else np.inf

    def fair_error(self, by_part: Sequence[Evidence]) -> float:
        """With each row answered by what was chosen for its part."""
        return self.error(np.array(by_part)[self._parts, np.arange(len(self._parts))])

    def admit(
        self, newcomer: Key, seats: list[Key], evidence: Mapping[Key, Evidence], first: Evidence, part: int
    ) -> list[Key]:
        """A blend is the mean over its seats. The newcomer takes one after another, while that helps.

        Few rows choose badly. So a blend is credited only with the gain over the `first` candidate that
        exceeds its standard error, and an even blend is preferred to an uneven one.
        """
        target, votes = self._data.encoding.target, self._votes(part)
        shares = votes / votes.sum()
        rows = 1 / (shares @ shares)
        before = row_errors(target, self._truth, first)

        def costs_of(blends: list[list[Key]], totals: Evidence) -> NDArray[np.float64]:
            losses = row_errors(target, self._truth, totals / len(seats))
            changes = losses - before
            doubt = np.sqrt((changes - (changes @ shares)[:, None]) ** 2 @ shares / rows)
            unevenness = np.array([sum(count**2 for count in Counter(each).values()) for each in blends])
            return (losses @ shares + doubt) * (1 + SHRINKAGE / rows**0.5 * unevenness / len(seats) ** 2)

        total = np.sum([evidence[each] for each in seats], axis=0)
        (cost,) = costs_of([seats], total[None])
        while holders := [each for each in dict.fromkeys(seats) if each != newcomer]:
            blends = [_replaced(seats, each, newcomer) for each in holders]
            totals = total + evidence[newcomer] - np.array([evidence[each] for each in holders])
            costs = costs_of(blends, totals)
            best = np.argmin(costs)
            if not costs[best] < cost:
                break
            seats, total, cost = blends[best], totals[best], costs[best]
        return seats

    def _votes(self, for_part: int | None) -> NDArray[np.float64]:
        """A part that has no others chooses by its own rows."""
        votes = self._weights * (self._parts != for_part)
        return votes if votes.any() else self._weights


def winners(data: TrainingData, rivals: Sequence[FittedNetworks]) -> NDArray[np.intp]:
    """For each fold, the best rival. The first wins a tie, and rivals that are level may share the model."""
    jury = Jury(data)
    evidence = [jury.evidence_of(networks) for networks in rivals]
    return np.argmin(
        [[jury.error(each, fold) for fold in range(len(data.folds))] for each in evidence], axis=0
    )


def _replaced(seats: list[Key], leaver: Key, newcomer: Key) -> list[Key]:
    place = seats.index(leaver)
    return [*seats[:place], newcomer, *seats[place + 1 :]]
