"""The forms in which the service and the downloads (models exported as files) compare strings.

A download must find a category just as the service does, but it can only replace one character at a time, by
a table. So the normalised forms here are decomposed: a letter and its accent stay two characters, since
joining them would need a look at the neighbours. Blanks at the ends are kept, for the same reason.
"""

from enum import Enum

from bolddriver_tables.normal_form import decompose, normalize


class Form(Enum):
    """How much of a string's spelling counts."""

    WRITTEN = "written"
    """Every character counts as it was written."""
    CASED = "cased"
    """Look-alike characters, such as full-width and ordinary letters, are the same, but case counts."""
    FOLDED = "folded"
    """Neither look-alikes nor case count."""

    def of(self, text: str) -> str:
        """Gives the text in this form."""
        if self is Form.WRITTEN:
            return text
        # `normalize` strips blanks from the ends. A bar on each side, cut off afterwards, protects them.
        return decompose(normalize(f"|{text}|", keep_case=self is Form.CASED)[1:-1])
