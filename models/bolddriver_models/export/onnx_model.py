"""The ONNX file. It is traced without TensorFlow."""

import json

import onnx
from onnx import helper

from bolddriver_tables.options import Description

from ..core.tensors import Tensor, using
from ..network.tracing import Graph
from ..serving.stored import StoredModel
from .characters import END, FIRST_CHARACTER, UNKNOWN, Alphabet
from .metadata import metadata, output_names
from .raw_columns import predictions
from .runtime import Runtime

OPSETS_WITH_STRINGS = {"": 20, "ai.onnx.ml": 2, "com.microsoft": 1}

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


def make(model: StoredModel, description: Description) -> bytes:
    encoding = model.encoding
    graph = Graph()
    inputs = [
        graph.input(code.name, object if code.dtype == "string" else code.dtype, code.shape or [1])
        for code in encoding.inputs
    ]
    with using(graph):
        outputs = predictions(model.formula, description.notations, inputs, OnnxRuntime(graph))
    file = graph.model(dict(zip(output_names(encoding), outputs, strict=False)), len(encoding.target.guess))
    helper.set_model_props(file, {name: json.dumps(value) for name, value in metadata(model, "onnx").items()})
    return file.SerializeToString()


class OnnxRuntime(Runtime):
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def split(self, alphabet: Alphabet, columns: list[Tensor]) -> Tensor:
        """Only ONNX Runtime has the tokenizer."""
        part = onnx.parser.parse_graph(SPLIT_IN_ONNX)
        (lookup,) = (node for node in part.node if node.op_type == "LabelEncoder")
        codes = range(FIRST_CHARACTER, FIRST_CHARACTER + len(alphabet.characters))
        lookup.attribute.append(helper.make_attribute("keys_strings", alphabet.characters))
        lookup.attribute.append(helper.make_attribute("values_int64s", list(codes)))
        cells = self._graph.reshape(self._graph.concatenate(columns, axis=1), (-1,))
        return self._graph.call(part, cells, OPSETS_WITH_STRINGS)
