"""Predictions for a request's rows or a whole data set, batch by batch, and a model's score on one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, NamedTuple

from bolddriver_answers.findings import Finding
from bolddriver_answers.results import Evaluation
from bolddriver_models.core.parallel import in_parallel
from bolddriver_models.network.predicted import PredictedRows
from bolddriver_models.serving.explainer import Explainer
from bolddriver_models.serving.explanation import Explanation
from bolddriver_store.store import Store
from bolddriver_tables.errors import TableError
from bolddriver_tables.ingest import conforms
from bolddriver_tables.records import from_records, to_values
from bolddriver_tables.table import Table

from ..schemas.models import PredictionRequest
from .explaining import explainer_for
from .predictors import Loaded
from .refusals import ProblemCode, Refusal, blaming, invalid, pointer_to
from .retrying import afresh
from .sources import (
    as_written,
    batches,
    names_in,
    paced,
    reading_for,
    rows_per_batch,
    unanswered_lines,
    width_of,
    width_of_classes,
)

CELLS_PER_ANSWER_PART = 100_000
"""As Python objects and text, a cell takes twenty times the memory that it does in an array."""
QUICK_CELLS = 50_000


@dataclass(frozen=True)
class AnswerPart:
    predictions: PredictedRows
    kept: dict[str, list[Any]]
    explanation: Explanation | None = None
    """A part that has one is a single row."""

    def take(self, rows: slice) -> "AnswerPart":
        kept = {name: values[rows] for name, values in self.kept.items()}
        return AnswerPart(self.predictions.take(rows), kept)

    def records(self) -> list[dict[str, Any]]:
        records = self.predictions.records()
        return [records[0] | self.explanation.record()] if self.explanation else records

    def flat(self) -> dict[str, list[Any]]:
        return self.predictions.flat() | (self.explanation.flat() if self.explanation else {})


class Predicting(NamedTuple):
    model_id: str
    findings: list[Finding]
    """On all the rows."""
    value_names: list[str] | None
    parts: Iterator[AnswerPart]


class Source(NamedTuple):
    """The rows of a request, in batches."""

    findings: list[Finding]
    tables: Callable[[], Iterable[Table]]
    kept: Iterator[dict[str, list[Any]]]


def is_quick(store: Store, owner: int, loaded: Loaded, request: PredictionRequest) -> bool:
    """Whether it is too little work to wait for a turn."""
    if request.explain:
        return False
    rows = len(request.rows or ())
    width = _width(loaded, request)
    if request.dataset_id is not None:
        with blaming("/dataset_id"):
            description = store.datasets.get(owner, request.dataset_id).reading.description
        if not conforms(description, loaded.model.description, loaded.predictor.columns):
            return False
        # Its cells may be far longer than the training table's were.
        width = max(width, width_of(description, [*loaded.predictor.columns, *request.keep]))
        rows = description.rows
    return rows * width <= QUICK_CELLS


@afresh
def predict(
    store: Store, owner: int, loaded: Loaded, request: PredictionRequest, between: Callable[[], None]
) -> Predicting:
    """Whatever is wrong with the request raises here. `between` is called before each batch is inspected."""
    loaded.predictor.check(request)
    if request.dataset_id is None:
        source = _from_rows(
            store, loaded, request.rows or [], request.keep, rows_per_batch(_width(loaded, request))
        )
    else:
        source = _from_dataset(store, owner, loaded, request.dataset_id, request.keep)
    unusual = loaded.predictor.inspect(paced(source.tables(), between))
    if request.explain:
        results = _explained(loaded, source, request, explainer_for(store, owner, loaded))
    else:
        results = _in_parts(loaded, source, request)
    first = next(results)
    findings = [*source.findings, *unusual]
    return Predicting(loaded.model.id, findings, loaded.predictor.value_names, chain([first], results))


@afresh
def evaluate(
    store: Store, owner: int, loaded: Loaded, dataset_id: str, between: Callable[[], None]
) -> Evaluation:
    """`between` is called before each batch, and may raise to give up."""
    columns = loaded.model.columns
    reading, findings = reading_for(store, owner, dataset_id, loaded.model.description, columns)
    evaluation = loaded.predictor.evaluate(
        lambda: paced(batches(store, reading, columns, loaded.predictor.outputs), between)
    )
    return Evaluation(
        **evaluation.model_dump(exclude={"findings"}),
        model_id=loaded.model.id,
        findings=[*findings, *evaluation.findings],
    )


def _in_parts(loaded: Loaded, source: Source, request: PredictionRequest) -> Iterator[AnswerPart]:
    size = rows_per_batch(_answer_width(loaded, request), CELLS_PER_ANSWER_PART)
    predicted = in_parallel(lambda table: loaded.predictor.predict(table, request), source.tables())
    for predictions, kept in zip(predicted, source.kept, strict=False):
        whole = AnswerPart(predictions, kept)
        for start in range(0, len(whole.predictions.values), size):
            yield whole.take(slice(start, start + size))


def _explained(
    loaded: Loaded, source: Source, request: PredictionRequest, explainer: Explainer
) -> Iterator[AnswerPart]:
    """Each row is a part, so the others have no say in its rounding, and other requests soon get a turn."""
    for table, kept in zip(source.tables(), source.kept, strict=False):
        for place, row in enumerate(loaded.predictor.encoding.chunks(table, 1)):
            predicted = loaded.predictor.predict(row, request)
            its_kept = {name: [values[place]] for name, values in kept.items()}
            yield AnswerPart(predicted, its_kept, explainer.explain(row, predicted))


def _width(loaded: Loaded, request: PredictionRequest) -> int:
    inputs = width_of(loaded.model.description, loaded.predictor.columns)
    return inputs + _answer_width(loaded, request)


def _answer_width(loaded: Loaded, request: PredictionRequest) -> int:
    return loaded.predictor.outputs + width_of_classes(loaded.predictor.target.classes) + len(request.keep)


def _from_rows(
    store: Store, loaded: Loaded, rows: list[dict[str, Any]], keep: list[str], size: int
) -> Source:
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
    findings: list[Finding] = []
    try:
        table = from_records(rows, loaded.model.description, loaded.predictor.columns, findings)
    except TableError as error:
        path = [step for step in ("rows", error.row, error.column) if step is not None]
        raise invalid(pointer_to(path), error.detail) from None
    parts = [slice(start, start + size) for start in range(0, len(rows), size)]
    return Source(
        findings,
        lambda: ({name: cells.take(part) for name, cells in table.items()} for part in parts),
        ({name: [row[name] for row in rows[part]] for name in keep} for part in parts),
    )


def _from_dataset(store: Store, owner: int, loaded: Loaded, dataset_id: str, keep: list[str]) -> Source:
    columns = loaded.predictor.columns
    reading, findings = reading_for(store, owner, dataset_id, loaded.model.description, columns)
    findings += unanswered_lines(reading)
    for position, name in enumerate(keep):
        if name not in names_in(reading.description):
            raise invalid(f"/keep/{position}", f"The data set has no column {name!r}.")
    reading = as_written(store, owner, reading, [name for name in keep if name not in columns])
    size = rows_per_batch(width_of(reading.description, [*columns, *keep]) + loaded.predictor.outputs)
    kept = store.datasets.batches(reading, list(dict.fromkeys(keep)), size)
    return Source(
        findings,
        lambda: store.datasets.batches(reading, columns, size),
        ({name: to_values(cells) for name, cells in table.items()} for table in kept) if keep else repeat({}),
    )
