"""The SavedModel download: a TensorFlow graph from raw columns to predictions, with constant weights.

It has two entry points. `serve` takes a dict of tensors and answers like the Keras download: with one
tensor, or with a list if the model also gives a standard deviation. The default signature, which TensorFlow
Serving calls, answers with a dict of named outputs.
"""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import tensorflow as tf

from bolddriver_tables.options import Description

from ..core.tensors import Tensor
from ..serving.stored import StoredModel
from .characters import CELL_END, FIRST_CHARACTER, OTHER_CHARACTER, Alphabet, Codes
from .metadata import METADATA_FILE, metadata, output_names, with_metadata
from .raw_columns import predictions
from .runtime import Runtime


def make(model: StoredModel, description: Description) -> bytes:
    """Returns a zip of the SavedModel's folder, with a JSON file in it that says how to use the model.

    `description` is that of the training table. It tells how the table wrote its cells, so that the graph
    reads strings as the service does.
    """
    entries = model.encoding.inputs
    runtime = TensorFlowRuntime()

    def compute(inputs: dict[str, tf.Tensor]) -> list[tf.Tensor]:
        return predictions(
            model.networks, description.notations, [inputs[entry.name] for entry in entries], runtime
        )

    specs = {
        entry.name: tf.TensorSpec((None, *(entry.shape or [1])), entry.dtype, entry.name) for entry in entries
    }
    # Both entry points call this one trace. Tracing `compute` for each would make its look-up tables twice.
    traced = tf.function(compute, autograph=False).get_concrete_function(specs)

    def serve(inputs: dict[str, tf.Tensor]) -> Any:
        outputs = traced(inputs)
        return outputs if len(outputs) > 1 else outputs[0]

    def predict(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        # The last name is for the standard deviation, which only a Bayesian regression has.
        return dict(zip(output_names(model.encoding), traced(inputs), strict=False))

    module = tf.Module()
    # TensorFlow saves only the tables that it can reach from the module.
    module.tables = tuple(runtime.tables)
    module.serve = tf.function(serve, input_signature=[specs], autograph=False)
    signature = tf.function(predict, input_signature=[specs], autograph=False)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(module, f"{folder}/model", signature, options)
        archive = Path(shutil.make_archive(f"{folder}/archive", "zip", f"{folder}/model")).read_bytes()
    return with_metadata(
        archive, f"assets.extra/{METADATA_FILE}", metadata(model, description, "saved_model")
    )


class TensorFlowRuntime(Runtime):
    """Turns strings into the codes of their characters, from which the graph reads categories and texts.

    It decodes their UTF-8, and looks each code point up in a hash table.
    """

    def __init__(self) -> None:
        self.tables: list[Any] = []
        """The hash tables that tracing has made, which must be saved with the graph."""

    def split(self, alphabet: Alphabet, columns: list[Tensor]) -> Codes:
        # The table is made outside the traced function, so that it is filled once, when the model is loaded.
        with tf.init_scope():
            known = tf.constant([ord(each) for each in alphabet.characters], tf.int64)
            codes = tf.range(FIRST_CHARACTER, FIRST_CHARACTER + len(known), dtype=tf.int64)
            entries = tf.lookup.KeyValueTensorInitializer(known, codes)
            table = tf.lookup.StaticHashTable(entries, default_value=OTHER_CHARACTER)
        self.tables.append(table)
        cells = tf.reshape(tf.concat(columns, axis=1), [-1])
        # A blank is appended to each cell, and its code is then overwritten with CELL_END.
        bounds, points = tf.raw_ops.UnicodeDecode(input=cells + " ", input_encoding="UTF-8")
        ends = bounds[1:] - 1
        found = table.lookup(tf.cast(points, tf.int64))
        return tf.tensor_scatter_nd_update(found, ends[:, None], tf.zeros_like(ends) + CELL_END)
