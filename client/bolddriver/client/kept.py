"""Copies a frame's own columns beside its predictions.

An upload cannot carry every type that a frame has, such as pandas' periods or its columns of mixed objects.
But a frame gets one prediction for each row, in order. So the columns to keep need not come back from the
service at all.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from bolddriver_answers.predictions import kept_beside

from .tables import Library, library_of


def own_columns(table: Any, keep: Sequence[str], library: Library) -> dict[str, Any]:
    """Gives the series to keep by their names, if the table is a frame of this library and has them all.

    Otherwise it gives none, and the service is asked for them.
    """
    if not keep or library_of(table) != library:
        return {}
    labels = {str(label): label for label in table.columns}
    names = list(map(str, keep))
    return {name: table[labels[name]] for name in names} if labels.keys() >= set(names) else {}


def with_own_columns(predictions: Any, own: dict[str, Any]) -> Any:
    """Puts the series in front of a frame of predictions, renamed wherever the service would rename them."""
    if not own:
        return predictions
    renamed = kept_beside(own, predictions.columns)
    if library_of(predictions) == "polars":
        return import_module("polars").DataFrame(renamed).hstack(predictions)
    series = [each.rename(name) for name, each in renamed.items()]
    return import_module("pandas").concat([*series, predictions], axis=1)
