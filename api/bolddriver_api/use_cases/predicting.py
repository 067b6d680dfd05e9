"""Predicts for the rows of a request or for a whole data set, and scores a model on a data set.

A data set may be far larger than memory, so its rows are read in batches and the answer is streamed. But a
stream cannot be taken back: once it has begun with a 200, the request can no longer be refused. So `predict`
goes through the rows twice. The first pass only inspects them, and collects findings such as a column on
another scale. The second is lazy, and predicts each batch as the answer is sent.

Several functions take `between`. It is called before each batch, and raises if the client has gone. Those
marked `afresh` start again if another request changes the data set under them.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from bolddriver_answers.findings import Finding
from bolddriver_answers.predictions import PredictionOptions, Threshold
from bolddriver_answers.results import Evaluation
from bolddriver_models.core.parallel import in_parallel
from bolddriver_models.evaluation.judged import JudgedRows
from bolddriver_models.network.predicted import PredictedRows
from bolddriver_models.serving.explainer import Explainer
from bolddriver_models.serving.explanation import Explanation
from bolddriver_store.records import Reading
from bolddriver_store.store import Store
from bolddriver_tables.errors import TableError
from bolddriver_tables.ingest import conforms
from bolddriver_tables.records import from_records
from bolddriver_tables.table import Table

from ..schemas.models import PredictionRequest
from .explaining import explainer_for
from .predictors import Loaded
from .refusals import ProblemCode, Refusal, blaming, invalid, pointer_to
from .retrying import afresh
from .scored_rows import RowsToScore, rows_to_score
from .sources import (
    as_written,
    batches,
    paced,
    reading_for,
    rows_per_batch,
    unanswered_lines,
    width_of,
    width_of_classes,
)

if TYPE_CHECKING:
    from bolddriver_tables.written.column import WrittenColumn

Kept: TypeAlias = "Mapping[str, list[Any] | WrittenColumn]"
"""The cells of the columns that a request asked to `keep`, by the column's name."""

CELLS_PER_ANSWER_PART = 100_000
"""A JSON answer is written in parts of this many cells, which are smaller than a batch. As Python objects and
text, a cell takes twenty times the memory that it does in an array."""
QUICK_CELLS = 50_000
"""A request with no more cells than this, inputs and outputs together, is answered without queueing."""


@dataclass(frozen=True)
class AnswerPart:
    """The predictions for some consecutive rows, which are written to the answer in one go."""

    predictions: PredictedRows
    kept: Kept
    explanation: Explanation | None = None
    """The reasons for the prediction, if they were asked for. The part is then a single row."""

    def take(self, rows: slice) -> "AnswerPart":
        return AnswerPart(self.predictions.take(rows), _rows_of(self.kept, rows))

    def records(self) -> list[dict[str, Any]]:
        """Gives the predictions as one JSON object for each row, without the kept columns."""
        records = self.predictions.records()
        return [records[0] | self.explanation.record()] if self.explanation else records


class Predicting(NamedTuple):
    """An answer that is ready to be streamed. Its parts are computed as they are iterated over."""

    model_id: str
    findings: list[Finding]
    """What was noticed about all the rows, which is known before the first part is sent."""
    value_names: list[str] | None
    """The name of each predicted value, if a row has several."""
    parts: Iterator[AnswerPart]
    rows: int
    """How many rows all the parts have together."""
    reading: Reading | None = None
    """The data set's reading, if the rows are from one."""


class Source(NamedTuple):
    """The rows to predict for, whether they came in the request or are in a data set."""

    findings: list[Finding]
    tables: Callable[[], Iterable[Table]]
    """Gives the model's input columns in batches, from the first row each time that it is called."""
    kept: Kept
    rows: int
    reading: Reading | None = None


