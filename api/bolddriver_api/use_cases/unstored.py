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
from .refusals import invalid
from .sources import names_in, rows_per_batch, unanswered_lines, width_of


def source_of(store: Store, loaded: Loaded, form: PredictionForm) -> Source:
    """Reads the form's file as the model's training table was read, and its kept columns as written.

    The scratch folder may be deleted once the answer has begun, since the table's file is then open.
    """
    columns = loaded.predictor.columns
    request = ReadRequest.following(loaded.model.description, set(loaded.model.columns), form.options)
    table = form.path.with_name("table")
    reading = store.datasets.read_unstored(form.path, table, form.filename, request)
    description = reading.description
    present = names_in(description)
    if missing := [name for name in columns if name not in present]:
        listed = ", ".join(map(repr, missing[:10]))
        raise invalid("/file", f"The table lacks columns that the model needs: {listed}.")
    size = rows_per_batch(width_of(description, [*columns, *form.keep]) + loaded.predictor.outputs)
    batches = partial(cache.load_batches, table, columns, size)
    # The rows are gone through twice. A lone batch is loaded only once.
    lone = list(batches()) if description.rows <= size else None
    return Source(
        [*description.findings, *unanswered_lines(reading)],
        lambda: batches() if lone is None else lone,
        _kept(store, form, reading) if form.keep else {},
        description.rows,
        reading,
    )


def _kept(store: Store, form: PredictionForm, reading: Reading) -> Kept:
    """Gives the columns in the form's `keep`. Each may be named as the file or as the model names it."""
    description = reading.description
    in_file = [description.written_names.get(column.name, column.name) for column in description.columns]
    positions = {column.name: at for at, column in enumerate(description.columns)}
    positions |= {name: at for at, name in enumerate(in_file)}
    for number, name in enumerate(form.keep):
        if name not in positions:
            raise invalid(f"/keep/{number}", f"The table has no column {name!r}.")
    wanted = list(dict.fromkeys(positions[name] for name in form.keep))
    written = store.datasets.written_unstored(form.path, form.filename, reading, wanted)
    return {in_file[at]: cells for at, cells in zip(wanted, written, strict=True)}
