"""Target encoding: a category's value stands for how many training rows had it, and for their mean target.

A column with thousands of values, such as a shop's id, is too wide for one-hot codes. So the network gets two
kinds of statistic for it instead: ln(1 + the count of rows with this value), and the mean of each *outcome*
over those rows. Outcomes are the target as standardised columns, so their overall mean is 0. Pairs of
columns, such as shop and product, are encoded in the same way, which tells the network about their
interaction.

Three rules keep this honest:

- A mean over few rows is noisy, so it is shrunk towards the overall mean (`PRIOR_ROWS`).
- A value that only one row has counts as unseen, or a downloaded model would reveal that row's target.
- In training, a row's own target must not be in its mean, or the network would learn to read the answer
  off its input. `cross_fit_target_encoding` sees to that.

Each value, or pair of values, has an integer *key*. The table stores sums and not means, since rows can be
added to a sum and taken out of it again.

With `row_weights` the means are weighted, and are shrunk by the rows' total weight. The count stays one of
rows, so that one heavy row is still unseen. The table has no column for the total weight: it stores the sums
that so many rows of weight 1 would need for the same shrunk mean.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy import sparse

from ...core.arrays import Rows
from ...core.on_host import on_host
from ...core.tensors import Tensor, ops
from ...validation.splits import training_rows
from .arrays import StoredArray
from .outcomes import INNER_FOLDS, FittingRows, RowStatistics
from .ridge import Matrix

Positions = Mapping[int, Annotated[Tensor, "rows 1"]]
"""For each categorical input, by its index, every row's *position*: where its value is listed among that
input's values, from 1. Position 0 stands for any value that training did not have.
"""

PRIOR_ROWS = 5
"""A mean is shrunk as if this many more rows had the overall mean. Five is a rule of thumb."""
FEWEST_ROWS = 2
"""A key with fewer rows counts as unseen."""
MOST_PAIRS = 36
"""How many pairs of columns may be encoded. This and the next three limits were chosen to bound time and
memory, not for accuracy.
"""
MOST_PAIR_FEATURES = 144
"""How many features all pairs together may add to the network."""
MOST_PAIR_CELLS = 2**25
"""The most rows × pair features that one fold's training values may take."""
MOST_PAIR_SUMS = 2**21
"""How many numbers the pairs may add to the model's table."""


class TargetEncoder(BaseModel):
    """The table of a fitted target encoding."""

    pairs: list[tuple[int, int]]
    """The indices of the two inputs of each pair. A column that is encoded alone is paired with itself."""
    radix: int
    """A number above every position, so that a key can hold several of them as its digits."""
    keys: Annotated[StoredArray, "keys"]
    """The keys that were seen, in rising order."""
    sums: Annotated[StoredArray, "keys+1 1+outcomes"]
    """For each key, its count of rows and then the sum of each outcome. One more row, of zeros, serves unseen
    keys.
    """

    @classmethod
    def choose(cls, sizes: dict[int, int], large: list[int], positions: Positions, outcomes: int) -> Self:
        """Decides which columns and pairs to encode, and gives an empty table for them.

        `sizes` has the count of values of every categorical input, by its index, and `large` lists those that
        are encoded alone. Each of these is also paired with the inputs that have fewer values, those with
        most values first, as far as the limits allow.
        """
        radix = max(sizes.values()) + 1
        order = sorted((place for place in sizes if sizes[place] > 1), key=lambda place: -sizes[place])
        wanted = [
            (first, second) for end, second in enumerate(order) for first in order[:end] if first in large
        ]
        pairs = [(place, place) for place in large]
        keys_left = MOST_PAIR_SUMS // (1 + outcomes)
        for first, second in wanted[: most_pairs(len(positions[large[0]]), outcomes)]:
            count = len(_distinct(positions[first] * radix + positions[second]))
            if count <= keys_left:
                pairs.append((first, second))
                keys_left -= count
        sums = np.zeros((1, 1 + outcomes), np.float32)
        return cls(pairs=pairs, radix=radix, keys=np.zeros(0, np.int64), sums=sums)

    @property
    def sources(self) -> list[tuple[int, int]]:
        """Gives the pair of inputs that each statistic comes from."""
        return [pair for pair in self.pairs for _ in range(self.sums.shape[1])]

    def emptied(self) -> Self:
        """Gives a table for the same pairs that has counted no rows."""
        return self.model_copy(update={"keys": self.keys[:0], "sums": self.sums[-1:]})

    def without_rare_keys(self) -> Self:
        """Drops the keys that count as unseen, so that the stored model holds nothing of single rows."""
        common = np.flatnonzero(self.sums[:-1, 0] >= FEWEST_ROWS)
        return self.model_copy(update={"keys": self.keys[common], "sums": self.sums[np.append(common, -1)]})

    def keys_of(self, positions: Positions) -> Annotated[Tensor, "rows pairs"]:
        """Gives each row's key for each pair. Its digits in base `radix` are the pair's index and the two
        positions.
        """
        firsts = ops.concatenate([positions[first] for first, _ in self.pairs], axis=1)
        seconds = ops.concatenate([positions[second] for _, second in self.pairs], axis=1)
        return firsts * self.radix + seconds + np.arange(len(self.pairs)) * self.radix**2

    def find(self, keys: NDArray[np.int64]) -> Rows:
        """Gives the row of `sums` for each key, which for an unseen key is the last."""
        places = self.keys.searchsorted(keys)
        if not len(self.keys):
            return places  # These are all 0, and an empty table's only row is the one for unseen keys.
        return np.where(self.keys.take(places, mode="clip") == keys, places, len(self.keys))

    @on_host()
    def look_up(self, positions: Positions) -> RowStatistics:
        """Gives the statistics of rows that the table has not counted."""
        return counts_and_means(self.sums[self.find(self.keys_of(positions))])


