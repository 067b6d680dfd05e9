"""Keeps the values that few rows had out of the downloads.

A download is made to be passed on, and a value that only a few rows had may be a person's name. Dropping such
a value would change the predictions, so its spelling is replaced by a salted hash, its fingerprint:

    {"berlin": 1, "paris": 2, "ada lovelace": 3}   becomes   {"berlin": 1, "paris": 2, "#5f0c…": 3}

Whoever runs the file hashes a cell in the same way to look it up. So a fingerprint cannot be read, but it can
confirm a guess. A value is hidden unless the model can show that enough rows had it.
"""

from collections.abc import Collection
from hashlib import sha256

from bolddriver_tables.cells.gaps import is_gap
from bolddriver_tables.options import Notation

from ..encoding.categories import FEWEST_ROWS_TO_SPELL, GAP, fingerprint
from ..encoding.columns.base import ColumnCode
from ..serving.histograms import Histogram
from ..serving.stored import StoredModel


class PublicModel:
    """What a download may tell of a model's columns: a copy of its `encoding` with the rare values hidden."""

    def __init__(self, model: StoredModel) -> None:
        self.salt = sha256(model.weights.tobytes()).hexdigest()[:16]
        """It differs between models, so that fingerprints cannot be matched from one file to another."""
        codes = model.encoding.inputs
        histograms = model.histograms.inputs if model.histograms else [[] for _ in codes]
        inputs = [self._input(code, own) for code, own in zip(codes, histograms, strict=True)]
        # Validating makes a new object, whereas a copy would keep the cached look-up tables.
        self.encoding = model.encoding.model_validate(dict(model.encoding) | {"inputs": inputs})

    def notation(self, code: ColumnCode, notation: Notation) -> Notation:
        """Hides the rare words in a column's notation, which tells how the training table wrote its cells.

        A notation's `gaps` are the words that were read as missing values, and its `words` are those of them
        that recur. It has no count of their rows. So a word stays readable only if it is a usual one for a
        gap, such as "n/a", or if `code` spells it out. `code` must be the column's entry in
        `self.encoding.inputs`, whose rare words are hidden already.
        """
        common = {*(code.words or ()), *filter(is_gap, notation.gaps)}
        gaps = [self._spelling(word, common) for word in notation.gaps]
        words = [self._spelling(word, common) for word in notation.words]
        return notation.model_copy(update={"gaps": gaps, "words": words})

    def _input(self, code: ColumnCode, histograms: list[Histogram]) -> ColumnCode:
        """Copies one input, with its rare words and categories under their fingerprints, in their order."""
        common = _common_values(code, histograms)
        public = code.model_copy()
        if code.words:
            public.words = {self._spelling(word, common): number for word, number in code.words.items()}
        if category := code.category:
            ranks = {self._spelling(value, common): rank for value, rank in category.ranks.items()}
            public.category = category.model_validate(dict(category) | {"ranks": ranks, "salt": self.salt})
        return public

    def _spelling(self, value: str, common: Collection[str]) -> str:
        return value if value in common else fingerprint(value, self.salt)


def _common_values(code: ColumnCode, histograms: list[Histogram]) -> set[str]:
    """Finds an input's categories, or its words among numbers, that are known to have had enough rows.

    Categories are ranked from the commonest, and those up to the rank `category.common` had enough. Older
    models lack that figure, and words have none. So a value also counts if its bin in the model's histograms
    shows enough rows, although those count only a sample. A category's bin is its rank.
    """
    counts = {each.kind: each.counts for each in histograms}
    if category := code.category:
        ranks = {*range(1, category.common + 1), *_common_bins(counts.get("categories", []))}
        return {GAP} | {value for value, rank in category.ranks.items() if rank in ranks}
    bins = _common_bins(counts.get("gaps", []))
    # The first two bins count the numbers and the gaps.
    return {word for place, word in enumerate(code.words or (), start=2) if place in bins}


def _common_bins(counts: list[int]) -> set[int]:
    return {place for place, rows in enumerate(counts) if rows >= FEWEST_ROWS_TO_SPELL}
