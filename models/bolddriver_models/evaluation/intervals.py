"""Prediction intervals for a regression, by conformal prediction on the held-out rows.

If a new row is like the held-out rows, its error is as likely to take any rank among theirs. So the held-out
errors' 5% and 95% quantiles bound a new error nine times in ten, whatever their distribution. That alone
would give every row the same width. Two steps make the width follow the row:

1. Each error is divided by the size that `error_sizes.py` expects for its row. The ratio is its *score*, and
   keeps its sign.
2. The rows are grouped by their predicted value, and each group has its own quantiles of the scores. So an
   interval can be lopsided where the errors are.

A model may predict several *values* for a row, and each gets its own sizes, scores and groups.

A new row's bounds are its prediction plus its expected size times its group's two quantiles. The scores are
stored with the model, so that a request can ask for any level.

After a split by time, a new row is not like the held-out rows: it belongs to a new period. So the sizes are
cross-fitted by stretches of time. And a period's errors share a bias, as when a month was unusually warm. The
next period's bias will be about as large, but may point either way, so the scores get it with both signs.

With `row_weights` the quantiles are weighted, so that the level is a share of the new rows' weight.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Table

from ..core.arrays import Mask, Numbering, Predicted, Rows, RowValues, RowWeights
from ..core.errors import SpecError
from ..core.known_cells import known_rows
from ..encoding.columns.date import PERIODS, DateColumn
from ..encoding.encoding import Encoding
from ..encoding.targets import LARGEST_EXPONENT, TargetCode
from ..validation.holdout import LabelledRows
from .error_sizes import SIZE_BINS, bin_edges, cross_fit, sizes_of
from .judged import JudgedRows
from .periods import number_periods
from .row_errors import effective_rows

# These are rules of thumb. docs/benchmarks.md measures how often the resulting intervals hold the target.
MOST_CALIBRATION_ROWS = 20_000
"""At most so many held-out rows are used. Conformal prediction calls them the calibration rows."""
FEWEST_CALIBRATION_ROWS = 2000
"""A wide table gives up covariates before it is sampled to fewer rows than this."""
MOST_FITTED_CELLS = 1_000_000
"""This limits rows times covariates times predicted values, which is what fitting takes time for."""
MOST_GROUPS = 10
"""The rows are cut into about so many groups at most."""
ROWS_IN_A_TAIL = 25
"""Rows are cut into groups only as far as each group keeps about so many rows beyond each of its bounds."""
FEWEST_ROWS_IN_A_TAIL = 4
"""The rows whose intervals start at 0 (see `_margins`) are grouped apart from the others only if each of the
two kinds keeps about so many rows beyond a bound."""
RANK_ROUNDING = 1e-9
"""This keeps a rank that should be a whole number from being rounded the wrong way."""


class Covariate(NamedTuple):
    """One number of a row that the error's size may depend on."""

    column: int
    """This is the column's index among the model's inputs."""
    element: int = 0
    """In an array column, this is the index of the element."""
    period: int = 0
    """Unless this is 0, the covariate is a date modulo so many seconds, such as the time of day."""


class Margins(NamedTuple):
    """How many expected error sizes the bounds lie below and above a prediction, in each group of rows."""

    starts: Annotated[NDArray[np.float64], "groups-1"]
    """These are the least predicted values of each group but the first."""
    below: Annotated[NDArray[np.float64], "groups"]
    above: Annotated[NDArray[np.float64], "groups"]


