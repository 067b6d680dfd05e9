"""Initial weights, drawn with NumPy so that they are the same on every device."""

import numpy as np
from numpy.typing import NDArray

from ..spec.networks import NetworkSettings

EMBEDDING_DEVIATION = 0.05
"""Learned vectors start small, so that a rare category, whose vector hardly trains, says little."""
SMALL_FIRST_LAYER = 0.25
"""A short training leaves much of the first layer as it was drawn, and that is noise in every
prediction. With `small_first` its weights are drawn at this share of their usual size.
"""


def draw(
    settings: NetworkSettings, variable: str, shape: tuple[int, ...], random: np.random.Generator
) -> NDArray[np.float64]:
    """Draw the initial values of a variable, such as `kernel_0`, by the scheme that `settings.init` names.

    `scaled` is LeCun's normal initialisation, `he` is He's normal one, and `glorot` is Glorot's uniform one.
    Those leave the biases at 0. A kernel's shape is (fan-in, units).

    The input scales always start at 0, which stands for a factor of 1.
    """
    kind = variable.split("_")[0]
    match kind, settings.init:
        case "embeddings", _:
            return random.normal(0, EMBEDDING_DEVIATION, shape)
        case "kernel" | "bias", "standard_normal":
            return random.normal(0, 1, shape)
        case "kernel" | "bias", "uniform":
            assert settings.init_scale
            return random.uniform(-settings.init_scale, settings.init_scale, shape)
        case "kernel", "small_first" if variable == "kernel_0":
            return random.normal(0, SMALL_FIRST_LAYER * shape[0] ** -0.5, shape)
        case "kernel", "scaled" | "small_first":
            return random.normal(0, shape[0] ** -0.5, shape)
        case "kernel", "he":
            return random.normal(0, (2 / shape[0]) ** 0.5, shape)
        case "kernel", "glorot":
            return random.uniform(-1, 1, shape) * (6 / sum(shape)) ** 0.5
    return np.zeros(shape)
