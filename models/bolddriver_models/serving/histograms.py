"""How the training rows' cells were distributed, for `drift.py` to compare later rows with.

Each input column has a list of histograms. The first counts its *gaps*, which are its empty cells. The others
depend on its type:

- A category has one of its categories, and a number or a date has one of its values.
- An array has one for each element, or for a random choice of them if there are many.
- A text has one of its length, and one of the share of its words that are common in the column.

A histogram keeps its bins, so that it can count later rows into the same ones. Its `counts` are those of the
training rows. `code`, wherever it is passed, is what the model's encoding has fitted for the column.
"""

from collections import Counter
from typing import Annotated, Literal, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from bolddriver_answers.figures import figure
from bolddriver_tables.normal_form import find_among, normalize
from bolddriver_tables.table import Cells, Table

from ..encoding.categories import GAP, by_spelling
from ..encoding.columns.base import ColumnCode
from ..encoding.encoding import Encoding
from ..encoding.numbers import without_gaps
from ..encoding.profiles import Scale
from ..validation.samples import at_random, elements_of

Counts = Annotated[NDArray[np.int64], "bins"]
Present = Annotated[NDArray[np.float32], "filled_rows"]
"""A number for each row that has no gap."""

# These are rules of thumb, which bound the size of the file and the time that making it takes.
EDGE_QUANTILES = np.linspace(0, 1, 21)
MOST_WATCHED_ELEMENTS = 256
MOST_SPELLINGS_KEPT = 200
MOST_TEXTS_READ = 2_000
"""Words are counted in at most so many of the training rows' texts."""
MOST_CHARACTERS_SPLIT = 500
"""Only so many characters at the start of a text are split into words, or name an unknown category."""
COMMON_WORDS = 100
"""A text column's common words are at most so many, each of which must be in enough of its texts."""
FEWEST_TEXTS_WITH_A_WORD = 20

DATE_ROUNDING = 150
"""Float32 may move a midnight to the day before. So a date is written as of this many seconds later."""


class Gaps(BaseModel):
    """A histogram whose bins are the filled-in rows, those with a gap, and those with each of the `words`."""

    kind: Literal["gaps"] = "gaps"
    counts: list[int] = []
    words: list[str]
    """These are the words that recur among a column's numbers, such as "refused"."""

    def count(self, code: ColumnCode, cells: Cells) -> Counts:
        if code.category:
            is_gap = by_spelling(cells, lambda spelling: spelling == GAP)
            return np.bincount(is_gap, minlength=2)
        fed = elements_of(code.feed(cells))
        bins = np.isnan(fed).any(axis=1).astype(int)
        # The model is fed a special number that stands in for each word.
        for index, stand_in in enumerate((code.words or {}).values(), start=2):
            bins[fed[:, 0] == stand_in] = index
        return np.bincount(bins, minlength=2 + len(self.words))


class Categories(BaseModel):
    """A histogram with a bin for each category, by its rank: 1 for the commonest, and 0 for any unknown one.

    Gaps are left out.
    """

    kind: Literal["categories"] = "categories"
    counts: list[int] = []
    spellings: dict[int, str]
    """This is how the commonest categories were written in the table, by rank, for use in messages."""
    unknown: dict[int, int] = {}
    """This splits bin 0 by category, as `count_unknown` does. Only after `init_from` has training any."""

    @classmethod
    def fit(cls, code: ColumnCode, cells: Cells) -> Self:
        """Make the histogram of these training cells."""
        commonest = np.argsort(-np.bincount(cells.values), kind="stable")[:MOST_SPELLINGS_KEPT]
        # The commonest come last, so that they win where a category has several spellings.
        written = [cells.spellings[index] for index in np.flip(commonest)]
        histogram = cls(spellings={_rank(code, spelling): spelling for spelling in written})
        histogram.counts = histogram.count(code, cells).tolist()
        histogram.unknown = histogram.count_unknown(code, cells)
        return histogram

    def count(self, code: ColumnCode, cells: Cells) -> Counts:
        assert code.category
        ranks = by_spelling(cells, lambda spelling: -1 if spelling == GAP else _rank(code, spelling))
        return np.bincount(ranks[ranks >= 0], minlength=1 + len(code.category.ranks))

    def count_unknown(self, code: ColumnCode, cells: Cells) -> Counter[int]:
        """Count the rows of each category that the model does not know, under a checksum of its name."""
        assert code.category
        counts = Counter[int]()
        rows = np.bincount(cells.values)
        for index in rows.nonzero()[0].tolist():
            spelling = cells.spellings[index]
            if spelling != GAP and not _rank(code, spelling):
                name = normalize(spelling[:MOST_CHARACTERS_SPLIT], code.category.keep_case)
                counts[crc32(name.encode())] += int(rows[index])
        return counts

    def written(self, code: ColumnCode, rank: int) -> str:
        """Spell the category with this rank, as the table did if that is known."""
        assert code.category
        normal_forms = (form for form, its_rank in code.category.ranks.items() if its_rank == rank)
        return self.spellings.get(rank) or next(normal_forms)


