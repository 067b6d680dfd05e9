"""The part of a model's ONNX file that comes after reading the strings.

The service starts there, as training does: it looks up each different spelling once, where the file has to
split every cell into characters.
"""

import onnx
from onnx import TensorProto, helper

from ..data.encoding import Encoding

PREFIX = "numeric/"
"""Of all its nodes and tensors. No input's name holds a slash, so none can clash with these."""


def input_name(place: int) -> str:
    return f"input_{place}"


def numeric_graph(onnx_file: bytes, encoding: Encoding) -> bytes:
    """Its inputs are the arrays of `Encoding.feed`, in their order."""
    model = onnx.load_from_string(onnx_file)
    graph = model.graph
    nodes = [node for node in graph.node if any(name.startswith(PREFIX) for name in (node.name, *node.input))]
    inputs = [
        helper.make_tensor_value_info(
            f"{PREFIX}{input_name(place)}:0",
            TensorProto.INT64 if code.category else TensorProto.DOUBLE,
            ["rows", *(code.shape or [1])],
        )
        for place, code in enumerate(encoding.inputs)
    ]
    if encoding.statistics:
        name = f"{PREFIX}{input_name(len(inputs))}:0"
        inputs.append(
            helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", encoding.statistic_count])
        )
    constants = [each for each in graph.initializer if each.name.startswith(PREFIX)]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, inputs, graph.output, constants))
    return model.SerializeToString()
