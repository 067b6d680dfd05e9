"""The model as a TensorFlow graph. It is traced once, for both the SavedModel and the ONNX file."""

from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from ..data.encoding import Encoding
from .keras_model import output_names


def trace(numeric: keras.Model) -> Any:
    """A concrete function with the weights as constants."""
    weights = numeric.get_weights()

    def call(*inputs: tf.Tensor) -> list[tf.Tensor]:
        constants = [tf.constant(each) for each in weights]
        return keras.tree.flatten(numeric.stateless_call(constants, [], list(inputs))[0])

    signature = [tf.TensorSpec(each.shape, each.dtype, each.name) for each in numeric.inputs]
    return tf.function(call, autograph=False).get_concrete_function(*signature)


def write_saved_model(encoding: Encoding, numeric: Any, folder: Path) -> None:
    """`serve` is called like the Keras model, and the default signature names its outputs."""
    module = tf.Module()
    module.lookups = {
        str(place): tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(
                list(code.positions), list(code.positions.values()), tf.string, tf.int64
            ),
            0,
        )
        for place, code in encoding.categories.items()
    }
    specs = {
        entry.name: tf.TensorSpec((None, *(entry.shape or [1])), entry.dtype, entry.name)
        for entry in encoding.inputs
    }

    def predict(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        values = [inputs[entry.name] for entry in encoding.inputs]
        for place, table in module.lookups.items():
            values[int(place)] = table.lookup(values[int(place)])
        return dict(zip(output_names(encoding), numeric(*values), strict=False))

    def serve(inputs: dict[str, tf.Tensor]) -> Any:
        outputs = list(predict(inputs).values())
        return outputs if len(outputs) > 1 else outputs[0]

    module.serve = tf.function(serve, input_signature=[specs], autograph=False)
    signature = tf.function(predict, input_signature=[specs], autograph=False)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder), signature, options)
