"""This joins the parts of one table, which Spark, Dask and databases write as a folder of files.

The parts come in a zip archive, and are taken in its order. Each is read as a file of its own would be, up to
its raw cells, so that types are decided once for the whole table. A folder such as `year=2024` is a Hive
partition: it gives all the rows below it a column.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl

from bolddriver_tables.cells.values import clean_name
from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.matching import match_names
from bolddriver_tables.raw import RawCells, RawTable
from bolddriver_tables.wording import quote_some

# This is the name of the folder for the rows that have no value in a partition's column.
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# These would be the same for each part, so only the first is reported.
_SAID_ONCE = (ReaderFinding.HEADER_GUESSED, ReaderFinding.ENCODING, ReaderFinding.UNNAMED_COLUMN)

ReadPart = Callable[[bytes, str, ReadContext], RawTable]


def read_parts(files: Iterable[tuple[str, bytes]], read: ReadPart, context: ReadContext) -> RawTable:
    """Stack the tables in `files`, which are names with contents. `read` reads one of them."""
    options = context.options.model_copy(update={"member": None})
    tables: dict[str, RawTable] = {}
    rows = 0
    for name, content in files:
        own = replace(context, options=options, findings=[])
        try:
            tables[name] = _with_partitions(read(content, name, own), name)
        except TableError as error:
            raise type(error)(f"In {name!r}: {error.detail}", error.option, column=error.column) from None
        said = {finding.code for finding in context.findings}.intersection(_SAID_ONCE)
        context.findings.extend(
            finding.model_copy(update={"detail": f"In {name!r}: {finding.detail}"})
            for finding in own.findings
            if finding.code not in said
        )
        rows += len(tables[name].lines)
        context.check_shape(rows, len(tables[name].names))
    if not tables:
        raise TableError("The file has no rows: all its parts are empty.")
    # A part without rows has no say, since writers leave out its partitions or guess its types.
    return _stack({name: table for name, table in tables.items() if len(table.lines)} or tables)


def _with_partitions(table: RawTable, name: str) -> RawTable:
    """Add a column for each folder such as `year=2024` in the part's path, unless the part has it already."""
    folders = (folder.partition("=") for folder in PurePosixPath(name).parent.parts)
    values = {clean_name(unquote(key)): unquote(value) for key, equals, value in folders if key and equals}
    added = {
        key: "" if text == _NULL_PARTITION else text for key, text in values.items() if key not in table.names
    }
    texts = list(added.values())

    def cells(position: int) -> RawCells:
        if position < len(table.names):
            return table.cells(position)
        return RawCells(pl.repeat(texts[position - len(table.names)], len(table.lines), eager=True))

    def originals(position: int) -> Any:
        if table.originals and position < len(table.names):
            return table.originals(position)
        return cells(position).spelled()

    return replace(table, names=[*table.names, *added], cells=cells, originals=originals)


def _stack(tables: dict[str, RawTable]) -> RawTable:
    """Put the tables one below the other, with the first one's order of columns."""
    first_name, first = next(iter(tables.items()))
    positions = {name: _positions(table, name, first, first_name) for name, table in tables.items()}

    def cells(position: int) -> RawCells:
        column = first.names[position]
        parts = {name: table.cells(positions[name][column]) for name, table in tables.items()}
        _check_contents(column, parts, is_typed=first.layout.format in ("parquet", "arrow"))
        return RawCells.concat(list(parts.values()))

    def originals(position: int) -> Any:
        column = first.names[position]
        return _joined(
            [table.originals(positions[name][column]) for name, table in tables.items() if table.originals]
        )

    return replace(
        first,
        cells=cells,
        originals=originals,
        lines=np.concatenate([np.asarray(table.lines, np.int64) for table in tables.values()]),
        categorical=set().union(*(table.categorical for table in tables.values())),
        parts={name: len(table.lines) for name, table in tables.items()},
    )


def _joined(parts: list[Any]) -> Any:
    """Join the parts of a column as the files have it. Python values hold what no one Arrow type can."""
    if all(isinstance(part, pl.Series) for part in parts):
        return pl.concat(parts)
    # PyArrow takes longer to import than small CSV files take to read.
    import pyarrow as pa

    if all(isinstance(part, pa.ChunkedArray) for part in parts):
        with suppress(pa.ArrowInvalid, pa.ArrowTypeError):
            return pa.concat_tables([pa.table([part], [""]) for part in parts], promote_options="permissive")[
                0
            ]
    return [value for part in parts for value in _values(part)]


def _values(part: Any) -> list[Any]:
    if isinstance(part, list):
        return part
    if isinstance(part, np.ndarray):
        return part.tolist()
    return part.to_list() if isinstance(part, pl.Series) else part.to_pylist()


def _positions(table: RawTable, name: str, first: RawTable, first_name: str) -> dict[str, int]:
    """Find each of the first part's columns in another part, and refuse one that is another table."""
    kind, first_kind = (
        each.layout.format + (f" with {each.layout.delimiter!r}" if each.layout.delimiter else "")
        for each in (table, first)
    )
    if kind != first_kind:
        raise TableError(f"The parts disagree: {first_name!r} is {first_kind}, but {name!r} is {kind}.")
    matches = match_names(table.names, first.names)
    positions = {matches.get(column, column): at for at, column in enumerate(table.names)}
    for having, lacking, columns in (
        (first_name, name, set(first.names).difference(positions)),
        (name, first_name, positions.keys() - set(first.names)),
    ):
        if columns:
            listed = quote_some(sorted(columns))
            raise TableError(
                f"The parts disagree: {having!r} has the column {listed}, but {lacking!r} has not."
            )
    return positions


def _check_contents(column: str, parts: dict[str, RawCells], *, is_typed: bool) -> None:
    """Refuse a column with arrays of several shapes, or with numbers and text in files that have types."""
    part_with: dict[str, str] = {}
    has_arrays = any(cells.numbers is not None and cells.numbers.ndim > 1 for cells in parts.values())
    for name, cells in parts.items():
        if has_arrays:
            shape = list(cells.stored.shape[1:])
            part_with.setdefault(f"arrays of shape {shape}" if shape else "no arrays", name)
        elif is_typed and not np.isnan(cells.plain_numbers(".")).all():
            # Digits that are stored as text agree with numbers, and with other text too.
            if cells.numbers is not None:
                part_with.setdefault("numbers", name)
        elif is_typed and (cells.written != "").any():
            part_with.setdefault("no numbers", name)
    if len(part_with) > 1:
        contents = " but ".join(f"{content} in {name!r}" for content, name in part_with.items())
        raise TableError(f"The parts disagree: column {column!r} has {contents}.", column=column)
