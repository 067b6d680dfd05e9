"""What makes a training step differ from the plain objective: distortion, input noise and dropout."""

from dataclasses import dataclass

from keras import ops

from .. import backend
from ..core.tensors import Tensor, is_used
from ..encoding.encoding import Image
from ..methods.hyperparameters import Noise
from ..methods.randomness import derive, normal, uniform
from ..network.architecture import Architecture
from .augment import distort
from .batches import Chunk


@dataclass(frozen=True)
class NoiseSource:
    noise: Noise
    architecture: Architecture
    image: Image | None
    key: Tensor

    def apply(self, chunk: Chunk) -> tuple[Tensor, list[Tensor]]:
        """The features to train on, and a mask for each hidden layer if there is dropout."""
        key = derive(self.key, chunk.start)
        features = chunk.features
        _, rows, width = ops.shape(features)
        dtype = self.architecture.dtype
        if self.image and self.noise.distortion:
            features = distort(features, self.image, self.noise.distortion, derive(key, 0))
        if is_used(self.noise.inputs):
            is_number = ops.cast(ops.arange(width, dtype="int32") < width - self.architecture.embedded, dtype)
            features += (
                normal(derive(key, 1), (rows, width), dtype) * self.noise.inputs[:, :, None] * is_number
            )
        if not is_used(self.noise.dropout):
            return features, []
        return features, backend.fused(_dropout_masks)(
            key, self.noise.dropout, rows, self.architecture.hidden
        )


def _dropout_masks(key: Tensor, dropout: Tensor, rows: Tensor, hidden: tuple[int, ...]) -> list[Tensor]:
    dropout = dropout[:, :, None]
    masks = []
    for layer, units in enumerate(hidden):
        kept = uniform(derive(key, 2 + layer), (rows, units), dropout.dtype) > 2 * dropout - 1
        masks.append(ops.cast(kept, dropout.dtype) * (1 / (1 - dropout)))
    return masks
