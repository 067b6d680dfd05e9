"""Predictions for a request's rows or a whole data set, written batch by batch as JSON or CSV."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from bolddriver_models.predictor import Predictions
from bolddriver_store.store import Store
from bolddriver_tables.errors import TableError
from bolddriver_tables.ingest import conforms
from bolddriver_tables.records import from_records, to_values

from .pointers import pointer_to
from .predictors import Loaded
from .problems import Refusal, blaming, invalid
from .schemas.models import PredictionRequest
from .sources import as_written, batches, names_in, reading_for, rows_per_batch, width_of

MOST_NOTES = 50
CELLS_PER_ANSWER_PART = 100_000
"""As Python objects and text, a cell takes twenty times the memory that it does in an array."""
QUICK_CELLS = 50_000
MOST_HEADER_BYTES = 3000
# What a spreadsheet would run. A signed number is safe, and must stay a number.
FORMULA = re.compile(r"[\t\r\n]|\s*[=@＝＠＋－]|\s*[+-](?![0-9]+(\.[0-9]+)?\Z)")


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


def predict(store: Store, owner: int, loaded: Loaded, request: PredictionRequest) -> Iterator[Batch]:
    """Whatever is wrong with the request raises before the first batch."""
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


def as_json(results: Iterator[Batch]) -> Iterator[bytes]:
    notes: dict[str, None] = {}
    before = b'{"predictions":['
    for batch in results:
        records = batch.predictions.records()
        if kept := _beside(batch.kept, records[0]):
            rows = zip(*kept.values(), strict=True)
            records = [
                dict(zip(kept, row, strict=True)) | record for row, record in zip(rows, records, strict=True)
            ]
        notes |= dict.fromkeys(batch.notes)
        yield before + to_json(records, inf_nan_mode="null")[1:-1]
        before = b","
    yield b'],"notes":' + to_json(list(notes)[:MOST_NOTES]) + b"}"


def as_csv(results: Iterator[Batch]) -> Iterator[bytes]:
    for number, batch in enumerate(results):
        answers = batch.predictions.flat()
        columns = _beside(batch.kept, answers) | answers
        text = io.StringIO()
        writer = csv.writer(text)
        if number == 0:
            writer.writerow(map(_cell, columns))
        writer.writerows(zip(*(map(_cell, column) for column in columns.values()), strict=True))
        yield text.getvalue().encode()


def as_header(notes: list[str]) -> str:
    """An ASCII JSON array of as many notes as any proxy lets through."""
    fitting = notes[:MOST_NOTES]
    while len(header := json.dumps(fitting)) > MOST_HEADER_BYTES:
        fitting.pop()
    return header


def _for_rows(
    store: Store, loaded: Loaded, rows: list[dict[str, Any]], keep: list[str], size: int
) -> Iterator[Batch]:
    if len(rows) > (limit := store.settings.max_prediction_rows):
        raise Refusal(
            413,
            "too_large",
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


def _beside(kept: dict[str, list[Any]], answer: dict[str, Any]) -> dict[str, list[Any]]:
    """Renames a kept column that would hide part of the answer, as a target called `label` would."""
    renamed = {}
    for name, values in kept.items():
        free = name
        while free in answer or (free != name and free in kept):
            free = f"kept_{free}"
        renamed[free] = values
    return renamed


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) else value
    return to_json(value, inf_nan_mode="null").decode() if isinstance(value, bool | list | dict) else value