class Intervals(NamedTuple):
    """What a model keeps to give intervals. Each of the values that it predicts has its own."""

    covariates: Annotated[NDArray[np.int64], "covariates 3"]
    """Each row holds the fields of a `Covariate`. Only those on which an error's size depends are kept."""
    edges: Annotated[NDArray[np.float64], "covariates bins"]
    """These are the upper bounds of each covariate's bins."""
    predicted_edges: Annotated[NDArray[np.float64], "values bins"]
    """The size depends on the prediction too, and these are the upper bounds of its bins."""
    factors: Annotated[NDArray[np.float64], "values 1+covariates bins+1"]
    """These are the logarithms of the error size's factors, for the predicted value and then each covariate.
    """
    predicted: Annotated[NDArray[np.float64], "values rows"]
    """These are the held-out predictions in rising order, which `scores` and `is_zero` follow. If the network
    learned the target's logarithm, the predictions and the errors are of logarithms too."""
    scores: Annotated[NDArray[np.float64], "values rows"]
    is_zero: Annotated[NDArray[np.bool_], "values rows"]
    """This marks the rows whose target was 0, for a target that is never negative."""
    weights: Annotated[NDArray[np.float64], "values rows"] | None = None
    """These are the rows' weights, in the same order. Without them, each row counts once. A row that lacks
    a value has the weight 0 for it."""

    @classmethod
    def fit(
        cls, encoding: Encoding, source: LabelledRows, held_out: JudgedRows, order_by: str | None
    ) -> Self:
        """Learn the error sizes and the scores from the held-out rows.

        `source` is the table that they were held out of, and `order_by` the column of time that they were
        split by, if any.
        """
        target = encoding.target
        # To bound the time, only some of a very wide table's covariates and a long one's rows are used.
        candidates = [*_candidates(encoding, order_by)]
        count = min(len(candidates), MOST_FITTED_CELLS // FEWEST_CALIBRATION_ROWS // target.outputs)
        candidates = [candidates[each * len(candidates) // count] for each in range(count)]
        rows = MOST_FITTED_CELLS // (1 + len(candidates)) // target.outputs
        # The rows are put in the order of `source`, which a split by time has sorted.
        held_out = held_out.take(np.argsort(_positions(source, held_out)))
        held_out = held_out.sample(min(max(rows, FEWEST_CALIBRATION_ROWS), MOST_CALIBRATION_ROWS))
        positions = _positions(source, held_out)
        in_time = order_by is not None
        columns = {encoding.inputs[each.column].column for each in candidates}
        values = _read(encoding, {name: source.table[name].take(positions) for name in columns}, candidates)
        edges = np.array([bin_edges(each) for each in values]).reshape(-1, SIZE_BINS)
        bins = [*map(np.searchsorted, edges, values)]

        # `transform` takes logarithms if the network learned those, and otherwise changes nothing.
        predicted = target.transform(held_out.predicted).T
        errors = target.transform(held_out.truth).T - predicted
        predicted_edges = np.array([bin_edges(each) for each in predicted])
        weights = ~np.isnan(errors) * held_out.weights
        factors = np.zeros((target.outputs, 1 + len(bins), SIZE_BINS + 1))
        scores = np.zeros(errors.shape)
        for value, known in enumerate(known_rows(held_out.truth)):
            if not known.any():
                continue
            covariates = np.array([predicted_edges[value].searchsorted(predicted[value]), *bins])[:, known]
            own_errors, own_weights = errors[value, known], held_out.weights[known]
            factors[value], sizes = cross_fit(own_errors, covariates, own_weights, in_time=in_time)
            scores[value, known] = own_errors / sizes
            if in_time:
                periods = number_periods(positions[known].astype(float))
                scores[value, known] = _with_either_bias(
                    scores[value, known], periods, own_weights, by_median=target.metric == "mae"
                )
        # A covariate whose factors are all 1, and so whose logarithms are all 0, is dropped.
        is_used = factors[:, 1:].any(axis=(0, 2))
        is_zero = (held_out.truth == 0) & _never_negative(target)
        # This index sorts each value's rows by their predictions.
        rising = np.arange(target.outputs)[:, None], predicted.argsort(axis=1, kind="stable")
        return cls(
            np.array(candidates, np.int64).reshape(-1, len(Covariate._fields))[is_used],
            edges[is_used],
            predicted_edges,
            factors[:, np.append(True, is_used)],
            predicted[rising],
            scores[rising],
            is_zero.T[rising],
            weights[rising],
        )

    @property
    def effective_rows(self) -> int:
        """The held-out rows are worth so many rows of equal weight, for the value that has the fewest."""
        if self.weights is None:
            return self.scores.shape[1]
        return min(round(effective_rows(own)) if own.any() else 0 for own in self.weights)

    def margins(self, level: float) -> list[Margins]:
        """Give each predicted value's margins at a level such as 0.9. Too few rows raise `SpecError`."""
        weights = np.ones(self.scores.shape) if self.weights is None else self.weights
        rows = self.effective_rows
        if rows < (needed := _fewest_rows((1 - level) / 2)):
            # The highest level that these rows allow is rounded down to four decimals.
            highest = math.floor(10_000 * max(rows - 1, 0) / (rows + 1)) / 10_000
            raise SpecError(
                "/interval",
                f"An interval of {level} takes {needed:,} held-out rows. This model has {rows:,} to go by. "
                f"That is enough for up to {highest:g}.",
            )
        each_value = zip(self.predicted, self.scores, self.is_zero, weights, weights > 0, strict=True)
        return [
            _margins(predicted[known], scores[known], is_zero[known], own[known], 1 - level)
            for predicted, scores, is_zero, own, known in each_value
        ]

    def bounds(
        self, encoding: Encoding, table: Table, values: Predicted, margins: list[Margins]
    ) -> tuple[Predicted, Predicted]:
        """Give the lower and the upper bounds around the `values` that were predicted for the table.

        An interval always holds its prediction, and stays at or above 0 if training's targets all did.
        """
        target = encoding.target
        covariates = [Covariate(*each) for each in self.covariates.tolist()]
        bins = [*map(np.searchsorted, self.edges, _read(encoding, table, covariates))]
        lower, upper = np.empty((2, *values.shape))
        for index, predicted in enumerate(target.transform(values).T):
            predicted_bins = self.predicted_edges[index].searchsorted(predicted)
            sizes = sizes_of(self.factors[index], [predicted_bins, *bins])
            starts, below, above = margins[index]
            groups = starts.searchsorted(predicted, "right")
            lower[:, index] = predicted - sizes * below[groups]
            upper[:, index] = predicted + sizes * above[groups]
        if target.log_floor:  # The network learned logarithms, so the bounds are logarithms so far.
            lower, upper = np.exp(np.minimum([lower, upper], LARGEST_EXPONENT))
        lower = np.maximum(lower, np.where(_never_negative(target), 0, -np.inf))
        return np.minimum(lower, values), np.maximum(upper, values)


def _positions(source: LabelledRows, held_out: JudgedRows) -> Rows:
    """Find the held-out rows among those of the table that they were held out of."""
    by_number = np.argsort(source.row_numbers)
    return by_number[np.searchsorted(source.row_numbers, held_out.rows, sorter=by_number)]


def _with_either_bias(
    scores: RowValues, periods: Numbering, weights: RowWeights, *, by_median: bool
) -> RowValues:
    """Reverse each period's bias in a random half of its rows, and leave the scores' shape around it alone.

    The bias is the period's mean score, or its median if the model predicts medians.
    """
    is_reversed = np.random.default_rng(0).permutation(len(periods)) % 2 == 1
    scores = scores.copy()
    for period in np.unique(periods):
        is_own = periods == period
        if by_median:
            bias = np.quantile(scores[is_own], 0.5, weights=weights[is_own], method="inverted_cdf")
        else:
            bias = np.average(scores[is_own], weights=weights[is_own])
        scores[is_own & is_reversed] -= 2 * bias
    return scores


def _never_negative(target: TargetCode) -> Annotated[NDArray[np.bool_], "values"]:
    return np.array(target.never_negative or [False] * target.outputs)


def _candidates(encoding: Encoding, order_by: str | None) -> Iterator[Covariate]:
    """Yield every number of a row that the error's size might depend on."""
    for index, code in enumerate(encoding.inputs):
        periods = code.periods if isinstance(code, DateColumn) else ()
        if code.column == order_by:
            # New rows are later than all held-out ones, so the date itself is no use. Only its place in a
            # cycle is, and only if the cycle is short enough to recur among the held-out rows.
            periods = tuple(period for period in periods if period < PERIODS["year"])
        else:
            yield from (Covariate(index, element) for element in range(math.prod(code.shape or [])))
        yield from (Covariate(index, period=int(period)) for period in periods)


def _read(encoding: Encoding, table: Table, covariates: list[Covariate]) -> list[RowValues]:
    """Read each covariate's values from the table. A category is read as its position by frequency."""
    codes = {each.column: encoding.inputs[each.column] for each in covariates}
    fed = {index: code.feed(table[code.column]) for index, code in codes.items()}
    columns = []
    for index, element, period in covariates:
        values = fed[index].reshape(-1, math.prod(codes[index].shape or []))[:, element]
        if codes[index].category:
            # Positions go from the commonest category to the rarest, and an unknown one is rarer still.
            values = np.where(values == 0, np.inf, values)
        columns.append(values % period if period else values)
    return columns


def _margins(
    predicted: RowValues, scores: RowValues, is_zero: Mask, weights: RowWeights, misses: float
) -> Margins:
    """Group the rows by their rising predictions, and find each group's quantiles of the scores.

    `misses` is the share of targets that may fall outside, normally half on each side. But a target such as a
    claim is often exactly 0. Where zeros alone would fill the lower tail, the interval starts at 0, and all
    misses lie above it. Such a group gets an infinite margin below, which `Intervals.bounds` cuts off at 0.
    """
    rows = len(scores)
    fewest = _fewest_rows(misses / 2)
    # This is how many rows of equal weight those before each position are worth.
    worth = np.append(0, np.cumsum(weights * (effective_rows(weights) / weights.sum())))
    # `from_zero` counts the rows, from the lowest prediction on, whose intervals start at 0. The running sum
    # rises for as long as zeros are commoner than a tail's share, so those rows end at its peak.
    from_zero = int(np.argmax(np.cumsum([0, *(weights * (is_zero - misses / 2))])))
    if min(worth[from_zero], worth[-1] - worth[from_zero]) < FEWEST_ROWS_IN_A_TAIL * fewest:
        from_zero = 0 if worth[from_zero] < worth[-1] / 2 else rows
    size = max(ROWS_IN_A_TAIL * fewest, worth[-1] // MOST_GROUPS)
    cuts = np.unique([*_even_cuts(worth, 0, from_zero, size), *_even_cuts(worth, from_zero, rows, size)])

    below = []
    above = []
    for start, end in pairwise(cuts):
        order = start + np.argsort(scores[start:end])
        rising, own_weights = scores[order], weights[order]
        starts_at_zero = start < from_zero
        tail = misses if starts_at_zero else misses / 2
        below.append(np.inf if starts_at_zero else -rising[_place_of_bound(own_weights, tail)])
        above.append(rising[::-1][_place_of_bound(own_weights[::-1], tail)])
    return Margins(predicted[cuts[1:-1]], np.array(below), np.array(above))


def _place_of_bound(weights: RowWeights, tail: float) -> int:
    """Find the score that a new one passes with at most this chance. The weights come from the outermost in.

    A new score falls below the k-th lowest of n with a chance of k / (n + 1), and likewise at the top. With
    weights, k and n become sums of weights, and the 1 becomes the weight of a row that is drawn by weight.
    """
    in_rows = weights * (weights.sum() / (weights @ weights))
    allowed = (in_rows.sum() + 1) * tail + RANK_ROUNDING
    return max(int(np.cumsum(in_rows).searchsorted(allowed, "right")) - 1, 0)


def _even_cuts(
    worth: Annotated[NDArray[np.float64], "rows+1"], start: int, end: int, least: float
) -> list[int]:
    """Cut a range of rows into pieces of equal worth that are worth at least `least`, or leave it whole."""
    pieces = max(int((worth[end] - worth[start]) // least), 1)
    marks = np.linspace(worth[start], worth[end], pieces + 1)[1:-1]
    return [start, *(worth.searchsorted(marks, "right") - 1).tolist(), end]


def _fewest_rows(tail: float) -> int:
    """Give the fewest held-out rows from which a bound with this chance of being passed can be had.

    Of n rows and a new one, the new one is the lowest with a chance of 1 / (n + 1).
    """
    return max(math.ceil(1 / tail - RANK_ROUNDING) - 1, 1)
