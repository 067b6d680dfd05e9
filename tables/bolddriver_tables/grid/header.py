"""This finds the top of a table: its header, if it has one, and the first row of data.

The *header* is the row of column names. *Titles* may stand above it, and *headings* below it, such as a row
of units, of metadata, or a survey's second line of labels. Both are skipped, with a finding. But where the
header's names repeat, it spans several rows, and those are joined.

A row is judged by comparing it with a `Profile` of the rows below. A cell is a *value* if it is a number or a
date, and otherwise a *word*. The main sign of a header is words above columns of values. The second is
*foreign* words: words that a column of a few repeating categories never uses again. The opposite, *recurring*
words, are the sign of data.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any

from bolddriver_tables.cells.values import spell
from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.grid.metadata import count_metadata
from bolddriver_tables.grid.profile import Profile
from bolddriver_tables.grid.rows import Row, filled, is_blank, is_comment, kind_of, number_in
from bolddriver_tables.grid.titles import RULE, UNIT, count_titles, names_known_columns
from bolddriver_tables.wording import quote

# The sign in front of a header such as `# x,y`, as NumPy writes it. In `# of rooms` it is part of the name.
_COMMENT_SIGN = re.compile(r"^#\s+(?!of\b)")
# At most this many rows below the header are skipped as units or headings.
_MOST_HEADINGS = 3
# Whole numbers in this range may be years that name columns.
_EARLIEST_YEAR = 1900
_LATEST_YEAR = 2100
# A row that counts 0, 1, 2 or 1, 2, 3 over this many columns is a header, whatever the numbers below it.
_SURE_COUNT = 6


@dataclass(frozen=True)
class TableTop:
    """This says which row is the header, if any, and where the data begin."""

    header: Row | None
    # The index of the first row of data, among the rows that `find_top` was given.
    start: int


def find_top(head: list[Row], context: ReadContext) -> TableTop:
    """Find the header and the first row of data in `head`, the file's first rows that are not blank."""
    options = context.options
    # The table's width is the commonest length in the lower half, which is below any titles.
    width = Counter(len(cells) for _, cells in head[len(head) // 2 :]).most_common(1)[0][0]
    if None not in (options.header, options.header_line) and options.header != bool(options.header_line):
        raise TableError("`header` and `header_line` contradict each other. Leave one out.", "header_line")
    if options.header_line == 0:
        return TableTop(None, 0)
    if options.header_line and head[0][0] != options.header_line:
        raise TableError(f"`header_line` is {options.header_line}, but no row starts there.", "header_line")
    head = _with_row_names(head, width)
    first = 0 if options.header_line else count_titles(head, width, context)
    line, cells = head[first]
    below = head[first + 1 :]
    headings = _count_headings(below, width)
    headings += count_metadata(below[headings:], width)

    has_header = True if options.header_line else options.header
    if has_header is None:
        profile = Profile([row for row in below[headings:] if row[1] != cells], width)
        has_header = names_known_columns(cells, context) or _is_header(cells, profile, context)
        # Headings belong to a header, even to one such as `place,2023,2023` that looks like data.
        has_header |= headings > 0 and not profile.recurring(cells)
        # If this row is data, the last of the supposed titles may have been the header.
        if not has_header and first and _may_hold_names(head[first - 1], line, width):
            first -= 1
            has_header = True
            headings = 0
            line, (name, *others) = head[first]
            cells = [_COMMENT_SIGN.sub("", spell(name)), *others]
    start = first + 1 + (0 if options.keep_headings else headings)
    header_rows = range(first, first + 1)
    if has_header and _has_repeats(cells):
        header_rows, cells = _join_header(head[:start], first, context) or (header_rows, cells)
    for row in head[: header_rows.start]:
        _report(
            context, ReaderFinding.SKIPPED_TITLE, row, "above the table", "To start there, set `header_line`"
        )
    if not has_header:
        return TableTop(None, first)
    for row in head[header_rows.stop : start]:
        advice = "If it is data, set `keep_headings` to true; if it holds the names, set `header_line`"
        _report(context, ReaderFinding.SKIPPED_HEADING, row, "which holds units or headings", advice)
        context.skipped[ReaderFinding.SKIPPED_HEADING.value] += 1
    return TableTop((line, cells), start)


def _has_repeats(cells: list[Any]) -> bool:
    """Tell whether two cells of a row are the same, apart from blank ones."""
    names = filled(cells)
    return len(set(names)) < len(names)


def _join_header(top: list[Row], first: int, context: ReadContext) -> tuple[range, list[Any]] | None:
    """Join the header `top[first]` with the fewest rows beside it that make its names differ.

    `top` holds all rows above the data. Those below the header are tried first, and then the one above it,
    where a name spans the blank cells to its right as a merged cell does. This returns the indices of the
    joined rows and the names, or `None` if they still repeat.
    """
    width = len(top[first][1])
    rows = [[spell(cell).strip() for cell in [*cells, *[""] * width][:width]] for _, cells in top]
    spans = [range(first, stop) for stop in range(first + 2, len(top) + 1)]
    if first and top[first - 1][0] == top[first][0] - 1:
        above = rows[first - 1]
        for at in range(1, width):
            above[at] = above[at] or above[at - 1]
        spans += [range(first - 1, stop) for stop in range(first + 1, len(top) + 1)]
    for span in spans:
        columns = zip(*rows[span.start : span.stop], strict=True)
        names = [" ".join(filter(None, dict.fromkeys(parts))) for parts in columns]
        if not _has_repeats(names):
            lines = f"{top[span[0]][0]} to {top[span[-1]][0]}"
            detail = f"Joined lines {lines} into names such as {quote(names[-1])}. If not, set `header_line`."
            context.report(ReaderFinding.HEADER_GUESSED, detail)
            return span, names
    return None


def _report(context: ReadContext, code: ReaderFinding, row: Row, reason: str, advice: str) -> None:
    line, cells = row
    context.report(code, f"Skipped line {line}, {reason}: {quote(' '.join(filled(cells)))}. {advice}.")


def _with_row_names(head: list[Row], width: int) -> list[Row]:
    """Add a blank first name to a header as R writes it, and return other rows unchanged.

    R puts a row name in front of each row but no name above them, so its header is one cell short.
    """
    start = next((at for at, (_, cells) in enumerate(head) if not is_comment(cells, width)), 0)
    (line, names), *rows = head[start:]
    if len(names) != width - 1 or len(rows) < 2 or any(len(cells) != width for _, cells in rows):
        return head
    is_sentence = any(spell(name).startswith(" ") for name in names)
    if is_sentence or "word" not in map(kind_of, names) or all(is_blank(cells[-1]) for _, cells in rows):
        return head
    row_names = [spell(cells[0]).strip() for _, cells in rows]
    if len(set(row_names)) < len(rows):
        return head
    # A title or an unquoted decimal comma also leaves the first line short, so two of three signs must agree.
    counts_rows = row_names == [str(number + 1) for number in range(len(rows))]
    are_names = all(name.isdigit() or kind_of(name) == "word" for name in row_names)
    signs = [counts_rows, len(rows) > 3, width > 2]
    if are_names and signs.count(True) > 1 and not _is_header_below(rows, width):
        return [*head[:start], (line, ["", *names]), *rows]
    return head


def _is_header_below(rows: list[Row], width: int) -> bool:
    """Tell whether the first of `rows` looks like a header itself, which makes the line above it a title."""
    return bool(Profile(rows[1:], width).among_values(rows[0][1], "word"))


def _count_headings(below: list[Row], width: int) -> int:
    """Count the rows right below the header that hold units or further headings."""
    whole = Profile(below, width)
    candidates = below[: min(_MOST_HEADINGS, len(below) - 1)]
    without_values = list(takewhile(lambda row: not whole.among_values(row[1], "value"), candidates))
    for headings in range(len(without_values), 0, -1):
        profile = Profile(below[headings:], width)
        if all(_is_units(cells, profile) or _is_subheading(cells, profile) for _, cells in below[:headings]):
            return headings
    return 0


def _may_hold_names(title: Row, first_line: int, width: int) -> bool:
    """Tell whether a line that was taken for a title may be the header, as it stands right above the data.

    It may be so even if it looks like a comment, as `# x,y` does, or has too few cells.
    """
    line, cells = title
    if spell(cells[0]).startswith("sep=") or (len(filled(cells)) == 1 and width > 2):
        return False
    return line == first_line - 1 and (len(cells) == width or not is_comment(cells, width))


def _is_header(cells: list[Any], profile: Profile, context: ReadContext) -> bool:
    """Tell whether a row is a header, mainly by whether it has words above columns of values."""
    words = profile.among_values(cells, "word")
    values = profile.among_values(cells, "value")
    recurring = profile.recurring(cells)
    if not profile.of_values:
        return _is_header_of_words(cells, profile, context)
    if len(words) >= max(1, recurring, len(values) + 1):
        return True
    return bool(values) and not recurring and _values_are_names(cells, values, profile)


def _is_header_of_words(cells: list[Any], profile: Profile, context: ReadContext) -> bool:
    """Tell whether a row is the header of a table without numbers or dates.

    There is little to go by, so it is taken for one, with a finding, unless its words recur below it or the
    training file had no header.
    """
    if profile.recurring(cells) > profile.foreign(cells) or (context.like and not context.like.layout.header):
        return False
    if profile.rows == 0:
        return "value" not in map(kind_of, cells)
    context.report(
        ReaderFinding.HEADER_GUESSED,
        "Took the first row as the column names. If it is data, set `header` to false.",
    )
    return True


def _values_are_names(cells: list[Any], values: list[int], profile: Profile) -> bool:
    """Tell whether a row of numbers or dates names the columns, as years, wavelengths or 0, 1, 2 do.

    `values` are the positions of those cells. Such names only rise or only fall from left to right. Data can
    do so too, so a further sign is needed: even steps, or numbers unlike those below them.
    """
    numbers = [number for at in values if (number := number_in(cells[at])) is not None]
    # Dates are names if they stand above columns of numbers.
    if not numbers:
        return all(map(profile.numbers, values))
    steps = {round(after - before, 6) for before, after in pairwise(numbers)}
    if len(numbers) < len(values) or (steps and min(steps) <= 0 <= max(steps)):
        return False

    unusual = sum(map(profile.is_unusual, values, numbers)) / len(values)
    are_years = all(number % 1 == 0 and _EARLIEST_YEAR <= number <= _LATEST_YEAR for number in numbers)
    counts_up = steps == {1} and numbers[0] in (0, 1)
    is_series = len(steps) == 1 and len(values) > 2
    if profile.among_values(cells, "word"):
        return unusual > 0.5 or is_series or are_years or (counts_up and numbers[0] == 0)
    if profile.foreign(cells) and (unusual > 0.5 or is_series):
        return True
    if are_years:
        return unusual == 1 or (len(values) > 2 and steps == {1})
    return counts_up and (len(values) >= _SURE_COUNT or (numbers[0] == 0 and unusual > 0.5))


def _is_subheading(cells: list[Any], profile: Profile) -> bool:
    """Tell whether a row is a second header, as surveys have: no values, and words that the answers never
    use.
    """
    foreign = profile.foreign(cells)
    if not foreign or profile.among_values(cells, "value"):
        return False
    if profile.of_values:
        lacks_id = is_blank(cells[0]) and profile.has_unusual_blank(cells)
        return lacks_id or foreign > max(1, profile.recurring(cells))
    texts = filled(cells)
    return foreign == len(texts) > len(set(texts))


def _is_units(cells: list[Any], profile: Profile) -> bool:
    """Tell whether a row holds units, such as `kg` above a column of numbers, or is a line of dashes."""
    if RULE.fullmatch("".join(filled(cells))) or set(filled(cells)) == {"-"}:
        return True
    words = [cells[at].strip() for at in profile.among_values(cells, "word")]
    if not words or profile.among_values(cells, "value") or profile.recurring(cells):
        return False
    labels = [
        label
        for label in filled([cells[at] for at in profile.labels if at < len(cells)])
        if kind_of(label) != "gap"
    ]
    # One word in several columns may be a unit, or data such as `pending`, which would come again.
    comes_again = any(words[0] in map(str.strip, map(spell, profile.columns[at])) for at in profile.of_values)
    is_shared = len(words) > 1 and not (labels and comes_again)
    return len(set(words)) > 1 or is_shared or all(map(UNIT.fullmatch, words + labels))
