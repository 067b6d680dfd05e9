"""The fitted target statistics that a model stores, and how they are looked up for new rows.

A target statistic is an input that was learned from the target: a text's predicted target, or the mean target
of a category's value. `cross_fitting.py` fits them. The target enters as *outcomes*: one or more standardised
columns, such as an indicator for each class.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from bolddriver_tables.table import Cells

from ..numbers import NumberCode
from .outcomes import RowStatistics
from .target_encoding import Positions, TargetEncoder
from .text import TextEncoder


class Statistics(BaseModel):
    """All target statistics of one model. A row gets its texts' scores first, and then its categories' counts
    and means.
    """

    centre: list[float]
    """The mean of each outcome over the first fold's training rows, or as the model in `init_from` had it."""
    spread: list[float]
    """The standard deviation of each outcome, over the same rows."""
    text: TextEncoder | None = None
    means: TargetEncoder | None = None
    """The target encoding, if any category has one."""
    numbers: list[NumberCode] = []
    """How each statistic is scaled before the network gets it."""

    @property
    def owners(self) -> list[int]:
        """Gives the index of the input that each statistic comes from. A pair of categories counts for the
        one with more values.
        """
        of_means = [first for first, _ in self.means.sources] if self.means else []
        return [*(self.text.owners if self.text else []), *of_means]

    @property
    def tables(self) -> dict[str, NDArray[Any]]:
        """Gives the large arrays by name, for a download to hold."""
        of_text = {"text_table": self.text.table} if self.text else {}
        return of_text | ({"mean_keys": self.means.keys, "mean_sums": self.means.sums} if self.means else {})

    def look_up(self, columns: Sequence[Cells], positions: Positions) -> RowStatistics:
        """Computes the unscaled statistics of new rows. `columns` has the cells of every input."""
        parts: list[RowStatistics] = []
        if self.text:
            parts.append(self.text.scores([columns[place] for place in self.text.places]))
        if self.means:
            parts.append(self.means.look_up(positions))
        return np.hstack(parts, dtype=np.float64)
