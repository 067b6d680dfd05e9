"""The model as TensorFlow graphs. They are traced once, for both the SavedModel and the ONNX file."""

from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from ..data.encoding import Encoding
from .characters import lookup_table, split_in_tensorflow
from .metadata import output_names
from .spellings import Spellings
from .statistics import StatisticsReader


class Graphs:
    """Concrete functions, with the weights as constants."""

    def __init__(
        self, numeric: keras.Model, spellings: Spellings | None, reader: StatisticsReader | None
    ) -> None:
        self.numeric = _trace(numeric)
        self.spellings = spellings
        self.reader = reader
        self.statistics: Any = reader and _trace(reader.model)
        self.positions: Any = None
        if spellings:
            codes = tf.TensorSpec([None], tf.int64, "codes")
            self.positions = tf.function(spellings.positions, autograph=False).get_concrete_function(codes)


def _trace(model: keras.Model) -> Any:
    weights = model.get_weights()

    def call(*inputs: tf.Tensor) -> list[tf.Tensor]:
        constants = [tf.constant(each) for each in weights]
        return keras.tree.flatten(model.stateless_call(constants, [], list(inputs))[0])

    signature = [tf.TensorSpec(each.shape, each.dtype, each.name) for each in model.inputs]
    return tf.function(call, autograph=False).get_concrete_function(*signature)


def write_saved_model(encoding: Encoding, graphs: Graphs, folder: Path) -> None:
    """`serve` is called like the Keras model, and the default signature names its outputs."""
    module = tf.Module()
    if spellings := graphs.spellings:
        module.characters = lookup_table(spellings.alphabet)
    if (reader := graphs.reader) and reader.alphabet:
        module.letters = lookup_table(reader.alphabet)
    specs = {
        entry.name: tf.TensorSpec((None, *(entry.shape or [1])), entry.dtype, entry.name)
        for entry in encoding.inputs
    }

    def serve(inputs: dict[str, tf.Tensor]) -> Any:
        values = [inputs[entry.name] for entry in encoding.inputs]

        def codes(places: list[int], table: Any) -> tf.Tensor:
            cells = tf.reshape(tf.concat([values[place] for place in places], axis=1), [-1])
            return split_in_tensorflow(table, cells)

        if spellings:
            positions = graphs.positions(codes(spellings.places, module.characters))
            if reader:
                text = [codes(reader.places, module.letters)] if reader.alphabet else []
                values += graphs.statistics(positions, *text)
            columns = tf.split(positions, len(spellings.places), axis=1)
            for place, column in zip(spellings.places, columns, strict=True):
                values[place] = column
        outputs = graphs.numeric(*values)
        return outputs if len(outputs) > 1 else outputs[0]

    def predict(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        return dict(zip(output_names(encoding), tf.nest.flatten(serve(inputs)), strict=False))

    module.serve = tf.function(serve, input_signature=[specs], autograph=False)
    signature = tf.function(predict, input_signature=[specs], autograph=False)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder), signature, options)
