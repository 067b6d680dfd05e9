"""This decides whether a column's numbers have a decimal point or a decimal comma.

Most cells show it: `1,5` and `1.234,56` are numbers only with a decimal comma. But `1,234` is a number either
way, and the two readings differ by a factor of 1,000. `find_evidence` looks for cells of the first kind. If a
column has only the second kind, `choose_mark` turns to the rest of the file, where `share_mark` has recorded
what the other columns showed.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import filterfalse, islice

from bolddriver_tables.cells.numbers import AMBIGUOUS, MONEY, OTHER_MARK, parse_number
from bolddriver_tables.columns.column import RawColumn
from bolddriver_tables.options import DecimalMark

_HAS_MARK = re.compile(r"[.,]\d")
# A cell such as 12.345.678, which may be a number or a code.
_DOTTED_GROUPS = re.compile(r"\s*\d{1,3}(?:\.\d{3}){2,}\s*")
# A cell with three digits and no mark, such as $596.
_BARE_HUNDREDS = r"^[^\d.,]*\d{3}(?:[^\d.,]\D*)?$"
# This many telling cells decide the mark, so that one typing error does not.
_VOTES = 5


@dataclass(frozen=True)
class MarkEvidence:
    """This is what a column's own cells show of its decimal mark. It is empty if none has a mark."""

    # The mark that most of the telling cells have. A cell is telling if it is a number with only one mark.
    shown: DecimalMark | None = None
    # If no cell is telling, this is one such as 1,234 that is a number with either mark.
    doubtful: str | None = None


def find_evidence(column: RawColumn) -> MarkEvidence:
    """Look for cells that show the decimal mark: first in the top rows, and failing that in all of them."""
    texts = column.cells.texts
    if texts is None:
        return MarkEvidence()
    votes = _votes(texts.head(100).to_list())
    if votes.total() >= _VOTES:
        return MarkEvidence(shown=votes.most_common(1)[0][0])
    marked = texts.filter(texts.str.contains(_HAS_MARK.pattern))
    if marked.is_empty():
        return MarkEvidence()
    is_ambiguous = marked.str.contains(f"^(?:{AMBIGUOUS.pattern})$")
    if votes := _votes(marked.filter(~is_ambiguous).unique(maintain_order=True).head(1000)):
        return MarkEvidence(shown=votes.most_common(1)[0][0])
    doubtful = next(iter(marked.filter(is_ambiguous).head(1)), None)
    # Beside $596, the mark in $2,692 or $2.692 groups thousands. Decimals would be on every price.
    if doubtful and MONEY.search(doubtful) and texts.str.contains(_BARE_HUNDREDS).any():
        return MarkEvidence(shown="." if re.search(r"\d,\d", doubtful) else ",")
    return MarkEvidence(doubtful=doubtful)


def choose_mark(column: RawColumn, evidence: MarkEvidence) -> DecimalMark | None:
    """Choose the column's decimal mark. Return `None` if it has no marks, or nothing settles them yet.

    For a column in doubt, the option counts most, then the file's other columns, then the training file, and
    last the delimiter. Files with a decimal comma usually have semicolons between their cells.
    """
    if not evidence.doubtful:
        return evidence.shown and (column.options.decimal or evidence.shown)
    conventions = column.conventions
    delimiter = column.table.layout.delimiter
    is_plain = "." in evidence.doubtful and delimiter == ","
    conventions.hints_at_point |= is_plain
    if column.options.decimal or not conventions.complete:
        return column.options.decimal
    if len(conventions.decimal) == 1:
        return next(iter(conventions.decimal))
    if column.earlier.decimal:
        return column.earlier.decimal
    if conventions.hints_at_comma and not is_plain:
        return "," if delimiter == ";" else None
    # 1.234 has a decimal point, unless the file has semicolons or the column also has a bare 987.
    if "," in evidence.doubtful or delimiter == ";" or column.cells.written.str.contains(r"^\d{3}$").any():
        return None
    return "."


def share_mark(column: RawColumn, mark: DecimalMark) -> None:
    """Record the mark that a column has shown, as evidence for the file's other columns.

    Cells that are all shaped like 12.345.678 may be codes, so they count only as a hint.
    """
    looks_like_codes = all(map(_DOTTED_GROUPS.fullmatch, column.sample))
    if looks_like_codes and len({text.count(".") for text in column.sample}) == 1:
        column.conventions.hints_at_comma = True
    else:
        column.conventions.decimal.add(mark)


def _votes(texts: Iterable[str]) -> Counter[DecimalMark]:
    """Count the first few cells that are numbers with only one of the two marks, by that mark."""
    telling = filterfalse(AMBIGUOUS.fullmatch, filter(_HAS_MARK.search, texts))
    readable = (
        [mark for mark in OTHER_MARK if parse_number(text.lstrip(" <>=≤≥"), mark)] for text in telling
    )
    return Counter(islice((marks[0] for marks in readable if len(marks) == 1), _VOTES))
