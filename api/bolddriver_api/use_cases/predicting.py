"""Predictions for a request's rows or a whole data set, batch by batch, and a model's score on one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from bolddriver_models.model.predictor import Predictions
from bolddriver_models.model.reports import Metrics
from bolddriver_store.store import Store
from bolddriver_tables.errors import TableError
from bolddriver_tables.ingest import conforms
from bolddriver_tables.records import from_records, to_values
from bolddriver_tables.table import Table

from ..schemas.models import PredictionRequest
from .predictors import Loaded
from .refusals import ProblemCode, Refusal, blaming, invalid, pointer_to
from .retrying import afresh
from .sources import as_written, batches, names_in, reading_for, rows_per_batch, width_of

CELLS_PER_ANSWER_PART = 100_000
"""As Python objects and text, a cell takes twenty times the memory that it does in an array."""
QUICK_CELLS = 50_000


@dataclass(frozen=True)
class Batch:
    predictions: Predictions
    kept: dict[str, list[Any]]
    reading_notes: list[str]

    @property
    def notes(self) -> list[str]:
        return [*self.reading_notes, *self.predictions.notes]

    def take(self, rows: slice) -> "Batch":
        kept = {name: values[rows] for name, values in self.kept.items()}
        return Batch(self.predictions.take(rows), kept, self.reading_notes)


def is_quick(store: Store, owner: int, loaded: Loaded, request: PredictionRequest) -> bool:
    """Whether it is too little work to wait for a turn."""
    rows = len(request.rows or ())
    if request.dataset_id is not None:
        with blaming("/dataset_id"):
            description = store.datasets.get(owner, request.dataset_id).reading.description
        if not conforms(description, loaded.model.description, loaded.predictor.columns):
            return False
        rows = description.rows
    return rows * _width(loaded, request) <= QUICK_CELLS


@afresh
def predict(
    store: Store, owner: int, loaded: Loaded, request: PredictionRequest
) -> tuple[Batch, Iterator[Batch]]:
    """The first batch and the others. Whatever is wrong with the request raises before there is one."""
    results = _predict(store, owner, loaded, request)
    return next(results), results


@afresh
def evaluate(
    store: Store, owner: int, loaded: Loaded, dataset_id: str, between: Callable[[], None]
) -> Metrics:
    """`between` is called before each batch, and may raise to give up."""
    columns = loaded.model.columns
    reading, notes = reading_for(store, owner, dataset_id, loaded.model.description, columns)

    def tables() -> Iterator[Table]:
        for table in batches(store, reading, columns, loaded.predictor.outputs):
            between()
            yield table

    metrics = loaded.predictor.evaluate(tables)
    return metrics.model_copy(update={"notes": [*notes, *metrics.notes]})


def _predict(store: Store, owner: int, loaded: Loaded, request: PredictionRequest) -> Iterator[Batch]:
    if request.dataset_id is None:
        results = _for_rows(
            store, loaded, request.rows or [], request.keep, rows_per_batch(_width(loaded, request))
        )
    else:
        results = _for_dataset(store, owner, loaded, request.dataset_id, request.keep)
    size = rows_per_batch(loaded.predictor.outputs + len(request.keep), CELLS_PER_ANSWER_PART)
    for batch in results:
        for start in range(0, len(batch.predictions.values), size):
            yield batch.take(slice(start, start + size))


def _width(loaded: Loaded, request: PredictionRequest) -> int:
    inputs = width_of(loaded.model.description, loaded.predictor.columns)
    return inputs + len(request.keep) + loaded.predictor.outputs


def _for_rows(
    store: Store, loaded: Loaded, rows: list[dict[str, Any]], keep: list[str], size: int
) -> Iterator[Batch]:
    if len(rows) > (limit := store.settings.max_prediction_rows):
        raise Refusal(
            ProblemCode.TOO_LARGE,
            f"A request may hold {limit:,} rows (BOLDDRIVER_MAX_PREDICTION_ROWS). "
            "Upload these as a data set, and send its `dataset_id`.",
        )
    for position, name in enumerate(keep):
        for number, row in enumerate(rows):
            if name not in row:
                raise invalid(f"/keep/{position}", f"The row at /rows/{number} has no {name!r} to keep.")
    notes: list[str] = []
    try:
        table = from_records(rows, loaded.model.description, loaded.predictor.columns, notes)
    except TableError as error:
        path = [step for step in ("rows", error.row, error.column) if step is not None]
        raise invalid(pointer_to(path), error.detail) from None
    for start in range(0, len(rows), size):
        part = slice(start, start + size)
        predictions = loaded.predictor.predict({name: cells.take(part) for name, cells in table.items()})
        yield Batch(predictions, {name: [row[name] for row in rows[part]] for name in keep}, notes)


def _for_dataset(
    store: Store, owner: int, loaded: Loaded, dataset_id: str, keep: list[str]
) -> Iterator[Batch]:
    columns = loaded.predictor.columns
    reading, notes = reading_for(store, owner, dataset_id, loaded.model.description, columns)
    for position, name in enumerate(keep):
        if name not in names_in(reading.description):
            raise invalid(f"/keep/{position}", f"The data set has no column {name!r}.")
    reading = as_written(store, owner, reading, [name for name in keep if name not in columns])
    for table in batches(store, reading, [*columns, *keep], loaded.predictor.outputs):
        yield Batch(loaded.predictor.predict(table), {name: to_values(table[name]) for name in keep}, notes)
