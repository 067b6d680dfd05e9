"""This reads the cells of categories and of text, which are together called labels.

A label mostly stays as it was written. But saving a table in another format can respell it: `3` becomes
`3.0`, `yes` becomes `true`, and a blank becomes `NaN`. Those changes are undone here, so that a model
recognises its categories whichever format they come in.
"""

import re
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.datasets import ColumnType
from bolddriver_tables.cells.gaps import WRITTEN_BY_PROGRAMS
from bolddriver_tables.cells.values import storable, unwrap
from bolddriver_tables.normal_form import find_among, normalizes_to_nothing
from bolddriver_tables.options import Notation
from bolddriver_tables.table import Cells

# The pairs of words for false and true. A column that was trained with one pair also accepts any other pair,
# and 0 and 1, in its place.
BOOLEANS = [("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t")]
_IS_TRUE = {word: word == true for false, true in [*BOOLEANS, ("0", "1")] for word in (false, true)}
_WHOLE_WITH_POINT = re.compile(r"(-?\d++)[.,]0")


def read_label(text: str, notation: Notation) -> str:
    """Return the label that a cell stands for, or "" if it is a missing value."""
    text = unwrap(text)
    trimmed = text.strip()
    if not (text.isascii() and text.isprintable()):
        text = storable(text)
        trimmed = "" if normalizes_to_nothing(text) else text.strip()
    if not trimmed or (trimmed in WRITTEN_BY_PROGRAMS and not notation.keep_gap_words):
        return ""
    if notation.gaps and find_among(text, notation.gaps) is not None:
        return ""
    # If a column of integer codes has one missing value, pandas writes all of them as floats, such as 3.0.
    if trimmed.endswith((".0", ",0")) and (whole := _WHOLE_WITH_POINT.fullmatch(trimmed)):
        text = whole[1]
    # A code that came as a number has lost its leading zeros.
    if notation.padded_to and (digits := text.strip()).isascii() and digits.isdecimal():
        text = digits.zfill(notation.padded_to)
    return _boolean(text, notation.booleans) if notation.booleans else text


def _boolean(text: str, booleans: tuple[str, str]) -> str:
    """Translate any word for false or true into the column's own pair, `booleans`. Other text stays."""
    word = find_among(text, _IS_TRUE)
    false, true = booleans
    # The column's own words keep their spelling, except `true` and `false`. JSON and Parquet store those
    # without a case, so `TRUE` in a CSV file has to lose its case to agree with them.
    if word is None or (word in booleans and true != "true"):
        return text
    return true if _IS_TRUE[word] else false


def encode_labels(
    texts: Sequence[str], codes: Annotated[NDArray[np.intp], "rows"], kind: ColumnType, notation: Notation
) -> Cells:
    """Build a column of labels, in which row `i` holds the cell `texts[codes[i]]`."""
    labels = [read_label(text, notation) for text in texts]
    return _encode(labels, codes, kind, notation.keep_case)


def encode_words(
    texts: Sequence[str], codes: Annotated[NDArray[np.intp], "rows"], notation: Notation
) -> Cells | None:
    """Build the category column of the words that recur among numbers, such as `refused`.

    Row `i` holds the cell `texts[codes[i]]`, and is a gap unless that is one of `notation.words`. If the
    notation has no such words, this returns `None`.
    """
    if not notation.words:
        return None
    words = [find_among(text, notation.words) or "" for text in texts]
    return _encode(words, codes, "category", keep_case=False)


def _encode(
    labels: list[str], codes: Annotated[NDArray[np.intp], "rows"], kind: ColumnType, keep_case: bool
) -> Cells:
    """Build the column, merging the cells that have become the same label."""
    positions = {label: position for position, label in enumerate(dict.fromkeys(labels))}
    values = np.fromiter(map(positions.__getitem__, labels), np.int32, len(labels))
    return Cells(kind, values[codes], tuple(positions), keep_case)