def most_pairs(rows: int, outcomes: int) -> int:
    """Tells how many pairs the limits allow for a table of this size."""
    return min(MOST_PAIRS, min(MOST_PAIR_FEATURES, MOST_PAIR_CELLS // rows) // (1 + outcomes))


def counts_and_means(sums: Annotated[NDArray[Any], "rows pairs 1+outcomes"]) -> RowStatistics:
    """Turns counts and sums into statistics: for each pair in turn, ln(1 + count) and the shrunk means."""
    sums = np.where(sums[..., :1] >= FEWEST_ROWS, sums, 0)
    counts = sums[..., :1]
    statistics = np.concatenate([np.log1p(counts), sums[..., 1:] / (counts + PRIOR_ROWS)], axis=2)
    return statistics.reshape(len(sums), -1).astype(np.float32)


def cross_fit_target_encoding(
    earlier: TargetEncoder, positions: Positions, fitting_rows: FittingRows
) -> tuple[TargetEncoder, Sequence[TargetEncoder], Annotated[Matrix, "folds rows statistics"]]:
    """Adds the training rows to the table `earlier`, and computes statistics that are safe to train on.

    Each outer fold of the cross-validation sums only its own training rows, so validation rows get honest
    values. A training row must not see its own target either. So the training rows are dealt into inner
    folds, and each inner fold is looked up in the total minus its own sums.

    A row that `earlier` has counted already is added to no sum. `fitting_rows` says which those are.

    `earlier` is empty, unless the job adds to the table of the model in `init_from`.

    Returns:
        The table for the model to store, which counts the training rows of all folds and serves new rows.
        Then each outer fold's table, for permutation importance. Then the cross-fitted statistics.
    """
    with on_host():
        keys = earlier.keys_of(positions)
    usable = fitting_rows.usable(training_rows(fitting_rows.folds))
    code = _with_keys(earlier, keys[usable])
    found = code.find(keys)
    # While rows are added and taken out, each key has its total weight in front of the columns of `sums`.
    weights = fitting_rows.weights[:, None]
    of_rows = np.hstack([weights, np.ones_like(weights), weights * fitting_rows.outcomes])
    before = np.hstack([code.sums[:, :1], code.sums])

    def sums_over(rows: Rows) -> NDArray[np.float64]:
        """Gives what these rows add to each key, as one sparse product."""
        places = found[rows]
        # The matrix has a column for each given row, with a 1 at each of its keys: (data, indices, indptr).
        entries = np.ones(places.size), places.ravel(), np.arange(0, places.size + 1, len(code.pairs))
        sums = sparse.csc_array(entries, (len(code.sums), len(rows))) @ of_rows[rows]
        sums[-1] = 0  # Unseen keys must stay without rows.
        return sums

    def with_sums(sums: NDArray[np.float64]) -> TargetEncoder:
        return code.model_copy(update={"sums": _as_if_unweighted(sums).astype(np.float32)})

    by_fold = []
    statistics = np.empty((len(fitting_rows.folds), len(found), len(code.sources)), np.float32)
    for fold, fold_statistics in zip(fitting_rows.folds, statistics, strict=True):
        is_counted = fitting_rows.usable(fold.train)
        total = before + sums_over(np.flatnonzero(is_counted))
        by_fold.append(with_sums(total))
        for inner_fold in range(INNER_FOLDS):
            rows = np.flatnonzero(is_counted & (fitting_rows.inner_folds == inner_fold))
            if len(rows):
                fold_statistics[rows] = counts_and_means(
                    _as_if_unweighted((total - sums_over(rows))[found[rows]])
                )
        # The other rows, such as those that validate, are not in the total.
        if not is_counted.all():
            fold_statistics[~is_counted] = counts_and_means(_as_if_unweighted(total)[found[~is_counted]])
    stored = with_sums(before + sums_over(np.flatnonzero(usable)))
    return stored.without_rare_keys(), by_fold, statistics


def _as_if_unweighted(
    sums: Annotated[NDArray[np.float64], "... 2+outcomes"],
) -> Annotated[NDArray[np.float64], "... 1+outcomes"]:
    """Drops the total weight from the front, and rescales the weighted sums to keep their shrunk means."""
    weight, count = sums[..., :1], sums[..., 1:2]
    return np.concatenate([count, sums[..., 2:] * ((count + PRIOR_ROWS) / (weight + PRIOR_ROWS))], axis=-1)


def _distinct(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """Gives the distinct keys. Asked for counts too, NumPy sorts, which is ten times as fast as hashing."""
    return np.unique(keys, return_counts=True)[0]


def _with_keys(code: TargetEncoder, keys: NDArray[np.int64]) -> TargetEncoder:
    """Makes room in the table for these keys, apart from any that holds an unknown value."""
    firsts, seconds = keys // code.radix % code.radix, keys % code.radix
    # A key that is new to the table is not found in it, and so starts with the last row's zeros.
    keys = _distinct(np.concatenate([code.keys, keys[(firsts > 0) & (seconds > 0)]]))
    return code.model_copy(update={"keys": keys, "sums": code.sums[np.append(code.find(keys), -1)]})
