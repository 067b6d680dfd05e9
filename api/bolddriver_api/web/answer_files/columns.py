"""Lays out one part of an answer as named columns: first the kept ones, and then the predictions."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bolddriver_answers.predictions import kept_beside
from bolddriver_tables.written.column import WrittenColumn

from ...use_cases.predicting import AnswerPart


def columns_of(part: AnswerPart) -> dict[str, WrittenColumn]:
    """Gives the part's columns by their names. A kept one that is named like a predicted one is renamed."""
    predicted = {}
    if classes := part.predictions.target.classes:
        # Built from all the classes, the labels have one type in every part, whichever classes it holds.
        arrays = WrittenColumn.of_values(classes).arrays
        chosen = part.predictions.chosen
        predicted["label"] = WrittenColumn({kind: labels.take(chosen) for kind, labels in arrays.items()})
    for name, flags in part.predictions.flags().items():
        predicted[name] = WrittenColumn({"boolean": pa.chunked_array([pa.array(flags)])})
    predicted |= {name: _of_array(values) for name, values in part.predictions.numbers().items()}
    if part.explanation:
        reasons = part.explanation.flat()
        predicted |= {name: _of_array(np.array(values, np.float64)) for name, values in reasons.items()}
    kept = {
        name: WrittenColumn.of_values(cells) if isinstance(cells, list) else cells
        for name, cells in part.kept.items()
    }
    return kept_beside(kept, predicted) | predicted


def _of_array(values: NDArray[Any]) -> WrittenColumn:
    """Converts predicted numbers. As in a JSON answer they have 64 bits, and are null if not finite."""
    numbers = pa.array(values.astype(np.float64), mask=~np.isfinite(values))
    return WrittenColumn({"number": pa.chunked_array([numbers])})
