"""The forward pass: how a network's layers are wired, whatever holds their weights.

`forward` knows only the order of the layers. A `Layers` does the arithmetic. `StackedLayers` runs many
networks at once, for training, scoring and the ONNX graph. It is written on `ops`, which stands for
`keras.ops`, NumPy or that graph in turn. The Keras download has a `Layers` of its own, made of Keras' layers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Protocol

import numpy as np

from ..core.tensors import Tensor, ops
from .architecture import Architecture

Signal = Annotated[Tensor, "networks rows units"]
"""What flows between layers. Its first axis is 1 long where all networks share it, as they do the features.
With Keras' layers, which hold one network each, there is no such axis."""


class Signals(NamedTuple):
    """What a forward pass gives."""

    logits: Signal
    last_input: Signal
    """This is what the last layer sees. Bayesian error bars are computed from it."""


class Layers(Protocol):
    """The three operations that a network is made of."""

    def dense(self, layer: int, signal: Signal, activation: str) -> Signal:
        """Apply the dense layer with this number, from 0, and then the activation."""

    def vectors(self, rows: Signal) -> Signal:
        """Replace each number in `rows` by the learned vector in that row of the table, side by side."""

    def join(self, first: Signal, second: Signal) -> Signal:
        """Put two signals side by side."""


@dataclass(frozen=True)
class StackedLayers:
    """The layers of several networks, which run at once as batched matrix products."""

    variables: Mapping[str, Tensor]
    """These are as `Architecture.unflatten` gives them, with the networks on the first axis."""

    def dense(self, layer: int, signal: Signal, activation: str) -> Signal:
        kernel, bias = self.variables[f"kernel_{layer}"], self.variables[f"bias_{layer}"]
        return activate(ops.matmul(signal, kernel) + bias[:, None], activation)

    def vectors(self, rows: Signal) -> Signal:
        networks, count, size = self.variables["embeddings_0"].shape
        table = ops.reshape(self.variables["embeddings_0"], (-1, size))
        # The networks' tables lie end to end, so that one lookup serves them all.
        first_rows = count * np.arange(networks, dtype=np.int32)[:, None, None]
        return ops.reshape(ops.take(table, rows + first_rows, axis=0), (networks, -1, rows.shape[-1] * size))

    def join(self, first: Signal, second: Signal) -> Signal:
        # Adding zeros gives each network its copy of a shared signal, even if the count of rows is unknown.
        zeros = ops.cast(np.zeros((self.variables["bias_0"].shape[0], 1, 1)), first.dtype)
        return ops.concatenate([first + zeros, second], axis=-1)


def forward(
    architecture: Architecture, layers: Layers, features: Signal, masks: Sequence[Signal] = ()
) -> Signals:
    """Send the features through the layers. `masks` are dropout's, one for each hidden layer.

    With `architecture.shortcuts`, a layer's units are appended to its inputs, so later layers see both.
    """
    signal = first_input(architecture, layers, features)
    for layer in range(len(architecture.hidden)):
        hidden = layers.dense(layer, signal, architecture.activation)
        hidden = hidden * masks[layer] if masks else hidden
        signal = layers.join(signal, hidden) if architecture.shortcuts else hidden
    return Signals(layers.dense(len(architecture.hidden), signal, "linear"), signal)


def first_input(architecture: Architecture, layers: Layers, features: Signal) -> Signal:
    """Give what the first layer sees: the features, with learned vectors in place of the embedded ones.

    Those are the last `architecture.embedded` features. Each holds a row number in the table of vectors.
    """
    if not architecture.embedded:
        return features
    plain, rows = ops.split(features, [architecture.features - architecture.embedded], axis=-1)
    return layers.join(plain, layers.vectors(ops.cast(rows, "int32")))


def activate(sums: Signal, activation: str) -> Signal:
    if activation == "gelu":
        return ops.gelu(sums, approximate=False)  # Keras' layers use the exact form too.
    return sums if activation == "linear" else getattr(ops, activation)(sums)
