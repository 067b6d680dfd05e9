"""This recognises and reads a file with one column, such as a list of texts to classify.

Such a file has no delimiter, but its texts have commas, semicolons and tabs of their own, and nobody may have
put quotes around them. Choosing the best delimiter would then always find a wrong one. So the question comes
first whether any character is a delimiter at all. A delimiter shows in the first line, or splits the other
lines alike. Punctuation splits a few lines here and there, each in its own way.

A delimiter is called *tight* if the next cell follows it at once. Prose has a blank after its punctuation.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.grid.rows import Row, kind_of
from bolddriver_tables.grid.titles import names_known_columns
from bolddriver_tables.matching import loose_name

# The lines of a table's usual length lie close together: of those from the first to the last, at least this
# share has that length. The rest allows for headings and broken rows. It is a rule of thumb.
_REGULAR_SHARE = 0.8
# This is one record: a cell in quotes, which may span lines, or else a whole line.
_RECORD = re.compile(r'(?: *"(?P<quoted>(?:[^"]++|"")*+)" *|(?P<bare>[^\r\n]*+))(?:\r\n?|\n|\Z)')
_LINE = re.compile(r"(?P<bare>[^\r\n]*+)(?:\r\n?|\n|\Z)")
_LINE_END = re.compile(r"\r\n?|\n")


def is_headed_by_one_input(sample: list[str], delimiters: str, context: ReadContext) -> bool:
    """Tell whether the whole first line is the name of a model's column, and no line below is a header."""
    if loose_name(sample[0].strip().strip('"')) not in context.loose_names:
        return False
    rows = (row for delimiter in delimiters for row in csv.reader(sample[1:], delimiter=delimiter))
    return not any(len(row) > 1 and _is_tight(row) and names_known_columns(row, context) for row in rows)


def has_one_column(sample: list[str], delimiters: str) -> bool:
    """Tell from a file's first lines whether none of the `delimiters` separates cells.

    If the lines could as well be texts as a table below a title, the file is refused.
    """
    # Excel's first line `sep=;` would split at the delimiter that it names.
    lines = sample[1:] if sample[0].startswith("sep=") and len(sample) > 1 else sample
    verdicts = {delimiter: _judge(lines, delimiter) for delimiter in delimiters}
    if "delimiter" in verdicts.values():
        return False
    for delimiter, verdict in verdicts.items():
        if verdict == "either":
            raise TableError(
                f"The first line has one cell, but {delimiter!r} splits all the others alike. If each line "
                f"is one text, set `delimiter` to none. If the first is a title, set it to {delimiter!r}.",
                "delimiter",
            )
    return True


def _judge(sample: list[str], delimiter: str) -> Literal["delimiter", "punctuation", "either"]:
    """Say what one character is in these lines."""
    rows = list(csv.reader(sample, delimiter=delimiter))
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    if not lengths:
        return "punctuation"
    usual = lengths.most_common(1)[0][0]
    places = [at for at, row in enumerate(rows) if len(row) == usual]
    are_most = 2 * len(places) >= len(rows)
    if len(rows[0]) > 1 and (are_most or _is_tight(rows[0])):
        return "delimiter"

    # The first line may be a title, so the others decide.
    is_regular = len(places) >= _REGULAR_SHARE * (places[-1] - places[0] + 1)
    with_values = sum("value" in map(kind_of, row) for row in rows if len(row) > 1)
    if 2 * with_values >= len(rows):
        return "delimiter"
    # A short table below many titles has a column of values, and no more footnotes than rows.
    columns = zip(*(rows[at] for at in places), strict=True)
    has_values = any([*map(kind_of, column)].count("value") >= max(2, len(places) / 2) for column in columns)
    if is_regular and has_values and len(rows) - 1 - places[-1] < len(places):
        return "delimiter"
    if is_regular and are_most and all(_is_tight(rows[at]) for at in places):
        return "delimiter"
    return "either" if len(places) == len(rows) - 1 > 1 else "punctuation"


def _is_tight(cells: list[str]) -> bool:
    """Tell whether a delimiter in this row is followed by anything but the blank and the word of prose."""
    return any(not cell.startswith(" ") or cell.startswith(("  ", ' "')) for cell in cells[1:])


def split_lines(text: str, quotes: bool | None) -> Iterator[Row]:
    """Yield each record as a row of one cell. Quotes enclose it only if they are its first and last signs.

    Such a cell may span lines. But in a file that no CSV writer made, two stray quotes would swallow the
    lines between them. So that is refused if the file has bare lines which a writer would have put in quotes,
    unless the option `quotes` settles it.
    """
    line = 1
    spanning = None
    has_bare_quote = has_bare_comma = False
    quoted_cells = 0
    for record in (_LINE if quotes is False else _RECORD).finditer(text):
        if not record[0]:
            break
        if (bare := record["bare"]) is not None:
            has_bare_quote |= '"' in bare
            has_bare_comma |= "," in bare
            yield line, [bare] if bare else []
        else:
            quoted_cells += 1
            yield line, [record["quoted"].replace('""', '"')]
            if breaks := len(_LINE_END.findall(record["quoted"])):
                spanning = spanning or (line, line + breaks)
                line += breaks
        line += 1
    # A writer with another delimiter leaves commas bare. It is believed if it has quoted more than one cell.
    if spanning and quotes is None and (has_bare_quote or (has_bare_comma and quoted_cells == 1)):
        raise TableError(
            f"A quote opens on line {spanning[0]} and closes on line {spanning[1]}. If each of those lines "
            "is a row, set `quotes` to false, or else to true.",
            "quotes",
        )
