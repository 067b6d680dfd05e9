"""This recognises the footnotes below a table, in any language.

A footnote is one remark where a row of cells belongs. A row of data may be that empty too, so the remark must
also be unlike the cells above it: far longer, or with punctuation that they lack, such as the colon in
`Quelle: Amt` and `注：估算值`.

Here a *value* is a cell that is a number or a date, and a *word* is any other that is not missing.
"""

import re

from bolddriver_tables.cells.values import Cell, spell
from bolddriver_tables.grid.profile import Profile
from bolddriver_tables.grid.rows import Row, filled, is_blank, kind_of
from bolddriver_tables.normal_form import normalize

# The start of a footnote that programs write, such as `Exported 2024-03-05` or a database's `(12 rows)`.
_PHRASE = re.compile(
    r"[*†©]|(?:sources?|notes?|generated|exported|created|printed|end of|page)\b|\(?\d+ r(?:ow|ecord)s?\b"
)
# The punctuation of a remark, in normal form: a reference mark in front, a colon, or a sentence's end.
_PUNCTUATION = re.compile(r"^(?:[*†‡※©]|[(\[]?\w[)\]])|\D:|:\D|\w{4}[.。।۔]$")
# A remark this many characters longer than twice the column's longest cell stands out. It is a rule of thumb.
_SPARE_CHARACTERS = 4
# One remark may go on for this many lines. The limit keeps it from taking many thin rows of data with it.
_MOST_LINES = 11


def is_footnote(tail: list[Row], at: int, profile: Profile) -> bool:
    """Tell whether `tail[at]`, among a table's last rows, is a remark or goes on with one above it."""
    if filled(tail[at][1]) == ["```"]:
        return True
    for row in range(at, max(0, at - _MOST_LINES), -1):
        remark = _remark(tail[row][1], profile)
        if remark is None:
            break
        if _stands_out(remark, tail[row][1], profile, _is_set_apart(tail, row)):
            return True
    return False


def _remark(cells: list[Cell], profile: Profile) -> str | None:
    """Return the row as one text if it could be a remark, and `None` if it has the cells of a row.

    A remark may come in several cells: as a label such as `Source:` and its text, or split at its own commas.
    """
    width = len(profile.columns)
    if width == 1 or is_blank(cells[0]):
        return None
    first, *others = texts = filled(cells)
    # If the other columns are blank throughout, as a target that is yet unknown is, a lone cell is a row.
    if len(cells) == width and not others and not any(map(filled, profile.columns[1:])):
        return None
    if not others or (len(texts) <= width // 3 and _PHRASE.match(normalize(first))):
        return first
    is_prose = all(is_blank(cell) or spell(cell).startswith(" ") for cell in cells[1:])
    rows_have_blanks = any(spell(cell).startswith(" ") for cell in profile.columns[1])
    has_text = normalize(first).endswith(":") or profile.among_values(cells, "word")
    is_labelled = has_text and not profile.among_values(cells, "value")
    is_split = is_prose and not rows_have_blanks and not profile.recurring(cells)
    is_remark = (is_labelled or is_split) and _is_punctuated(first, profile)
    return first if is_remark and profile.of_values else None


def _stands_out(remark: str, cells: list[Cell], profile: Profile, set_apart: bool) -> bool:
    """Tell whether a remark is unlike the cells of the first column."""
    if _PHRASE.match(normalize(remark)) or len(filled(cells)) > 1:
        return True
    if kind_of(remark) != "word":
        return False
    above = [spell(cell).strip() for cell in profile.columns[0]] or [""]
    if set_apart or 0 in profile.of_values or len(remark.split()) > max(len(t.split()) for t in above) + 1:
        return True
    # Some scripts have no blanks between their words, so characters are counted too.
    longest = max(map(len, above[: profile.rows // 2 + 1]))
    # A line without any delimiter is hardly a row, so it need not be much longer.
    is_long = len(remark) > (longest + 2 if len(cells) == 1 else 2 * longest + _SPARE_CHARACTERS)
    return profile.has_unusual_blank(cells) and (is_long or _is_punctuated(remark, profile))


def _is_punctuated(text: str, profile: Profile) -> bool:
    """Tell whether a text has the punctuation of a remark, which no cell of the first column has."""
    above = (normalize(spell(cell)) for cell in profile.columns[0][: profile.rows // 2 + 1])
    return bool(_PUNCTUATION.search(normalize(text))) and not any(map(_PUNCTUATION.search, above))


def _is_set_apart(tail: list[Row], row: int) -> bool:
    """Tell whether a blank line comes above `tail[row]`, among last rows that otherwise have hardly any."""
    last_rows = range(max(1, min(row, len(tail) - _MOST_LINES)), len(tail))
    jumps = [at for at in last_rows if tail[at][0] > tail[at - 1][0] + 1]
    return 0 < len(jumps) < min(3, len(tail) // 2) and jumps[0] <= row
