"""The ways of writing "no value"."""

from bolddriver_tables.normal_form import normalize, normalizes_to_nothing
from bolddriver_tables.options import LONGEST_VALUE

# What programs write. Case matters: Nan is a province and Null a surname.
WRITTEN_BY_PROGRAMS = frozenset(
    ["", "?", "NaN", "nan", "NaT", "null", "NULL", "\\N", "<NA>"]
    + [f"#{error}" for error in ("N/A", "NV", "DIV/0!", "VALUE!", "REF!", "NAME?", "NUM!", "NULL!")]
)

# Among numbers or dates these say "no value" too. Among categories they may be real answers.
MAYBE_ANSWERS = frozenset({"none", "nil", "unknown", "undefined", "n.d."})
WRITTEN_BY_PEOPLE = (
    MAYBE_ANSWERS
    | {"na", "n/a", "n.a.", "n.a", "k.a.", "missing", "(null)"}
    | {"-", "--", "---", "–", "—", ".", "..", "..."}
)
NOT_AVAILABLE = frozenset({"NA", "N/A", "n/a"})
_ALL = WRITTEN_BY_PEOPLE | {normalize(marker) for marker in WRITTEN_BY_PROGRAMS}


def is_gap(text: str) -> bool:
    """Whether `text` says "no value" where a number or a date belongs."""
    if len(text.strip()) > LONGEST_VALUE:
        return normalizes_to_nothing(text)
    return not text[-1:].isdigit() and normalize(text) in _ALL
