"""Whether two samples fill the same bins alike."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, rel_entr

from ..encoding.profiles import divergence

SMALLEST_CHANGE = 0.2
"""Of a share, as Cohen's h: from 50% to 60%, from 5% to 10%, or from none to 1%."""
ROWS_IN_A_BIN = 10
MOST_BINS = 20


class ChangedShare(NamedTuple):
    place: int
    before: float
    now: float
    score: float
    """The stability index of two bins: this group, and all else."""

    def sentence(self, what: str) -> str:
        return f"{_percent(self.now)} of the {what}, against {_percent(self.before)} in training."


class Stability(NamedTuple):
    score: float
    """The population stability index, less what chance adds to it."""
    chance: float
    """Of so large a difference, by a G-test."""


class Samples(NamedTuple):
    """How many of each sample are in each bin."""

    before: NDArray[Any]
    now: NDArray[Any]

    def most_changed(self, groups: "Samples", chance: float) -> ChangedShare | None:
        """Among these groups of bins, if a change is large and less likely than that by Chernoff's bound."""
        rows_before = self.before.sum()
        rows_now = self.now.sum()
        before = groups.before / rows_before
        now = groups.now / rows_now
        pooled = (groups.before + groups.now) / (rows_before + rows_now)
        surprise = rows_before * divergence(before, pooled) + rows_now * divergence(now, pooled)
        change = 2 * np.abs(np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(before)))
        counts = (change >= SMALLEST_CHANGE) & (surprise > -np.log(chance))
        if not counts.any():
            return None
        # Where the rows have gone says more than where they have left.
        place = int(np.argmax(np.where(counts, change, 0) * np.where(now > before, 2, 1)))
        split = Samples(
            rows_before * np.array([before[place], 1 - before[place]]),
            rows_now * np.array([now[place], 1 - now[place]]),
        )
        return ChangedShare(place, before[place], now[place], split.stability().score)

    def stability(self) -> Stability:
        before, now = self._coarsened()
        freedom = len(before) - 1
        if not freedom:
            return Stability(0.0, 1.0)
        pooled = (before + now) / (before.sum() + now.sum())
        surprise = sum(rel_entr(each, each.sum() * pooled).sum() for each in (before, now))
        # One more row in each sample, spread as all are, keeps an empty bin's logarithm finite.
        old, new = ((each + pooled) / (each.sum() + 1) for each in (before, now))
        index = np.sum((new - old) * np.log(new / old)) - freedom * (1 / before.sum() + 1 / now.sum())
        return Stability(max(0.0, float(index)), float(chdtrc(freedom, 2 * surprise)))

    def _coarsened(self) -> "Samples":
        """Without empty bins, and with neighbours joined where the smaller sample cannot fill so many."""
        pooled = self.before + self.now
        most = np.clip(min(self.before.sum(), self.now.sum()) // ROWS_IN_A_BIN, 2, MOST_BINS)
        used = pooled > 0
        if used.sum() <= most:
            return Samples(self.before[used], self.now[used])
        middles = (np.cumsum(pooled) - pooled / 2)[used] / pooled.sum()
        _, joined = np.unique(np.floor(middles * most), return_inverse=True)
        return Samples(*(np.bincount(joined, each[used]) for each in self))


def _percent(share: float) -> str:
    is_near_an_end = 0 < min(share, 1 - share) < 0.01
    return f"{share:.2%}" if is_near_an_end else f"{share:.0%}"
