"""This reads tables in JSON. Each of these shapes is first turned into records, one object for each row:

    [{"x": 1}, {"x": 2}]                      a list of records
    {"x": 1} {"x": 2}                         JSON Lines, with a record on each line
    {"results": [{"x": 1}, {"x": 2}]}         an object with one list of records
    {"x": [1, 2]}                             a list for each column
    {"columns": ["x"], "data": [[1], [2]]}    pandas' `split`
    {"x": {"0": 1, "1": 2}}                   pandas' `columns`
    {"0": {"x": 1}, "1": {"x": 2}}            pandas' `index`

A key that a record lacks is a missing value, and a nested object becomes the columns `outer.inner`.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from bolddriver_tables.cells.values import flatten, outer_names, spell, to_cell
from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.options import Layout, is_named_like_json
from bolddriver_tables.raw import ColumnBuilder, RawTable, check_name
from bolddriver_tables.wording import quote

_START = re.compile(r'\s*(?:\[\s*[\[{\]]|\{\s*(?:\}|"[^"]*"\s*:))')
# What may stand between records: blanks, commas, comments, and the fence of a block pasted from Markdown.
_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff]+|(?://|#|```).*)*")
_ROW_NUMBER = re.compile(r"\d{1,9}")
_RECORDS = 'Give a list of records, such as [{"x": 1, "y": "a"}], or one record on each line.'


def is_json(text: str, filename: str) -> bool:
    """Tell whether the text starts like JSON. If the file is named like JSON, any early line may start so."""
    return bool(
        _START.match(text, _skip(text, 0))
        or (is_named_like_json(filename) and re.search(r"(?m)^\s*[\[{]", text[:2000]))
    )


def read_json(text: str, encoding: str, context: ReadContext) -> RawTable:
    """Read the decoded `text` of a file. Columns are in the order in which their keys first appear."""
    names: list[str] = []
    known: set[str] = set()
    columns = ColumnBuilder()
    rows = 0
    for rows, record in enumerate(_records(text, context), start=1):
        if not isinstance(record, dict):
            raise TableError(f"Record {rows} is {quote(json.dumps(record))}, not an object. {_RECORDS}")
        values = list(record.values())
        # Most records are flat and have the same keys as those before, so they can skip this.
        if list(record) != names or dict in map(type, values):
            fields = _fields_of(record)
            names += [name for name in fields if name not in known]
            known.update(fields)
            values = list(map(fields.get, names))
        columns.append(values)
        context.check_shape(rows, len(names))

    # A null in place of a nested object is a gap in that object's columns, not a column of its own.
    outer = outer_names(names)
    kept = [at for at, name in enumerate(names) if name not in outer or any(columns.column(at).spelled())]

    @cache
    def all_fields() -> list[dict[str, Any]]:
        return list(map(_fields_of, _records(text, context)))

    return RawTable(
        names=[names[at] or f"column_{at + 1}" for at in kept],
        cells=lambda position: columns.column(kept[position]),
        lines=range(1, rows + 1),
        unit="record",
        layout=Layout(format="json", encoding=encoding),
        originals=lambda position: [fields.get(names[kept[position]]) for fields in all_fields()],
    )


def _fields_of(record: dict[str, Any]) -> dict[str, Any]:
    """Flatten a record. A name that is too long is refused at once, before each nested field repeats it."""
    fields = []
    for name, value in flatten(record):
        check_name(name)
        fields.append((name, value))
    return _unique(fields)


def _records(text: str, context: ReadContext) -> Iterator[Any]:
    """Yield the records one by one, so that a long list of them is never in memory as Python objects."""
    decoder = json.JSONDecoder(object_pairs_hook=_unique, strict=False)
    at = _skip(text, 0)
    is_list = text.startswith("[", at)
    if is_list:
        at = _skip(text, at + 1)
    first = at
    try:
        while at < len(text) and not (is_list and text[at] == "]"):
            value, end = decoder.raw_decode(text, at)
            end = _skip(text, end)
            if at == first and end == len(text) and not is_list and isinstance(value, dict):
                yield from _unwrap(value, context)
            else:
                yield value
            at = end
        if is_list and text[at:].strip() != "]":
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
    """Return the offset at which the next value begins, from `at` on."""
    match = _BETWEEN_VALUES.match(text, at)
    return match.end() if match else at


def _unwrap(document: dict[str, Any], context: ReadContext) -> Iterable[Any]:
    """Return the records of a file that is a single object, by recognising which shape it has."""
    match document:
        case {"columns": [*names], "data": [list(), *_] as rows}:
            return _from_rows([spell(to_cell(name)) for name in names], rows, document.get("index"))
    tables = [
        key for key, value in document.items() if isinstance(value, list) and dict in map(type, value[:1])
    ]
    if len(tables) == 1:
        context.report(ReaderFinding.TABLE_CHOSEN, f"Read the records under {quote(tables[0])}.")
        return document[tables[0]]
    kinds = set(map(type, document.values()))
    if not tables and (not kinds <= {list, dict} or _is_one_later_row(document, context)):
        return [document]
    if not tables and kinds == {list} and len(set(map(len, document.values()))) == 1:
        return _from_rows(list(document), list(zip(*document.values(), strict=True)), index=None)
    if kinds == {dict}:
        return _from_nested(document)
    raise TableError(f"The JSON file is not one table of records. {_RECORDS}")


def _is_one_later_row(document: dict[str, Any], context: ReadContext) -> bool:
    """Tell whether the object is a single row for a model, although all its values are lists or objects.

    It is if they match the array columns or the nested columns of the model's training file.
    """
    fields = flatten(document, outer_names(context.trained))
    known = [(context.trained[name], value) for name, value in fields if name in context.trained]
    return any(column.type == "array" or not isinstance(value, list) for column, value in known)


def _from_nested(document: dict[str, dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Yield the records of an object of objects, whose outer keys may name either the columns or the rows.

    The keys that look more like column names are taken for them. A tie goes to the outer keys, as in pandas'
    default.
    """
    outer = list(document)
    inner = list(dict.fromkeys(key for values in document.values() for key in values))
    by_outer = [list(map(values.get, inner)) for values in document.values()]
    by_inner = list(zip(*by_outer, strict=True))

    def unlike_columns(names: list[str], columns: Iterable[Iterable[Any]]) -> tuple[bool, bool]:
        """Give two signs against these being the columns: all names begin with a digit, and text mixes with
        numbers.
        """
        is_text = ({isinstance(value, str) for value in column if value is not None} for column in columns)
        return all(name[:1].isdigit() for name in names), {True, False} in is_text

    if unlike_columns(outer, by_outer) <= unlike_columns(inner, by_inner):
        return _from_rows(outer, by_inner, inner)
    return _from_rows(inner, by_outer, outer)


def _from_rows(names: list[str], rows: list[Any], index: Any) -> Iterator[dict[str, Any]]:
    """Yield a record for each list of values. The `index` becomes a column, unless it is row numbers."""
    labels = index if isinstance(index, list) and len(index) == len(rows) else []
    has_labels = "index" not in names and not all(_ROW_NUMBER.fullmatch(str(label)) for label in labels)
    for number, row in enumerate(rows):
        if not isinstance(row, list | tuple) or len(row) != len(names):
            raise TableError(f"Record {number + 1} does not have one value for each of the columns.")
        record = _unique(list(zip(names, row, strict=True)))
        yield {"index": labels[number]} | record if has_labels else record


def _unique(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a record, and refuse a repeated key, of which `json` would silently keep only the last value."""
    record = dict(fields)
    if len(record) < len(fields):
        ((twice, _),) = Counter(name for name, _ in fields).most_common(1)
        raise TableError(f"Two columns of one record are named {quote(twice)}. Rename one.", column=twice)
    return record
