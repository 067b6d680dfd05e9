"""A finished model's arithmetic, from looked-up columns to predictions.

It is written once, on `ops`. Traced, it is the graph that the service runs; every download wraps it too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.tensors import Tensor, ops, using
from ..encoding.encoding import Encoding
from .architecture import Architecture
from .layers import Signals, forward


class Posterior(NamedTuple):
    """A prediction's variance is `noise` + |(h, 1) · `root`|², where h is what the last layer sees.

    A root with more rows than that takes the features too, in front of h.
    """

    noise: float
    root: NDArray[np.float64]


class WeightHolder:
    """Holds the weights as constants of the graph. A Keras file needs them in layers instead."""

    def networks(self, formula: "Formula", features: Tensor) -> Signals:
        """Each with K first."""
        variables = {name: each.astype(np.float32, copy=False) for name, each in formula.variables.items()}
        return forward(formula.architecture, variables, ops.expand_dims(features, 0))

    def product(self, values: Tensor, matrix: NDArray[Any], name: str) -> Tensor:
        return ops.matmul(values, matrix)


@dataclass(frozen=True)
class Formula:
    encoding: Encoding
    architecture: Architecture
    weights: NDArray[Any]
    """A row for each network."""
    output: str
    """The output units' activation."""
    posterior: Posterior | None = None

    @cached_property
    def variables(self) -> dict[str, NDArray[Any]]:
        return self.architecture.variables(self.weights, np)

    def outputs(self, fed: Sequence[Tensor], holder: WeightHolder) -> list[Tensor]:
        """The mean prediction and any `std`, from a tensor for each array of `Encoding.feed`."""
        target = self.encoding.target
        features = self.encoding.encode(fed)
        logits, last_input = holder.networks(self, features)
        decoded = target.decode(ops.reshape(logits, (-1, target.outputs)), self.output)
        mean = ops.mean(ops.reshape(decoded, (len(self.weights), -1, len(target.guess))), axis=0)
        if self.posterior is None:
            return [mean]
        noise, root = self.posterior
        basis = ops.pad(ops.squeeze(last_input, 0), [[0, 0], [0, 1]], constant_values=1.0)
        if len(root) > self.architecture.shapes[f"kernel_{len(self.architecture.hidden)}"][0] + 1:
            basis = ops.concatenate([features, basis], axis=1)
        projected = holder.product(ops.cast(basis, "float64"), root, "posterior")
        variance = ops.sum(projected * projected, axis=1, keepdims=True) + np.array([noise])
        return [mean, ops.sqrt(variance) * np.array(target.spread)]

    def graph(self) -> bytes:
        """As ONNX. Its inputs are the arrays of `Encoding.feed`, in their order."""
        from .tracing import Graph

        graph = Graph()
        fed = [
            graph.input(f"input_{place}", "int64" if code.category else "float64", code.shape or [1])
            for place, code in enumerate(self.encoding.inputs)
        ]
        if self.encoding.statistics:
            fed.append(graph.input("statistics", "float64", [self.encoding.statistic_count]))
        with using(graph):
            outputs = dict(zip(("prediction", "std"), self.outputs(fed, WeightHolder()), strict=False))
        return graph.model(outputs, len(self.encoding.target.guess)).SerializeToString()
