"""Names an uploaded table that was in memory, and so has no file's name to tell it from others."""

import hashlib
from collections.abc import Mapping
from typing import IO, Any

NAMED_COLUMNS = 3
LONGEST_COLUMN = 30
"""A longer column's name is cut, so that the whole stays within the service's limit for a name."""


def name_for(table: Any, file: IO[bytes]) -> str:
    """Gives a name such as `species, island, sex, … (344 rows, 3fa9c1)`, where `file` has the table's bytes.

    It ends with the start of their checksum, since two frames often differ in their cells alone.
    """
    file.seek(0)
    checksum = hashlib.sha256()
    while chunk := file.read(2**20):
        checksum.update(chunk)
    file.seek(0)
    columns, rows = _outline(table)
    named = [_shortened(str(column)) for column in columns[:NAMED_COLUMNS]]
    title = ", ".join([*named, "…"] if len(columns) > NAMED_COLUMNS else named) or "table"
    size = "" if rows is None else f"{rows:,} rows, "
    return f"{title} ({size}{checksum.hexdigest()[:6]})"


def _outline(table: Any) -> tuple[list[Any], int | None]:
    """Gives a table's columns and its number of rows, as far as it tells them without being read again."""
    if isinstance(table, tuple):
        return ["x", "y"], _length(table[0])
    if isinstance(table, Mapping):
        return list(table), _length(next(iter(table.values()), None))
    if isinstance(table, list):
        return list(table[0]) if table and isinstance(table[0], Mapping) else ["x"], len(table)
    # An Arrow table's `columns` are their cells. A column of a pandas frame may be called `column_names`.
    names = table.column_names if hasattr(type(table), "column_names") else getattr(table, "columns", [])
    return list(names), _length(table)


def _length(column: Any) -> int | None:
    if shape := getattr(column, "shape", None):
        return shape[0]
    return len(column) if isinstance(column, list | tuple) else None


def _shortened(column: str) -> str:
    plain = "".join(each if each.isprintable() else " " for each in column)
    return plain if len(plain) <= LONGEST_COLUMN else f"{plain[: LONGEST_COLUMN - 1]}…"
