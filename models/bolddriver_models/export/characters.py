"""Normalises strings inside a download's graph, with stock layers and operations.

The service reads "Straße" and "STRASSE" as one category. A download must too, but no runtime can fold the
case of every script. So the strings are split into characters, and a table gives each its folded form:

1. Each format's `Runtime.split` turns the cells into *codes*, one integer for each character as written.
2. `Alphabet.fold` turns codes into *symbols*, one integer for each character after folding. A character may
   become several symbols (ß is ss, and é is e with an accent) or none (a zero-width space).

    cells     "Aß"          "b"
    codes     A  ß     end  b  end
    symbols   a  s  s  end  b  end

All cells lie in one flat sequence, each closed by `CELL_END`. So memory follows the total length of the text,
whereas padding would make every cell as long as the longest.

A `Form` is one way of normalising: not at all, with look-alike characters unified, or with case folded too.
Here to *fold* is to apply any of them.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..core.tensors import Tensor, ops
from ..encoding.forms import Form

Codes = Annotated[Tensor, "characters"]
"""An integer for each character of some cells as they were written, with `CELL_END` after each cell."""
Symbols = Annotated[Tensor, "symbols"]
"""An integer for each character of some cells after folding, with `CELL_END` after each cell."""

# These numbers are reserved, both as codes and as symbols. Keras' lookups fix the first two, as padding and
# as a character that they do not know. From `FIRST_CHARACTER` on, codes and symbols are numbered separately.
NOTHING = 0
OTHER_CHARACTER = 1
CELL_END = 2
FIRST_CHARACTER = 3

LAST_THAT_FOLDS = 0x2FFFF
"""No code point above this is changed by normalising, so the search for those that are stops here."""
BLOCK = 128
"""That search tries so many characters at once, since most such blocks hold none that changes."""


class Alphabet:
    """The characters that a download must recognise in order to read some known texts.

    The symbols are the characters of those texts, and all white space. A character gets a code if it is a
    symbol or folds into symbols, as "A" does if "a" is one. Any other has the code `OTHER_CHARACTER`.
    """

    def __init__(self, texts: Iterable[str], forms: Sequence[Form]) -> None:
        """Takes texts that are normalised already, and the ways of normalising that `fold` will apply."""
        unusual = _unusual_characters()
        known = set().union(*texts, filter(str.isspace, unusual)) - {"\0"}
        self.symbols = {symbol: place for place, symbol in enumerate(sorted(known), FIRST_CHARACTER)}
        """This has each symbol's number, by its character."""
        folding = {each for each, folded in unusual.items() if any(map(known.issuperset, folded))}
        self.characters = sorted(known | folding)
        """The characters that have a code, in the order of their codes from `FIRST_CHARACTER` on."""
        self._forms = forms

    def encode(self, texts: Iterable[str]) -> Annotated[NDArray[np.int64], "symbols"]:
        """Returns the symbols of texts that are normalised already, as `fold` would inside the graph."""
        symbols = [symbol for text in texts for symbol in (*self._symbols_of(text), CELL_END)]
        return np.array(symbols, np.int64)

    def fold(self, codes: Codes) -> Symbols:
        """Returns the symbols of all cells in the first form, then of all in the second, and so on."""
        # The table is [forms, codes, the most symbols that a character becomes], padded with NOTHING.
        spelled = [self._symbols_of(form.of(each)) for form in self._forms for each in self.characters]
        rows = np.full((len(spelled), max(map(len, spelled))), NOTHING)
        for row, symbols in zip(rows, spelled, strict=True):
            row[: len(symbols)] = symbols
        table = rows.reshape(len(self._forms), len(self.characters), -1)
        table = np.pad(table, [(0, 0), (FIRST_CHARACTER, 0), (0, 0)], constant_values=NOTHING)
        table[:, [OTHER_CHARACTER, CELL_END], 0] = OTHER_CHARACTER, CELL_END
        padded = ops.reshape(ops.take(table.astype(np.int32), codes, axis=1), (-1,))
        # NOTHING is 0, so this drops the padding.
        return ops.take(padded, ops.nonzero(padded)[0], axis=0)

    def _symbols_of(self, text: str) -> list[int]:
        return [self.symbols.get(each, OTHER_CHARACTER) for each in text]


@cache
def _unusual_characters() -> Mapping[str, set[str]]:
    """Finds all white space and every character that normalising changes, each with what it can become."""
    unusual = {}
    for start in range(0, LAST_THAT_FOLDS, BLOCK):
        block = "".join(map(chr, range(start, start + BLOCK)))
        if Form.FOLDED.of(block) != block or len(block.split()) > 1 or block != block.strip():
            for each in block:
                forms = {Form.CASED.of(each), Form.FOLDED.of(each)}
                if forms != {each} or each.isspace():
                    unusual[each] = forms
    return unusual
