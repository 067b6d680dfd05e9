"""Tests of whether two samples fill the same bins alike: the training rows (`before`) and later rows (`now`).

There are two. `most_changed` looks for one group of bins whose share has moved, which can be told in a
sentence such as "40% of the values are above 7, against 10% in training". `stability` looks at all bins
together, and so notices many small changes. Both go by the log-likelihood ratio of "each sample has its own
shares" to "they have the same".

How much the samples differ is scored by the *population stability index*. It is the sum over the bins of
(new share − old share) · ln(new share / old share), which is 0 for samples that are alike.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, rel_entr

from ..encoding.profiles import divergence

SMALLEST_COHENS_H = 0.2
"""Cohen's h measures the change of a share, as the change of 2 · arcsin √share. This is what he calls a small
one: about from 50% to 60%, from 5% to 10%, or from none to 1%."""
FEWEST_ROWS_IN_A_TESTED_BIN = 10
"""The chi-squared approximation needs about so many rows in each bin, by the usual rule of thumb."""
GROUPS_PER_BOUND = 3
"""Chernoff's bound overstates the chance of a change about so many times, so as many groups can share one.
`benchmarks/drift.py` measures the false alarms that result."""
MOST_TESTED_BINS = 20
"""`stability` joins neighbouring bins until there are at most so many."""


class ChangedShare(NamedTuple):
    """A group of bins, by its index among those that were tested, with its share of each sample."""

    group: int
    before: float
    now: float
    score: float
    """This is the population stability index of two bins: this group, and all else."""

    def sentence(self, what: str) -> str:
        return f"{_percent(self.now)} of the {what}, against {_percent(self.before)} in training."


class Stability(NamedTuple):
    """How much two samples differ over all bins."""

    score: float
    """This is the population stability index, less what chance adds to it in samples of these sizes."""
    p_value: float
    """This is the chance of so large a difference between samples of one population, by a G-test."""


class Samples(NamedTuple):
    """How many rows of each sample are in each bin."""

    before: Annotated[NDArray[Any], "bins"]
    now: Annotated[NDArray[Any], "bins"]

    def most_changed(self, groups: "Samples", alpha: float) -> ChangedShare | None:
        """Find the group whose share of the rows has changed most, if any change is large and significant.

        `groups` counts each sample's rows in some groups of bins, which may overlap. This object gives only
        the samples' sizes. A change is significant if Chernoff's bound, exp(−log-likelihood ratio), puts its
        chance below its part of `alpha`. That bound holds for any size of sample.
        """
        rows_before = self.before.sum()
        rows_now = self.now.sum()
        before = groups.before / rows_before
        now = groups.now / rows_now
        pooled = (groups.before + groups.now) / (rows_before + rows_now)
        log_ratio = rows_before * divergence(before, pooled) + rows_now * divergence(now, pooled)
        cohens_h = 2 * np.abs(np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(before)))
        alpha /= max(1, np.count_nonzero(pooled) / GROUPS_PER_BOUND)
        is_changed = (cohens_h >= SMALLEST_COHENS_H) & (log_ratio > -np.log(alpha))
        if not is_changed.any():
            return None
        # Where the rows have gone says more than where they have left, so a rise counts double.
        group = int(np.argmax(np.where(is_changed, cohens_h, 0) * np.where(now > before, 2, 1)))
        split = Samples(
            rows_before * np.array([before[group], 1 - before[group]]),
            rows_now * np.array([now[group], 1 - now[group]]),
        )
        return ChangedShare(group, before[group], now[group], split.index_beyond_chance())

    def stability(self) -> Stability:
        """Compare the samples over all bins."""
        coarse = self._coarsened()
        joined = before, now = coarse._without_sparse_bins()
        freedom = len(before) - 1
        if not freedom:
            return Stability(coarse.index_beyond_chance(), 1.0)
        pooled = (before + now) / (before.sum() + now.sum())
        log_ratio = sum(rel_entr(each, each.sum() * pooled).sum() for each in joined)
        # Twice the log-likelihood ratio follows a chi-squared distribution, whose upper tail is `chdtrc`.
        return Stability(coarse.index_beyond_chance(), float(chdtrc(freedom, 2 * log_ratio)))

    def index_beyond_chance(self) -> float:
        """Give the population stability index of these bins, less what chance alone adds to it on average."""
        before, now = self
        pooled = (before + now) / (before.sum() + now.sum())
        # One more row in each sample, spread as all are, keeps an empty bin's logarithm finite.
        old, new = ((each + pooled) / (each.sum() + 1) for each in self)
        by_chance = (len(pooled) - 1) * (1 / before.sum() + 1 / now.sum())
        return max(0.0, float(np.sum((new - old) * np.log(new / old)) - by_chance))

    def by_pooled_count(self) -> "Samples":
        """Put bins that have no order of their own, such as categories, in one in which they may be joined.

        That order must not favour either sample. Sorted by the training rows' counts, the first bins would be
        those that chance had filled in training, and any later sample would seem to have lost rows there. So
        they are sorted by both samples' counts together, and ties are broken at random.
        """
        shuffled = np.random.default_rng(0).permutation(len(self.before))
        order = shuffled[np.argsort((self.before + self.now)[shuffled], kind="stable")]
        return Samples(self.before[order], self.now[order])

    def _coarsened(self) -> "Samples":
        """Drop the empty bins, and join neighbours where the smaller sample cannot fill so many."""
        pooled = self.before + self.now
        most = np.clip(
            min(self.before.sum(), self.now.sum()) // FEWEST_ROWS_IN_A_TESTED_BIN, 2, MOST_TESTED_BINS
        )
        used = pooled > 0
        if used.sum() <= most:
            return Samples(self.before[used], self.now[used])
        # All rows in order are cut into `most` equal stretches. A bin joins the one that holds its middle.
        middles = (np.cumsum(pooled) - pooled / 2)[used] / pooled.sum()
        _, joined = np.unique(np.floor(middles * most), return_inverse=True)
        return Samples(*(np.bincount(joined, each[used]) for each in self))

    def _without_sparse_bins(self) -> "Samples":
        """Join each bin that can be expected to hold too few of the smaller sample to a neighbour."""
        pooled = self.before + self.now
        smaller = min(self.before.sum(), self.now.sum())
        enough = pooled.sum() * min(0.5, FEWEST_ROWS_IN_A_TESTED_BIN / smaller)
        so_far = np.concatenate([[0], np.cumsum(pooled)])
        starts = [0]
        # A joined bin ends as soon as it has enough, unless that would leave too few for the last one.
        while (end := so_far.searchsorted(so_far[starts[-1]] + enough)) < len(pooled):
            if so_far[-1] - so_far[end] < enough / 2:
                break
            starts.append(int(end))
        return Samples(*(np.add.reduceat(each, starts) for each in self))


def _percent(share: float) -> str:
    """Write a share, with decimals where it would otherwise round to 0% or 100%."""
    is_near_an_end = 0 < min(share, 1 - share) < 0.01
    return f"{share:.2%}" if is_near_an_end else f"{share:.0%}"
