"""Target means and counts, for each value of a large category and each pair of values of two categories."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy import sparse

from ...core.arrays import Rows
from ...core.tensors import Tensor
from ...validation.splits import training_rows
from .arrays import StoredArray
from .lesson import PARTS, Lesson
from .ridge import Matrix

Positions = Mapping[int, Tensor]
"""[rows, 1] for each category, by its input's place."""

PRIOR_ROWS = 5
"""A mean is shrunk as if this many more rows had the overall mean."""
FEWEST_ROWS = 2
"""A key with fewer counts as unseen. Otherwise a download would tell single rows' targets."""
MOST_PAIRS = 36
MOST_PAIR_FEATURES = 144
MOST_PAIR_CELLS = 2**25
MOST_PAIR_SUMS = 2**21


class MeanCode(BaseModel):
    pairs: list[tuple[int, int]]
    """The places of two inputs. A category alone is paired with itself."""
    radix: int
    """Above every position."""
    keys: StoredArray
    """Sorted."""
    sums: StoredArray
    """[keys + 1, 1 + outcomes]: each key's rows, then their outcomes' sums. The last is an unseen key's."""

    @classmethod
    def choose(cls, sizes: dict[int, int], large: list[int], positions: Positions, outcomes: int) -> Self:
        """With no rows yet: the large categories, and as many pairs as fit, those of the largest first."""
        radix = max(sizes.values()) + 1
        order = sorted((place for place in sizes if sizes[place] > 1), key=lambda place: -sizes[place])
        wanted = [
            (first, second) for end, second in enumerate(order) for first in order[:end] if first in large
        ]
        pairs = [(place, place) for place in large]
        room = MOST_PAIR_SUMS // (1 + outcomes)
        for first, second in wanted[: most_pairs(len(positions[large[0]]), outcomes)]:
            count = len(_distinct(positions[first] * radix + positions[second]))
            if count <= room:
                pairs.append((first, second))
                room -= count
        sums = np.zeros((1, 1 + outcomes), np.float32)
        return cls(pairs=pairs, radix=radix, keys=np.zeros(0, np.int64), sums=sums)

    @property
    def sources(self) -> list[tuple[int, int]]:
        """The pair that each statistic comes from."""
        return [pair for pair in self.pairs for _ in range(self.sums.shape[1])]

    def emptied(self) -> Self:
        return self.model_copy(update={"keys": self.keys[:0], "sums": self.sums[-1:]})

    def without_rare_keys(self) -> Self:
        common = np.flatnonzero(self.sums[:-1, 0] >= FEWEST_ROWS)
        return self.model_copy(update={"keys": self.keys[common], "sums": self.sums[np.append(common, -1)]})

    def keys_of(self, positions: Positions, xp: Any) -> Tensor:
        """[rows, pairs]"""
        firsts = xp.concatenate([positions[first] for first, _ in self.pairs], axis=1)
        seconds = xp.concatenate([positions[second] for _, second in self.pairs], axis=1)
        return firsts * self.radix + seconds + np.arange(len(self.pairs)) * self.radix**2

    def find(self, keys: NDArray[np.int64]) -> Rows:
        """Their rows in `sums`."""
        places = self.keys.searchsorted(keys)
        if not len(self.keys):
            return places
        return np.where(self.keys.take(places, mode="clip") == keys, places, len(self.keys))

    def look_up(self, positions: Positions) -> Matrix:
        return summarized(self.sums[self.find(self.keys_of(positions, np))])


def most_pairs(rows: int, outcomes: int) -> int:
    return min(MOST_PAIRS, min(MOST_PAIR_FEATURES, MOST_PAIR_CELLS // rows) // (1 + outcomes))


def summarized(sums: NDArray[Any]) -> Matrix:
    """From [rows, pairs, 1 + outcomes]: for each pair in turn, ln(1 + count) and the means."""
    sums = np.where(sums[..., :1] >= FEWEST_ROWS, sums, 0)
    counts = sums[..., :1]
    statistics = np.concatenate([np.log1p(counts), sums[..., 1:] / (counts + PRIOR_ROWS)], axis=2)
    return statistics.reshape(len(sums), -1).astype(np.float32)


def cross_fit_means(
    prior: MeanCode, positions: Positions, lesson: Lesson
) -> tuple[MeanCode, Sequence[MeanCode], Matrix]:
    """`prior` plus all training rows, `prior` plus each fold's, and [folds, rows, statistics]."""
    keys = prior.keys_of(positions, np)
    teachers = lesson.teachers(training_rows(lesson.folds))
    code = _with_keys(prior, keys[teachers])
    found = code.find(keys)
    terms = np.column_stack([np.ones(len(found)), lesson.outcomes])

    def sums_over(rows: Rows) -> NDArray[np.float64]:
        places = found[rows]
        entries = np.ones(places.size), places.ravel(), np.arange(0, places.size + 1, len(code.pairs))
        sums = sparse.csc_array(entries, (len(code.sums), len(rows))) @ terms[rows]
        sums[-1] = 0
        return sums

    def with_sums(sums: NDArray[np.float64]) -> MeanCode:
        return code.model_copy(update={"sums": sums.astype(np.float32)})

    by_fold = []
    statistics = np.empty((len(lesson.folds), len(found), len(code.sources)), np.float32)
    for fold, own in zip(lesson.folds, statistics, strict=True):
        taught = lesson.teachers(fold.train)
        total = code.sums + sums_over(np.flatnonzero(taught))
        by_fold.append(with_sums(total))
        for part in range(PARTS):
            rows = np.flatnonzero(taught & (lesson.parts == part))
            if len(rows):
                own[rows] = summarized((total - sums_over(rows))[found[rows]])
        if not taught.all():
            own[~taught] = summarized(total[found[~taught]])
    stored = with_sums(code.sums + sums_over(np.flatnonzero(teachers)))
    return stored.without_rare_keys(), by_fold, statistics


def _distinct(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """Asked for counts too, NumPy sorts. That is ten times as fast as its hashing."""
    return np.unique(keys, return_counts=True)[0]


def _with_keys(code: MeanCode, keys: NDArray[np.int64]) -> MeanCode:
    """Position 0 is every value that the encoding does not know, and so gets no key."""
    keys = keys[(keys % code.radix > 0) & (keys // code.radix % code.radix > 0)]
    keys = _distinct(np.concatenate([code.keys, keys]))
    return code.model_copy(update={"keys": keys, "sums": code.sums[np.append(code.find(keys), -1)]})
