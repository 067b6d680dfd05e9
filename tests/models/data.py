"""Made-up tables, and specs resolved for them. Nothing here needs TensorFlow."""

import numpy as np

from bolddriver_models.resolve import Outline, resolve
from bolddriver_models.spec import Spec
from bolddriver_tables.columns.describe import describe
from bolddriver_tables.table import Cells


def cells_of(values):
    if isinstance(values, Cells):
        return values
    values = np.asarray(values)
    if values.dtype.kind in "UO":
        spellings, places = np.unique(values, return_inverse=True)
        return Cells("category", places.astype(np.int32), tuple(spellings.tolist()))
    return Cells("array", values) if values.ndim > 1 else Cells("number", values.astype(np.float64))


def table_of(columns):
    return {name: cells_of(values) for name, values in columns.items()}


def outline_of(columns):
    described = [describe(name, cells) for name, cells in table_of(columns).items()]
    return Outline(len(cells_of(next(iter(columns.values()))).values), described)


def resolved(columns, *, parent=None, **spec):
    spec = Spec.model_validate({"dataset_id": "ds", "target": "y", **spec})
    return resolve(spec, outline_of(columns), parent=parent and parent.card)


def curve(rows=40, seed=0, noise=0.1):
    """A small regression, in numbers that float32 holds exactly."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3)).astype(np.float32)
    y = np.sin(x[:, 0]) + 0.5 * x[:, 1] * x[:, 2] + noise * random.normal(size=rows)
    return {"x": x, "y": y.astype(np.float32)}


def blobs(rows=60, classes=3, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    return {"x": (random.normal(size=(rows, 3)) + 1.5 * np.eye(3)[y]).astype(np.float32), "y": y}
