"""What a classifier's held-out rows tell of its thresholds and its calibration."""

from .base import Answer, where_it_applies
from .findings import Noted
from .results import Label


class OperatingPoint(Answer):
    """A row is flagged if a prediction with this `threshold` gives it the positive class."""

    threshold: float
    """A probability of the second class, also where the first is the positive one."""
    precision: float
    recall: float
    flagged: float
    """The share of all rows."""
    lift: float
    """The precision over the positive class's share of all rows."""
    false_positive_rate: float


class CalibrationBin(Answer):
    predicted: float
    """The mean probability of the positive class, or with more than two classes of the label."""
    observed: float
    """The share of the rows that are of that class."""
    rows: int


class Curves(Noted):
    model_id: str | None = None
    rows: int
    calibration: list[CalibrationBin]
    """By tenths of the probability. Empty ones are left out."""
    calibration_error: float
    """The mean distance between `predicted` and `observed`, over the rows."""
    positive_class: Label | None = where_it_applies()
    """Of two classes, the second, unless `positive` named the first."""
    thresholds: list[OperatingPoint] | None = where_it_applies()
    """For two classes, from the lowest threshold up."""
    chosen: OperatingPoint | None = where_it_applies()
    """For the `recall` or `precision` that was asked for."""
