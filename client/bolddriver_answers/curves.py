"""The answers that a classifier's held-out rows give about its thresholds and its calibration."""

from .base import Answer, where_it_applies
from .findings import Noted
from .results import Label


class OperatingPoint(Answer):
    """What one threshold achieves. A row is *flagged* if a prediction with this threshold gives it the
    positive class.
    """

    threshold: float
    """It is a probability of the second class, even where the first is the positive one."""
    precision: float
    recall: float
    flagged: float
    """The share of all rows that are flagged."""
    lift: float
    """The precision divided by the positive class's share of all rows."""
    false_positive_rate: float


class CalibrationBin(Answer):
    """The rows whose predicted probability lies in one tenth of the range."""

    predicted: float
    """The mean probability of the positive class, or with more than two classes of the label."""
    observed: float
    """The share of the rows that are of that class."""
    rows: int


class Curves(Noted):
    """A classifier's calibration, and for two classes its precision and recall at each threshold."""

    model_id: str | None = None
    rows: int
    weighted_by: str | None = where_it_applies()
    """The column of `row_weights`. Every share is then of the rows' weights."""
    calibration: list[CalibrationBin]
    """One bin for each tenth of the probability. Empty bins are left out."""
    calibration_error: float
    """The mean distance between `predicted` and `observed`, over the rows."""
    positive_class: Label | None = where_it_applies()
    """The class that is flagged: the second of two, unless `positive` named the first."""
    thresholds: list[OperatingPoint] | None = where_it_applies()
    """With two classes, what each threshold achieves, from the lowest up."""
    chosen: OperatingPoint | None = where_it_applies()
    """The point that reaches the `recall` or `precision` that was asked for."""
    per_target: "dict[str, Curves] | None" = where_it_applies()
    """For `multilabel`, each label's curves as those of two classes. The calibration beside this field is
    then that of all labels together."""
