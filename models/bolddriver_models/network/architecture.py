"""A network's shape: the one formula for its size, whether estimated or real."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Self

from ..core.tensors import Tensor, as_float
from ..encoding.constants import CONSTANTS, Constants
from ..encoding.encoding import Encoding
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
    """The same model in other coordinates (RealMLP, Holzmüller et al. 2024). Each kernel is its flat weights
    over √fan-in, so that one rate suits any width, and each input's learned scale folds into the first."""
    embedded: int = 0
    """How many of the features, the last ones, are rows in a table of learned vectors."""
    vectors: int = 0
    dtype: str = "float32"
    constants: Constants = CONSTANTS

    @classmethod
    def of(cls, spec: Spec, encoding: Encoding, hidden: tuple[int, ...]) -> Self:
        """`hidden` is given apart, since a cascade's spec does not tell how far it has grown."""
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
        """The first layer's."""
        return self.features + self.embedded * (self.constants.embedding_size - 1)

    @property
    def activations(self) -> int:
        """The values that one row gives rise to, which is what a chunk of rows is sized by."""
        return self.features + sum(self.hidden) + self.outputs

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The variables, in the order that they take in a flat row of weights."""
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
        return [math.prod(shape) for shape in self.shapes.values()]

    @property
    def size(self) -> int:
        return sum(self.sizes)

    @property
    def gains(self) -> dict[str, float]:
        """What each variable's flat weights are multiplied by to give the model's."""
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

    def variables(self, weights: Tensor, xp: Any) -> dict[str, Tensor]:
        """From flat weights, each with K first and with the gains folded in. `xp` is `numpy` or `ops`."""
        *starts, _ = accumulate(self.sizes)
        return self.variables_from_parts(xp.split(weights, starts, axis=1), xp)

    def variables_from_parts(self, parts: Sequence[Tensor], xp: Any) -> dict[str, Tensor]:
        """From flat weights that are split already."""
        named = zip(self.shapes.items(), parts, strict=True)
        values = {name: xp.reshape(part, (part.shape[0], *shape)) for (name, shape), part in named}
        if not self.rescaled:
            return values
        gains = self.gains
        gains["kernel_0"] *= 1 + values.pop("scale_0") * gains["scale_0"]
        return {name: value * gains[name] for name, value in values.items()}
