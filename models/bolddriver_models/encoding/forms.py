"""The forms of a spelling that the service and the downloads both go by."""

from enum import Enum

from bolddriver_tables.normal_form import decompose, normalize


class Form(Enum):
    """How much of a spelling counts."""

    WRITTEN = "written"
    CASED = "cased"
    """Look-alikes are one, as in the reader's normal form, but case counts."""
    FOLDED = "folded"

    def of(self, text: str) -> str:
        """Decomposed, since composing a letter and its accent would take more than a table."""
        if self is Form.WRITTEN:
            return text
        # The bars keep the blanks, which the normal form would strip.
        return decompose(normalize(f"|{text}|", self is Form.CASED)[1:-1])
