"""Categories and text, spelled alike whichever format they came in."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.datasets import ColumnType
from bolddriver_tables.cells.gaps import WRITTEN_BY_PROGRAMS
from bolddriver_tables.cells.values import storable, unwrap
from bolddriver_tables.normal_form import normalize, normalizes_to_nothing
from bolddriver_tables.options import Notation
from bolddriver_tables.table import Cells

# The words for false and true. A column that has one pair takes any other, and 0 and 1, in its place.
BOOLEANS = [("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t")]
_IS_TRUE = {word: word == true for false, true in [*BOOLEANS, ("0", "1")] for word in (false, true)}
_WHOLE_WITH_POINT = re.compile(r"(-?\d++)[.,]0")


def read_label(text: str, notation: Notation) -> str:
    """The cell as it was written, or "" for a gap."""
    text = unwrap(text)
    trimmed = text.strip()
    if not (text.isascii() and text.isprintable()):
        text = storable(text)
        trimmed = "" if normalizes_to_nothing(text) else text.strip()
    if not trimmed or (trimmed in WRITTEN_BY_PROGRAMS and not notation.keep_gap_words):
        return ""
    if notation.gaps and normalize(text) in notation.gaps:
        return ""
    # One gap makes pandas write a whole column of codes as 3.0.
    if trimmed.endswith((".0", ",0")) and (whole := _WHOLE_WITH_POINT.fullmatch(trimmed)):
        text = whole[1]
    return _boolean(text, notation.booleans) if notation.booleans else text


def _boolean(text: str, booleans: tuple[str, str]) -> str:
    word = normalize(text)
    false, true = booleans
    # Formats that store booleans have no case, so `true` and `false` have none in any.
    if word not in _IS_TRUE or (word in booleans and true != "true"):
        return text
    return true if _IS_TRUE[word] else false


def encode_labels(
    texts: Sequence[str], codes: NDArray[np.intp], kind: ColumnType, notation: Notation
) -> Cells:
    """The column whose rows hold `texts` at the positions in `codes`."""
    labels = [read_label(text, notation) for text in texts]
    return _encode(labels, codes, kind, notation.keep_case)


def encode_words(texts: Sequence[str], codes: NDArray[np.intp], notation: Notation) -> Cells | None:
    """Likewise the recurring words of a column of numbers, if it has any."""
    if not notation.words:
        return None
    words = [word if word in notation.words else "" for word in map(normalize, texts)]
    return _encode(words, codes, "category", keep_case=False)


def _encode(labels: list[str], codes: NDArray[np.intp], kind: ColumnType, keep_case: bool) -> Cells:
    positions = {label: position for position, label in enumerate(dict.fromkeys(labels))}
    values = np.fromiter(map(positions.__getitem__, labels), np.int32, len(labels))
    return Cells(kind, values[codes], tuple(positions), keep_case)
