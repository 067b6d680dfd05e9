"""The ONNX file: the converted numeric model, behind ONNX's own lookups. Keras' do not convert."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper
from tf2onnx.tfonnx import process_tf_graph

from ..data.encoding import Encoding
from .keras_model import output_names

OPSET = 18
ML_OPSET = 2


def to_onnx(encoding: Encoding, numeric: Any) -> bytes:
    """`numeric` is a concrete function without variables."""
    names = [[tensor.name for tensor in tensors] for tensors in (numeric.inputs, numeric.outputs)]
    # Unoptimised: that would take most of the time, and ONNX runtimes do it on loading.
    converted = process_tf_graph(
        numeric.graph,
        opset=OPSET,
        input_names=names[0],
        output_names=names[1],
        custom_op_handlers={"Erfc": (_one_minus_erf, [])},
    ).make_model("")
    # No input's name holds a slash, so none can clash with these.
    graph = onnx.compose.add_prefix_graph(converted.graph, "numeric/")

    inputs = []
    first = []
    for entry, inner in zip(encoding.inputs, graph.input, strict=True):
        kind = TensorProto.STRING if entry.dtype == "string" else TensorProto.DOUBLE
        inputs.append(helper.make_tensor_value_info(entry.name, kind, ["rows", *(entry.shape or [1])]))
        if entry.category:
            lookup: dict[str, Any] = {
                "keys_strings": list(entry.category.positions),
                "values_int64s": list(entry.category.positions.values()),
                "default_int64": 0,
            }
            first.append(
                helper.make_node("LabelEncoder", [entry.name], [inner.name], domain="ai.onnx.ml", **lookup)
            )
        else:
            first.append(helper.make_node("Identity", [entry.name], [inner.name]))

    outputs = []
    last = []
    for name, inner in zip(output_names(encoding), graph.output, strict=False):
        outputs.append(
            helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", len(encoding.target.guess)])
        )
        last.append(helper.make_node("Identity", [inner.name], [name]))

    return helper.make_model(
        helper.make_graph([*first, *graph.node, *last], "model", inputs, outputs, graph.initializer),
        opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", ML_OPSET)],
        ir_version=converted.ir_version,
        producer_name="bolddriver",
    ).SerializeToString()


def _one_minus_erf(graph: Any, node: Any, *_: Any) -> None:
    """GELU uses erfc, which ONNX lacks."""
    one = graph.make_const(f"{node.name}/one", np.array(1, np.float32))
    erf = graph.make_node("Erf", node.input)
    node.type = "Sub"
    graph.replace_inputs(node, [one.output[0], erf.output[0]])
