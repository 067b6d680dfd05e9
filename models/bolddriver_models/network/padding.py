"""A network as a larger one that computes just the same, so that unlike networks can share a model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .architecture import Architecture
from .fitted import FittedNetworks


def stacked(models: Sequence[FittedNetworks]) -> FittedNetworks:
    """Put these models' networks one after another, each padded to the architecture of the largest."""
    largest = max(models, key=lambda each: each.architecture.size)
    weights = [padded(each.weights, each.architecture, largest.architecture) for each in models]
    return replace(largest, weights=np.concatenate(weights))


def padded(weights: NDArray[Any], own: Architecture, larger: Architecture) -> NDArray[Any]:
    """[K, P] of `larger`. Added units feed nothing, and added layers pass on what a ReLU gave them."""
    if own == larger:
        return weights
    count = len(weights)
    parts = np.split(weights, np.cumsum([math.prod(shape) for shape in own.shapes.values()])[:-1], axis=1)
    values = {
        name: part.reshape(count, *shape) * own.gains[name]
        for (name, shape), part in zip(own.shapes.items(), parts, strict=True)
    }
    last, new_last = len(own.hidden), len(larger.hidden)
    for kind in ("kernel", "bias"):
        values[f"{kind}_{new_last}"] = values.pop(f"{kind}_{last}")
    for layer in range(last, new_last):
        values[f"kernel_{layer}"] = np.eye(own.hidden[-1])[None]
        values[f"bias_{layer}"] = np.zeros((1, 0))

    flat = []
    for name, shape in larger.shapes.items():
        room = np.zeros((count, *shape), weights.dtype)
        room[:, *map(slice, values[name].shape[1:])] = values[name] / larger.gains[name]
        flat.append(room.reshape(count, -1))
    return np.concatenate(flat, axis=1)
