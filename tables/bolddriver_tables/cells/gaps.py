"""These are the ways of writing a gap, which is this project's word for a missing value.

Whether a word is a gap depends on its column. Among numbers or dates, all the words here are. Among
categories, `none` or `NA` may be a real answer, so by default only the markers that programs write count
there.
"""

from bolddriver_tables.normal_form import normalize, normalizes_to_nothing
from bolddriver_tables.options import LONGEST_VALUE

# The markers that pandas, R, databases and spreadsheets write. Among categories their case matters, since Nan
# is a province and Null a surname.
WRITTEN_BY_PROGRAMS = frozenset(
    ["", "?", "NaN", "nan", "NaT", "null", "NULL", "\\N", "<NA>"]
    + [f"#{error}" for error in ("N/A", "NV", "DIV/0!", "VALUE!", "REF!", "NAME?", "NUM!", "NULL!")]
)

# The words that are most likely to be a real answer, even among numbers.
MAYBE_ANSWERS = frozenset({"none", "nil", "unknown", "undefined", "n.d."})
WRITTEN_BY_PEOPLE = (
    MAYBE_ANSWERS
    | {"na", "n/a", "n.a.", "n.a", "k.a.", "missing", "(null)"}
    | {"-", "--", "---", "–", "—", ".", "..", "..."}
)
# Among categories, these are gaps only if the file's columns of numbers use them too. NA is also Namibia.
NOT_AVAILABLE = frozenset({"NA", "N/A", "n/a"})
_ALL = WRITTEN_BY_PEOPLE | {normalize(marker) for marker in WRITTEN_BY_PROGRAMS}


def is_gap(text: str) -> bool:
    """Tell whether `text` stands for a missing value where a number or a date belongs."""
    if len(text.strip()) > LONGEST_VALUE:
        return normalizes_to_nothing(text)
    # No gap ends in a digit, so most numbers are spared the normalisation.
    return not text[-1:].isdigit() and normalize(text) in _ALL
