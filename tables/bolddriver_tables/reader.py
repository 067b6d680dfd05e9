"""Reading a whole file into a cache. `ingest` runs this in a process of its own."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from bolddriver_tables.cache import CacheWriter
from bolddriver_tables.columns import read_column
from bolddriver_tables.columns.column import Habits, RawColumn, Typed, Unsettled
from bolddriver_tables.columns.describe import describe
from bolddriver_tables.errors import TableError
from bolddriver_tables.formats import NOT_A_TABLE, read_raw
from bolddriver_tables.options import Description, Notation
from bolddriver_tables.raw import RawTable, Reading
from bolddriver_tables.table import Column, ColumnType
from bolddriver_tables.wording import quote, some


def read_file(source: Path, cache: Path, filename: str, reading: Reading) -> Description:
    table = read_raw(source, filename, reading)
    columns: dict[str, Column] = {}
    notations: dict[str, Notation] = {}
    notes: dict[str, list[str]] = {}
    with CacheWriter(cache, table.names) as writer:
        for name, typed in _read_columns(table, reading):
            column = columns[name] = describe(name, typed.cells)
            column.identifier |= _is_row_index(column, table)
            if column.shape and reading.like:
                _check_shape(column, reading.like)
            writer.add(name, typed.cells)
            notes[name] = typed.notes
            if typed.notation != Notation():
                notations[name] = typed.notation

    if _is_plain_text(list(columns.values()), table) and not (reading.like or reading.options.types):
        raise TableError(f"{NOT_A_TABLE} Its lines are plain text. If they hold cells, set `delimiter`.")
    with_comma = [quote(name) for name, notation in notations.items() if notation.decimal == ","]
    if with_comma and reading.options.decimal is None:
        reading.notes.append(f"Numbers have a decimal comma in {some(with_comma)}.")
    return Description(
        rows=len(table.lines),
        columns=[columns[name] for name in table.names],
        notes=_shortened(reading.notes + [note for name in table.names for note in notes[name]]),
        layout=table.layout,
        notations=notations,
    )


def _read_columns(table: RawTable, reading: Reading) -> Iterator[tuple[str, Typed]]:
    """Each column, typed. Those that can be read in two ways wait until the others have shown which."""
    types, habits = _types(table, reading), Habits()

    def read(position: int) -> tuple[str, Typed]:
        name = table.names[position]
        earlier = _earlier_notation(name, table, reading)
        column = RawColumn(name, table.cells(position), table, reading.options, habits, earlier)
        try:
            return name, read_column(column, types.get(name))
        except TableError as error:
            if error.option == "types" and name in types and name not in reading.options.types:
                raise TableError(
                    f"{error.detail} The model was trained on {types[name]}s there.", column=name
                ) from None
            raise

    unsettled = []
    for position in range(len(table.names)):
        try:
            yield read(position)
        except Unsettled:
            unsettled.append(position)
    habits.complete = True
    yield from map(read, unsettled)


def _types(table: RawTable, reading: Reading) -> dict[str, ColumnType]:
    for name in reading.options.types:
        if name not in table.names:
            nearest = get_close_matches(name, table.names, n=1)
            advice = f"Did you mean {quote(nearest[0])}?" if nearest else f"It has {some(table.names, 10)}."
            raise TableError(
                f"`types` names {quote(name)}, but the table has no such column. {advice}", "types"
            )
    earlier = {column.name: column.type for column in reading.like.columns} if reading.like else {}
    return earlier | reading.options.types


def _earlier_notation(name: str, table: RawTable, reading: Reading) -> Notation | None:
    like = reading.like
    notation = like.notations.get(name) if like and name not in reading.options.types else None
    # A file that has changed between commas and semicolons has been through another country's spreadsheet.
    if like and notation and {like.layout.delimiter, table.layout.delimiter} == {",", ";"}:
        return notation.model_copy(update={"decimal": None, "day_first": None})
    return notation


def _is_row_index(column: Column, table: RawTable) -> bool:
    """The first column without a name that pandas and R write."""
    unnamed = table.layout.header and column.name == table.names[0] == "column_1"
    return unnamed and column.whole and column.distinct == len(table.lines) > 1


def _check_shape(column: Column, like: Description) -> None:
    earlier = next((known.shape for known in like.columns if known.name == column.name), None)
    if earlier not in (None, column.shape):
        raise TableError(
            f"Column {quote(column.name)} holds arrays of shape {column.shape}, "
            f"but the model was trained on {earlier}.",
            column=column.name,
        )


def _is_plain_text(columns: list[Column], table: RawTable) -> bool:
    """Any text file is a table of one column, if every line may be different."""
    first, *others = columns
    all_differ = first.type == "text" or (first.type == "category" and first.distinct == len(table.lines))
    return table.layout.format == "csv" and not others and all_differ


def _shortened(notes: list[str], most: int = 100) -> list[str]:
    return notes if len(notes) <= most else [*notes[:most], f"{len(notes) - most:,} more notes are left out."]
