"""A group's prepared rows, kept for the sweep's next group and its winner. Text takes long to prepare."""

from collections.abc import Callable
from typing import Any

from bolddriver_models.encoding.prepared import TrainingData
from bolddriver_models.spec import Spec
from bolddriver_store.orders import Tables

NO_BEARING_ON_ROWS: dict[str, Any] = {
    **dict.fromkeys(("name", "optimizer", "callbacks", "epochs", "batch_size"), True),
    "network": {"hidden", "activation", "init", "init_scale"},
    "regularization": {"l1", "l2", "dropout", "input_noise"},
}

_kept: dict[tuple[str, str], TrainingData] = {}


def prepared(spec: Spec, tables: Tables, prepare: Callable[[], TrainingData], *, keep: bool) -> TrainingData:
    key = spec.model_dump_json(exclude=NO_BEARING_ON_ROWS), tables.model_dump_json()
    data = _kept.get(key)
    forget()
    data = data or prepare()
    if keep and not data.is_large:
        _kept[key] = data
    return data


def forget() -> None:
    _kept.clear()
