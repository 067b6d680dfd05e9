"""The randomness that a training step adds to the objective: distorted images, input noise and dropout.

All of it is derived from a key, so the same step always gets the same noise. Validation uses none.
"""

from dataclasses import dataclass
from typing import Annotated

from keras import ops

from .. import backend
from ..core.shapes import PerNetwork, Scalar
from ..core.tensors import Tensor, is_used
from ..encoding.encoding import Image
from ..methods.hyperparameters import Noise
from ..methods.randomness import derive, normal, uniform
from ..network.architecture import Architecture
from .augment import distort
from .batches import Chunk
from .examples import Features

DropoutMasks = list[Annotated[Tensor, "networks rows units"]]
"""For each hidden layer, what its activations are multiplied by."""


@dataclass(frozen=True)
class NoiseSource:
    """The noise of one training step."""

    noise: Noise
    architecture: Architecture
    image: Image | None
    key: PerNetwork

    def apply(self, chunk: Chunk) -> tuple[Features, DropoutMasks]:
        """Give the features to train on, and a dropout mask for each hidden layer if there is dropout."""
        # Each use derives its own key from this one: 0 for images, 1 for inputs, and from 2 on for layers.
        key = derive(self.key, chunk.start)
        features = chunk.features
        _, rows, width = ops.shape(features)
        dtype = self.architecture.dtype
        if self.image and self.noise.distortion:
            features = distort(features, self.image, self.noise.distortion, derive(key, 0))
        if is_used(self.noise.inputs):
            # The last features are indices of learned vectors, which noise would turn into other categories.
            is_number = ops.cast(ops.arange(width, dtype="int32") < width - self.architecture.embedded, dtype)
            drawn = normal(derive(key, 1), (rows, width), dtype)
            features += drawn * self.noise.inputs[:, :, None] * is_number
        if not is_used(self.noise.dropout):
            return features, []
        masks = backend.fused(_draw_masks)(key, self.noise.dropout, rows, self.architecture.hidden)
        return features, masks


def _draw_masks(key: PerNetwork, dropout: PerNetwork, rows: Scalar, hidden: tuple[int, ...]) -> DropoutMasks:
    """Draw masks that are 0 for a dropped unit, and scale the others up so that the mean stays the same."""
    dropout = dropout[:, :, None]
    masks = []
    for layer, units in enumerate(hidden):
        # `uniform` draws from -1 to 1.
        kept = uniform(derive(key, 2 + layer), (rows, units), dropout.dtype) > 2 * dropout - 1
        masks.append(ops.cast(kept, dropout.dtype) * (1 / (1 - dropout)))
    return masks
