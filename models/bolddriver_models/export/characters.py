"""From raw strings to a run of folded character codes, with stock layers and operations.

No runtime can fold the case of every script, so the strings are split into characters, and a table gives
each its folded form. All cells lie end to end in one flat run, each closed by `END`, so memory follows the
text's length and not the longest cell. That takes two steps:

1. Each format's `Runtime.split` gives the same run of *codes*: one for each character as it was written.
   They hold no logic, only that runtime's way of splitting.
2. `Alphabet.fold` turns codes into *symbols*, by arithmetic that all three share. A character may become
   several symbols (ß is ss, and é is e with an accent) or none (a zero-width space).
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..core.tensors import Tensor, ops
from ..encoding.forms import Form

# As codes and as symbols. The first two are where Keras' lookups have their padding and their unknown.
NOTHING = 0
UNKNOWN = 1
END = 2
FIRST_CHARACTER = 3

LAST_THAT_FOLDS = 0x2FFFF
BLOCK = 128


class Alphabet:
    """The symbols of some texts, and every character that becomes only such symbols or blanks."""

    def __init__(self, texts: Iterable[str], forms: Sequence[Form]) -> None:
        """`texts` are in their forms already."""
        unusual = _unusual_characters()
        known = set().union(*texts, filter(str.isspace, unusual)) - {"\0"}
        self.symbols = {symbol: place for place, symbol in enumerate(sorted(known), FIRST_CHARACTER)}
        folding = {each for each, folded in unusual.items() if any(map(known.issuperset, folded))}
        self.characters = sorted(known | folding)
        """Their codes start at `FIRST_CHARACTER`."""
        self._forms = forms

    def encode(self, texts: Iterable[str]) -> NDArray[np.int64]:
        """The run of symbols of texts that are in their forms already."""
        return np.array([symbol for text in texts for symbol in (*self._symbols_of(text), END)], np.int64)

    def fold(self, codes: Tensor) -> Tensor:
        """The run of symbols of all cells in the first form, then of all in the second, and so on."""
        spelled = [self._symbols_of(form.of(each)) for form in self._forms for each in self.characters]
        rows = np.full((len(spelled), max(map(len, spelled))), NOTHING)
        for row, symbols in zip(rows, spelled, strict=True):
            row[: len(symbols)] = symbols
        table = rows.reshape(len(self._forms), len(self.characters), -1)
        table = np.pad(table, [(0, 0), (FIRST_CHARACTER, 0), (0, 0)], constant_values=NOTHING)
        table[:, [UNKNOWN, END], 0] = UNKNOWN, END
        padded = ops.reshape(ops.take(table.astype(np.int32), codes, axis=1), (-1,))
        return ops.take(padded, ops.nonzero(padded)[0], axis=0)

    def _symbols_of(self, text: str) -> list[int]:
        return [self.symbols.get(each, UNKNOWN) for each in text]


@cache
def _unusual_characters() -> Mapping[str, set[str]]:
    """The blanks, and the characters that are not their own forms, each with its forms."""
    unusual = {}
    for start in range(0, LAST_THAT_FOLDS, BLOCK):
        block = "".join(map(chr, range(start, start + BLOCK)))
        if Form.FOLDED.of(block) != block or len(block.split()) > 1 or block != block.strip():
            for each in block:
                forms = {Form.CASED.of(each), Form.FOLDED.of(each)}
                if forms != {each} or each.isspace():
                    unusual[each] = forms
    return unusual
