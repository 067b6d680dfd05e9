"""Writing a network as a larger one that computes just the same.

A model's networks must share one architecture, but a search may pick networks of several sizes. So the
smaller ones are padded. An added unit gets weights of 0, and so feeds nothing. An added layer is an identity
matrix. That changes nothing only because the activation is ReLU, which passes on what another ReLU gave it.

So networks of unlike depths must use ReLU and have a hidden layer, and networks of unlike sizes must have no
shortcuts. Nothing here checks that.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .architecture import Architecture, FlatWeights
from .fitted import FittedNetworks


def stacked(models: Sequence[FittedNetworks]) -> FittedNetworks:
    """Put these models' networks one after another, each padded to the architecture of the largest."""
    largest = max(models, key=lambda each: each.architecture.size)
    weights = [padded(each.weights, each.architecture, largest.architecture) for each in models]
    return replace(largest, weights=np.concatenate(weights))


def padded(weights: FlatWeights, own: Architecture, larger: Architecture) -> FlatWeights:
    """Turn flat weights of the `own` architecture into those of a `larger` one, no narrower or shallower."""
    if own == larger:
        return weights
    count = len(weights)
    # A variable is its flat weights times a gain that may depend on its size, so the own gains come out here.
    parts = np.split(weights, own.starts[1:-1], axis=1)
    values = {
        name: part.reshape(count, *shape) * own.gains[name]
        for (name, shape), part in zip(own.shapes.items(), parts, strict=True)
    }
    # The output layer moves to the end, and identity layers fill the room that it leaves.
    last, new_last = len(own.hidden), len(larger.hidden)
    for kind in ("kernel", "bias"):
        values[f"{kind}_{new_last}"] = values.pop(f"{kind}_{last}")
    for layer in range(last, new_last):
        values[f"kernel_{layer}"] = np.eye(own.hidden[-1])[None]
        values[f"bias_{layer}"] = np.zeros((1, 0))  # It is empty, and so is padded to all zeros below.

    # Each variable goes into the first corner of an array of zeros, and is divided by its new gain.
    flat = []
    for name, shape in larger.shapes.items():
        room = np.zeros((count, *shape), weights.dtype)
        room[:, *map(slice, values[name].shape[1:])] = values[name] / larger.gains[name]
        flat.append(room.reshape(count, -1))
    return np.concatenate(flat, axis=1)
