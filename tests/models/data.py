"""Made-up tables, and specs resolved for them. Nothing here needs TensorFlow."""

import numpy as np

from bolddriver_models.recipes import resolve
from bolddriver_models.recipes.context import JobContext, JobLimits, Outline
from bolddriver_models.spec import JobRequest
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


def context_of(columns, parent=None, **limits):
    table = table_of(columns)
    described = [describe(name, cells) for name, cells in table.items()]
    return JobContext(
        Outline(len(next(iter(table.values())).values), described),
        parent=parent and parent.card,
        limits=JobLimits(**limits),
        read_column=table.__getitem__,
    )


def resolved(columns, *, parent=None, **fields):
    request = JobRequest.model_validate({"dataset_id": "ds", "target": "y", **fields})
    return resolve(request, context_of(columns, parent))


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


def customers(count=120, most_rows=6, *, target="coin", ids="words", name="customer", seed=0):
    """Gives a table whose customers have several rows with one target, and each row's customer."""
    random = np.random.default_rng(seed)
    who = random.permutation(np.repeat(np.arange(count), random.integers(2, most_rows + 1, count)))
    level = random.normal(size=count)
    targets = {
        "coin": np.where(level > 0, "yes", "no")[who],
        "rare": np.where(level > np.quantile(level, 0.94), "yes", "no")[who],
        "price": np.round(50 * np.exp(level), 2)[who],
        "noisy": level[who] + 0.15 * random.normal(size=len(who)),
    }
    words = cells_of(np.char.add(f"C{seed}-", who.astype(str)))
    written = {
        "words": np.array(words.spellings)[words.values],
        "text": Cells("text", words.values, words.spellings),
        "serial": 1000 * (seed + 1) + who,
        "account": random.choice(9 * 10**9, count, replace=False)[who] + 10**9,
    }
    return {
        name: written[ids],
        "age": random.integers(18, 90, count)[who],
        "income": np.round(random.normal(50, 15, count), 3)[who],
        "calls": random.poisson(3, len(who)),
        "y": targets[target],
    }, who