class Numbers(BaseModel):
    """A histogram of numbers, whose edges are quantiles of the training rows. Gaps are left out.

    Its bins are below the first edge, at it, between it and the next, and so on. So a value that many rows
    share has a bin to itself, and a value beyond all training rows falls in an empty bin.
    """

    kind: Literal["numbers"] = "numbers"
    counts: list[int] = []
    measure: Literal["value", "date", "length", "common_words"]
    """This is what is counted: a cell's value or date, a text's length, or its share of `common_words`."""
    element: int = 0
    """In an array column, this is the index of the element that is counted."""
    common_words: list[str] = []
    edges: list[float] = []
    scale: Scale | None = None
    """This is the typical size of the values or lengths, from which a change of unit can be seen."""

    def fitted(self, cells: Cells) -> Self:
        """Fill in the edges, the scale and the counts from these training cells, and return this object."""
        values = self.read(cells)
        rising = np.sort(values)
        edges = rising[(EDGE_QUANTILES * (len(rising) - 1)).astype(int)] if len(rising) else rising
        self.edges = np.unique(edges).tolist()
        self.scale = Scale.fit(values) if self.measure in ("value", "length") else None
        self.counts = self.bin(rising).tolist()
        return self

    def read(self, cells: Cells) -> Present:
        """Measure each cell. That is done in float32, since a client may have rounded its values so."""
        if self.measure == "length":
            values = by_spelling(cells, lambda text: len(text) or np.nan)
        elif self.measure == "common_words":
            common = set(self.common_words)
            values = by_spelling(cells, lambda text: _share_among(_words_in(text), common))
        else:
            values = elements_of(cells.values)[:, self.element]
        return without_gaps(values).astype(np.float32)

    def bin(self, rising: Present) -> Counts:
        """Count sorted values into the bins."""
        edges = np.array(self.edges, np.float32)
        ends = np.column_stack([rising.searchsorted(edges, "left"), rising.searchsorted(edges, "right")])
        return np.diff(np.concatenate([[0], ends.ravel(), [len(rising)]]))

    def written(self, index: int) -> str:
        """Write the edge with this index for a message."""
        edge = self.edges[index]
        if self.measure == "date":
            return str(np.datetime64(int(edge + DATE_ROUNDING), "s").astype("datetime64[D]"))
        if self.measure == "common_words":
            return f"{edge:.0%}"
        # The edge may be a year or a code, so its thousands are not separated.
        return figure(edge, 7 if abs(edge) >= 1000 else 4).replace(",", "")


Histogram = Annotated[Gaps | Categories | Numbers, Field(discriminator="kind")]


class Histograms(BaseModel):
    """The histograms of each of a model's input columns, in their order."""

    inputs: list[list[Histogram]]

    @classmethod
    def fit(cls, encoding: Encoding, table: Table) -> Self:
        return cls(inputs=[_histograms_of(code, table[code.column]) for code in encoding.inputs])


def _histograms_of(code: ColumnCode, cells: Cells) -> list[Histogram]:
    gaps = Gaps(words=list(code.words or {}))
    gaps.counts = gaps.count(code, cells).tolist()
    if code.type == "text":
        texts = cells.take(at_random(len(cells.values), MOST_TEXTS_READ))
        words = Numbers(measure="common_words", common_words=_common_words(texts))
        return [gaps, Numbers(measure="length").fitted(cells), words.fitted(texts)]
    if code.category:
        return [gaps, Categories.fit(code, cells)]
    if code.type == "date":
        return [gaps, Numbers(measure="date").fitted(cells)]
    elements = at_random(cells.values[0].size, MOST_WATCHED_ELEMENTS).tolist()
    return [gaps, *(Numbers(measure="value", element=element).fitted(cells) for element in elements)]


def _rank(code: ColumnCode, spelling: str) -> int:
    """Give a category's rank in frequency, from 1, or 0 if the model does not know it."""
    assert code.category
    category = find_among(spelling, code.category.ranks, code.category.keep_case)
    return 0 if category is None else code.category.ranks[category]


def _words_in(text: str) -> list[str]:
    return text[:MOST_CHARACTERS_SPLIT].casefold().split()


def _common_words(texts: Cells) -> list[str]:
    used = texts.values.tolist()
    texts_with = Counter(word for index in used for word in dict.fromkeys(_words_in(texts.spellings[index])))
    return [word for word, count in texts_with.most_common(COMMON_WORDS) if count >= FEWEST_TEXTS_WITH_A_WORD]


def _share_among(words: list[str], common: set[str]) -> float:
    return sum(word in common for word in words) / len(words) if words else np.nan
