"""From raw strings to a run of folded character codes, with stock layers and operations.

No runtime can fold the case of every script, so the strings are split into characters, and a table gives
each its folded form. All cells lie end to end in one flat run, each closed by `END`, so memory follows the
text's length and not the longest cell. That takes two steps:

1. `split_in_keras`, `split_in_tensorflow` and `split_in_onnx` give the same run of *codes*: one for each
   character as it was written. They hold no logic, only each runtime's way of splitting.
2. `Alphabet.fold` turns codes into *symbols*, by arithmetic that all three share. A character may become
   several symbols (ß is ss, and é is e with an accent) or none (a zero-width space).
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import keras
import numpy as np
import onnx
import tensorflow as tf
from keras import ops
from numpy.typing import NDArray

from ..core.tensors import Tensor
from ..data.forms import Form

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
        padded = ops.reshape(gather(table.astype(np.int32), codes, axis=1), (-1,))
        return gather(padded, ops.nonzero(padded)[0])

    def _symbols_of(self, text: str) -> list[int]:
        return [self.symbols.get(each, UNKNOWN) for each in text]


def gather(values: Tensor, places: Tensor, axis: int = 0) -> Tensor:
    """`ops.take` allows negative places, and for that would put eight times the nodes into a traced graph."""
    if isinstance(places, keras.KerasTensor):
        return ops.take(values, places, axis=axis)
    return tf.gather(values, places, axis=axis)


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


def split_in_keras(alphabet: Alphabet, cells: keras.KerasTensor) -> keras.KerasTensor:
    """`cells` is [cells, 1]."""
    vocabulary = ["[END]", *alphabet.characters]
    ragged = keras.layers.TextVectorization(
        standardize=None, split="character", vocabulary=vocabulary, ragged=True
    )(cells)
    ends = ops.zeros_like(cells, "int64") + END
    return ops.reshape(ops.concatenate([ragged, ends], axis=1), (-1,))


def lookup_table(alphabet: Alphabet) -> Any:
    points = tf.constant([ord(each) for each in alphabet.characters], tf.int64)
    codes = tf.range(FIRST_CHARACTER, FIRST_CHARACTER + len(points), dtype=tf.int64)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(points, codes), UNKNOWN)


def split_in_tensorflow(table: Any, cells: tf.Tensor) -> tf.Tensor:
    """`table` is from `lookup_table`, and `cells` is flat. Keras' layer would take far longer to trace."""
    bounds, points = tf.raw_ops.UnicodeDecode(input=cells + " ", input_encoding="UTF-8")
    ends = bounds[1:] - 1
    codes = table.lookup(tf.cast(points, tf.int64))
    return tf.tensor_scatter_nd_update(codes, ends[:, None], tf.zeros_like(ends) + END)


# The tokenizer pads each string to the longest, so the cells are joined first, in pairs until one is left.
# They are joined twice, with different ends, since any one character could also be inside a cell.
SPLIT_IN_ONNX = f"""
split (string[cells] cells) => (int64[characters] codes)
<string[2, 1] closers = {{" ", "\t"}}, bool yes = {{1}}, int64 end = {{{END}}}, int64[1] flat = {{-1}}>
{{
    closed = StringConcat(cells, closers)
    joined = Loop("", yes, closed)
    <body = join (int64 turn, bool _, string[2, ?] parts) => (bool more, string[2, ?] pairs)
    <string[2, 1] nothing = {{"", ""}}, int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}>
    {{
        padded = Concat<axis = 1>(parts, nothing)
        count = Shape<start = 1>(parts)
        padded_count = Add(count, one)
        left = Slice(padded, zero, count, one, two)
        right = Slice(padded, one, padded_count, one, two)
        pairs = StringConcat(left, right)
        is_above_two = Greater(count, two)
        more = Squeeze(is_above_two)
    }}>
    characters = com.microsoft.Tokenizer<separators = [""], mark = 0, mincharnum = 1, pad_value = "">(joined)
    both = ai.onnx.ml.LabelEncoder<default_int64 = {UNKNOWN}>(characters)
    first, second = Split<axis = 0, num_outputs = 2>(both)
    is_inside = Equal(first, second)
    marked = Where(is_inside, first, end)
    codes = Reshape(marked, flat)
}}
"""


def split_in_onnx(alphabet: Alphabet) -> onnx.GraphProto:
    """From flat cells. Only ONNX Runtime has the tokenizer."""
    graph = onnx.parser.parse_graph(SPLIT_IN_ONNX)
    (lookup,) = (node for node in graph.node if node.op_type == "LabelEncoder")
    codes = range(FIRST_CHARACTER, FIRST_CHARACTER + len(alphabet.characters))
    lookup.attribute.append(onnx.helper.make_attribute("keys_strings", alphabet.characters))
    lookup.attribute.append(onnx.helper.make_attribute("values_int64s", list(codes)))
    return graph
