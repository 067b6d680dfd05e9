"""Categories and text, spelled alike whichever format they came in."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from bolddriver_tables.cells.gaps import WRITTEN_BY_PROGRAMS
from bolddriver_tables.cells.values import storable
from bolddriver_tables.table import Cells, ColumnType, fold

_WHOLE_WITH_POINT = re.compile(r"(-?\d+)[.,]0")


def spell(cell: str | float) -> str:
    """A cell as text. A whole number has no decimals, and NaN is blank."""
    if isinstance(cell, str):
        return cell
    return "" if cell != cell else repr(cell).removesuffix(".0")


def encode_labels(cells: Sequence[str | float], kind: ColumnType, gaps: Collection[str] = ()) -> Cells:
    """Number the spellings in `cells`, in order of appearance. The folded words in `gaps` become gaps."""
    distinct = list(dict.fromkeys(cells))
    labels = [_label(spell(cell), gaps) for cell in distinct]
    # A column of ids needs no look-ups.
    if labels == cells:
        return Cells(kind, np.arange(len(labels), dtype=np.int32), tuple(labels))
    positions = {label: position for position, label in enumerate(dict.fromkeys(labels))}
    position_of = dict(zip(distinct, map(positions.__getitem__, labels), strict=True))
    values = np.fromiter(map(position_of.__getitem__, cells), np.int32, len(cells))
    return Cells(kind, values, tuple(positions))


def _label(text: str, gaps: Collection[str]) -> str:
    trimmed = text.strip()
    if not (text.isascii() and text.isprintable()):
        text = storable(text)
        trimmed = text.strip() if fold(text) else ""
    if trimmed in WRITTEN_BY_PROGRAMS or (gaps and fold(text) in gaps):
        return ""
    # One gap makes pandas write a whole column of codes as 3.0.
    whole = _WHOLE_WITH_POINT.fullmatch(trimmed) if trimmed.endswith((".0", ",0")) else None
    return whole[1] if whole else text
