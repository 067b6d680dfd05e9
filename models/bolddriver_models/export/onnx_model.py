"""The ONNX file: the converted graphs, behind ONNX's own way of splitting strings."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper
from tf2onnx.tfonnx import process_tf_graph

from ..data.encoding import Encoding
from ..model.numeric_graph import PREFIX
from .characters import Alphabet, split_in_onnx
from .metadata import output_names
from .saved_model import Graphs
from .spellings import Spellings
from .statistics import StatisticsReader

OPSET = 18
OPSETS_WITH_STRINGS = {"": 20, "ai.onnx.ml": 2, "com.microsoft": 1}
POSITIONS = "strings/positions"


def to_onnx(encoding: Encoding, graphs: Graphs, metadata: dict[str, Any]) -> bytes:
    numeric = _converted(graphs.numeric, PREFIX, Erfc=_one_minus_erf)
    inputs = []
    nodes = []
    for entry, inner in zip(encoding.inputs, numeric.input, strict=False):
        kind = TensorProto.STRING if entry.dtype == "string" else TensorProto.DOUBLE
        inputs.append(helper.make_tensor_value_info(entry.name, kind, ["rows", *(entry.shape or [1])]))
        if not entry.category:
            nodes.append(helper.make_node("Identity", [entry.name], [inner.name]))

    parts = [numeric]
    if spellings := graphs.spellings:
        strings = [inputs[place].name for place in spellings.places]
        positions = [numeric.input[place].name for place in spellings.places]
        parts.insert(0, _reading(spellings, graphs.positions, strings, positions))
    if reader := graphs.reader:
        strings = [inputs[place].name for place in reader.places]
        parts.insert(1, _statistics(reader, graphs.statistics, strings, numeric.input[-1].name))
    nodes += [node for part in parts for node in part.node]

    outputs = []
    for name, inner in zip(output_names(encoding), numeric.output, strict=False):
        outputs.append(
            helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", len(encoding.target.guess)])
        )
        nodes.append(helper.make_node("Identity", [inner.name], [name]))

    constants = [each for part in parts for each in part.initializer]
    opsets = [
        helper.make_opsetid(*each) for each in (OPSETS_WITH_STRINGS if spellings else {"": OPSET}).items()
    ]
    model = helper.make_model(
        helper.make_graph(nodes, "model", inputs, outputs, constants),
        opset_imports=opsets,
        ir_version=helper.find_min_ir_version_for(opsets[:1]),
        producer_name="bolddriver",
    )
    helper.set_model_props(model, {name: json.dumps(value) for name, value in metadata.items()})
    return model.SerializeToString()


def _reading(
    spellings: Spellings, function: Any, strings: Sequence[str], positions: Sequence[str]
) -> onnx.GraphProto:
    """The nodes between the tensors of these names."""
    look_up = _converted(function, "spellings/", LowerBound=partial(_exact_matches, spellings))
    split = _splitting(spellings.alphabet, "characters/", strings, look_up.input[0].name)
    nodes = [
        *split.node,
        *look_up.node,
        helper.make_node("Identity", [look_up.output[0].name], [POSITIONS]),
        helper.make_node("Split", [POSITIONS], positions, axis=1, num_outputs=len(positions)),
    ]
    return helper.make_graph(nodes, "reading", [], [], [*split.initializer, *look_up.initializer])


def _statistics(
    reader: StatisticsReader, function: Any, strings: Sequence[str], output: str
) -> onnx.GraphProto:
    look_up = _converted(function, "statistics/")
    parts = [look_up]
    if reader.alphabet:
        parts.insert(0, _splitting(reader.alphabet, "letters/", strings, look_up.input[1].name))
    nodes = [
        helper.make_node("Identity", [POSITIONS], [look_up.input[0].name]),
        *(node for part in parts for node in part.node),
        helper.make_node("Identity", [look_up.output[0].name], [output]),
    ]
    return helper.make_graph(
        nodes, "statistics", [], [], [each for part in parts for each in part.initializer]
    )


def _splitting(alphabet: Alphabet, prefix: str, strings: Sequence[str], codes: str) -> onnx.GraphProto:
    split = onnx.compose.add_prefix_graph(split_in_onnx(alphabet), prefix)
    nodes = [
        helper.make_node("Concat", strings, [f"{prefix}strings/table"], axis=1),
        helper.make_node("Constant", [], [f"{prefix}strings/flat"], value_ints=[-1]),
        helper.make_node(
            "Reshape", [f"{prefix}strings/table", f"{prefix}strings/flat"], [split.input[0].name]
        ),
        *split.node,
        helper.make_node("Identity", [split.output[0].name], [codes]),
    ]
    return helper.make_graph(nodes, "splitting", [], [], split.initializer)


def _converted(function: Any, prefix: str, **handlers: Callable[..., None]) -> onnx.GraphProto:
    """`function` is a concrete one without variables. `handlers` convert what tf2onnx cannot."""
    # Unoptimised: that would take most of the time, and ONNX runtimes do it on loading.
    converted = process_tf_graph(
        function.graph,
        opset=OPSET,
        input_names=[tensor.name for tensor in function.inputs],
        output_names=[tensor.name for tensor in function.outputs],
        custom_op_handlers={name: (handler, []) for name, handler in handlers.items()},
    )
    return onnx.compose.add_prefix_graph(converted.make_graph(""), prefix, inplace=True)


def _one_minus_erf(graph: Any, node: Any, *_: Any) -> None:
    """GELU uses erfc, which ONNX lacks."""
    one = graph.make_const(f"{node.name}/one", np.array(1, np.float32))
    erf = graph.make_node("Erf", node.input)
    node.type = "Sub"
    graph.replace_inputs(node, [one.output[0], erf.output[0]])


def _exact_matches(spellings: Spellings, graph: Any, node: Any, *_: Any) -> None:
    """ONNX has no binary search. A lookup does as well, since any place will do for a key that is absent."""
    table = {"keys_int64s": spellings.keys.tolist(), "values_int64s": range(len(spellings.keys))}
    # From before TensorFlow's reshape to a matrix, which in ONNX would fail on no rows.
    keys = node.inputs[1].input[:1]
    found = graph.make_node("LabelEncoder", keys, attr=table | {"default_int64": 0}, domain="ai.onnx.ml")
    node.type = "Cast"
    node.set_attr("to", TensorProto.INT32)
    graph.replace_inputs(node, found.output)
