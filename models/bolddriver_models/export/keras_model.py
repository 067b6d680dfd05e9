"""The Keras download: a functional model from raw columns to predictions.

It has only stock layers and operations, so `keras.saving.load_model` opens it without this package.
"""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
from keras import ops
from numpy.typing import NDArray

from bolddriver_tables.options import Description, Notation

from ..core.tensors import Tensor
from ..encoding.names import unique
from ..network.fitted import FittedNetworks
from ..network.layers import Signals, forward
from ..serving.stored import StoredModel
from .characters import CELL_END, Alphabet, Codes
from .metadata import METADATA_FILE, metadata, with_metadata
from .raw_columns import predictions, split_columns
from .runtime import Runtime


def make(model: StoredModel, description: Description) -> bytes:
    """Returns the `.keras` file, which is a zip, with a JSON file added that says how to use the model."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "model.keras"
        # A column's notation tells how the training table wrote its cells, such as which words meant a gap.
        _whole_model(model.networks, description.notations).save(file)
        return with_metadata(file.read_bytes(), METADATA_FILE, metadata(model, description, "keras"))


def _whole_model(networks: FittedNetworks, notations: Mapping[str, Notation]) -> keras.Model:
    """Builds a model with an input for each column, around an inner model that does the work.

    Names must be unique within a Keras model, and a column may be named like an operation, such as `split`.
    The inner model keeps the two apart. Keras takes milliseconds for each input of a model, so columns of
    one type and shape are concatenated on the way in, and are split again inside.
    """
    codes = networks.encoding.inputs
    inputs = {code.name: keras.Input(code.shape or (1,), dtype=code.dtype, name=code.name) for code in codes}
    alike: dict[tuple[str, tuple[int, ...]], list[str]] = defaultdict(list)
    for name, column in inputs.items():
        alike[column.dtype, column.shape].append(name)

    # `joined` has the outer model's concatenated columns, and `groups` the inner model's inputs for them.
    joined = []
    groups = []
    columns: dict[str, Tensor] = {}
    for number, ((dtype, shape), names) in enumerate(alike.items()):
        join = keras.layers.Concatenate(axis=1, dtype=dtype, name=unique(f"columns_{number}", inputs))
        joined.append(join([inputs[name] for name in names]))
        groups.append(keras.Input(joined[-1].shape[1:], dtype=dtype))
        columns |= zip(names, split_columns(groups[-1], len(names), shape[1]), strict=True)

    outputs = predictions(networks, notations, [columns[name] for name in inputs], KerasRuntime())
    results = keras.tree.flatten(keras.Model(groups, outputs, name=unique("predictions", inputs))(joined))
    return keras.Model(inputs, results if len(results) > 1 else results[0], name="model")


class KerasRuntime(Runtime):
    """Keeps large arrays as the weights of layers, since Keras would write a constant out as JSON text."""

    def split(self, alphabet: Alphabet, columns: list[Tensor]) -> Codes:
        cells = ops.reshape(ops.concatenate(columns, axis=1), (-1, 1))
        # The layer gives its vocabulary the codes from 2 on. The first entry matches no single character,
        # and is only there to reserve 2 for CELL_END.
        ragged = keras.layers.TextVectorization(
            standardize=None, split="character", vocabulary=["[END]", *alphabet.characters], ragged=True
        )(cells)
        # Flattening the ragged rows, each with an CELL_END appended, lays the cells end to end.
        ends = ops.zeros_like(cells, "int64") + CELL_END
        return ops.reshape(ops.concatenate([ragged, ends], axis=1), (-1,))

    def table(self, rows: NDArray[Any], name: str) -> Callable[[Tensor], Tensor]:
        return _embedding(rows, name)

    def product(self, values: Tensor, matrix: NDArray[Any], name: str) -> Tensor:
        layer = keras.layers.Dense(matrix.shape[1], use_bias=False, dtype=matrix.dtype.name, name=name)
        return _filled(layer, values.shape, matrix)(values)

    def run(self, networks: FittedNetworks, features: Tensor) -> Signals:
        """Builds each network of the ensemble as a model of its own, and stacks their outputs."""
        signals = []
        for place in range(len(networks.weights)):
            layers = KerasLayers({name: each[place] for name, each in networks.variables.items()})
            own = keras.Input(features.shape[1:], dtype="float32", name="features")
            outputs = forward(networks.architecture, layers, own)
            network = keras.Model(own, list(outputs), name=f"network_{place}")
            signals.append(network(features))
        return Signals(*(ops.stack(list(each)) for each in zip(*signals, strict=True)))


@dataclass(frozen=True)
class KerasLayers:
    """Gives `forward`, which connects a network's layers, stock Keras layers with one network's weights."""

    variables: Mapping[str, NDArray[Any]]

    def dense(self, layer: int, signal: Tensor, activation: str) -> Tensor:
        kernel, bias = self.variables[f"kernel_{layer}"], self.variables[f"bias_{layer}"]
        dense = keras.layers.Dense(
            len(bias), activation, kernel_initializer="zeros", dtype="float32", name=f"dense_{layer}"
        )
        return _filled(dense, signal.shape, kernel, bias)(signal)

    def vectors(self, rows: Tensor) -> Tensor:
        """Looks up the embedding of each embedded category, and lays them side by side."""
        table = self.variables["embeddings_0"].astype("float32")
        return ops.reshape(_embedding(table, "table_0")(rows), (-1, rows.shape[1] * table.shape[1]))

    def join(self, first: Tensor, second: Tensor) -> Tensor:
        return ops.concatenate([first, second], axis=1)


def _embedding(rows: NDArray[Any], name: str) -> keras.Layer:
    return _filled(keras.layers.Embedding(*rows.shape, "zeros", dtype=rows.dtype.name, name=name), None, rows)


def _filled(layer: keras.Layer, input_shape: tuple[int, ...] | None, *weights: NDArray[Any]) -> keras.Layer:
    """Builds the layer, and returns it with these weights in place of its initial ones."""
    layer.build(input_shape)
    layer.set_weights(weights)
    return layer
