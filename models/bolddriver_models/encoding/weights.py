"""How much each of a job's rows counts.

There are two kinds of weight. A row's *row weight* comes from the column in the spec's `row_weights`, and
counts everywhere. Its *loss weight* is that times the weight of its class, and counts only in training.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import ErrorCode
from bolddriver_tables.table import Table
from bolddriver_tables.wording import count

from ..core.arrays import Rows, RowWeights, Truth
from ..core.errors import TrainingError
from ..core.findings import TrainingFinding
from ..spec import Spec
from ..validation.holdout import LabelledRows
from ..validation.splits import Fold
from .targets import (
    Vocabulary,
    weigh_classes,
)


def are_weights(values: NDArray[Any]) -> bool:
    """Tells whether a column holds one finite number of 0 or more in each row."""
    return values.ndim == 1 and bool(np.all(np.isfinite(values) & (values >= 0)))


def without_weightless_rows(
    spec: Spec, table: Table, where: str, findings: list[Finding]
) -> tuple[Table, Rows]:
    """Keeps the rows whose weight is above 0, and gives their numbers too.

    `where` is a phrase that names a validation data set, and is empty for the training data.
    """
    if spec.row_weights is None:
        return table, np.arange(len(table[spec.targets[0]].values))
    weights = table[spec.row_weights].values
    if not (are_weights(weights) and weights.any()):
        raise TrainingError(
            ErrorCode.BAD_ROW_WEIGHTS,
            f"The weights in {spec.row_weights!r}{where} must be 0 or more, with no gaps and not all 0.",
        )
    kept = np.flatnonzero(weights)
    if absent := len(weights) - len(kept):
        detail = f"Left out {count(absent, 'row')}{where} whose weight is 0."
        findings.append(TrainingFinding.ROWS_LEFT_OUT.finding(detail, spec.row_weights))
        table = {name: cells.take(kept).compacted() for name, cells in table.items()}
    return table, kept


def read_row_weights(column: str | None, sources: list[LabelledRows]) -> RowWeights:
    """Reads the rows' weights, and scales the largest to 1, so that their unit cannot matter."""
    if column is None:
        return np.ones(sum(len(source.truth) for source in sources))
    weights = np.concatenate([source.table[column].values for source in sources], dtype=np.float64)
    return weights / weights.max()


def weigh_loss(
    spec: Spec, row_weights: RowWeights, truth: Truth, folds: list[Fold], classes: Vocabulary
) -> RowWeights | None:
    """Multiplies the rows' weights by those of their classes. `balanced` gives each class the same total."""
    if not (isinstance(classes, list) and spec.class_weights):
        return None if spec.row_weights is None else row_weights
    class_of_row = truth[:, 0].astype(int)
    if isinstance(spec.class_weights, dict):
        return row_weights * weigh_classes(spec.class_weights, classes)[class_of_row]
    training = np.concatenate([each.train for each in folds])
    totals = np.bincount(class_of_row[training], row_weights[training], len(classes))
    # A class that only validation rows have counts as if one typical training row had it.
    return row_weights / np.where(totals > 0, totals, row_weights.mean())[class_of_row]
