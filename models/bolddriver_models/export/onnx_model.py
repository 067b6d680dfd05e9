"""The ONNX download: a graph from raw columns to predictions.

It is made without TensorFlow. While `ops` stands for a tracing `Graph`, the code that all runnable formats
share writes ONNX nodes in place of computing. Only the splitting of strings is written in ONNX by hand.
"""

import json

import onnx
from onnx import helper

from bolddriver_tables.options import Description

from ..core.tensors import Tensor, using
from ..network.tracing import Graph
from ..serving.stored import StoredModel
from .characters import CELL_END, FIRST_CHARACTER, OTHER_CHARACTER, Alphabet, Codes
from .metadata import metadata, output_names
from .raw_columns import predictions
from .runtime import Runtime

OPSETS_WITH_STRINGS = {"": 20, "ai.onnx.ml": 2, "com.microsoft": 1}
"""These are the versions of the sets of operators that the graph below needs. "" is the standard set."""

# This graph, in ONNX's text syntax, turns strings into one flat sequence of character codes.
#
# The tokenizer pads each string to the longest, so one long cell would cost memory for every row. The cells
# are therefore joined into one string first, by a loop that joins neighbours until one is left.
#
# No character can mark a cell's end, since any could also be inside a cell. So the cells are joined twice,
# closed once by a blank and once by a tab. The ends are where the two results differ:
#
#     cells    "a b", "c"
#     first     a  ␣  b  ␣    c  ␣
#     second    a  ␣  b  tab  c  tab
#     codes     a  ␣  b  end  c  end
SPLIT_IN_ONNX = f"""
split (string[cells] cells) => (int64[characters] codes)
<string[2, 1] closers = {{" ", "\t"}}, bool yes = {{1}}, int64 end = {{{CELL_END}}}, int64[1] flat = {{-1}}>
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
    both = ai.onnx.ml.LabelEncoder<default_int64 = {OTHER_CHARACTER}>(characters)
    first, second = Split<axis = 0, num_outputs = 2>(both)
    is_inside = Equal(first, second)
    marked = Where(is_inside, first, end)
    codes = Reshape(marked, flat)
}}
"""


def make(model: StoredModel, description: Description) -> bytes:
    """Returns the file. Each field of `metadata`, which says how to use it, is a property that holds JSON.

    `description` is that of the training table. It tells how the table wrote its cells, so that the graph
    reads strings as the service does.
    """
    encoding = model.encoding
    graph = Graph()
    inputs = [
        graph.input(code.name, object if code.dtype == "string" else code.dtype, code.shape or [1])
        for code in encoding.inputs
    ]
    with using(graph):
        outputs = predictions(model.networks, description.notations, inputs, OnnxRuntime(graph))
    file = graph.model(dict(zip(output_names(encoding), outputs, strict=False)), len(encoding.target.guess))
    helper.set_model_props(
        file, {name: json.dumps(value) for name, value in metadata(model, description, "onnx").items()}
    )
    return file.SerializeToString()


class OnnxRuntime(Runtime):
    """Splits strings with the `Tokenizer` operator, which only ONNX Runtime has."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def split(self, alphabet: Alphabet, columns: list[Tensor]) -> Codes:
        """Fills the alphabet into the look-up node of `SPLIT_IN_ONNX`, and adds that graph to the model's."""
        part = onnx.parser.parse_graph(SPLIT_IN_ONNX)
        (lookup,) = (node for node in part.node if node.op_type == "LabelEncoder")
        codes = range(FIRST_CHARACTER, FIRST_CHARACTER + len(alphabet.characters))
        lookup.attribute.append(helper.make_attribute("keys_strings", alphabet.characters))
        lookup.attribute.append(helper.make_attribute("values_int64s", list(codes)))
        cells = self._graph.reshape(self._graph.concatenate(columns, axis=1), (-1,))
        return self._graph.call(part, cells, OPSETS_WITH_STRINGS)