def is_quick(store: Store, owner: int, loaded: Loaded, request: PredictionRequest) -> bool:
    """Tells whether the request is so little work that it need not queue with the large ones.

    A data set whose file must first be read again never is. That is needed to keep its columns, or to give
    them the model's column types.
    """
    if request.explain or (request.keep and request.dataset_id is not None):
        return False
    rows = len(request.rows or ())
    width = _width(loaded, request)
    if request.dataset_id is not None:
        with blaming("/dataset_id"):
            description = store.datasets.get(owner, request.dataset_id).reading.description
        if not conforms(description, loaded.model.description, loaded.predictor.columns):
            return False
        # Its cells may be far longer than the training table's were.
        width = max(width, width_of(description, loaded.predictor.columns))
        rows = description.rows
    return rows * width <= QUICK_CELLS


def is_small(loaded: Loaded, source: Source) -> bool:
    """Tells whether a file that has been read already is so little work that it need not queue again."""
    assert source.reading
    cells = width_of(source.reading.description, [*loaded.predictor.columns, *source.kept])
    return source.rows * (cells + _answer_width(loaded, source.kept)) <= QUICK_CELLS


@afresh
def predict(
    store: Store,
    owner: int,
    loaded: Loaded,
    request: PredictionRequest,
    between: Callable[[], None],
    expected_reading: str | None,
    *,
    in_columns: bool = False,
) -> Predicting:
    """Checks the request and all its rows, and gives the answer to stream.

    Whatever is wrong with the request raises here. The first part is computed here too, for the same reason.
    `in_columns` says that the answer will be a file, which is written by whole columns and in larger parts.
    """
    loaded.predictor.check(request)
    if request.dataset_id is None:
        source = _from_rows(
            store, loaded, request.rows or [], request.keep, rows_per_batch(_width(loaded, request))
        )
        source = _with_typed_columns(source) if in_columns else source
    else:
        source = _from_dataset(store, owner, loaded, request.dataset_id, request.keep, expected_reading)
    return predict_for(store, owner, loaded, source, request, between, in_columns=in_columns)


def predict_for(
    store: Store,
    owner: int,
    loaded: Loaded,
    source: Source,
    request: PredictionOptions,
    between: Callable[[], None],
    *,
    in_columns: bool,
) -> Predicting:
    """Does as `predict` does, for rows that have been read already and options that have been checked."""
    unusual = loaded.predictor.encoding.inspect(paced(source.tables(), between))
    if not source.rows:
        results = iter([_no_rows(loaded, source, request)])
    elif request.explain:
        results = _explained(loaded, source, request, explainer_for(store, owner, loaded))
    else:
        results = _in_batches(loaded, source, request)
        if not in_columns:
            results = _cut(results, rows_per_batch(_answer_width(loaded, source.kept), CELLS_PER_ANSWER_PART))
    first = next(results)
    findings = [*source.findings, *unusual]
    parts = chain([first], results)
    return Predicting(
        loaded.model.id, findings, loaded.predictor.value_names, parts, source.rows, source.reading
    )


@afresh
def evaluate(
    store: Store,
    owner: int,
    loaded: Loaded,
    dataset_id: str,
    between: Callable[[], None],
    threshold: Threshold | None,
    expected_reading: str | None,
) -> Evaluation:
    """Computes the model's metrics on a data set that has its inputs and its target."""
    rows = rows_to_score(
        store, owner, dataset_id, loaded.model, loaded.predictor.weighted_by, expected_reading
    )
    return evaluate_rows(store, loaded, rows, between, threshold=threshold)


def evaluate_rows(
    store: Store,
    loaded: Loaded,
    rows: RowsToScore,
    between: Callable[[], None],
    kept: list[JudgedRows] | None = None,
    threshold: Threshold | None = None,
) -> Evaluation:
    """Does as `evaluate` does, for a data set that has been read. Each judged batch is added to `kept`."""
    reading, columns, findings = rows
    evaluation = loaded.predictor.evaluate(
        lambda: paced(batches(store, reading, columns, loaded.predictor.outputs), between), kept, threshold
    )
    return Evaluation(
        **evaluation.model_dump(exclude={"findings"}),
        model_id=loaded.model.id,
        findings=[*findings, *evaluation.findings],
    )


