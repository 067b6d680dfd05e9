"""What the training loop needs of an architecture: initial weights, logits, and each layer's weights.

Several networks of one architecture train at once. Their weights are one array, with a flat row for each.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ..core.shapes import Weights
from ..core.tensors import Tensor, backend, ops
from ..methods.optimizers.base import Kernel
from ..spec.networks import NetworkSettings
from .architecture import Architecture
from .initializers import draw
from .layers import Signal, StackedLayers, forward


class Network:
    """Operations on the flat weights of any number of networks. It holds no weights itself.

    The training loop is compiled once, and may then serve tables of any width. The architecture's `features`
    and `outputs` are then tensors and not integers, and so are the sizes that follow from them.
    """

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        self.layers = len(architecture.hidden) + 1
        self.shapes = architecture.shapes
        self._sizes = architecture.sizes
        self._starts = architecture.starts

    @cached_property
    def penalty_gains(self) -> Annotated[NDArray[Any], "weights"]:
        """Each flat weight is multiplied by this in the weight penalty: its gain, or 0 for a bias.

        A *gain* is the fixed factor that turns a flat weight into the one that the layer uses.
        """
        gains = self.architecture.gains
        factors = (0.0 if name.startswith("bias") else gain for name, gain in gains.items())
        return self.architecture.for_each_weight(factors)

    @property
    def hidden_kernels(self) -> tuple[Kernel, ...]:
        """These are the start in a flat row and the shape of each hidden layer's matrix, as Muon needs."""
        starts = dict(zip(self.shapes, self._starts, strict=False))
        names = (f"kernel_{layer}" for layer in range(self.layers - 1))
        return tuple(Kernel(starts[name], *self.shapes[name]) for name in names)

    def initial_weights(
        self, settings: NetworkSettings, random: np.random.Generator
    ) -> Annotated[NDArray[Any], "weights"]:
        """Draw one network's flat weights."""
        values = {name: draw(settings, name, shape, random) for name, shape in self.shapes.items()}
        if self.architecture.rescaled:
            # With a last kernel of zeros, the network starts out by predicting a constant.
            values[f"kernel_{self.layers - 1}"] *= 0
        flat = np.concatenate([value.ravel() for value in values.values()])
        gains = self.architecture.for_each_weight(self.architecture.gains.values())
        return (flat / gains).astype(self.architecture.dtype)

    def split(self, flat: Weights) -> dict[str, Annotated[Tensor, "networks size"]]:
        """Cut flat weights into those of each variable, which stay flat."""
        return dict(zip(self.shapes, backend.split(flat, self._sizes), strict=True))

    def layer_norms(self, flat: Weights) -> Annotated[Tensor, "networks layers"]:
        """Give the Euclidean norm of each layer's part of flat weights, or of their gradient."""
        # A row begins with each layer's kernel and bias in turn, so every second variable starts a layer.
        layers = (flat[:, start:end] for start, end in pairwise(self._starts[: 2 * self.layers + 1 : 2]))
        return ops.sqrt(ops.stack([ops.sum(each * each, axis=1) for each in layers], axis=1))

    def logits(self, weights: Weights, features: Signal, masks: Sequence[Signal] = ()) -> Signal:
        """Run the networks on the device. `masks` are dropout's, one for each hidden layer."""
        variables = self.architecture.variables_from_parts(backend.split(weights, self._sizes))
        return forward(self.architecture, StackedLayers(variables), features, masks).logits
