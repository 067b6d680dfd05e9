"""Whether a column's numbers have a decimal point or a decimal comma."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import filterfalse, islice

from bolddriver_tables.cells.numbers import AMBIGUOUS, MONEY, OTHER_MARK, parse_number
from bolddriver_tables.columns.column import RawColumn
from bolddriver_tables.options import DecimalMark

_HAS_MARK = re.compile(r"[.,]\d")
_DOTTED_GROUPS = re.compile(r"\s*\d{1,3}(?:\.\d{3}){2,}\s*")
_BARE_HUNDREDS = r"^[^\d.,]*\d{3}(?:[^\d.,]\D*)?$"
_VOTES = 5


@dataclass(frozen=True)
class MarkEvidence:
    # The mark of the cells that are numbers with only one of the two.
    shown: DecimalMark | None = None
    # Failing that, a cell such as 1,234 that is a number with either.
    doubtful: str | None = None


def find_evidence(column: RawColumn) -> MarkEvidence:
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
    # Beside $596, both $2,692 and $2.692 are thousands: whoever writes tenths of a cent does so throughout.
    if doubtful and MONEY.search(doubtful) and texts.str.contains(_BARE_HUNDREDS).any():
        return MarkEvidence(shown="." if re.search(r"\d,\d", doubtful) else ",")
    return MarkEvidence(doubtful=doubtful)


def choose_mark(column: RawColumn, evidence: MarkEvidence) -> DecimalMark | None:
    """`None` if the column has no marks, or nothing settles them yet."""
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
    # 1.234 is an ordinary number, unless the file has semicolons or the column goes 987, 1.234.
    if "," in evidence.doubtful or delimiter == ";" or column.cells.written.str.contains(r"^\d{3}$").any():
        return None
    return "."


def share_mark(column: RawColumn, mark: DecimalMark) -> None:
    """Lets the mark that a column has shown settle other columns, if it is surely one of numbers."""
    looks_like_codes = all(map(_DOTTED_GROUPS.fullmatch, column.sample))
    if looks_like_codes and len({text.count(".") for text in column.sample}) == 1:
        column.conventions.hints_at_comma = True
    else:
        column.conventions.decimal.add(mark)


def _votes(texts: Iterable[str]) -> Counter[DecimalMark]:
    telling = filterfalse(AMBIGUOUS.fullmatch, filter(_HAS_MARK.search, texts))
    readable = (
        [mark for mark in OTHER_MARK if parse_number(text.lstrip(" <>=≤≥"), mark)] for text in telling
    )
    return Counter(islice((marks[0] for marks in readable if len(marks) == 1), _VOTES))
