"""Reads a file that came with a request for predictions, without making a data set of it.

The file is parsed as an upload is, in a child process and within the same limits. But it stays in the
request's scratch folder, so nothing is flushed to the disk, written to the database or left to delete.
"""

from functools import partial

from bolddriver_store.records import Reading, ReadRequest
from bolddriver_store.store import Store
from bolddriver_tables import cache

from ..schemas.models import PredictionForm
from .predicting import Kept, Source
from .predictors import Loaded
from .sources import check_columns, kept_positions, rows_per_batch, unanswered_lines, width_of


def source_of(store: Store, loaded: Loaded, form: PredictionForm) -> Source:
    """Reads the form's file as the model's training table was read, and its kept columns as written.

    The scratch folder may be deleted once the answer has begun, since the table's file is then open.
    """
    columns = loaded.predictor.columns
    request = ReadRequest.following(loaded.model.description, set(loaded.model.columns), form.options)
    table = form.path.with_name("table")
    reading = store.datasets.read_unstored(form.path, table, form.filename, request)
    description = reading.description
    check_columns(description, columns, "/file", "table")
    keep = [*form.keep, *(column.name for column in description.columns if form.keep_all)]
    size = rows_per_batch(width_of(description, [*columns, *keep]) + loaded.predictor.outputs)
    batches = partial(cache.load_batches, table, columns, size)
    # The rows are gone through twice. A lone batch is loaded only once.
    lone = list(batches()) if description.rows <= size else None
    return Source(
        [*description.findings, *unanswered_lines(reading)],
        lambda: batches() if lone is None else lone,
        _kept(store, form, reading, keep) if keep else {},
        description.rows,
        reading,
    )


def _kept(store: Store, form: PredictionForm, reading: Reading, keep: list[str]) -> Kept:
    """Gives these columns of the form's file as they were written."""
    positions = kept_positions(keep, reading.description, reading.description)
    written = store.datasets.written_unstored(form.path, form.filename, reading, list(positions.values()))
    return dict(zip(positions, written, strict=True))
