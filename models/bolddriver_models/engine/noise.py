"""What makes a training step differ from the plain objective: distortion, input noise and dropout."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from keras import ops

from ..backend import Tensor
from ..networks.architecture import Architecture
from .augment import Picture, distort
from .batches import Chunk
from .randomness import derive, normal, uniform
from .settings import is_used


@dataclass(frozen=True)
class Noise:
    settings: Any
    architecture: Architecture
    picture: Picture | None
    key: Tensor

    def apply(self, chunk: Chunk) -> tuple[Tensor, list[Tensor]]:
        """The features to train on, and a mask for each hidden layer if there is dropout."""
        shape, features, masks = self.architecture, chunk.features, []
        key, rows = derive(self.key, chunk.start), features.shape[1]
        if self.picture:
            features = distort(features, self.picture, self.settings.augment, derive(key, 0))
        if is_used(self.settings.input_noise):
            is_number = (np.arange(shape.features) < shape.features - shape.embedded).astype(shape.dtype)
            noise = normal(derive(key, 1), (rows, shape.features), shape.dtype)
            features += noise * self.settings.input_noise[:, :, None] * is_number
        if is_used(self.settings.dropout):
            dropout = self.settings.dropout[:, :, None]
            for layer, units in enumerate(shape.hidden):
                kept = uniform(derive(key, 2 + layer), (rows, units), shape.dtype) > 2 * dropout - 1
                masks.append(ops.cast(kept, shape.dtype) * (1 / (1 - dropout)))
        return features, masks
