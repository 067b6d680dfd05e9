"""Columns of free text.

What a text says reaches the network as scores, which `statistics/text.py` fits. All that is left to do here
is to flag a *gap*, which is an empty cell. That takes a category which knows only the gap, so that the model
stores no text. A gap is fed as 1, and any text as 0, the position of an unknown value.
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_tables.table import Cells

from ...core.arrays import RowFeatures, RowValues
from ...spec import Spec
from ...spec.networks import Coding
from ..categories import GAP, CategoryCode
from ..profiles import CellCounts, InputProfile
from .base import ColumnCode, Width


class TextColumn(ColumnCode):
    """A column of text. Its only feature besides the scores is a flag for gaps, if training had any."""

    type: Literal["text"] = "text"
    is_text: bool = True

    dtype = "string"
    accepts = ("category", "text")

    @classmethod
    def estimate(cls, column: Column, coding: Coding) -> Width:
        return Width(features=1 if column.missing else 0, is_text=True)

    def fit(self, cells: Cells, spec: Spec, findings: list[Finding]) -> None:
        self.category = CategoryCode(ranks={GAP: 1}, one_hot=1 if _gaps(cells).any() else 0)

    def feed(self, cells: Cells) -> NDArray[Any]:
        return _gaps(cells).astype(np.int64)[:, None]

    def describe(self, cells: Cells) -> InputProfile:
        return InputProfile(gap_share=float(_gaps(cells).mean()))

    def count(self, cells: Cells, later: CellCounts) -> None:
        later.gaps += int(_gaps(cells).sum())

    def as_scalar(self, features: RowFeatures) -> RowValues:
        """Gives the text's only score, or the index of the highest one."""
        return features[:, 0] if features.shape[1] == 1 else features.argmax(axis=1).astype(np.float64)


def _gaps(cells: Cells) -> NDArray[np.bool_]:
    return np.array([cells.spellings[place] == GAP for place in cells.values.tolist()], bool)
