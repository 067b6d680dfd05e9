"""Prediction intervals, by conformal prediction on the held-out rows.

Each held-out error is divided by the size that `error_sizes` expects of it. Among rows with a like predicted
value, the quantiles of those scores then say how many sizes below and above the prediction a bound lies.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Table

from ..core.errors import SpecError
from ..encoding.columns.date import PERIODS, DateColumn
from ..encoding.encoding import Encoding
from ..encoding.targets import LARGEST_EXPONENT, TargetCode
from ..validation.holdout import LabelledRows
from .error_sizes import BINS, Values, bin_edges, cross_fit, sizes_of
from .held_out import HeldOut

MOST_ROWS = 20_000
FEWEST_SAMPLED_ROWS = 2000
MOST_CELLS = 1_000_000
"""Rows times covariates times predicted values, which is what fitting takes time for."""
MOST_GROUPS = 10
ROWS_IN_A_TAIL = 25
"""A group has at least so many beyond each bound, unless it is the only one of its kind."""
FEWEST_ROWS_IN_A_TAIL = 4
"""With fewer, the rows that start at 0 and those that do not are not told apart."""
ROUNDING = 1e-9


class Covariate(NamedTuple):
    """One number of a row that the error's size may depend on."""

    place: int
    """Of the input."""
    element: int = 0
    period: int = 0
    """With one, it is a time's place within so many seconds."""


class Margins(NamedTuple):
    """In error sizes, for each group of rows by predicted value."""

    starts: Values
    """The least predicted value of each group but the first."""
    below: Values
    above: Values


