"""The downloads' way from a category's spelling to its position, which agrees with the service's.

Characters cannot be joined into a string again, so a cell is looked up by a fingerprint: the sum over its
symbols of a random number for the symbol times one for its place, modulo 2⁶⁴. What each spelling means is
asked of the reader when the table is made, and so is decided nowhere here.
"""

import unicodedata
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.cells.gaps import WRITTEN_BY_PROGRAMS
from bolddriver_tables.cells.labels import BOOLEANS, read_label
from bolddriver_tables.options import Notation

from ..core.on_host import on_host
from ..core.tensors import Tensor, ops
from ..encoding.categories import CategoryCode
from ..encoding.encoding import Encoding
from ..encoding.forms import Form
from .characters import END, FIRST_CHARACTER, Alphabet

DIGITS_FOR_BOOLEANS = ("0", "1")


class Spellings:
    """The table for all of a model's category inputs."""

    def __init__(self, encoding: Encoding, notations: Mapping[str, Notation]) -> None:
        self._columns = len(encoding.categories)
        entries = [
            (form, column, form.of(text), position)
            for column, (place, code) in enumerate(encoding.categories.items())
            for form, text, position in _entries(code, notations.get(encoding.columns[place], Notation()))
        ]
        forms, columns, texts, positions = zip(*entries, strict=True)
        self._forms = [form for form in Form if form in forms]
        self.alphabet = Alphabet(texts, self._forms)

        random = np.random.default_rng(0)
        self._of_symbols = _draw(random, FIRST_CHARACTER + len(self.alphabet.symbols))
        self._of_places = _draw(random, max(map(len, texts)) + 2)
        self._of_columns = _draw(random, len(self._forms), 1, self._columns)
        with on_host():
            keys = self._fingerprints(self.alphabet.encode(texts))
        keys += self._of_columns[list(map(self._forms.index, forms)), 0, columns]
        self._keys, firsts = np.unique(keys, return_index=True)
        # Of the entries that match a cell's forms, the last one counts. 0 is none.
        self._entries = (firsts + 1).astype(np.int32)
        self._positions = np.array([0, *positions], np.int64)

    def positions(self, codes: Tensor) -> Tensor:
        """[rows, categories], from the codes of their cells, row by row."""
        fingerprints = self._fingerprints(self.alphabet.fold(codes))
        shape = (len(self._forms), -1, self._columns)
        keys = ops.reshape(ops.reshape(fingerprints, shape) + self._of_columns, (-1,))
        nearest = ops.searchsorted(self._keys[:-1], keys)
        matches = ops.cast(ops.equal(_at(self._keys, nearest), keys), "int32")
        entries = ops.max(ops.reshape(_at(self._entries, nearest) * matches, shape), axis=0, initial=0)
        return _at(self._positions, entries)

    def _fingerprints(self, symbols: Tensor) -> Tensor:
        """One for each cell of a run, without its outer blanks."""
        is_ink = [0, 1, 0, *(not each.isspace() for each in self.alphabet.symbols)]
        # Accents share their letter's place, so that their order does not count.
        is_letter = [0, 1, 0, *(not unicodedata.combining(each) for each in self.alphabet.symbols)]

        is_end = ops.cast(ops.equal(symbols, END), "int32")
        ends = ops.nonzero(is_end)[0]
        cells = ops.cumsum(is_end) - is_end

        ink = _at(np.array(is_ink, np.int32), symbols)
        ink_so_far = ops.cumsum(ink)
        ink_at_ends = _at(ink_so_far, ends)
        has_begun = ops.greater(ink_so_far, _at(_from_zero(ink_at_ends), cells))
        has_more = ops.less(ink_so_far - ink, _at(ink_at_ends, cells))
        is_inside = ops.cast(ops.logical_and(has_begun, has_more), "int32")

        letters = ops.cumsum(is_inside * _at(np.array(is_letter, np.int32), symbols))
        places = letters - _at(_from_zero(_at(letters, ends)), cells)
        places = ops.minimum(places, len(self._of_places) - 1)
        terms = _at(self._of_symbols, symbols) * _at(self._of_places, places) * ops.cast(is_inside, "int64")
        return ops.diff(_from_zero(_at(ops.cumsum(terms), ends)))


def _entries(code: CategoryCode, notation: Notation) -> Iterator[tuple[Form, str, int]]:
    """Spellings with their positions. A later one overrules an earlier one of another form."""

    def read(text: str) -> int:
        return code.position(read_label(text, notation))

    words = [*notation.gaps]
    if notation.booleans:
        words += [word for pair in (*BOOLEANS, DIGITS_FOR_BOOLEANS) for word in pair]
    words = [word for word in words if read_label(word.upper(), notation) != word.upper()]
    for category, position in code.positions.items():
        if category not in words:
            yield Form.CASED if code.keep_case else Form.FOLDED, category, position
    for word in words:
        yield Form.FOLDED, word, read(word)

    wholes = [text for text in (*code.ranks, *words) if text.removeprefix("-").isdecimal()]
    for text in (*sorted(WRITTEN_BY_PROGRAMS), *(f"{whole}{mark}0" for whole in wholes for mark in ".,")):
        yield Form.WRITTEN, text, read(text)


def _draw(random: np.random.Generator, *shape: int) -> NDArray[np.int64]:
    return random.integers(-(2**63), 2**63, shape, np.int64)


def _at(values: Tensor, places: Tensor) -> Tensor:
    return ops.take(values, places, axis=0)


def _from_zero(at_ends: Tensor) -> Tensor:
    """From a running sum at each cell's end, the same at each cell's start, and then the total."""
    return ops.pad(at_ends, [[1, 0]])
