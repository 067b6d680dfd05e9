"""Columns of categories or free text."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from bolddriver_answers.datasets import ColumnType
from bolddriver_answers.findings import Finding
from bolddriver_tables.cells.gaps import NOT_AVAILABLE, WRITTEN_BY_PEOPLE, WRITTEN_BY_PROGRAMS, is_gap
from bolddriver_tables.cells.labels import BOOLEANS, encode_labels
from bolddriver_tables.columns.column import RawColumn, TypedColumn
from bolddriver_tables.columns.describe import count_gaps
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.normal_form import normalize
from bolddriver_tables.options import Notation
from bolddriver_tables.raw import factorize
from bolddriver_tables.table import Cells
from bolddriver_tables.wording import quote_some

# Up to this many different values are categories, unless none of them repeats.
_FEW = 20
# One letter, two in mixed case, or a capital after a small letter where no word does that: A, A/a, mW, AaBb.
_CASE_IS_MEANING = re.compile(r"[A-Za-z]\d*|[A-Z][/|]?[a-z]|(?!.*[a-z]{3})(?=.*[a-z][A-Z])\S+")
_SHORT_WORDS = {"y", "n", "t", "f", "m", "w", "x", "no", "ok", "ja", "si", "on", "up", "mr", "ms", "dr"}

# For each category with spellings that differ in case, the rows that have each.
Variants = list[Counter[str]]


def read_labels(column: RawColumn, kind: ColumnType | None) -> TypedColumn:
    """The column as a `category` or as `text`; without a `kind`, as whichever it looks like."""
    texts, codes = factorize(column.cells.spelled())
    notation = column.earlier if column.trained else _gap_notation(column, texts)
    cells = encode_labels(texts, codes, "category", notation)
    kind = kind or _guess_type(cells)
    if kind == "text":
        return TypedColumn(replace(cells, type=kind), notation)
    if column.trained:
        return TypedColumn(cells, notation)
    variants = _variants(cells)
    notation.keep_case = _keeps_case(column, variants)
    findings = [*_gap_findings(column, texts, notation), *_case_findings(column, variants, notation)]
    return TypedColumn(replace(cells, keep_case=notation.keep_case), notation, findings)


def _gap_notation(column: RawColumn, texts: list[str]) -> Notation:
    """Which words are gaps, and which stand for false and true."""
    keep = column.options.keep_gap_words
    notation = Notation(keep_gap_words=bool(keep), gaps=sorted(WRITTEN_BY_PEOPLE) if keep is False else [])
    if keep is None and column.required_type != "text":
        notation.gaps = _gaps_as_among_numbers(column, texts)
    words = set(map(normalize, texts)) if len(texts) <= _FEW else set()
    answers = {word for word in words if not is_gap(word)}
    if answers and answers <= {"false", "true"}:
        notation.booleans = ("false", "true")
        if keep is None:
            notation.gaps = sorted(words - answers - {""})
    else:
        notation.booleans = next((pair for pair in BOOLEANS if set(pair) == answers), None)
    return notation


def _gaps_as_among_numbers(column: RawColumn, texts: list[str]) -> list[str]:
    """`NA` is a gap where the numbers have it for one, unless it stands among codes such as EU."""
    written = NOT_AVAILABLE.intersection(texts)
    are_codes = sum(len(text) == 2 and text.isupper() for text in column.sample) > len(column.sample) / 2
    if not written or are_codes:
        return []
    column.wait_for_others()
    return sorted(set(map(normalize, written & column.conventions.gap_words)))


def _guess_type(cells: Cells) -> ColumnType:
    labels = set(map(normalize, cells.spellings)) - {""}
    present = len(cells.values) - count_gaps(cells)
    if len(labels) <= _FEW:
        return "text" if len(labels) == present >= _FEW / 2 else "category"
    if len(labels) > present / 2:
        return "text"
    is_prose = len(labels) > 5 * _FEW and "".join(labels).count(" ") > 7 * len(labels)
    return "text" if is_prose else "category"


def _variants(cells: Cells) -> Variants:
    rows_of: dict[str, Counter[str]] = defaultdict(Counter)
    for spelling, rows in zip(cells.spellings, np.bincount(cells.values).tolist(), strict=True):
        rows_of[normalize(spelling)][normalize(spelling, keep_case=True)] += rows
    return [spellings for spellings in rows_of.values() if len(spellings) > 1]


def _keeps_case(column: RawColumn, variants: Variants) -> bool:
    """Case is meaning in symbols such as AA, Aa and aa, and chance in words such as Yes, yes and YES."""
    if column.options.keep_case is not None:
        return column.options.keep_case
    if not variants:
        return False
    categories = set(map(normalize, column.sample))
    is_all_one = len(categories) == 1 and len(next(iter(categories))) <= 2

    def are_symbols(spellings: Counter[str]) -> bool:
        (commonest, most), (_, next_most) = spellings.most_common(2)
        is_slip = next_most < max(2, most / 50)
        word = normalize(commonest)
        # People type ny, Ny and NY, where a gene's symbol repeats its letter.
        is_typed_freely = len(spellings) == 3 and len(set(word)) == len(word) == 2
        if is_slip or is_typed_freely or word in _SHORT_WORDS or is_gap(word):
            return False
        return is_all_one or any(map(_CASE_IS_MEANING.fullmatch, spellings))

    return sum(map(are_symbols, variants)) >= len(variants) / 2


def _gap_findings(column: RawColumn, texts: list[str], notation: Notation) -> list[Finding]:
    if column.options.keep_gap_words is not None:
        return []
    written = sorted({text.strip() for text in texts if is_gap(text)} - {""})
    gaps = [text for text in written if text in WRITTEN_BY_PROGRAMS]
    kept = [text for text in written if text in NOT_AVAILABLE and normalize(text) not in notation.gaps]
    remarks = []
    if gaps:
        remarks.append(f"has gaps written as {quote_some(gaps)}. To keep them, set `keep_gap_words` to true.")
    if kept:
        remarks.append(f"keeps {quote_some(kept)} as a category. For a gap, set `keep_gap_words` to false.")
    return [column.finding(ReaderFinding.GAP_WORDS, remark) for remark in remarks]


def _case_findings(column: RawColumn, variants: Variants, notation: Notation) -> list[Finding]:
    if not variants or column.options.keep_case is not None:
        return []
    example = quote_some(sorted(variants[0]))
    if notation.keep_case:
        remark = f"keeps {example} apart. If they mean the same, set `keep_case` to false."
    else:
        remark = (
            f"has spellings that count as one category, such as {example}. If not, set `keep_case` to true."
        )
    return [column.finding(ReaderFinding.CASE, remark)]
