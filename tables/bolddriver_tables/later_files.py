"""This prepares a file that is read for a model: its columns get the model's names, and it may have no rows.

A nightly export is sometimes only a header. For a model that is a table of no rows, since the training file
gives the types that no cell can show.
"""

from dataclasses import replace

import numpy as np

from bolddriver_tables.columns.column import TypedColumn
from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.matching import match_names
from bolddriver_tables.options import Notation
from bolddriver_tables.raw import RawTable
from bolddriver_tables.table import Cells
from bolddriver_tables.wording import quote, some


def with_trained_names(table: RawTable, context: ReadContext) -> tuple[RawTable, ReadContext, dict[str, str]]:
    """Rename the columns that differ from the model's only in case or blanks, in the table and in `types`.

    The last result maps each new name to the one in the file.
    """
    matches = match_names(table.names, context.trained, context.like.lookalikes) if context.like else {}
    if not matches:
        return table, context, {}
    pairs = [f"{quote(written)} as {quote(name)}" for written, name in matches.items()]
    context.report(ReaderFinding.NAMES_MATCHED, f"Read the column {some(pairs)}, as the model calls it.")
    types = {matches.get(name, name): kind for name, kind in context.options.types.items()}
    return (
        replace(
            table,
            names=[matches.get(name, name) for name in table.names],
            categorical={matches.get(name, name) for name in table.categorical},
        ),
        replace(context, options=context.options.model_copy(update={"types": types})),
        {name: written for written, name in matches.items()},
    )


def empty_column(name: str, context: ReadContext) -> TypedColumn:
    """Return a column without rows, of the type that it had in training. Without a model it is refused."""
    if not context.like:
        raise TableError(
            "The file has no rows of data, only a header. If that line is data, set `header` to false. "
            "To predict for no rows, give the `model_id`."
        )
    trained = context.trained.get(name)
    kind = trained.type if trained else "category"
    dtype = np.int32 if kind in ("category", "text") else np.float64
    cells = Cells(kind, np.empty((0, *((trained and trained.shape) or ())), dtype))
    return TypedColumn(cells, context.like.notations.get(name, Notation()) if trained else Notation())
