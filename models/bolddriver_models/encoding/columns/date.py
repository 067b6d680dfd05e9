"""Columns of dates and times, which arrive as seconds since 1970.

The time itself lets a network learn a trend. For seasons it also gets the position within the day, the week
and the year: as a share from 0 to 1, and as a point on a circle, on which the end of a period meets its
start. Over several years it may also get a flag for each holiday (see `holidays.py`).

Some runtimes round their inputs to float32, which moves a time by a minute or two. Where it loses nothing of
note, times are therefore rounded to five minutes, in training too, so that every runtime gives the same
answer.
"""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_tables.table import Cells

from ...core.arrays import RowWeights, Truth
from ...core.on_host import on_host
from ...core.tensors import Tensor, ops
from ...spec import Spec
from ...spec.networks import Coding
from ..constants import CONSTANTS, Constants
from ..holidays import Holiday, find_holidays, flags
from ..numbers import NumberCode, through_float32, without_gaps
from ..profiles import InputProfile
from .base import ColumnCode, Width

PERIODS = {"day": 86_400.0, "week": 604_800.0, "year": 31_556_952.0}
"""The seconds in each period. The year is the mean Gregorian one."""

STEP = 300.0
"""The seconds that times are rounded to."""
LATEST_TIME_TO_ROUND = 2**32
"""Up to this time, in 2106, float32 moves a time by less than half a step."""
FEWEST_STEPS_BETWEEN_QUARTILES = 500
"""If the middle half of the times spans fewer steps, rounding would blur them."""


class DateColumn(ColumnCode):
    """A date's numbers are the time, its share of each period, the sine for each, the cosine for each, and a
    flag for each holiday.
    """

    type: Literal["date"] = "date"
    periods: tuple[float, ...] = ()
    """The lengths in seconds of the periods in use. The training dates span each of them over one and a half
    times, and vary within it.
    """
    step: float = 0.0
    """Times are rounded to this many seconds, or not at all if it is 0."""
    holidays: tuple[Holiday, ...] = ()

    @classmethod
    def estimate(cls, column: Column, coding: Coding) -> Width:
        return Width.of_numbers(1 + 3 * len(PERIODS), column, coding, column.distinct)

    def fit(self, cells: Cells, spec: Spec, findings: list[Finding]) -> None:
        times = without_gaps(cells.values)
        span = np.ptp(times) if len(times) else 0
        self.step = STEP if len(times) and _can_be_rounded(times) else 0.0
        spanned = [period for period in PERIODS.values() if span > 1.5 * period]
        # A season goes up and down as time passes. So a monotone date has none, and thus no holidays either.
        if self.column not in spec.monotone:
            self.periods = tuple(period for period in spanned if np.ptp(times % period) > 0)
        with on_host():
            values = self.as_numbers(self.feed(cells), CONSTANTS)
        # Frequent values are matched by their last digits, which differ between runtimes. So dates get none.
        smooth = spec.network.coding._replace(frequent_values=0)
        # These are the time and its shares, which are scaled and binned like any number.
        linear = values.T[: 1 + len(self.periods)]
        # The sines and cosines lie between -1 and 1 already, so they are neither centred nor stretched.
        waves = [NumberCode(fill=0.0)] * 2 * len(self.periods)
        self.numbers = (*(NumberCode.fit(each, spec.scaling.inputs, smooth) for each in linear), *waves)

    def add_holidays(self, cells: Cells, truth: Truth, weights: RowWeights, most: int) -> None:
        """Adds a flag for each holiday that these training rows show, up to `most` of them."""
        if PERIODS["year"] in self.periods:
            self.holidays = find_holidays(cells.values, truth, weights, most)
            self.numbers += (NumberCode(fill=0.0),) * len(self.holidays)

    @property
    def needs_float64(self) -> bool:
        # Without rounding to steps, float32's error of a minute or two would show in the time of day.
        return not self.step and (PERIODS["day"] in self.periods or super().needs_float64)

    def describe(self, cells: Cells) -> InputProfile:
        """Makes a profile without a scale, since dates later than those of training are
        nothing to warn of.
        """
        return InputProfile(gap_share=float(np.isnan(cells.values).mean()))

    def as_numbers(self, values: Tensor, constants: Constants) -> Tensor:
        if self.step:
            # `turnover` is about half a step, so this rounds to the nearest one.
            values = ops.floor((through_float32(values) + constants.turnover) / self.step) * self.step
        if not self.periods:
            return values
        lengths = np.array(self.periods)
        shifted = values + constants.turnover
        position = (shifted - ops.floor(shifted / lengths) * lengths) / lengths
        angle = ops.cast(position, "float32") * (2 * math.pi)
        circle = ops.cast(ops.concatenate([ops.sin(angle), ops.cos(angle)], axis=1), "float64")
        holidays = [flags(self.holidays, shifted)] if self.holidays else []
        return ops.concatenate([values, position, circle, *holidays], axis=1)


def _can_be_rounded(times: NDArray[np.float64]) -> bool:
    """Tells whether rounding these times to `STEP` would lose next to nothing."""
    low, high = np.quantile(times, [0.25, 0.75])
    loses_little = high - low >= FEWEST_STEPS_BETWEEN_QUARTILES * STEP or not np.any(times % STEP)
    return loses_little and max(-low, high) < LATEST_TIME_TO_ROUND
