"""Reducing a table's rows to the level of the target in each of a few dozen periods.

The mean target of a period would not do. It also moves with the mix of shops, with prices, and with whatever
else the inputs explain, and the network will follow those by itself. So a simple additive model first gives
each row's *expected* target from its other inputs, and a period's level is how far its rows lie from that.

That model has a constant for each period. So it learns an input's effect only from rows of the same period,
and an input that merely grows with time, such as a row number, cannot claim the trend.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Table

from ...core.arrays import Mask, Numbering, RowValues
from ...core.on_host import on_host
from ..columns.date import PERIODS
from ..encoding import Encoding
from .drift import Levels

# These are rules of thumb.
FEWEST_PERIODS = 16
MOST_PERIODS = 48
ROWS_IN_A_PERIOD = 8
"""Between those two bounds, there is a period for so many rows."""
ROWS_IN_A_CATEGORY = 5
"""A column whose categories have fewer rows on average, as ids and texts do, is left out."""
MOST_NUMBERS = 200
"""Of a wider table's numbers, an even sample is taken."""
YEARS_FOR_A_SEASON = 1.25
"""From this span on, a yearly season is fitted. Four fifths of it are a year, which the backtest needs."""
YEARLY_HARMONICS = 3
LEAST_VARIANCE_WITHIN = 0.02
"""A number is left out if less than this share of its variance lies within the periods."""
BACKFITTING_PASSES = 4
ZERO_OFFSET = 0.1
"""If a target has zeros, this share of its mean is added before its logarithm is taken."""


@dataclass(frozen=True)
class History:
    """Rows that have a time and a weight, cut into periods of about equally many rows."""

    times: RowValues
    weights: RowValues
    periods: Numbering
    """Each row's period, from 0 for the earliest."""
    categories: dict[int, Numbering]
    """The positions of each category input's values, by the index of the input."""
    calendar: list[Numbering]
    """For a date, each row's weekday and hour."""
    waves: Annotated[NDArray[np.float64], "rows waves"]
    """The sine and the cosine of each harmonic of the yearly season, if the dates span enough."""
    numbers: Annotated[NDArray[np.float64], "rows numbers"]
    """The other inputs' numbers, scaled as they are for the network."""

    @classmethod
    def of(cls, encoding: Encoding, table: Table, time: int, weights: RowValues) -> Self:
        """Reads the rows of a table. `time` is the index of the input that holds their time."""
        fed = [code.feed(table[code.column]) for code in encoding.inputs]
        times = fed[time][:, 0]
        count = np.clip(len(times) // ROWS_IN_A_PERIOD, FEWEST_PERIODS, MOST_PERIODS)
        earlier_rows = np.sort(times).searchsorted(times)
        periods = np.unique(earlier_rows * count // len(times), return_inverse=True)[1]
        categories = {
            place: fed[place][:, 0]
            for place, code in encoding.categories.items()
            if 1 < len(code.ranks) <= len(times) / ROWS_IN_A_CATEGORY
        }

        calendar, harmonics = [], 0
        if encoding.inputs[time].type == "date":
            calendar = [(times // PERIODS["day"] % 7).astype(int), (times // 3600 % 24).astype(int)]
            harmonics = YEARLY_HARMONICS if np.ptp(times) > YEARS_FOR_A_SEASON * PERIODS["year"] else 0
        angles = np.outer(2 * np.pi * times / PERIODS["year"], np.arange(1, harmonics + 1))
        waves = np.hstack([np.sin(angles), np.cos(angles)])

        with on_host():
            scaled = next(encoding.blocks(fed, np.hstack)).features()
        owners = np.array([place for place, code in enumerate(encoding.inputs) for _ in code.numbers])
        (others,) = np.nonzero(owners != time)
        numbers = scaled[:, others[:: 1 + len(others) // MOST_NUMBERS]]
        return cls(times, weights, periods, categories, calendar, waves, numbers)

    @property
    def period_count(self) -> int:
        return int(self.periods.max()) + 1

    def by_period(self, columns: Annotated[NDArray[np.float64], "rows columns"]) -> Levels:
        """Gives each column's mean in each period."""
        means = [self._means(self.periods, each) for each in columns.T]
        return np.reshape(means, (-1, self.period_count)).T

    def expected(self, target: RowValues, *, multiplies: bool) -> RowValues:
        """Gives each row's target as its inputs explain it, with effects that add up or that multiply."""
        if not multiplies:
            return self._effects(target)
        offset = 0 if target.all() else ZERO_OFFSET * target.mean()
        return np.exp(self._effects(np.log(target + offset)))

    def levels(
        self, target: RowValues, expected: RowValues, series: Numbering, count: int, *, multiplies: bool
    ) -> tuple[Levels, Mask]:
        """Gives the levels of `count` series, and flags the series that have rows in every period.

        A level is the target's mean excess over what was expected, or the ratio of their totals. The first
        column is that of all rows together, and so are those of the series that are not flagged.
        """
        terms = (target, expected) if multiplies else (target - expected, 1)
        cells, size = self.periods * count + series, self.period_count * count
        above, below = (np.bincount(cells, self.weights * each, size).reshape(-1, count) for each in terms)
        is_complete = below.all(axis=0) & (np.arange(count) > 0)
        levels = np.tile(above.sum(axis=1, keepdims=True) / below.sum(axis=1, keepdims=True), count)
        levels[:, is_complete] = above[:, is_complete] / below[:, is_complete]
        return levels, is_complete

    def _effects(self, values: RowValues) -> RowValues:
        """Fits the additive model by backfitting, and sums each row's effects but its period's."""
        numbers = np.hstack([self.numbers, self.waves])
        within = numbers - self.by_period(numbers)[self.periods]
        varies = within.var(axis=0) > LEAST_VARIANCE_WITHIN * numbers.var(axis=0) + 1e-12
        numbers, within = numbers[:, varies], within[:, varies]
        weighted = within.T * self.weights / self.weights.mean()
        # This ridge penalty halves the effects where there are as many numbers as rows.
        penalty = len(weighted) * within.var(axis=0)
        inverse = np.linalg.inv(weighted @ within + np.diag(penalty))

        groupings = [self.periods, *self.categories.values(), *self.calendar]
        # There is one effect for each grouping, and a last one for all numbers.
        effects = np.zeros((len(groupings) + 1, len(values)))
        left = values.copy()
        for _ in range(BACKFITTING_PASSES):
            for index, effect in enumerate(effects):
                left += effect
                if index < len(groupings):
                    effect[:] = self._means(groupings[index], left)[groupings[index]]
                else:
                    effect[:] = numbers @ (inverse @ (weighted @ left))
                    # The periods take back what this moved their means by, before a category can.
                    moved = self._means(self.periods, left - effect)[self.periods]
                    effects[0] += moved
                    left -= moved
                left -= effect
        return effects[1:].sum(axis=0)

    def _means(self, groups: Numbering, values: RowValues) -> NDArray[np.float64]:
        totals = np.bincount(groups, self.weights)
        return np.bincount(groups, self.weights * values) / np.where(totals > 0, totals, 1)