def _in_batches(loaded: Loaded, source: Source, request: PredictionOptions) -> Iterator[AnswerPart]:
    """Predicts several batches at once on threads, and yields them in order."""
    start = 0
    for predictions in in_parallel(lambda table: loaded.predictor.predict(table, request), source.tables()):
        end = start + len(predictions.values)
        yield AnswerPart(predictions, _rows_of(source.kept, slice(start, end)))
        start = end


def _no_rows(loaded: Loaded, source: Source, request: PredictionOptions) -> AnswerPart:
    """Gives the answer for a file that is only a header. A row of gaps shows which columns it has."""
    columns = loaded.predictor.columns
    gaps = from_records([dict.fromkeys(columns)], loaded.model.description, columns)
    return AnswerPart(loaded.predictor.predict(gaps, request).take(slice(0, 0)), source.kept)


def _cut(batches: Iterator[AnswerPart], size: int) -> Iterator[AnswerPart]:
    """Cuts batches into parts of `size` rows."""
    for batch in batches:
        for start in range(0, max(1, len(batch.predictions.values)), size):
            yield batch.take(slice(start, start + size))


def _rows_of(kept: Kept, rows: slice) -> Kept:
    return {name: cells[rows] for name, cells in kept.items()}


def _explained(
    loaded: Loaded, source: Source, request: PredictionOptions, explainer: Explainer
) -> Iterator[AnswerPart]:
    """Predicts and explains the rows one at a time, and yields each as a part of its own.

    A row's rounding then does not depend on the rows beside it, and other requests get a turn after each.
    """
    rows = (row for table in source.tables() for row in loaded.predictor.encoding.chunks(table, 1))
    for place, row in enumerate(rows):
        predicted = loaded.predictor.predict(row, request)
        kept = _rows_of(source.kept, slice(place, place + 1))
        yield AnswerPart(predicted, kept, explainer.explain(row, predicted))


def _width(loaded: Loaded, request: PredictionRequest) -> int:
    """Counts the cells that one row takes: its inputs, its kept columns and its predicted values."""
    inputs = width_of(loaded.model.description, loaded.predictor.columns)
    return inputs + _answer_width(loaded, request.keep)


def _answer_width(loaded: Loaded, kept: Sized) -> int:
    """Counts the cells that one row takes in the answer, where long names of classes count extra."""
    return loaded.predictor.outputs + width_of_classes(loaded.predictor.target.vocabulary) + len(kept)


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
    kept = {}
    for name in dict.fromkeys(keep):
        for number, row in enumerate(rows):
            if name not in row:
                raise invalid(
                    f"/keep/{keep.index(name)}", f"The row at /rows/{number} has no {name!r} to keep."
                )
        kept[name] = [row[name] for row in rows]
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
        kept,
        len(rows),
    )


def _with_typed_columns(source: Source) -> Source:
    """Settles each kept column's type from all its rows, since a file has one type for all its parts."""
    # Only a file needs PyArrow, which is slow to import.
    from bolddriver_tables.written.column import WrittenColumn

    return source._replace(
        kept={
            name: WrittenColumn.of_values(cells) if isinstance(cells, list) else cells
            for name, cells in source.kept.items()
        }
    )


def _from_dataset(
    store: Store, owner: int, loaded: Loaded, dataset_id: str, keep: list[str], expected_reading: str | None
) -> Source:
    """Opens a stored data set, read as the model's training table was, and its kept columns as written."""
    columns = loaded.predictor.columns
    reading, findings = reading_for(
        store,
        owner,
        dataset_id,
        loaded.model.description,
        columns,
        expected_reading=expected_reading,
        may_be_empty=True,
    )
    kept: Kept = {}
    if keep:
        reading, kept = as_written(store, owner, reading, keep)
    size = rows_per_batch(width_of(reading.description, [*columns, *keep]) + loaded.predictor.outputs)
    return Source(
        [*findings, *unanswered_lines(reading)],
        lambda: store.datasets.batches(reading, columns, size),
        kept,
        reading.description.rows,
        reading,
    )
