"""Looks a category up inside a download's graph, with the same result as in the service.

The networks take a category as its *position*: its place in the column's list of categories, counted from 1,
or 0 if it is unknown. The service finds that by normalising the string and using a dict. A graph can only
normalise single characters, each into one or more numbered *symbols* (see `characters.py`), and cannot join
those into a string again. So it hashes each cell to a 64-bit *key*, and searches a sorted table of the known
spellings' keys. The sum is over the cell's symbols, and each `random` is a table of random integers:

    key = Σ random[symbol] * random[its place in the cell] + random[form, column]   (modulo 2⁶⁴)

As a side effect, the graph spells out no category.

A cell is hashed in up to three forms: as written, with look-alikes unified, and with its case folded too.
That is needed because some spellings count only as written: "null" is a gap, but "Null" is a surname.
What each spelling means is asked of the service's reader when the table is made, so no rule is repeated here.
"""

import unicodedata
from collections.abc import Iterator, Mapping
from typing import Annotated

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
from .characters import CELL_END, FIRST_CHARACTER, Alphabet, Codes, Symbols

DIGITS_FOR_BOOLEANS = ("0", "1")


class Spellings:
    """One table from keys to positions, for all of a model's category inputs."""

    def __init__(self, encoding: Encoding, notations: Mapping[str, Notation]) -> None:
        self._columns = len(encoding.categories)
        names = encoding.columns
        entries = [
            (form, column, form.of(text), position)
            for column, (place, code) in enumerate(encoding.categories.items())
            for form, text, position in _entries(code, notations.get(names[place], Notation()))
        ]
        forms, columns, texts, positions = zip(*entries, strict=True)
        self._forms = [form for form in Form if form in forms]
        self.alphabet = Alphabet(texts, self._forms)

        random = np.random.default_rng(0)
        self._of_symbols = _draw(random, FIRST_CHARACTER + len(self.alphabet.symbols))
        # Places count from 1. All those beyond the length of the longest known spelling share one more.
        self._of_places = _draw(random, max(map(len, texts)) + 2)
        # The axes are the forms, the rows and the columns.
        self._of_columns = _draw(random, len(self._forms), 1, self._columns)
        # The known spellings are hashed now, on NumPy, by the same code that the graph will run.
        with on_host():
            keys = self._hashes(self.alphabet.encode(texts))
        keys += self._of_columns[list(map(self._forms.index, forms)), 0, columns]
        self._keys, firsts = np.unique(keys, return_index=True)
        # A key leads to the number of its entry, from 1, and that to a position. 0 stands for no match.
        # If several forms of a cell match, the highest number wins.
        self._entries = (firsts + 1).astype(np.int32)
        self._positions = np.array([0, *positions], np.int64)

    def positions(self, codes: Codes) -> Annotated[Tensor, "rows categories"]:
        """Returns each cell's position. `codes` holds the cells of all category inputs, row by row."""
        hashes = self._hashes(self.alphabet.fold(codes))
        shape = (len(self._forms), -1, self._columns)
        keys = ops.reshape(ops.reshape(hashes, shape) + self._of_columns, (-1,))
        # Leaving out the last key keeps the result within the table, even for a key above all of it.
        nearest = ops.searchsorted(self._keys[:-1], keys)
        matches = ops.cast(ops.equal(_at(self._keys, nearest), keys), "int32")
        entries = ops.max(ops.reshape(_at(self._entries, nearest) * matches, shape), axis=0, initial=0)
        return _at(self._positions, entries)

    def _hashes(self, symbols: Symbols) -> Annotated[Tensor, "cells"]:
        """Computes the Σ in each cell's key, leaving out the cell's outer blanks.

        The cells lie end to end, and a graph has no loop over them. So each count or sum within a cell is
        the difference of two running sums over the whole sequence.
        """
        # These two are indexed by symbol, and begin with NOTHING, OTHER_CHARACTER and CELL_END.
        is_visible = [0, 1, 0, *(not each.isspace() for each in self.alphabet.symbols)]
        # Accents share their letter's place, so that their order does not count.
        is_letter = [0, 1, 0, *(not unicodedata.combining(each) for each in self.alphabet.symbols)]

        # Find the cell that each symbol belongs to.
        is_end = ops.cast(ops.equal(symbols, CELL_END), "int32")
        ends = ops.nonzero(is_end)[0]
        cells = ops.cumsum(is_end) - is_end

        # Trim: a symbol counts if it lies from its cell's first visible symbol to the last.
        visible = _at(np.array(is_visible, np.int32), symbols)
        visible_so_far = ops.cumsum(visible)
        visible_at_ends = _at(visible_so_far, ends)
        has_begun = ops.greater(visible_so_far, _at(_from_zero(visible_at_ends), cells))
        has_more = ops.less(visible_so_far - visible, _at(visible_at_ends, cells))
        is_inside = ops.cast(ops.logical_and(has_begun, has_more), "int32")

        # Number the letters within each cell, and sum its terms. int64 wraps around, which is the modulo.
        letters = ops.cumsum(is_inside * _at(np.array(is_letter, np.int32), symbols))
        places = letters - _at(_from_zero(_at(letters, ends)), cells)
        places = ops.minimum(places, len(self._of_places) - 1)
        terms = _at(self._of_symbols, symbols) * _at(self._of_places, places) * ops.cast(is_inside, "int64")
        return ops.diff(_from_zero(_at(ops.cumsum(terms), ends)))


def _entries(code: CategoryCode, notation: Notation) -> Iterator[tuple[Form, str, int]]:
    """Yields (form, spelling, position) for every spelling that one column must recognise.

    `code` has the column's categories. `notation` tells how the training table wrote them, such as which
    words meant a gap, which is a missing value.
    A later entry overrules an earlier one of another form, so the most specific come last.
    """

    def read(text: str) -> int:
        return code.position(read_label(text, notation))

    # These are the words that the reader replaces, whatever their case: "N/A" by a gap, or "Y" by "yes".
    words = [*notation.gaps]
    if notation.booleans:
        words += [word for pair in (*BOOLEANS, DIGITS_FOR_BOOLEANS) for word in pair]
    words = [word for word in words if read_label(word.upper(), notation) != word.upper()]
    for category, position in code.positions.items():
        if category not in words:
            yield Form.CASED if code.keep_case else Form.FOLDED, category, position
    for word in words:
        yield Form.FOLDED, word, read(word)

    # These count only as written: the gaps that programs write, such as "NaN", and "3.0" for "3".
    wholes = [text for text in (*code.ranks, *words) if text.removeprefix("-").isdecimal()]
    # Where zeros fill the codes, "7" and "07" stand for "007" too.
    padded = wholes if notation.padded_to else []
    short = [text[cut:] for text in padded for cut in range(1, len(text)) if not text[:cut].strip("0")]
    with_point = (f"{whole}{mark}0" for whole in (*wholes, *short) for mark in ".,")
    for text in (*sorted(WRITTEN_BY_PROGRAMS), *short, *with_point):
        yield Form.WRITTEN, text, read(text)


def _draw(random: np.random.Generator, *shape: int) -> NDArray[np.int64]:
    return random.integers(-(2**63), 2**63, shape, np.int64)


def _at(values: Tensor, places: Tensor) -> Tensor:
    return ops.take(values, places, axis=0)


def _from_zero(at_ends: Tensor) -> Tensor:
    """Puts a 0 in front, which turns a running sum at each cell's end into that at each cell's start."""
    return ops.pad(at_ends, [[1, 0]])
