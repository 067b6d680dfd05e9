"""A network's shape, and the Keras model that has it."""

from dataclasses import dataclass
from typing import Self

import keras
from keras import ops

from ..encoding.description import CONSTANTS, Constants, Encoding
from ..spec import Spec
from ..spec.networks import Activation


@dataclass(frozen=True)
class Architecture:
    features: int
    hidden: tuple[int, ...]
    outputs: int
    activation: Activation = "linear"
    shortcuts: bool = False
    rescaled: bool = False
    """Whether the optimizer sees the weights as the tabular recipe has them. See `Network`."""
    embedded: int = 0
    """How many of the features, the last ones, are rows in a table of learned vectors."""
    vectors: int = 0
    dtype: str = "float32"
    constants: Constants = CONSTANTS

    @classmethod
    def of(cls, spec: Spec, encoding: Encoding, hidden: tuple[int, ...] | None = None) -> Self:
        network = spec.network
        return cls(
            features=len(encoding.owners),
            hidden=getattr(network, "hidden", ()) if hidden is None else hidden,
            outputs=encoding.target.outputs,
            activation=network.activation,
            shortcuts=getattr(network, "shortcuts", network.type == "cascade"),
            rescaled=network.type == "tabular",
            embedded=len(encoding.embedded),
            vectors=sum(code.embedded + 1 for code in encoding.embedded),
            dtype="float64" if spec.optimizer.curvature or spec.regularization.bayesian else "float32",
            constants=encoding.constants,
        )

    @property
    def activations(self) -> int:
        """The values that one row gives rise to, which is what a chunk of rows is sized by."""
        return self.features + sum(self.hidden) + self.outputs

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The model's variables, in the order that they take in a flat row."""
        shapes: dict[str, tuple[int, ...]] = {}
        fan_in = self.features + self.embedded * (self.constants.embedding_size - 1)
        for layer, units in enumerate((*self.hidden, self.outputs)):
            shapes |= {f"kernel_{layer}": (fan_in, units), f"bias_{layer}": (units,)}
            fan_in = fan_in + units if self.shortcuts else units
        return shapes | (
            {"embeddings_0": (self.vectors, self.constants.embedding_size)} if self.embedded else {}
        )

    def build(self, name: str = "network", *, masked: bool = False) -> keras.Model:
        """From features to logits and to what the last layer sees. `masked` adds dropout masks as inputs."""
        features = keras.Input((self.features,), dtype=self.dtype, name="features")
        masks = [keras.Input((units,), dtype=self.dtype) for units in self.hidden if masked]
        signal = self._embed(features) if self.embedded else features
        for layer, units in enumerate(self.hidden):
            hidden = self._dense(layer, units, self.activation)(signal)
            hidden = hidden * masks[layer] if masked else hidden
            signal = ops.concatenate([signal, hidden], axis=1) if self.shortcuts else hidden
        logits = self._dense(len(self.hidden), self.outputs, "linear")(signal)
        return keras.Model([features, *masks], [logits, signal], name=name)

    def _dense(self, layer: int, units: int, activation: Activation) -> keras.Layer:
        return keras.layers.Dense(
            units, activation, kernel_initializer="zeros", dtype=self.dtype, name=f"dense_{layer}"
        )

    def _embed(self, features: keras.KerasTensor) -> keras.KerasTensor:
        table = keras.layers.Embedding(
            self.vectors, self.constants.embedding_size, "zeros", dtype=self.dtype, name="table_0"
        )
        plain, rows = ops.split(features, [self.features - self.embedded], axis=1)
        vectors = ops.reshape(
            table(ops.cast(rows, "int32")), (-1, self.embedded * self.constants.embedding_size)
        )
        return ops.concatenate([plain, vectors], axis=1)


def variable_names(model: keras.Model) -> list[str]:
    """The keys in `Architecture.shapes` of the model's variables, in Keras' order."""
    return [f"{each.name}_{layer.name.split('_')[1]}" for layer in model.layers for each in layer.weights]
