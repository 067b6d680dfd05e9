"""This reads tables whose cells are separated by runs of blanks, as programs print them.

No CSV dialect describes those. There are two ways to split such a line: into *words*, at every blank, or into
*phrases*, only at two or more blanks or a tab, which keeps `New York` in one cell. The way that gives more
lines the same number of cells is taken. With either, double quotes may enclose a cell.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from bolddriver_tables.cells.numbers import parse_any_number
from bolddriver_tables.grid.rows import Row

_QUOTED = r'"(?:[^"]|"")*"(?!\S)'
_WORD = re.compile(rf"{_QUOTED}|\S+")
# Words that are joined by single spaces.
_BARE_PHRASE = re.compile(r"\S+(?: \S+)*")
_PHRASE = re.compile(rf"{_QUOTED}|{_BARE_PHRASE.pattern}")
_WIDE_GAP = re.compile(r"\S {2,}\S")
_WIDE_GAP_IN_NUMBERS = re.compile(r"\d\.? {2,}-?\d")


def is_aligned(sample: list[str]) -> bool:
    """Tell from the file's first lines whether blanks separate its cells.

    Most lines must split into the same number of cells, and those must not hold another delimiter. The first
    quarter of the `sample` is left out of that, since it may be titles.
    """
    lines = sample[len(sample) // 4 :]
    pattern = _cell_pattern(sample)
    rows = [pattern.findall(line) for line in lines]
    width, agreeing = Counter(map(len, rows)).most_common(1)[0]
    if width < 2 or agreeing <= len(rows) / 2 or sum(map(_is_delimited, rows)) > len(rows) / 2:
        return False
    has_tabs = any("\t" in line for line in lines)
    wide_gap = _WIDE_GAP_IN_NUMBERS if has_tabs else _WIDE_GAP
    if sum(bool(wide_gap.search(line)) for line in lines) > len(lines) / 2:
        return True
    # Single spaces also occur within names and dates, so they count as a delimiter only if there are numbers.
    are_numbers = [":" not in cell and parse_any_number(cell) is not None for cell in rows[-1]]
    has_numbers = all(are_numbers) if "," in lines[-1] else any(are_numbers)
    return has_numbers and len(pattern.findall(sample[0])) > 1 and not has_tabs


def split_aligned(lines: Iterable[str], sample: list[str], *, quotes: bool) -> Iterator[Row]:
    """Yield each line's number and cells. If `quotes` is false, quotes are ordinary characters."""
    pattern = _cell_pattern(sample)
    for number, line in enumerate(lines, start=1):
        if quotes and '"' in line:
            yield number, [_unquote(cell) for cell in pattern.findall(line)]
        else:
            yield number, _BARE_PHRASE.findall(line) if pattern is _PHRASE else line.split()


def _cell_pattern(sample: list[str]) -> re.Pattern[str]:
    """Choose between words and phrases, by which gives more lines the same number of cells."""

    def agreement(pattern: re.Pattern[str]) -> int:
        widths = Counter(len(pattern.findall(line)) for line in sample)
        return max((lines for width, lines in widths.items() if width > 1), default=0)

    has_wide_gaps = any("  " in line or "\t" in line for line in sample)
    return max(_WORD, _PHRASE, key=agreement) if has_wide_gaps else _WORD


def _is_delimited(cells: list[str]) -> bool:
    """Tell whether the cells hold commas, semicolons or pipes outside numbers and quotes."""
    bare = [cell for cell in cells if not re.fullmatch(_QUOTED, cell)]
    return any(
        re.search("[,;|]", cell) and (cell.endswith(",") or not parse_any_number(cell)) for cell in bare
    )


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, cell) else cell
