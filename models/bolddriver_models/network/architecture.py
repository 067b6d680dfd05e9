"""A network's shape, and how its variables are laid out in one flat row of weights.

A *variable* is one named array of weights, such as a layer's matrix, which Keras calls its *kernel*. The
optimizers see only flat rows. A row holds each layer's kernel and bias in turn, then any table of learned
vectors (the categories' embeddings), and then any input scales:

    [ kernel_0 | bias_0 | kernel_1 | bias_1 | ... | embeddings_0 | scale_0 ]

The last layer gives the logits. The same class sizes a network that is only planned, so that an estimate and
the real network cannot disagree.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from ..core.on_host import on_host
from ..core.tensors import Tensor, as_float, ops
from ..encoding.constants import CONSTANTS, Constants
from ..encoding.encoding import Encoding
from ..spec import Spec
from ..spec.networks import Activation

FlatWeights = Annotated[NDArray[Any], "networks weights"]
"""All weights of several networks, with a row for each network."""


@dataclass(frozen=True)
class Architecture:
    """What it takes to lay out a network's weights and to wire its layers."""

    features: int
    """This is how many numbers the encoding makes of one row."""
    hidden: tuple[int, ...]
    """These are the hidden layers' counts of units."""
    outputs: int
    activation: Activation = "linear"
    """This is the hidden layers' activation. The last layer has none."""
    shortcuts: bool = False
    """With shortcuts, each layer sees the inputs and all layers before it."""
    rescaled: bool = False
    """A rescaled network is the same model in other coordinates, as in RealMLP (Holzmüller et al. 2024).

    Each kernel is its flat weights over √fan-in, so that one learning rate suits any width. Each of the first
    layer's inputs also has a learned scale, by which its row of the first kernel is multiplied.
    """
    embedded: int = 0
    """So many of the features, the last ones, are row numbers in the table of learned vectors."""
    vectors: int = 0
    """This is how many rows that table has. All embedded columns share it."""
    dtype: str = "float32"
    constants: Constants = CONSTANTS

    @classmethod
    def of(cls, spec: Spec, encoding: Encoding, hidden: tuple[int, ...]) -> Self:
        """Make a job's architecture. `hidden` is given apart, since a cascade grows layers as it trains."""
        # Each embedded column has one more vector, which its rare and unknown categories share.
        embedded = [code.embedded + 1 for code in encoding.categories.values() if code.embedded]
        return cls(
            features=len(encoding.owners),
            hidden=hidden,
            outputs=encoding.target.outputs,
            activation=spec.network.activation,
            shortcuts=spec.network.shortcuts,
            rescaled=spec.network.rescaled,
            embedded=len(embedded),
            vectors=sum(embedded),
            dtype=spec.dtype,
            constants=encoding.constants,
        )

    @property
    def fan_in(self) -> int:
        """This is how many inputs the first layer has, once each embedded feature has become its vector."""
        return self.features + self.embedded * (self.constants.embedding_size - 1)

    @property
    def activations(self) -> int:
        """This is how many values one row gives rise to in one network. Chunks of rows are sized by it."""
        return self.features + sum(self.hidden) + self.outputs

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """These are the variables' shapes by name, in the order that they take in a flat row."""
        shapes: dict[str, tuple[int, ...]] = {}
        fan_in = self.fan_in
        for layer, units in enumerate((*self.hidden, self.outputs)):
            shapes |= {f"kernel_{layer}": (fan_in, units), f"bias_{layer}": (units,)}
            fan_in = fan_in + units if self.shortcuts else units
        if self.embedded:
            shapes["embeddings_0"] = (self.vectors, self.constants.embedding_size)
        if self.rescaled:
            shapes["scale_0"] = (self.fan_in, 1)
        return shapes

    @property
    def sizes(self) -> list[int]:
        """These are the variables' counts of weights, in order."""
        return [math.prod(shape) for shape in self.shapes.values()]

    @property
    def size(self) -> int:
        """This is how many weights one network has."""
        return sum(self.sizes)

    @property
    def gains(self) -> dict[str, float]:
        """A variable is its flat weights times a fixed *gain*, which is 1 unless the network is rescaled.

        There a kernel's gain is 1 / √fan-in, and the other variables' gains are constants.
        """
        if not self.rescaled:
            return dict.fromkeys(self.shapes, 1.0)
        fixed = {
            "scale": self.constants.scale_gain,
            "bias": self.constants.bias_gain,
            "embeddings": self.constants.embedding_gain,
        }
        return {
            name: fixed.get(name.split("_")[0], as_float(shape[0]) ** -0.5)
            for name, shape in self.shapes.items()
        }

    @property
    def starts(self) -> list[int]:
        """These are the indices at which each variable starts in a flat row, and at which the row ends."""
        return list(accumulate(self.sizes, initial=0))

    def for_each_weight(self, by_variable: Iterable[float]) -> Annotated[NDArray[Any], "weights"]:
        """Repeat one number for each variable, so that there is one for each weight."""
        return np.repeat(np.fromiter(by_variable, self.dtype), self.sizes)

    @on_host()
    def unflatten(self, weights: FlatWeights) -> dict[str, Annotated[NDArray[Any], "networks ..."]]:
        """Turn flat NumPy weights into the kernels, biases and vectors that the forward pass uses."""
        return self.variables_from_parts(np.split(weights, self.starts[1:-1], axis=1))

    def variables_from_parts(
        self, parts: Sequence[Annotated[Tensor, "networks size"]]
    ) -> dict[str, Annotated[Tensor, "networks ..."]]:
        """Shape flat weights that are split by variable already, and fold the gains and input scales in."""
        named = zip(self.shapes.items(), parts, strict=True)
        values = {name: ops.reshape(part, (part.shape[0], *shape)) for (name, shape), part in named}
        if not self.rescaled:
            return values
        gains = self.gains
        # A scale is held as its difference from 1, so that a flat weight of 0 leaves its input as it is.
        gains["kernel_0"] *= 1 + values.pop("scale_0") * gains["scale_0"]
        return {name: value * gains[name] for name, value in values.items()}
