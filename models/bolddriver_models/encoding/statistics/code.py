"""What a model stores of its statistics."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from bolddriver_tables.table import Cells

from ..numbers import NumberCode
from .target_encoding import MeanCode, Positions
from .text import TextCode


class Statistics(BaseModel):
    """A row's are the scores of its texts, and then the counts and means of its categories."""

    centre: list[float]
    spread: list[float]
    """These two standardise the outcomes."""
    text: TextCode | None = None
    means: MeanCode | None = None
    numbers: list[NumberCode] = []
    """How each statistic is scaled."""

    @property
    def owners(self) -> list[int]:
        """The input that each comes from. A pair's is its larger category."""
        of_means = [first for first, _ in self.means.sources] if self.means else []
        return [*(self.text.owners if self.text else []), *of_means]

    @property
    def tables(self) -> dict[str, NDArray[Any]]:
        of_text = {"text_table": self.text.table} if self.text else {}
        return of_text | ({"mean_keys": self.means.keys, "mean_sums": self.means.sums} if self.means else {})

    def look_up(self, columns: Sequence[Cells], positions: Positions) -> NDArray[np.float64]:
        """`columns` has the cells of every input."""
        parts: list[NDArray[np.floating]] = []
        if self.text:
            parts.append(self.text.scores([columns[place] for place in self.text.places]))
        if self.means:
            parts.append(self.means.look_up(positions))
        return np.hstack(parts, dtype=np.float64)
