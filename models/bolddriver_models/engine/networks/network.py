"""K networks of one architecture, whose weights are one array [K, P]."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from ... import backend
from ...core.tensors import Tensor
from ...methods.optimizers.base import Kernel
from ...model.architecture import Architecture
from ...spec.networks import NetworkSettings
from .initializers import draw
from .layers import build_model, variable_names


class Network:
    """Calls a Keras model with rows of flat weights."""

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        self.model = build_model(architecture)
        self._masked_model = build_model(architecture, masked=True)
        self.layers = len(architecture.hidden) + 1
        self.shapes = architecture.shapes
        self._sizes = [math.prod(shape) for shape in self.shapes.values()]
        self.penalised = self._for_each_weight(
            [0.0 if name.startswith("bias") else gain for name, gain in architecture.gains.items()]
        )
        """What each flat weight is multiplied by in the penalty."""

    @property
    def hidden_kernels(self) -> tuple[Kernel, ...]:
        starts = dict(zip(self.shapes, accumulate(self._sizes, initial=0), strict=False))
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
        parts = ops.split(flat, np.cumsum(self._sizes)[:-1].tolist(), axis=1)
        return dict(zip(self.shapes, parts, strict=True))

    def variables(self, weights: Tensor) -> dict[str, Tensor]:
        """The Keras model's variables, each with K first."""
        values = {
            name: ops.reshape(part, (weights.shape[0], *self.shapes[name]))
            for name, part in self.split(weights).items()
        }
        if self.architecture.rescaled:
            values = {name: values[name] * gain for name, gain in self.architecture.gains.items()}
            values["kernel_0"] *= 1 + values.pop("scale_0")
        return values

    def layer_norms(self, flat: Tensor) -> Tensor:
        ends = np.cumsum(self._sizes)[1 : 2 * self.layers : 2].tolist()
        layers = (flat[:, start:end] for start, end in pairwise([0, *ends]))
        return ops.sqrt(ops.stack([ops.sum(each * each, axis=1) for each in layers], axis=1))

    def logits(self, weights: Tensor, features: Tensor, masks: Sequence[Tensor] = ()) -> Tensor:
        """[K, rows, outputs], from features [K, rows, F], or [1, rows, F] that all networks share."""
        model = self._masked_model if masks else self.model
        features = ops.broadcast_to(features, (weights.shape[0], *features.shape[1:]))

        def call(arguments: tuple[dict[str, Tensor], list[Tensor]]) -> Tensor:
            return self.call(*arguments, model)[0]

        arguments = self.variables(weights), [features, *masks]
        if weights.shape[0] > 1:
            return backend.vmap(call, arguments)
        only = keras.tree.map_structure(lambda each: ops.squeeze(each, 0), arguments)
        return ops.expand_dims(call(only), 0)

    def call(self, values: dict[str, Tensor], inputs: list[Tensor], model: keras.Model) -> list[Tensor]:
        return model.stateless_call([values[name] for name in variable_names(model)], [], inputs)[0]

    def host_variables(self, weights: NDArray[Any]) -> list[dict[str, NDArray[Any]]]:
        """Each network's variables, on the host."""
        values = self.variables(ops.convert_to_tensor(weights, self.architecture.dtype))
        arrays = {name: ops.convert_to_numpy(value) for name, value in values.items()}
        return [{name: array[place] for name, array in arrays.items()} for place in range(len(weights))]

    def _for_each_weight(self, values: Sequence[float]) -> NDArray[Any]:
        return np.repeat(np.array(values, self.architecture.dtype), self._sizes)


@lru_cache(maxsize=8)
def network_of(architecture: Architecture) -> Network:
    return Network(architecture)
