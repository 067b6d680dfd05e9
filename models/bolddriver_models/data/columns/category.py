from collections import Counter
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_tables.table import Cells, fold

from ...core.findings import InputFinding, TrainingFinding
from ...spec import Spec
from ...spec.networks import Coding
from ..categories import CategoryCode
from .base import ColumnCode, Width

FEWEST_ROWS_TO_EMBED = 3
BOOLEANS = ("True", "TRUE", "False", "FALSE")
"""The reader spells these in lower case, however the file had them."""


class CategoryColumn(ColumnCode):
    type: Literal["category"] = "category"
    category: CategoryCode = CategoryCode(ranks={}, one_hot=0)

    dtype = "string"
    accepts = ("category", "text")

    @classmethod
    def estimate(cls, column: Column, coding: Coding) -> Width:
        values = column.distinct + 1 if column.missing else column.distinct
        if coding.embeds and column.distinct > coding.one_hot:
            return Width(features=coding.one_hot + 1, vectors=column.distinct + 1)
        return Width(features=min(values, coding.one_hot))

    def fit(self, cells: Cells, spec: Spec, findings: list[Finding]) -> None:
        counts = np.bincount(cells.values, minlength=len(cells.spellings)).tolist()
        seen = {spelling: count for spelling, count in zip(cells.spellings, counts, strict=True) if count}
        sizes = Counter[str]()
        for spelling, count in seen.items():
            sizes[fold(spelling)] += count

        commonest_first = sorted(sizes, key=lambda category: (-sizes[category], category))
        ranks = {category: rank for rank, category in enumerate(commonest_first, start=1)}
        ranks |= {
            form: ranks[fold(spelling)]
            for spelling in sorted(seen)
            for form in (spelling, spelling.strip(), spelling.strip().casefold())
        }
        ranks |= {form: ranks[fold(form)] for form in BOOLEANS if fold(form) in ranks}

        coding = spec.network.coding
        one_hot = min(len(sizes), coding.one_hot)
        embeddable = sum(size >= FEWEST_ROWS_TO_EMBED for size in sizes.values())
        embedded = embeddable if coding.embeds and embeddable > one_hot else 0
        if one_hot < len(sizes) and not coding.embeds:
            detail = (
                f"Only the {one_hot} commonest of {len(sizes):,} values of {self.column!r} are told apart."
            )
            findings.append(TrainingFinding.RARE_CATEGORIES.finding(detail, self.column))
        self.category = CategoryCode(ranks=ranks, one_hot=one_hot, embedded=embedded)

    def feed(self, cells: Cells) -> NDArray[Any]:
        spellings, rows = self._known_forms(cells)
        return np.array(spellings, object)[rows, None]

    def feed_looked_up(self, cells: Cells) -> NDArray[Any]:
        spellings, rows = self._known_forms(cells)
        return np.array([self.category.positions.get(each, 0) for each in spellings], np.int64)[rows, None]

    def inspect(self, cells: Cells) -> list[Finding]:
        spellings = (cells.spellings[each] for each in np.unique(cells.values))
        unseen = [
            each for each in spellings if fold(each) and self._known_form(each) not in self.category.ranks
        ]
        if not unseen:
            return []
        examples = ", ".join(map(repr, unseen[:3])) + (" and more" if len(unseen) > 3 else "")
        detail = f"Training never saw {examples} in {self.column!r}, so the model treats it as unknown."
        return [InputFinding.UNSEEN_CATEGORIES.finding(detail, self.column)]

    def as_scalar(self, features: NDArray[np.float64]) -> NDArray[np.float64]:
        return features @ np.arange(1, features.shape[1] + 1)

    def _known_forms(self, cells: Cells) -> tuple[list[str], NDArray[np.intp]]:
        """The spellings in use, and each row's place among them."""
        used, rows = np.unique(cells.values, return_inverse=True)
        return [self._known_form(cells.spellings[each]) for each in used], rows

    def _known_form(self, spelling: str) -> str:
        return spelling if spelling in self.category.ranks else fold(spelling)
