"""This reads a column as categories or as free text, which are together called labels.

Any cell can be a label, so nothing is refused here. But three things have to be decided:

- Whether the column is categories, whose values repeat, or text, whose values mostly differ.
- Which words are gaps (missing values). `NA` may mean "not available" or North America.
- Whether case matters. `Yes` and `YES` are one answer, but the genotypes `AA` and `Aa` are two.

When a file is read for a model, its training file has decided all three.
"""

import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import polars as pl

from bolddriver_answers.datasets import ColumnType
from bolddriver_answers.findings import Finding
from bolddriver_tables.cells.gaps import NOT_AVAILABLE, WRITTEN_BY_PEOPLE, WRITTEN_BY_PROGRAMS, is_gap
from bolddriver_tables.cells.labels import BOOLEANS
from bolddriver_tables.columns.column import RawColumn, TypedColumn
from bolddriver_tables.columns.describe import count_gaps
from bolddriver_tables.columns.spellings import read_spellings
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.normal_form import normalize
from bolddriver_tables.options import Notation
from bolddriver_tables.raw import factorize_series, matches
from bolddriver_tables.table import Cells
from bolddriver_tables.wording import quote_some

_NOT_AVAILABLE = rf"^\s*(?:{'|'.join(sorted(NOT_AVAILABLE))})\s*$"
# A column with up to this many distinct values is categories, unless it has ten or more and none repeats.
_FEW = 20
# Spellings whose case probably carries meaning: one letter (A), two in mixed case (A/a), or a capital after a
# small letter in something that is no word (mW, AaBb).
_CASE_IS_MEANING = re.compile(r"[A-Za-z]\d*|[A-Z][/|]?[a-z]|(?!.*[a-z]{3})(?=.*[a-z][A-Z])\S+")
# These match that pattern, but are everyday answers that people type in any case.
_SHORT_WORDS = {"y", "n", "t", "f", "m", "w", "x", "no", "ok", "ja", "si", "on", "up", "mr", "ms", "dr"}
# Values that repeat are still text if there are over this many, and they average over this many blanks.
_MANY_PHRASES = 100
_BLANKS_IN_PROSE = 7
# A spelling is a typing error if the commonest one has more than this many times its rows.
_ROWS_PER_SLIP = 50
# One counter for each word that is written in several cases. It counts the rows that have each spelling.
Variants = list[Counter[str]]


def read_labels(column: RawColumn, kind: ColumnType | None) -> TypedColumn:
    """Read the column as the `kind` given, `category` or `text`, or else as whichever it looks like."""
    texts, codes = factorize_series(column.cells.spelled())
    notation = column.earlier if column.trained else _gap_notation(column, texts)
    cells, forms = read_spellings(texts, codes, notation)
    kind = kind or _guess_type(cells, forms)
    if kind == "text" or column.trained:
        return TypedColumn(replace(cells, type=kind), notation, caseless_count=len(forms))
    has_variants = len(forms) + ("" in cells.spellings) < len(cells.spellings)
    variants = _variants(cells) if has_variants else []
    notation.keep_case = _keeps_case(column, variants)
    findings = [
        *_gap_findings(column, texts.to_list(), notation),
        *_case_findings(column, variants, notation),
    ]
    return TypedColumn(replace(cells, keep_case=notation.keep_case), notation, findings, len(forms))


def _gap_notation(column: RawColumn, texts: pl.Series) -> Notation:
    """Decide which words are gaps in this column, and whether it is a pair of words for false and true."""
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


def _gaps_as_among_numbers(column: RawColumn, texts: pl.Series) -> list[str]:
    """Return the spellings of "not available" that are gaps in this column.

    `NA` is a gap if the file's columns of numbers use it too, unless it stands here among codes such as `EU`.
    """
    written = set(texts.filter(matches(texts, _NOT_AVAILABLE)).str.strip_chars())
    are_codes = (
        sum(len(text.strip()) == 2 and text.isupper() for text in column.sample) > len(column.sample) / 2
    )
    if not written or are_codes:
        return []
    column.wait_for_others()
    return sorted(set(map(normalize, written & column.conventions.gap_words)))


def _guess_type(cells: Cells, labels: pl.Series) -> ColumnType:
    """Tell categories from text. It is text if few values repeat, or if there are many and they are
    sentences. `labels` are the different normal forms of the values.
    """
    present = len(cells.values) - count_gaps(cells)
    if len(labels) <= _FEW:
        return "text" if len(labels) == present >= _FEW / 2 else "category"
    if len(labels) > present / 2:
        return "text"
    blanks = labels.str.count_matches(" ", literal=True).to_numpy().sum()
    is_prose = len(labels) > _MANY_PHRASES and blanks > _BLANKS_IN_PROSE * len(labels)
    return "text" if is_prose else "category"


def _variants(cells: Cells) -> Variants:
    """Find the words that the column writes in more than one case."""
    rows_of: dict[str, Counter[str]] = defaultdict(Counter)
    for spelling, rows in zip(cells.spellings, np.bincount(cells.values).tolist(), strict=True):
        rows_of[normalize(spelling)][normalize(spelling, keep_case=True)] += rows
    return [spellings for spellings in rows_of.values() if len(spellings) > 1]


def _keeps_case(column: RawColumn, variants: Variants) -> bool:
    """Decide whether case matters. It does if half or more of the variants look like symbols."""
    if column.options.keep_case is not None:
        return column.options.keep_case
    if not variants:
        return False
    categories = set(map(normalize, column.sample))
    is_all_one = len(categories) == 1 and len(next(iter(categories))) <= 2

    def are_symbols(spellings: Counter[str]) -> bool:
        """Tell whether one word's spellings are symbols such as AA, Aa and aa, and not careless typing."""
        (commonest, most), (_, next_most) = spellings.most_common(2)
        is_slip = next_most < max(2, most / _ROWS_PER_SLIP)
        word = normalize(commonest)
        # ny, Ny and NY are careless typing. A genotype also has three spellings, but of one letter twice.
        is_typed_freely = len(spellings) == 3 and len(set(word)) == len(word) == 2
        if is_slip or is_typed_freely or word in _SHORT_WORDS or is_gap(word):
            return False
        return is_all_one or any(map(_CASE_IS_MEANING.fullmatch, spellings))

    return sum(map(are_symbols, variants)) >= len(variants) / 2


def _gap_findings(column: RawColumn, texts: list[str], notation: Notation) -> list[Finding]:
    """Report the markers that were read as gaps, and any `NA` that was kept as a category."""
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
    """Report whether spellings that differ in case were merged or kept apart."""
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
