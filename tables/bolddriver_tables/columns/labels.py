"""Columns of categories or free text."""

from collections import defaultdict

from bolddriver_tables.cells.gaps import WRITTEN_BY_PROGRAMS, is_gap
from bolddriver_tables.cells.labels import encode_labels
from bolddriver_tables.columns.column import RawColumn, Typed
from bolddriver_tables.columns.describe import count_gaps
from bolddriver_tables.options import Notation
from bolddriver_tables.table import Cells, ColumnType, fold
from bolddriver_tables.wording import quote, some

_BOOLEANS = {"true", "false"}
# Up to this many different values are categories, unless none of them repeats.
_FEW = 20


def read_labels(column: RawColumn, kind: ColumnType | None) -> Typed:
    """The column as a `category` or as `text`; without a `kind`, as whichever it looks like."""
    gaps = column.earlier.gaps if column.earlier else []
    cells = encode_labels(column.texts, "category", gaps)
    labels = set(map(fold, cells.spellings)) - {""}
    markers = labels - _BOOLEANS if labels & _BOOLEANS else None
    if markers is not None and all(map(is_gap, markers)):
        gaps = sorted({*gaps, *markers})
        cells = encode_labels(
            [fold(text) for text in column.texts], "category", [*gaps, *map(fold, WRITTEN_BY_PROGRAMS)]
        )
        notes = [column.note(f"has gaps written as {_listed(markers)}.")] if markers else []
        return Typed(Cells(kind or "category", cells.values, cells.spellings), Notation(gaps=gaps), notes)

    guessed = _guess(cells, labels)
    notes = _category_notes(column, cells) if (kind or guessed) == "category" else []
    if kind is None and guessed == "text":
        notes.append(
            column.note(
                f"looks like ids or free text ({len(labels):,} different values), which models leave out. "
                "To use it, make it a category in `types`."
            )
        )
    return Typed(Cells(kind or guessed, cells.values, cells.spellings), Notation(gaps=gaps), notes)


def _guess(cells: Cells, labels: set[str]) -> ColumnType:
    present = len(cells.values) - count_gaps(cells)
    if len(labels) <= _FEW:
        return "text" if len(labels) == present >= _FEW / 2 else "category"
    is_prose = len(labels) > 5 * _FEW and "".join(labels).count(" ") > 7 * len(labels)
    return "text" if len(labels) > present / 2 or is_prose else "category"


def _category_notes(column: RawColumn, cells: Cells) -> list[str]:
    notes = []
    if "" in cells.spellings and (
        written := {text.strip() for text in set(column.texts)} & WRITTEN_BY_PROGRAMS - {""}
    ):
        notes.append(column.note(f"has gaps written as {_listed(written)}."))
    if kept := {text for text in cells.spellings if fold(text) in ("na", "n/a", "none")}:
        notes.append(column.note(f"keeps {_listed(kept)} as a category, not as a gap."))
    spellings_of = defaultdict(set)
    for spelling in cells.spellings:
        spellings_of[fold(spelling)].add(spelling.strip())
    if merged := next((spellings for spellings in spellings_of.values() if len(spellings) > 1), None):
        notes.append(column.note(f"has spellings that count as one category, such as {_listed(merged)}."))
    return notes


def _listed(texts: set[str]) -> str:
    return some([quote(text) for text in sorted(texts)])
