"""Columns of numbers."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_tables.table import Cells

from ...spec import Spec
from ...spec.networks import Coding
from ..numbers import NumberCode, stand_in
from .base import ColumnCode, Width


class NumberColumn(ColumnCode):
    """A column with one number in each row.

    A word that recurs in it, such as `refused`, counts as a missing value, and also sets a feature of its
    own. `words` maps each such word to the huge number that is fed in its place (see `numbers.py`).
    """

    type: Literal["number"] = "number"

    @classmethod
    def estimate(cls, column: Column, coding: Coding) -> Width:
        return Width.of_numbers(1, column, coding, column.distinct)

    def fit(self, cells: Cells, spec: Spec, findings: list[Finding]) -> None:
        coding = spec.network.coding.for_monotone if self.column in spec.monotone else spec.network.coding
        number = NumberCode.fit(cells.values, spec.scaling.inputs, coding)
        if cells.words:
            seen = {cells.words.spellings[place] for place in np.unique(cells.words.values)} - {""}
            self.words = {word: stand_in(place) for place, word in enumerate(sorted(seen))} or None
            number.words = len(seen)
        self.numbers = (number,)

    def feed(self, cells: Cells) -> NDArray[Any]:
        values = super().feed(cells)
        if not (self.words and cells.words):
            return values
        by_spelling = np.array([self.words.get(word, np.nan) for word in cells.words.spellings])
        return np.where(np.isnan(values), by_spelling[cells.words.values, None], values)