class Intervals(NamedTuple):
    """All but `covariates` and `edges` have a row for each value that the model predicts."""

    covariates: NDArray[np.int64]
    edges: Values
    predicted_edges: Values
    factors: Values
    """For the predicted value and then each covariate."""
    predicted: Values
    """The held-out rows', rising. With a log target, these and the errors are of logarithms."""
    scores: Values
    is_zero: NDArray[np.bool_]
    """Whether the target was 0, where it cannot be less."""

    @classmethod
    def fit(cls, encoding: Encoding, source: LabelledRows, held_out: HeldOut, order_by: str | None) -> Self:
        """`source` is the table that the rows were held out of."""
        target = encoding.target
        candidates = [*_candidates(encoding, order_by)]
        count = min(len(candidates), MOST_CELLS // FEWEST_SAMPLED_ROWS // target.outputs)
        candidates = [candidates[each * len(candidates) // count] for each in range(count)]
        rows = MOST_CELLS // (1 + len(candidates)) // target.outputs
        held_out = held_out.sample(min(max(rows, FEWEST_SAMPLED_ROWS), MOST_ROWS))
        places = np.searchsorted(source.numbers, held_out.rows)
        columns = {encoding.inputs[each.place].column for each in candidates}
        values = _read(encoding, {name: source.table[name].take(places) for name in columns}, candidates)
        edges = np.array([bin_edges(each) for each in values]).reshape(-1, BINS)
        bins = [*map(np.searchsorted, edges, values)]

        predicted = target.transform(held_out.predicted).T
        errors = target.transform(held_out.truth).T - predicted
        predicted_edges = np.array([bin_edges(each) for each in predicted])
        fits = (
            cross_fit(own_errors, np.array([own_edges.searchsorted(own), *bins]))
            for own, own_errors, own_edges in zip(predicted, errors, predicted_edges, strict=True)
        )
        factors, sizes = map(np.array, zip(*fits, strict=True))
        is_used = factors[:, 1:].any(axis=(0, 2))
        is_zero = (held_out.truth == 0) & _never_negative(target)
        rising = np.arange(target.outputs)[:, None], predicted.argsort(axis=1, kind="stable")
        return cls(
            np.array(candidates, np.int64).reshape(-1, len(Covariate._fields))[is_used],
            edges[is_used],
            predicted_edges,
            factors[:, np.append(True, is_used)],
            predicted[rising],
            (errors / sizes)[rising],
            is_zero.T[rising],
        )

    def margins(self, level: float) -> list[Margins]:
        """For each predicted value. Raises `SpecError` if the rows are too few for this level."""
        rows = self.scores.shape[1]
        if rows < (needed := _fewest_rows((1 - level) / 2)):
            highest = math.floor(10_000 * (rows - 1) / (rows + 1)) / 10_000
            raise SpecError(
                "/interval",
                f"An interval of {level} takes {needed:,} held-out rows. This model has {rows:,} to go by. "
                f"That is enough for up to {highest:g}.",
            )
        each_value = zip(self.predicted, self.scores, self.is_zero, strict=True)
        return [_margins(predicted, scores, is_zero, 1 - level) for predicted, scores, is_zero in each_value]

    def bounds(
        self, encoding: Encoding, table: Table, values: Values, margins: list[Margins]
    ) -> tuple[Values, Values]:
        """The lower and the upper ones, around the `values` that were predicted for the table."""
        target = encoding.target
        covariates = [Covariate(*each) for each in self.covariates.tolist()]
        bins = [*map(np.searchsorted, self.edges, _read(encoding, table, covariates))]
        lower, upper = np.empty((2, *values.shape))
        for place, predicted in enumerate(target.transform(values).T):
            sizes = sizes_of(
                self.factors[place], [self.predicted_edges[place].searchsorted(predicted), *bins]
            )
            starts, below, above = margins[place]
            groups = starts.searchsorted(predicted, "right")
            lower[:, place] = predicted - sizes * below[groups]
            upper[:, place] = predicted + sizes * above[groups]
        if target.log_floor:
            lower, upper = np.exp(np.minimum([lower, upper], LARGEST_EXPONENT))
        lower = np.maximum(lower, np.where(_never_negative(target), 0, -np.inf))
        return np.minimum(lower, values), np.maximum(upper, values)


def _never_negative(target: TargetCode) -> NDArray[np.bool_]:
    return np.array(target.never_negative or [False] * target.outputs)


def _candidates(encoding: Encoding, order_by: str | None) -> Iterator[Covariate]:
    for place, code in enumerate(encoding.inputs):
        periods = code.periods if isinstance(code, DateColumn) else ()
        if code.column == order_by:
            # New rows come after all held-out ones, so only what recurs within those carries over.
            periods = tuple(period for period in periods if period < PERIODS["year"])
        else:
            yield from (Covariate(place, element) for element in range(math.prod(code.shape or [])))
        yield from (Covariate(place, period=int(period)) for period in periods)


def _read(encoding: Encoding, table: Table, covariates: list[Covariate]) -> list[Values]:
    codes = {each.place: encoding.inputs[each.place] for each in covariates}
    fed = {place: code.feed(table[code.column]) for place, code in codes.items()}
    columns = []
    for place, element, period in covariates:
        values = fed[place].reshape(-1, math.prod(codes[place].shape or []))[:, element]
        if codes[place].category:
            # Positions go from the commonest category to the rarest, and an unknown one is rarer still.
            values = np.where(values == 0, np.inf, values)
        columns.append(values % period if period else values)
    return columns


def _margins(predicted: Values, scores: Values, is_zero: NDArray[np.bool_], misses: float) -> Margins:
    """Where zeros alone would fill the lower tail, the interval starts at 0, and all misses lie above it."""
    rows = len(scores)
    fewest = _fewest_rows(misses / 2)
    from_zero = int(np.argmax(np.cumsum([0, *(is_zero - misses / 2)])))
    if min(from_zero, rows - from_zero) < FEWEST_ROWS_IN_A_TAIL * fewest:
        from_zero = 0 if from_zero < rows / 2 else rows
    size = max(ROWS_IN_A_TAIL * fewest, rows // MOST_GROUPS)
    cuts = np.unique([*_even_cuts(0, from_zero, size), *_even_cuts(from_zero, rows, size)])

    below = []
    above = []
    for start, end in pairwise(cuts):
        rising = np.sort(scores[start:end])
        starts_at_zero = start < from_zero
        tail = misses if starts_at_zero else misses / 2
        rank = min(math.floor((len(rising) + 1) * tail + ROUNDING), len(rising))
        below.append(np.inf if starts_at_zero else -rising[rank - 1])
        above.append(rising[-rank])
    return Margins(predicted[cuts[1:-1]], np.array(below), np.array(above))


def _even_cuts(start: int, end: int, least: int) -> NDArray[np.intp]:
    return np.linspace(start, end, max((end - start) // least, 1) + 1).astype(int)


def _fewest_rows(tail: float) -> int:
    """Of n rows and a new one, the new one is the lowest with a chance of 1 / (n + 1)."""
    return max(math.ceil(1 / tail - ROUNDING) - 1, 1)
