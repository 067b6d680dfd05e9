"""An example of a column type. It runs once it is copied to the same folder of `bolddriver_models`.

The file is named after a type that the reader gives. Its class reduces the cells to numbers or to a category,
and estimates how many features that makes. This one replaces the usual encoding of a text by its length, so
the downloads would take that length in place of the text.
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_tables.table import Cells

from ...spec import Spec
from ...spec.networks import Coding
from ..numbers import NumberCode
from .base import ColumnCode, Width


class TextColumn(ColumnCode):
    type: Literal["text"] = "text"

    accepts = ("text",)

    @classmethod
    def estimate(cls, column: Column, coding: Coding) -> Width:
        return Width.of_numbers(1, column, coding, column.distinct)

    def fit(self, cells: Cells, spec: Spec, findings: list[Finding]) -> None:
        self.numbers = (NumberCode.fit(self.feed(cells)[:, 0], spec.scaling.inputs, spec.network.coding),)

    def feed(self, cells: Cells) -> NDArray[Any]:
        return np.array([len(text) for text in cells.spellings], np.float64)[cells.values, None]
