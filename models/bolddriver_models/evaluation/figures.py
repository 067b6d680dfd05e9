"""Lays out predictions and true targets alike, so that their means can stand side by side.

A regression has a column for each predicted value. A classifier has one for each class, in which a prediction
is a probability and a true target is 0 or 1. Of two classes only the second is kept, since the first is the
rest, and so it is for each of several labels.

In an answer, such a row is a *figure*: a plain number if there is one column, and otherwise a list.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Predicted
from ..encoding.targets import TargetCode, label_key
from .judged import JudgedRows

RowFigures = Annotated[NDArray[np.float64], "rows columns"]


def figure_names(target: TargetCode) -> list[str]:
    """Names the columns."""
    return [label_key(label) for label in target.classes[_kept(target)]] if target.classes else target.names


def predicted_figures(target: TargetCode, predicted: Predicted) -> RowFigures:
    """Lays out a model's predictions."""
    return predicted[:, _kept(target)].astype(np.float64)


def true_figures(judged: JudgedRows) -> RowFigures:
    """Lays out the rows' true targets. A class that the model lacks has a 0 in every column."""
    classes = judged.target.classes
    if not classes:
        return judged.truth
    return (judged.true_classes[:, None] == np.arange(len(classes))[_kept(judged.target)]).astype(np.float64)


def as_figure(target: TargetCode, columns: Annotated[NDArray[np.float64], "columns"]) -> Any:
    """Writes one row for an answer. NaN, which stands for a figure that is undefined, becomes None."""
    numbers = [None if np.isnan(each) else each for each in columns.tolist()]
    return numbers if target.is_list or len(numbers) > 1 else numbers[0]


def _kept(target: TargetCode) -> slice:
    return slice(1, None) if len(target.classes or ()) == 2 else slice(None)
