"""Keeps the rows that were prepared for a sweep's group of trials, for its next group and its winner.

Splitting and encoding a table can take longer than training on it, above all with text. Most of what a sweep
varies does not affect that work, so a worker remembers its latest result until it has nothing left to do.
"""

from collections.abc import Callable
from typing import Any

from bolddriver_models.encoding.prepared import TrainingData
from bolddriver_models.spec import Spec
from bolddriver_store.orders import Tables

NO_BEARING_ON_ROWS: dict[str, Any] = {
    **dict.fromkeys(("name", "tags", "optimizer", "callbacks", "batch_size"), True),
    **dict.fromkeys(("epochs", "first_epochs", "adapt_weight_decay"), True),
    "network": {"hidden", "activation", "init", "init_scale"},
    "regularization": {"l1", "l2", "dropout", "input_noise"},
}
"""Specs that differ only in these fields have the same prepared rows."""

_kept: dict[tuple[str, str], TrainingData] = {}


def prepared(spec: Spec, tables: Tables, prepare: Callable[[], TrainingData], *, keep: bool) -> TrainingData:
    """Returns the kept rows if they suit the spec, or else calls `prepare`.

    With `keep`, the result is kept for the next call, unless it is large.
    """
    key = spec.model_dump_json(exclude=NO_BEARING_ON_ROWS), tables.model_dump_json()
    data = _kept.get(key)
    forget()
    data = data or prepare()
    if keep and not data.is_large:
        _kept[key] = data
    return data


def forget() -> None:
    """Frees the kept rows."""
    _kept.clear()
