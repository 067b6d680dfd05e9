"""The Keras download: a functional model from raw columns to predictions.

It has only stock layers and operations, so `keras.saving.load_model` opens it without this package. It is
made without Keras too: while `ops` stands for `KerasOps`, the formulas are noted down for `keras_file.py`.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.options import Description, Notation

from ..core.tensors import Tensor, ops, using
from ..encoding.names import unique
from ..network.fitted import FittedNetworks
from ..network.layers import Signals, forward
from ..serving.stored import StoredModel
from .characters import CELL_END, Alphabet, Codes
from .keras_file import LAYERS, Model, Operation, archive, symbolic_input
from .keras_operations import KerasOps
from .metadata import METADATA_FILE, metadata, with_metadata
from .raw_columns import predictions, split_columns
from .runtime import Runtime


def make(model: StoredModel, description: Description) -> bytes:
    """Returns the `.keras` file, which is a zip, with a JSON file added that says how to use the model."""
    with using(KerasOps()):
        # A column's notation tells how the training table wrote its cells, such as which words meant a gap.
        whole = _whole_model(model.networks, description.notations)
    return with_metadata(archive(whole), METADATA_FILE, metadata(model, description, "keras"))


def _whole_model(networks: FittedNetworks, notations: Mapping[str, Notation]) -> Model:
    """Builds a model with an input for each column, around an inner model that does the work.

    Names must be unique within a Keras model, and a column may be named like an operation, such as `split`.
    The inner model keeps the two apart. Keras takes milliseconds for each input of a model, so columns of
    one type and shape are concatenated on the way in, and are split again inside.
    """
    codes = networks.encoding.inputs
    inputs = {code.name: symbolic_input(code.name, code.dtype, code.shape or [1]) for code in codes}
    alike: dict[tuple[str, tuple[int, ...]], list[str]] = defaultdict(list)
    for code in codes:
        alike[code.dtype, inputs[code.name].shape].append(code.name)

    # `joined` has the outer model's concatenated columns, and `groups` the inner model's inputs for them.
    joined = []
    groups = []
    columns: dict[str, Tensor] = {}
    for number, ((dtype, shape), names) in enumerate(alike.items()):
        join = Operation(
            LAYERS, "Concatenate", {"axis": 1, "dtype": dtype}, unique(f"columns_{number}", inputs)
        )
        parts = [inputs[name] for name in names]
        joined.append(join(parts, example=np.hstack([part.example for part in parts])))
        groups.append(symbolic_input(f"group_{number}", dtype, joined[-1].shape[1:]))
        columns |= zip(names, split_columns(groups[-1], len(names), shape[1]), strict=True)

    outputs = predictions(networks, notations, [columns[name] for name in inputs], KerasRuntime())
    inner = Model(unique("predictions", inputs), groups, outputs)
    results = inner(joined, example=[output.example for output in outputs])
    return Model("model", inputs, results if len(results) > 1 else results[0])


class KerasRuntime(Runtime):
    """Keeps large arrays as the weights of layers, since Keras would write a constant out as JSON text."""

    def split(self, alphabet: Alphabet, columns: list[Tensor]) -> Codes:
        cells = ops.reshape(ops.concatenate(columns, axis=1), (-1, 1))
        # The layer gives its vocabulary the codes from 2 on. The first entry matches no single character,
        # and is only there to reserve 2 for CELL_END.
        vocabulary = ["[END]", *alphabet.characters]
        settings = {
            "standardize": None,
            "split": "character",
            "ngrams": None,
            "vocabulary": vocabulary,
            "ragged": True,
        }
        empty_cells = np.zeros((len(columns), 0), np.int64)
        ragged = Operation(LAYERS, "TextVectorization", settings)(cells, example=empty_cells)
        # Flattening the ragged rows, each with a CELL_END appended, lays the cells end to end.
        ends = ops.zeros_like(cells, "int64") + CELL_END
        return ops.reshape(ops.concatenate([ragged, ends], axis=1), (-1,))

    def table(self, rows: NDArray[Any], name: str) -> Callable[[Tensor], Tensor]:
        return _embedding(rows, name)

    def product(self, values: Tensor, matrix: NDArray[Any], name: str) -> Tensor:
        return _dense(values, "linear", name, matrix)

    def run(self, networks: FittedNetworks, features: Tensor) -> Signals:
        """Builds each network of the ensemble as a model of its own, and stacks their outputs."""
        signals = []
        for place in range(len(networks.weights)):
            layers = KerasLayers({name: each[place] for name, each in networks.variables.items()})
            own = symbolic_input("features", "float32", features.shape[1:])
            outputs = forward(networks.architecture, layers, own)
            network = Model(f"network_{place}", own, outputs)
            signals.append(network(features, example=[output.example for output in outputs]))
        return Signals(*(ops.stack(list(each)) for each in zip(*signals, strict=True)))


@dataclass(frozen=True)
class KerasLayers:
    """Gives `forward`, which connects a network's layers, stock Keras layers with one network's weights."""

    variables: Mapping[str, NDArray[Any]]

    def dense(self, layer: int, signal: Tensor, activation: str) -> Tensor:
        kernel, bias = self.variables[f"kernel_{layer}"], self.variables[f"bias_{layer}"]
        return _dense(signal, activation, f"dense_{layer}", kernel.astype("float32"), bias.astype("float32"))

    def vectors(self, rows: Tensor) -> Tensor:
        """Looks up the embedding of each embedded category, and lays them side by side."""
        table = self.variables["embeddings_0"].astype("float32")
        return ops.reshape(_embedding(table, "table_0")(rows), (-1, rows.shape[1] * table.shape[1]))

    def join(self, first: Tensor, second: Tensor) -> Tensor:
        return ops.concatenate([first, second], axis=1)


def _embedding(rows: NDArray[Any], name: str) -> Callable[[Tensor], Tensor]:
    """Makes a layer that holds these rows, and returns a function that looks some up in it."""
    entries, width = rows.shape
    sizes = {"input_dim": entries, "output_dim": width}
    settings = sizes | {"embeddings_initializer": "zeros", "dtype": rows.dtype.name}
    layer = Operation(LAYERS, "Embedding", settings, name, [rows])
    return lambda places: layer(places, example=rows[places.example])


def _dense(signal: Tensor, activation: str, name: str, kernel: NDArray[Any], *bias: NDArray[Any]) -> Tensor:
    """Sends the signal through a new layer with this kernel, and with a bias if one is given."""
    units = kernel.shape[1]
    settings = {
        "units": units,
        "activation": activation,
        "use_bias": bool(bias),
        "kernel_initializer": "zeros",
        "dtype": kernel.dtype.name,
    }
    layer = Operation(LAYERS, "Dense", settings, name, [kernel, *bias])
    return layer(signal, example=np.zeros((*signal.shape[:-1], units), kernel.dtype))
