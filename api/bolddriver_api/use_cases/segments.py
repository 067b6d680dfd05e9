"""Scores a model by segment, on its held-out rows or on any data set.

Either way the segments' column is read from a data set. A model keeps its held-out rows' numbers, targets and
predictions, but none of their other cells.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bolddriver_answers.predictions import Threshold
from bolddriver_answers.results import Evaluation, Segments
from bolddriver_models.evaluation.figures import figure_names
from bolddriver_models.evaluation.judged import JudgedRows
from bolddriver_models.evaluation.segments import segments, threshold_for
from bolddriver_models.serving.stored import MOST_HELD_OUT_VALUES
from bolddriver_store.errors import NotFound
from bolddriver_store.records import Model, Reading
from bolddriver_store.store import Store
from bolddriver_tables.errors import TableError
from bolddriver_tables.wording import nearest_name

from .held_out import held_out_of
from .predicting import evaluate_rows
from .predictors import Loaded
from .refusals import ProblemCode, Refusal, invalid
from .retrying import afresh
from .scored_rows import rows_to_score
from .sources import names_in


@afresh
def held_out_segments(
    store: Store, owner: int, model_id: str, by: str, threshold: Threshold | None, key_id: str | None
) -> Segments:
    """Scores each segment of a model's held-out rows.

    Their cells may come from an upload of the team's, or from one that belongs to the key `key_id`.
    """
    model = store.models.get(owner, model_id)
    held_out = held_out_of(store.models.stored(model))
    held_out = replace(held_out, threshold=threshold)
    threshold = threshold_for(held_out.target, threshold)
    reading = _source_of(store, owner, model, held_out, key_id)
    _require_column(reading, by)
    cells = store.datasets.column(reading, by).take(held_out.rows)
    return Segments(
        model_id=model.id,
        by=by,
        names=figure_names(held_out.target),
        threshold=threshold,
        segments=segments(held_out, cells, threshold),
    )


@afresh
def evaluate_by(
    store: Store,
    owner: int,
    loaded: Loaded,
    dataset_id: str,
    by: str,
    threshold: Threshold | None,
    between: Callable[[], None],
    expected_reading: str | None,
) -> Evaluation:
    """Scores a model on a whole data set, and on each of its segments."""
    predictor = loaded.predictor
    flagging = threshold_for(predictor.target, threshold)
    rows = rows_to_score(store, owner, dataset_id, loaded.model, predictor.weighted_by, expected_reading)
    reading = rows.reading
    _require_column(reading, by)
    if reading.description.rows > (most := MOST_HELD_OUT_VALUES // predictor.outputs):
        detail = f"With `by`, this model can be scored on {most:,} rows at once. Send a sample of these."
        raise Refusal(ProblemCode.TOO_LARGE, detail)
    batches: list[JudgedRows] = []
    whole = evaluate_rows(store, loaded, rows, between, batches, threshold)
    judged = JudgedRows.concatenate(batches)
    cells = store.datasets.column(reading, by).take(judged.rows)
    by_segment = {
        "by": by,
        "names": figure_names(predictor.target),
        "threshold": flagging,
        "segments": segments(judged, cells, flagging),
    }
    return whole.model_copy(update=by_segment)


def _source_of(store: Store, owner: int, model: Model, held_out: JudgedRows, key_id: str | None) -> Reading:
    """Finds the table that the held-out rows' numbers refer to, or refuses if it is gone or has changed."""
    spec = model.card.spec
    dataset_id, file = spec.dataset_id, model.card.training_file
    if spec.validation and spec.validation.dataset_id:
        dataset_id, file = spec.validation.dataset_id, model.card.validation_file
    instead = "Call `evaluate` with `by`, on rows that the model has not seen."
    try:
        dataset = store.datasets.get_or_copy(owner, dataset_id, file, key_id)
        reading = store.datasets.read_like(dataset, model.description, model.columns)
    except NotFound:
        again = f"Upload the same file, {file.name!r}, to have them again. " if file else ""
        detail = (
            f"The held-out rows' columns were in the data set {dataset_id}, which is gone or on another "
            f"server. {again}{instead}"
        )
        raise Refusal(ProblemCode.CONFLICT, detail) from None
    except TableError:
        reading = None
    if reading is None or not _has_rows(store, reading, held_out):
        detail = (
            f"The data set {dataset_id} is read in another way than in training, so the held-out rows cannot "
            f"be found in it. {instead}"
        )
        raise Refusal(ProblemCode.CONFLICT, detail)
    return reading


def _has_rows(store: Store, reading: Reading, held_out: JudgedRows) -> bool:
    """Tells whether the held-out rows still have their numbers, as far as their targets show.

    Another `sheet` or `header` moves the rows, which would silently give them other rows' cells.
    """
    target = held_out.target
    if held_out.rows.max() >= reading.description.rows or set(target.columns) - names_in(reading.description):
        return False
    table = {name: store.datasets.column(reading, name).take(held_out.rows) for name in target.columns}
    truth = JudgedRows.of_table(target, table, held_out.predicted).truth
    return truth.shape == held_out.truth.shape and np.allclose(truth, held_out.truth, atol=0, equal_nan=True)


def _require_column(reading: Reading, by: str) -> None:
    names = names_in(reading.description)
    if by not in names:
        nearest = nearest_name(by, names)
        hint = f" Did you mean {nearest!r}?" if nearest else ""
        raise invalid("/by", f"The data set has no column {by[:100]!r}.{hint}")
