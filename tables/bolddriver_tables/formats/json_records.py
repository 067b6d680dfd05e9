"""JSON records and JSON Lines."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from bolddriver_tables.cells.values import flatten, to_cells
from bolddriver_tables.errors import TableError
from bolddriver_tables.options import Layout
from bolddriver_tables.raw import PackedRows, RawTable, Reading
from bolddriver_tables.wording import quote

# Blanks, commas, comment lines, and the fence of a block pasted from Markdown.
_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff]+|(?://|#|```).*)*")
_RECORDS = 'Give a list of records, such as [{"x": 1, "y": "a"}], or one record on each line.'


def read_json(text: str, encoding: str, reading: Reading) -> RawTable:
    positions: dict[str, int] = {}
    packed = PackedRows()
    rows = 0
    for rows, record in enumerate(_records(text, reading), start=1):
        if not isinstance(record, dict):
            raise TableError(f"Record {rows} is {quote(json.dumps(record))}, not an object. {_RECORDS}")
        # Most records are flat and repeat the keys before them.
        if list(record) == list(positions) and dict not in map(type, record.values()):
            packed.append(to_cells(record.values()))
        else:
            fields = _unique(flatten(record))
            for name in fields:
                positions.setdefault(name, len(positions))
            packed.append(to_cells(map(fields.get, positions)))
        reading.check_shape(rows, len(positions))

    # A null in place of a nested object is a gap in that object's columns, not a column of its own.
    outer = {name[: dot.start()] for name in positions for dot in re.finditer(r"\.", name)}
    kept = [
        at for name, at in positions.items() if name not in outer or any(c != "" for c in packed.column(at))
    ]
    names = list(positions)
    return RawTable(
        names=[names[at] or f"column_{at + 1}" for at in kept],
        cells=lambda position: packed.column(kept[position]),
        lines=range(1, rows + 1),
        unit="record",
        layout=Layout(format="json", encoding=encoding),
    )


def _records(text: str, reading: Reading) -> Iterator[Any]:
    """The records one by one, so that a large list is never in memory whole."""
    decoder = json.JSONDecoder(object_pairs_hook=_unique, strict=False)
    at = _skip(text, 0)
    listed = text.startswith("[", at)
    first = at = _skip(text, at + listed)
    try:
        while at < len(text) and not (listed and text[at] == "]"):
            value, end = decoder.raw_decode(text, at)
            alone = at == first and not listed and _skip(text, end) == len(text)
            yield from _unwrap(value, reading) if alone else [value]
            at = _skip(text, end)
        if listed and text[at:].strip() != "]":
            raise json.JSONDecodeError("Expecting the list and the file to end together", text, at)
    except json.JSONDecodeError as error:
        raise TableError(
            f"The JSON is broken on line {error.lineno}, at column {error.colno}: {error.msg}."
        ) from None
    except TableError:
        raise
    except ValueError as error:
        raise TableError(f"The JSON cannot be read: {str(error).partition(':')[0]}.") from None
    except RecursionError:
        raise TableError(f"The JSON is nested too deeply to be a table. {_RECORDS}") from None


def _skip(text: str, at: int) -> int:
    match = _BETWEEN_VALUES.match(text, at)
    return match.end() if match else at


def _unwrap(document: Any, reading: Reading) -> list[Any]:
    """The records of a file that is one object: itself, or the one list of records in it."""
    if not isinstance(document, dict):
        return [document]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    tables = [key for key, value in lists.items() if value and isinstance(value[0], dict)]
    if len(tables) == 1:
        reading.notes.append(f"Read the records under {quote(tables[0])}.")
        return lists[tables[0]]
    if tables or (not reading.like and all(isinstance(value, list | dict) for value in document.values())):
        raise TableError(f"The JSON file is not one table of records. {_RECORDS}")
    return [document]


def _unique(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(fields)
    if len(record) < len(fields):
        names = sorted(name for name, _ in fields)
        twice = next(name for name, following in pairwise(names) if name == following)
        raise TableError(f"Two columns of one record are named {quote(twice)}. Rename one.", column=twice)
    return record
