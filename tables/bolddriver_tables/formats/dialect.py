"""This works out a CSV file's dialect: its delimiter, its quote character and its escape character.

It uses CleverCSV's consistency measure. Each candidate dialect parses a sample, and is scored by how regular
the rows' lengths are, times the share of cells that look properly split. The best score wins.
"""

import csv
import re

from clevercsv.consistency import ConsistencyDetector
from clevercsv.cparser_util import parse_string
from clevercsv.dialect import SimpleDialect

from bolddriver_tables.grid.rows import kind_of

# Signs that a cell still holds the real delimiter. A comma before a blank is no such sign, since prose has
# those, and nor is a pipe or a semicolon between words, as in the list `a|b`.
_LEFT_UNSPLIT = re.compile(r'\t|,(?! )|[\d"][;|]|[;|][-\d"]|[^\w,][;|]')


class _Detector(ConsistencyDetector):
    """This is CleverCSV's measure with a wider idea of a proper cell, which includes `Mar 5, 2024` and `1,50
    €`.
    """

    def compute_type_score(self, data: str, dialect: SimpleDialect, eps: float = 1e-10) -> float:
        """Return the share of the cells that look properly split with this dialect."""
        cells = [cell for row in parse_string(data, dialect, return_quoted=True) for cell in row]
        proper = sum(
            bool(quoted) or not _LEFT_UNSPLIT.search(text) or kind_of(text) == "value"
            for text, quoted in cells
        )
        return max(eps, proper / max(1, len(cells)))


def find_dialect(sample: str, delimiters: str, *, quotes: bool) -> csv.Dialect:
    """Choose the dialect that parses `sample` best.

    Each character of `delimiters` is a candidate. A tie goes to the earlier one, and the last is used if the
    sample has none of them. If `quotes` is false, quotes are ordinary characters.
    """
    if not quotes:
        sample = sample.replace('"', "″").replace("'", "′")
    candidates = [
        SimpleDialect(delimiter, quote, escape)
        for delimiter in [mark for mark in delimiters if mark in sample] or delimiters[-1]
        for quote in ("'" if _has_single_quotes(sample, delimiter) else '"')
        for escape in (["\\", ""] if re.search(rf"\\{quote}[\w ]", sample) else [""])
    ]
    scores = _Detector().compute_consistency_scores(sample, candidates)
    best = max(candidates, key=lambda candidate: scores[candidate].Q or 0)

    dialect = csv.excel()
    dialect.delimiter = best.delimiter or ","
    dialect.quotechar = best.quotechar
    dialect.quoting = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    dialect.escapechar = best.escapechar or None
    # In `a, "b"` the quote opens a cell only if the blank before it is skipped.
    dialect.skipinitialspace = bool(
        re.search(f"(?m)(?:^|{re.escape(dialect.delimiter)}) +{best.quotechar}", sample)
    )
    return dialect


def _has_single_quotes(sample: str, delimiter: str) -> bool:
    """Tell whether apostrophes are the quotes: they enclose a cell on most lines, and none has a `"`."""
    edge = re.escape(delimiter)
    lines = re.findall(rf"(?m)^(?:.*{edge})? *'[^'\n]+' *(?:\r?$|{edge})", sample)
    return '"' not in sample and len(lines) > sample.count("\n") / 2
