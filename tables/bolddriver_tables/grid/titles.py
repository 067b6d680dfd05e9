"""This counts the title lines above a table, such as a report's name, its date or a comment.

The lower half of the file's first rows is assumed to be data, and gives a `Profile` of the columns. Lines are
then examined from the top. One is a title if it looks like one, or if the next line makes a better header.
The search ends at the first line that looks like the header or like data.

Here a *value* is a cell that is a number or a date, and a *word* is any other that is not missing. A line is
*full* if it has as many filled cells as the data, and *set apart* if a blank line follows it.
"""

import re
from itertools import takewhile
from typing import Any

from bolddriver_tables.cells.values import spell
from bolddriver_tables.context import ReadContext
from bolddriver_tables.grid.profile import Profile
from bolddriver_tables.grid.rows import Row, filled, is_blank, is_comment, kind_of
from bolddriver_tables.matching import loose_name

# A cell that looks like a unit: (kg), mm, m/s or years.
UNIT = re.compile(
    r"[(\[].*[)\]]|[^\d\s]{1,3}|(?=\S*[/²³°%])\S+|years?|days?|hours?|months?|count|units?", re.I
)
# A line drawn with dashes or the like.
RULE = re.compile(r"[-=:+_ ]{3,}")
# What a report's title has and a column's name lacks: a date, a time, `Author: Ann`, a page number.
_STAMP = re.compile(
    r"\d[-/.]\d\d?[-/.]\d|\d:\d\d|\w: \S|^(?:page|seite|página|pagina) \d"
    r"|\b(?:report|bericht|export(?:ed)?|generated|printed|confidential)\b",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?:19|20)\d\d")
# At most this many lines are skipped as titles.
_MOST_TITLES = 30


def count_titles(head: list[Row], width: int, context: ReadContext) -> int:
    """Count the rows of `head` that come before the table. `head` has no blank rows, and the table is `width`
    wide.
    """
    candidates = head[: min(_MOST_TITLES, len(head) - 1)]
    known = next(
        (at for at, (_, cells) in enumerate(candidates) if names_known_columns(cells, context)), None
    )
    if known is not None and context.options.header is not False and not is_comment(head[known][1], width):
        return known

    lower_half = head[len(head) // 2 :]
    profile = Profile(lower_half, width)
    if width == 1 and not profile.of_values:
        return _count_titles_above_texts(head, context)
    usual = max(len(filled(cells)) for _, cells in lower_half)
    first = 0
    for at, (line, cells) in enumerate(candidates):
        texts = filled(cells)
        is_full = _is_full(cells, usual)
        following = head[at + 1][1]
        set_apart = head[at + 1][0] > line + 1
        is_stamp = _is_stamp(cells, following, profile) and _could_be_names(following, profile, usual)
        if is_stamp or is_comment(cells, width) or RULE.fullmatch("".join(texts)):
            first = at + 1
        elif profile.recurring(cells) or (is_full and width > 2 and not set_apart):
            break
        elif _is_caption(cells, width, is_full, set_apart) or (
            _could_be_names(following, profile, usual)
            and (not is_full or _gives_way(cells, following, profile, set_apart))
        ):
            first = at + 1
        elif is_full and not profile.among_values(cells, "value"):
            break
    return first


def _count_titles_above_texts(head: list[Row], context: ReadContext) -> int:
    """Count the titles above a single column of texts, where a title has the same form as any row.

    So only clear signs count: a model's column is named below it, a program wrote it, or it is a phrase that
    a blank line sets apart from a name of one word.
    """
    texts = [spell(cells[0]).strip() for _, cells in head[:_MOST_TITLES]]
    known = [at for at, text in enumerate(texts) if loose_name(text) in context.loose_names]
    if known and context.options.header is not False:
        return known[0]
    first = len(list(takewhile(lambda text: text.startswith(("# ", "sep=", "```")), texts[:-1])))
    if first + 2 < len(texts) and head[first + 1][0] > head[first][0] + 1:
        return first + (" " in texts[first] and texts[first + 1].isidentifier())
    return first


def _is_full(cells: list[Any], usual: int) -> bool:
    """Tell whether a row has the `usual` number of filled cells. A blank first one, above an index, is
    excused.
    """
    return len(filled(cells)) >= (usual - 1 if is_blank(cells[0]) else usual)


def _is_stamp(cells: list[Any], following: list[Any], profile: Profile) -> bool:
    """Tell whether a row says when or by whom a report was made, while the `following` row does not."""
    stamps = [text for text in filled(cells) if _STAMP.search(text)]
    # One year among words dates a report. Several years are more likely the names of columns.
    if len(years := list(filter(_YEAR.fullmatch, filled(cells)))) == 1:
        stamps += years if profile.among_values(cells, "word") else []
    names = filled(following)
    if not stamps or any(map(_STAMP.search, names)):
        return False
    return [*map(kind_of, stamps)].count("word") > 1 or not all(map(UNIT.fullmatch, names))


def _is_caption(cells: list[Any], width: int, is_full: bool, set_apart: bool) -> bool:
    """Tell whether a row is a lone phrase, a fact such as `Author:,Ann`, or a short line set apart."""
    first, *others = filled(cells)
    if kind_of(first) != "word":
        return False
    is_fact = first.endswith(":") and len(others) == 1 and not others[0].endswith(":")
    return is_fact or (not is_full and (not others or (set_apart and len(cells) < width)))


def _could_be_names(cells: list[Any], profile: Profile, usual: int) -> bool:
    """Tell whether a row could be the header: full, without repeats, and with words above most columns of
    values.

    Words that are all in brackets are units, not names.
    """
    names = filled(cells)
    words = [cells[at].strip() for at in profile.among_values(cells, "word")]
    return (
        len(set(names)) == len(names)
        and _is_full(cells, usual)
        and len(words) > len(profile.of_values) / 2
        and not profile.recurring(cells)
        and not all(word[0] in "([" for word in words)
    )


def _gives_way(cells: list[Any], following: list[Any], profile: Profile, set_apart: bool) -> bool:
    """Tell whether a full row is only a title, given that the `following` row could be the header too."""
    if profile.among_values(cells, "value"):
        return set_apart or len(profile.among_values(following, "word")) > 1
    return set_apart and not all(map(UNIT.fullmatch, filled(following)))


def names_known_columns(cells: list[Any], context: ReadContext) -> bool:
    """Tell whether a row is mostly the training file's column names, or holds most of them."""
    known = context.loose_names
    shared = known & {loose_name(spell(cell)) for cell in cells} if known else set()
    return len(shared) > min(len(known), max(len(cells), 2)) / 2
