"""Predicts for the rows of a request or for a whole data set, and scores a model on a data set.

A data set may be far larger than memory, so its rows are read in batches and the answer is streamed. But a
stream cannot be taken back: once it has begun with a 200, the request can no longer be refused. So `predict`
goes through the rows twice. The first pass only inspects them, and collects findings such as a column on
another scale. The second is lazy, and predicts each batch as the answer is sent.

Several functions take `between`. It is called before each batch, and raises if the client has gone. Those
marked `afresh` start again if another request changes the data set under them.
"""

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
"""An answer is written in parts of this many cells, which are smaller than a batch. As Python objects and
text, a cell takes twenty times the memory that it does in an array."""
QUICK_CELLS = 50_000
"""A request with no more cells than this, inputs and outputs together, is answered without queueing."""


@dataclass(frozen=True)
class AnswerPart:
    """The predictions for some consecutive rows, which are written to the answer in one go."""

    predictions: PredictedRows
    kept: dict[str, list[Any]]
    """The same rows' values in the columns that the request asked to `keep`, by the column's name."""
    explanation: Explanation | None = None
    """The reasons for the prediction, if they were asked for. The part is then a single row."""

    def take(self, rows: slice) -> "AnswerPart":
        kept = {name: values[rows] for name, values in self.kept.items()}
        return AnswerPart(self.predictions.take(rows), kept)

    def records(self) -> list[dict[str, Any]]:
        """Gives the predictions as one JSON object for each row, without the kept columns."""
        records = self.predictions.records()
        return [records[0] | self.explanation.record()] if self.explanation else records

    def flat(self) -> dict[str, list[Any]]:
        """Gives the predictions as the columns of a table, without the kept columns."""
        return self.predictions.flat() | (self.explanation.flat() if self.explanation else {})


class Predicting(NamedTuple):
    """An answer that is ready to be streamed. Its parts are computed as they are iterated over."""

    model_id: str
    findings: list[Finding]
    """What was noticed about all the rows, which is known before the first part is sent."""
    value_names: list[str] | None
    """The name of each predicted value, if a row has several."""
    parts: Iterator[AnswerPart]


class Source(NamedTuple):
    """The rows to predict for, whether they came in the request or are in a data set."""

    findings: list[Finding]
    tables: Callable[[], Iterable[Table]]
    """Gives the model's input columns in batches, from the first row each time that it is called."""
    kept: Iterator[dict[str, list[Any]]]
    """Yields the columns to copy into the answer, in the same batches."""


def is_quick(store: Store, owner: int, loaded: Loaded, request: PredictionRequest) -> bool:
    """Tells whether the request is so little work that it need not queue with the large ones.

    A data set whose file must first be read again, with the model's column types, never is.
    """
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
    """Checks the request and all its rows, and gives the answer to stream.

    Whatever is wrong with the request raises here. The first part is computed here too, for the same reason.
    """
    loaded.predictor.check(request)
    if request.dataset_id is None:
        source = _from_rows(
            store, loaded, request.rows or [], request.keep, rows_per_batch(_width(loaded, request))
        )
    else:
        source = _from_dataset(store, owner, loaded, request.dataset_id, request.keep)
    unusual = loaded.predictor.encoding.inspect(paced(source.tables(), between))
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
    """Computes the model's metrics on a data set that has its inputs and its target."""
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
    """Predicts several batches at once on threads, and yields their rows in order, cut into parts."""
    size = rows_per_batch(_answer_width(loaded, request), CELLS_PER_ANSWER_PART)
    predicted = in_parallel(lambda table: loaded.predictor.predict(table, request), source.tables())
    for predictions, kept in zip(predicted, source.kept, strict=False):
        whole = AnswerPart(predictions, kept)
        for start in range(0, len(whole.predictions.values), size):
            yield whole.take(slice(start, start + size))


def _explained(
    loaded: Loaded, source: Source, request: PredictionRequest, explainer: Explainer
) -> Iterator[AnswerPart]:
    """Predicts and explains the rows one at a time, and yields each as a part of its own.

    A row's rounding then does not depend on the rows beside it, and other requests get a turn after each.
    """
    for table, kept in zip(source.tables(), source.kept, strict=False):
        for place, row in enumerate(loaded.predictor.encoding.chunks(table, 1)):
            predicted = loaded.predictor.predict(row, request)
            its_kept = {name: [values[place]] for name, values in kept.items()}
            yield AnswerPart(predicted, its_kept, explainer.explain(row, predicted))


def _width(loaded: Loaded, request: PredictionRequest) -> int:
    """Counts the cells that one row takes: its inputs, its kept columns and its predicted values."""
    inputs = width_of(loaded.model.description, loaded.predictor.columns)
    return inputs + _answer_width(loaded, request)


def _answer_width(loaded: Loaded, request: PredictionRequest) -> int:
    """Counts the cells that one row takes in the answer, where long names of classes count extra."""
    return loaded.predictor.outputs + width_of_classes(loaded.predictor.target.classes) + len(request.keep)


def _from_rows(
    store: Store, loaded: Loaded, rows: list[dict[str, Any]], keep: list[str], size: int
) -> Source:
    """Reads a request's JSON rows as the model's training table was read, in batches of `size` rows.

    A cell that does not fit is refused, with a pointer to its row and column.
    """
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
    """Opens a stored data set, read as the model's training table was.

    Kept columns that are no inputs are read as they were written, so that an id such as `007` comes back
    unchanged.
    """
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
