"""Which characters part and quote the cells of a CSV file."""

import csv
import re

from clevercsv.consistency import ConsistencyDetector
from clevercsv.cparser_util import parse_string
from clevercsv.dialect import SimpleDialect

from bolddriver_tables.grid.rows import kind_of

# What a wrong split leaves inside a cell. Prose has ", " and lists have "a|b", so those are no sign.
_LEFT_UNSPLIT = re.compile(r'\t|,(?! )|[\d"][;|]|[;|][-\d"]|[^\w,][;|]')


class _Detector(ConsistencyDetector):
    """CleverCSV's measure, with this reader's idea of a proper cell: `Mar 5, 2024` and `1,50 €` are such."""

    def compute_type_score(self, data: str, dialect: SimpleDialect, eps: float = 1e-10) -> float:
        cells = [cell for row in parse_string(data, dialect, return_quoted=True) for cell in row]
        proper = sum(
            bool(quoted) or not _LEFT_UNSPLIT.search(text) or kind_of(text) == "value"
            for text, quoted in cells
        )
        return max(eps, proper / max(1, len(cells)))


def find_dialect(sample: str, delimiters: str, *, quotes: bool) -> csv.Dialect:
    """The best of `delimiters`, the earlier of two equals, and the last if the sample has none of them."""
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
    dialect.skipinitialspace = bool(
        re.search(f"(?m)(?:^|{re.escape(dialect.delimiter)}) +{best.quotechar}", sample)
    )
    return dialect


def _has_single_quotes(sample: str, delimiter: str) -> bool:
    """Whether most lines have a whole cell between apostrophes."""
    edge = re.escape(delimiter)
    lines = re.findall(rf"(?m)^(?:.*{edge})? *'[^'\n]+' *(?:\r?$|{edge})", sample)
    return '"' not in sample and len(lines) > sample.count("\n") / 2
