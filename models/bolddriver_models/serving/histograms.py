"""How the training rows' cells were spread, for `drift.py` to compare later rows with.

An input has a histogram for each thing that can be told from a cell: whether it is a gap, and its category,
its value, each of its elements, or a text's length and its share of common words.
"""

from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from bolddriver_tables.normal_form import normalize
from bolddriver_tables.table import Cells, Table

from ..encoding.categories import GAP
from ..encoding.columns.base import ColumnCode
from ..encoding.encoding import Encoding
from ..encoding.numbers import without_gaps
from ..encoding.profiles import Scale
from ..validation.samples import at_random, elements_of

Counts = NDArray[np.int64]

QUANTILES = np.linspace(0, 1, 21)
MOST_ELEMENTS = 256
MOST_SPELLINGS = 200
DATE_ROUNDING = 150
"""In seconds. Float32 may move a midnight to the day before."""

MOST_TEXTS = 2_000
MOST_CHARACTERS = 500
COMMON_WORDS = 100
FEWEST_TEXTS_WITH_A_WORD = 20


class Gaps(BaseModel):
    """Its bins are the rows that are filled in, those with a gap, and those with each of the `words`."""

    kind: Literal["gaps"] = "gaps"
    counts: list[int] = []
    words: list[str]
    """Those that recur among a column's numbers."""

    def count(self, code: ColumnCode, cells: Cells) -> Counts:
        if code.category:
            is_gap = _by_spelling(cells, lambda spelling: spelling == GAP)
            return np.bincount(is_gap, minlength=2)
        fed = elements_of(code.feed(cells))
        bins = np.isnan(fed).any(axis=1).astype(int)
        for place, stand_in in enumerate((code.words or {}).values(), start=2):
            bins[fed[:, 0] == stand_in] = place
        return np.bincount(bins, minlength=2 + len(self.words))


class Categories(BaseModel):
    """A bin for each rank, with the unknown categories at 0. Gaps are left out."""

    kind: Literal["categories"] = "categories"
    counts: list[int] = []
    spellings: dict[int, str]
    """How the commonest were written."""

    @classmethod
    def for_cells(cls, code: ColumnCode, cells: Cells) -> Self:
        commonest = np.argsort(-np.bincount(cells.values), kind="stable")[:MOST_SPELLINGS]
        written = [cells.spellings[place] for place in np.flip(commonest)]
        return cls(spellings={_rank(code, spelling): spelling for spelling in written})

    def count(self, code: ColumnCode, cells: Cells) -> Counts:
        assert code.category
        ranks = _by_spelling(cells, lambda spelling: -1 if spelling == GAP else _rank(code, spelling))
        return np.bincount(ranks[ranks >= 0], minlength=1 + len(code.category.ranks))

    def written(self, code: ColumnCode, rank: int) -> str:
        assert code.category
        normal_forms = (form for form, its_rank in code.category.ranks.items() if its_rank == rank)
        return self.spellings.get(rank) or next(normal_forms)


class Numbers(BaseModel):
    """Its bins are below the first edge, at it, between it and the next, and so on. Gaps are left out.

    So a value that many rows share has a bin to itself, and one that no row had falls in an empty bin.
    """

    kind: Literal["numbers"] = "numbers"
    counts: list[int] = []
    measure: Literal["value", "date", "length", "common_words"]
    element: int = 0
    common_words: list[str] = []
    edges: list[float] = []
    scale: Scale | None = None

    def fitted(self, cells: Cells) -> Self:
        values = self.read(cells)
        rising = np.sort(values)
        edges = rising[(QUANTILES * (len(rising) - 1)).astype(int)] if len(rising) else rising
        self.edges = np.unique(edges).tolist()
        self.scale = Scale.fit(values) if self.measure in ("value", "length") else None
        self.counts = self.bin(rising).tolist()
        return self

    def read(self, cells: Cells) -> NDArray[np.float32]:
        """In float32, so that a value is still the same after a trip through that."""
        if self.measure == "length":
            values = _by_spelling(cells, lambda text: len(text) or np.nan)
        elif self.measure == "common_words":
            common = set(self.common_words)
            values = _by_spelling(cells, lambda text: _share_among(_words_in(text), common))
        else:
            values = elements_of(cells.values)[:, self.element]
        return without_gaps(values).astype(np.float32)

    def bin(self, rising: NDArray[np.float32]) -> Counts:
        edges = np.array(self.edges, np.float32)
        ends = np.column_stack([rising.searchsorted(edges, "left"), rising.searchsorted(edges, "right")])
        return np.diff(np.concatenate([[0], ends.ravel(), [len(rising)]]))

    def written(self, place: int) -> str:
        edge = self.edges[place]
        if self.measure == "date":
            return str(np.datetime64(int(edge + DATE_ROUNDING), "s").astype("datetime64[D]"))
        if self.measure == "common_words":
            return f"{edge:.0%}"
        return f"{edge:.7g}" if edge.is_integer() or abs(edge) >= 1000 else f"{edge:.4g}"


Histogram = Annotated[Gaps | Categories | Numbers, Field(discriminator="kind")]


class Histograms(BaseModel):
    inputs: list[list[Histogram]]

    @classmethod
    def fit(cls, encoding: Encoding, table: Table) -> Self:
        return cls(inputs=[_histograms_of(code, table[code.column]) for code in encoding.inputs])


def _histograms_of(code: ColumnCode, cells: Cells) -> list[Histogram]:
    gaps = Gaps(words=list(code.words or {}))
    gaps.counts = gaps.count(code, cells).tolist()
    if code.type == "text":
        texts = cells.take(at_random(len(cells.values), MOST_TEXTS))
        words = Numbers(measure="common_words", common_words=_common_words(texts))
        return [gaps, Numbers(measure="length").fitted(cells), words.fitted(texts)]
    if code.category:
        categories = Categories.for_cells(code, cells)
        categories.counts = categories.count(code, cells).tolist()
        return [gaps, categories]
    if code.type == "date":
        return [gaps, Numbers(measure="date").fitted(cells)]
    elements = at_random(cells.values[0].size, MOST_ELEMENTS).tolist()
    return [gaps, *(Numbers(measure="value", element=element).fitted(cells) for element in elements)]


def _rank(code: ColumnCode, spelling: str) -> int:
    assert code.category
    return code.category.ranks.get(normalize(spelling, code.category.keep_case), 0)


def _by_spelling(cells: Cells, read: Callable[[str], float]) -> NDArray[Any]:
    """A value for each row, from reading each spelling in use once."""
    (used,) = np.bincount(cells.values).nonzero()
    found = np.array([read(cells.spellings[place]) for place in used.tolist()])
    by_place = np.zeros(len(cells.spellings), found.dtype)
    by_place[used] = found
    return by_place[cells.values]


def _words_in(text: str) -> list[str]:
    return text[:MOST_CHARACTERS].casefold().split()


def _common_words(texts: Cells) -> list[str]:
    used = texts.values.tolist()
    texts_with = Counter(word for place in used for word in dict.fromkeys(_words_in(texts.spellings[place])))
    return [word for word, count in texts_with.most_common(COMMON_WORDS) if count >= FEWEST_TEXTS_WITH_A_WORD]


def _share_among(words: list[str], common: set[str]) -> float:
    return sum(word in common for word in words) / len(words) if words else np.nan
