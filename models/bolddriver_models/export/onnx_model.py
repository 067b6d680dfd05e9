"""The ONNX file: the converted numeric model, behind ONNX's own lookups. Keras' do not convert."""

import keras
import onnx
import tensorflow as tf
import tf2onnx
from onnx import TensorProto, helper

from ..encoding.description import Encoding
from ..encoding.names import unique

OPSET = 18
ML_OPSET = 2


def to_onnx(encoding: Encoding, numeric: keras.Model) -> bytes:
    signature = [tf.TensorSpec(each.shape, each.dtype, each.name) for each in numeric.inputs]
    function = tf.function(lambda *inputs: numeric(list(inputs)), autograph=False)
    converted = tf2onnx.convert.from_function(function, signature, opset=OPSET)[0]
    # No input's name holds a slash, so none can clash with these.
    graph = onnx.compose.add_prefix_graph(converted.graph, "numeric/")
    vocabularies = {code.input: list(code.ranks) for code in encoding.categories}

    inputs, first = [], []
    for place, (entry, inner) in enumerate(zip(encoding.inputs, graph.input, strict=True)):
        kind = TensorProto.STRING if place in vocabularies else TensorProto.DOUBLE
        inputs.append(helper.make_tensor_value_info(entry.name, kind, ["rows", *(entry.shape or [1])]))
        if vocabulary := vocabularies.get(place):
            lookup = {
                "keys_strings": vocabulary,
                "values_int64s": range(1, len(vocabulary) + 1),
                "default_int64": 0,
            }
            first.append(
                helper.make_node("LabelEncoder", [entry.name], [inner.name], domain="ai.onnx.ml", **lookup)
            )
        else:
            first.append(helper.make_node("Identity", [entry.name], [inner.name]))

    outputs, last = [], []
    for name, inner in zip(
        ["probabilities" if encoding.target.classes else "value", "std"], graph.output, strict=False
    ):
        name = unique(name, [entry.name for entry in encoding.inputs])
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
