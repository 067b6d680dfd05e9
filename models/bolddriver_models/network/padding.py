"""A network as a larger one that computes just the same, so that unlike networks can share a model."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .architecture import Architecture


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
