"""How a network's layers are wired, whatever holds their weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ..core.tensors import Tensor, ops
from .architecture import Architecture


class Signals(NamedTuple):
    logits: Tensor
    last_input: Tensor
    """What the last layer sees."""


class Layers(Protocol):
    def dense(self, layer: int, signal: Tensor, activation: str) -> Tensor: ...

    def vectors(self, rows: Tensor) -> Tensor:
        """Those at these rows of the learned table, side by side."""

    def join(self, first: Tensor, second: Tensor) -> Tensor: ...


@dataclass(frozen=True)
class StackedLayers:
    """K networks at once. Signals are [K, rows, units], or [1, rows, units] where all networks share them."""

    variables: Mapping[str, Tensor]
    """As `Architecture.variables` gives them."""

    def dense(self, layer: int, signal: Tensor, activation: str) -> Tensor:
        sums = (
            ops.matmul(signal, self.variables[f"kernel_{layer}"]) + self.variables[f"bias_{layer}"][:, None]
        )
        return activate(sums, activation)

    def vectors(self, rows: Tensor) -> Tensor:
        networks, count, size = self.variables["embeddings_0"].shape
        table = ops.reshape(self.variables["embeddings_0"], (-1, size))
        first_rows = count * np.arange(networks, dtype=np.int32)[:, None, None]
        return ops.reshape(ops.take(table, rows + first_rows, axis=0), (networks, -1, rows.shape[-1] * size))

    def join(self, first: Tensor, second: Tensor) -> Tensor:
        # Adding zeros gives each network its copy, where the count of rows is not known yet.
        zeros = ops.cast(np.zeros((self.variables["bias_0"].shape[0], 1, 1)), first.dtype)
        return ops.concatenate([first + zeros, second], axis=-1)


def forward(
    architecture: Architecture,
    variables: Mapping[str, Tensor],
    features: Tensor,
    masks: Sequence[Tensor] = (),
) -> Signals:
    """Of K networks, from features [K, rows, F] or [1, rows, F]. `masks` are dropout's."""
    return wire(architecture, StackedLayers(variables), features, masks)


def wire(
    architecture: Architecture, layers: Layers, features: Tensor, masks: Sequence[Tensor] = ()
) -> Signals:
    signal = first_input(architecture, layers, features)
    for layer in range(len(architecture.hidden)):
        hidden = layers.dense(layer, signal, architecture.activation)
        hidden = hidden * masks[layer] if masks else hidden
        signal = layers.join(signal, hidden) if architecture.shortcuts else hidden
    return Signals(layers.dense(len(architecture.hidden), signal, "linear"), signal)


def first_input(architecture: Architecture, layers: Layers, features: Tensor) -> Tensor:
    """The features, with a learned vector in place of each that names one."""
    if not architecture.embedded:
        return features
    plain, rows = ops.split(features, [architecture.features - architecture.embedded], axis=-1)
    return layers.join(plain, layers.vectors(ops.cast(rows, "int32")))


def activate(sums: Tensor, activation: str) -> Tensor:
    if activation == "gelu":
        return ops.gelu(sums, approximate=False)  # As Keras' layers have it.
    return sums if activation == "linear" else getattr(ops, activation)(sums)
