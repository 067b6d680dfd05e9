"""K networks of one architecture, whose weights are one array [K, P]."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.tensors import Tensor, backend, ops
from ..methods.optimizers.base import Kernel
from ..spec.networks import NetworkSettings
from .architecture import Architecture
from .initializers import draw
from .layers import forward


class Network:
    """In an interpreted program, the architecture's `features` and `outputs` are tensors."""

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        self.layers = len(architecture.hidden) + 1
        self.shapes = architecture.shapes
        self._sizes = architecture.sizes
        self._starts = list(accumulate(self._sizes, initial=0))

    @cached_property
    def penalised(self) -> NDArray[Any]:
        """What each flat weight is multiplied by in the penalty."""
        gains = self.architecture.gains
        return self._for_each_weight([0.0 if name.startswith("bias") else gains[name] for name in gains])

    @property
    def hidden_kernels(self) -> tuple[Kernel, ...]:
        starts = dict(zip(self.shapes, self._starts, strict=False))
        names = (f"kernel_{layer}" for layer in range(self.layers - 1))
        return tuple(Kernel(starts[name], *self.shapes[name]) for name in names)

    def initial_weights(self, settings: NetworkSettings, random: np.random.Generator) -> NDArray[Any]:
        values = {name: draw(settings, name, shape, random) for name, shape in self.shapes.items()}
        if self.architecture.rescaled:
            values[f"kernel_{self.layers - 1}"] *= 0
        flat = np.concatenate([value.ravel() for value in values.values()])
        gains = self._for_each_weight([*self.architecture.gains.values()])
        return (flat / gains).astype(self.architecture.dtype)

    def split(self, flat: Tensor) -> dict[str, Tensor]:
        return dict(zip(self.shapes, backend.split(flat, self._sizes), strict=True))

    def layer_norms(self, flat: Tensor) -> Tensor:
        layers = (flat[:, start:end] for start, end in pairwise(self._starts[: 2 * self.layers + 1 : 2]))
        return ops.sqrt(ops.stack([ops.sum(each * each, axis=1) for each in layers], axis=1))

    def logits(self, weights: Tensor, features: Tensor, masks: Sequence[Tensor] = ()) -> Tensor:
        """[K, rows, outputs], from features [K, rows, F], or [1, rows, F] that all networks share."""
        variables = self.architecture.variables_from_parts(backend.split(weights, self._sizes), ops)
        return forward(self.architecture, variables, features, masks).logits

    def host_variables(self, weights: NDArray[Any]) -> list[dict[str, NDArray[Any]]]:
        """Each network's variables, on the host."""
        arrays = self.architecture.variables(weights.astype(self.architecture.dtype), np)
        return [{name: array[place] for name, array in arrays.items()} for place in range(len(weights))]

    def _for_each_weight(self, values: Sequence[float]) -> NDArray[Any]:
        return np.repeat(np.array(values, self.architecture.dtype), self._sizes)


@lru_cache(maxsize=8)
def network_of(architecture: Architecture) -> Network:
    return Network(architecture)
