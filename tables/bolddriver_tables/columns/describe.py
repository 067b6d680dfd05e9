"""This summarises a typed column: its missing values, its distinct values and its range.

The summary is shown to the user, and a job's default settings are chosen from it without reading any rows. It
also marks identifiers: columns that only tell rows apart, which models leave out.
"""

import numpy as np

from bolddriver_answers.datasets import Column
from bolddriver_tables.columns.names import is_named_like_id
from bolddriver_tables.entity_names import is_named_like_entity
from bolddriver_tables.table import Cells

# About this many of a text column's distinct cells are looked at, to tell ids from prose.
_SAMPLE_SPELLINGS = 200


def describe(name: str, cells: Cells, caseless_count: int | None = None) -> Column:
    """Summarise a column of any type. `caseless_count` is as in `TypedColumn`, if that is known."""
    if cells.spellings:
        return _describe_labels(name, cells, None if cells.keep_case else caseless_count)
    return _describe_arrays(name, cells) if cells.type == "array" else _describe_values(name, cells)


def count_gaps(labels: Cells) -> int:
    """Count the missing values in a column of categories or text."""
    return int((labels.values == labels.spellings.index("")).sum()) if "" in labels.spellings else 0


def _describe_labels(name: str, cells: Cells, distinct: int | None) -> Column:
    if distinct is None:
        distinct = len(set(map(cells.category, cells.spellings)) - {""})
    return Column(
        name=name,
        type=cells.type,
        missing=count_gaps(cells),
        distinct=distinct,
        identifier=cells.type == "text" and (is_named_like_id(name) or _are_codes(cells.spellings)),
        longest=max(map(len, cells.spellings)),
    )


def _are_codes(spellings: tuple[str, ...]) -> bool:
    """Tell whether most of a sample of the spellings look like ids."""
    sample = spellings[:: len(spellings) // _SAMPLE_SPELLINGS + 1]
    return sum(map(_is_code, sample)) > len(sample) / 2


def _is_code(text: str) -> bool:
    """Tell whether a text looks like an id, such as `C-1047` or `7f3a9c`, and not like a name or a sentence.

    Several words are an id if a third of their characters are digits. One word is an id if it has a digit, or
    capitals scattered through it.
    """
    digits = sum(map(str.isdigit, text))
    if len(text.split()) > 1:
        return digits >= len(text) / 3
    is_scrambled = sum(map(str.isupper, text[1:])) > 1 and not text.isupper()
    # Only ASCII counts, since a whole sentence in a script such as Chinese has no blanks either.
    return text.isascii() and (digits > 0 or is_scrambled)


def _describe_values(name: str, cells: Cells) -> Column:
    """Summarise numbers or dates. Whole numbers that never repeat are ids if the name says so."""
    # Sorting puts NaN last.
    ordered = np.sort(cells.values)
    present = ordered[: np.searchsorted(ordered, np.nan)]
    distinct = int(np.count_nonzero(present[1:] != present[:-1])) + bool(len(present))
    missing = len(cells.values) - len(present)
    if cells.type != "number" or not distinct:
        return Column(name=name, type=cells.type, missing=missing, distinct=distinct)
    is_named = is_named_like_id(name) or is_named_like_entity(name)
    whole = bool(present[-1] % 1 == 0 and (present == np.rint(present)).all())
    return Column(
        name=name,
        type="number",
        missing=missing,
        distinct=distinct,
        minimum=float(present[0]),
        maximum=float(present[-1]),
        whole=whole,
        identifier=whole and distinct == len(present) > 1 and is_named,
    )


def _describe_arrays(name: str, cells: Cells) -> Column:
    """Summarise a column of arrays. A row counts as missing if any of its elements is."""
    rows = cells.values.reshape(len(cells.values), -1)
    if cells.values.shape[1:] == (1,):  # Class labels often come in the shape (rows, 1).
        single = _describe_values(name, Cells("number", rows[:, 0].astype(np.float64)))
        return single.model_copy(update={"type": "array", "shape": [1], "identifier": False})
    gaps = np.isnan(rows)
    complete = ~gaps.any(axis=1)
    is_empty = gaps.all()
    return Column(
        name=name,
        type="array",
        missing=int((~complete).sum()),
        distinct=len({hash(rows[row].tobytes()) for row in np.flatnonzero(complete)}),
        shape=list(cells.values.shape[1:]),
        minimum=None if is_empty else float(np.nanmin(rows)),
        maximum=None if is_empty else float(np.nanmax(rows)),
    )
