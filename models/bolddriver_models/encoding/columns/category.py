"""Columns of categories.

The commonest values get a one-hot code. If there are more values than that can hold, the spec's
`large_categories` decides what the column gets besides: a target encoding (`means`), learned vectors
(`vectors`), or nothing.
"""

from collections import Counter
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_tables.normal_form import normalizes_to_nothing
from bolddriver_tables.table import Cells

from ...core.arrays import RowFeatures, RowValues
from ...core.findings import TrainingFinding
from ...spec import Spec
from ...spec.networks import Coding
from ..categories import FEWEST_ROWS_TO_SPELL, GAP, CategoryCode, by_spelling
from ..profiles import CellCounts, InputProfile
from .base import ColumnCode, Width

FEWEST_ROWS_TO_EMBED = 3
"""A vector cannot be learned from fewer rows, so rarer values share one."""
ONE_HOT_BESIDE_MEANS = 16
"""A target-encoded column keeps a one-hot code of this many values, in place of `Coding.one_hot`."""
FEWEST_WORDS_OF_TEXT = 1.5
"""A target-encoded column is read as text too if its distinct values average at least this many words."""
FIRST_UNSPACED = "\u0e00"
"""From Thai on in Unicode, most scripts put no blanks between words. Two of their letters count as a word."""


class CategoryColumn(ColumnCode):
    """A column of strings, each of which is looked up among the values that training had."""

    type: Literal["category"] = "category"
    category: CategoryCode = CategoryCode(ranks={}, one_hot=0)

    dtype = "string"
    accepts = ("category", "text")

    @classmethod
    def estimate(cls, column: Column, coding: Coding) -> Width:
        values = column.distinct + 1 if column.missing else column.distinct
        if coding.large_categories == "vectors" and column.distinct > coding.one_hot:
            return Width(features=coding.one_hot + 1, vectors=column.distinct + 1)
        if coding.large_categories == "means" and values > coding.one_hot:
            return Width(features=coding.one_hot, is_text=True, has_means=True)
        return Width(features=min(values, coding.one_hot))

    def fit(self, cells: Cells, spec: Spec, findings: list[Finding]) -> None:
        sizes = _rows_by_category(cells)
        commonest_first = sorted(sizes, key=lambda category: (-sizes[category], category))
        ranks = {category: rank for rank, category in enumerate(commonest_first, start=1)}

        coding = spec.network.coding
        one_hot = min(len(sizes), coding.one_hot)
        embedded = 0
        if coding.large_categories == "vectors":
            embeddable = sum(size >= FEWEST_ROWS_TO_EMBED for size in sizes.values())
            embedded = embeddable if embeddable > one_hot else 0
        elif coding.large_categories == "means" and one_hot < len(sizes):
            one_hot = ONE_HOT_BESIDE_MEANS
            self.has_means = True
            self.is_text = _are_phrases(commonest_first)
            if self.is_text:
                ranks.setdefault(GAP, len(ranks) + 1)  # The downloads must tell a gap from an unknown text.
        elif one_hot < len(sizes):
            detail = (
                f"Only the {one_hot} commonest of {len(sizes):,} values of {self.column!r} are told apart."
            )
            findings.append(TrainingFinding.RARE_CATEGORIES.finding(detail, self.column))
        common = sum(size >= FEWEST_ROWS_TO_SPELL for size in sizes.values())
        self.category = CategoryCode(
            ranks=ranks, one_hot=one_hot, embedded=embedded, common=common, keep_case=cells.keep_case
        )

    def feed(self, cells: Cells) -> NDArray[Any]:
        return by_spelling(cells, self.category.position).astype(np.int64, copy=False)[:, None]

    def describe(self, cells: Cells) -> InputProfile:
        sizes = _rows_by_category(cells)
        gaps = sizes.pop(GAP, 0)
        # This is the Good-Turing estimate: a new row is as likely to have an unseen value as a training row
        # was to be the only one with its value.
        alone = sum(size == 1 for size in sizes.values())
        return InputProfile(gap_share=gaps / len(cells.values), unseen_share=alone / len(cells.values))

    def count(self, cells: Cells, later: CellCounts) -> None:
        for place, rows in _rows_by_spelling(cells).items():
            spelling = cells.spellings[place]
            if normalizes_to_nothing(spelling):
                later.gaps += rows
            elif not self.category.position(spelling):
                later.add_unseen(spelling, rows)

    def as_scalar(self, features: RowFeatures) -> RowValues:
        """Gives the rank that the one-hot code stands for, or 0 if none of its features is set. A single
        feature is given back as it is.
        """
        return features @ np.arange(1, features.shape[1] + 1)


def _are_phrases(categories: list[str]) -> bool:
    """Tells whether the values are phrases, such as job titles, whose words say something even about a value
    that is new.
    """
    sample = categories[:: 1 + len(categories) // 1000]
    unspaced = sum(each >= FIRST_UNSPACED and each.isalpha() for each in "".join(sample))
    words = max(len(" ".join(sample).split()), unspaced / 2)
    return words >= FEWEST_WORDS_OF_TEXT * len(sample)


def _rows_by_spelling(cells: Cells) -> dict[int, int]:
    """Counts the rows of each spelling that is in use, by its index in `spellings`."""
    counts = np.bincount(cells.values)
    (used,) = counts.nonzero()
    return dict(zip(used.tolist(), counts[used].tolist(), strict=True))


def _rows_by_category(cells: Cells) -> Counter[str]:
    """Counts the rows of each category, which may have several spellings."""
    sizes = Counter[str]()
    for place, rows in _rows_by_spelling(cells).items():
        sizes[cells.category(cells.spellings[place])] += rows
    return sizes
