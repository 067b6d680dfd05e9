"""Shifted, rotated and elastically distorted pictures (Simard, Steinkraus and Platt 2003)."""

import math
from typing import Any, NamedTuple

import numpy as np
from keras import ops
from numpy.typing import NDArray

from ..backend import Tensor
from .randomness import derive, normal, uniform
from .settings import is_used

KNOTS = 5
"""An elastic distortion blends this many independent displacements along each axis."""


class Picture(NamedTuple):
    start: int
    """The first pixel's place among the features."""
    height: int
    width: int
    channels: int


def distort(features: Tensor, picture: Picture, settings: Any, key: Tensor) -> Tensor:
    start, height, width, channels = picture
    networks, rows, dtype = key.shape[0], features.shape[1], features.dtype
    features = ops.broadcast_to(features, (networks, *features.shape[1:]))

    def scale(setting: Tensor) -> Tensor:
        return ops.reshape(ops.cast(setting, dtype), (-1, 1, 1, 1))

    def draw(stream: int, largest: Tensor) -> Tensor:
        return uniform(derive(key, stream), (rows, 1, 1), dtype) * scale(largest)

    down, across = (ops.cast(np.arange(size) - (size - 1) / 2, dtype) for size in (height, width))
    angle = draw(0, settings.rotate) * (math.pi / 180)
    y = ops.cos(angle) * down[:, None] - ops.sin(angle) * across + draw(1, settings.shift) + (height - 1) / 2
    x = ops.sin(angle) * down[:, None] + ops.cos(angle) * across + draw(2, settings.shift) + (width - 1) / 2
    if is_used(settings.elastic):
        knots = normal(derive(key, 3), (2, rows, KNOTS, KNOTS), dtype)
        field = ops.matmul(
            ops.cast(_blend(height), dtype), ops.matmul(knots, ops.cast(_blend(width).T, dtype))
        )
        y, x = y + field[:, 0] * scale(settings.elastic), x + field[:, 1] * scale(settings.elastic)

    end = start + height * width * channels
    pixels = _sample(ops.reshape(features[:, :, start:end], (-1, channels)), y, x)
    pixels = ops.reshape(pixels, (networks, rows, -1))
    return ops.concatenate([features[:, :, :start], pixels, features[:, :, end:]], axis=2)


def _blend(size: int) -> NDArray[np.float64]:
    """[size, KNOTS]: Gaussian weights that leave every pixel's displacement with variance 1."""
    weights = np.exp(-0.5 * (np.linspace(0, KNOTS - 1, size)[:, None] - np.arange(KNOTS)) ** 2 / 0.7**2)
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)


def _sample(pixels: Tensor, y: Tensor, x: Tensor) -> Tensor:
    """Bilinear interpolation. Beyond the frame, the edge goes on."""
    networks, rows, height, width = y.shape
    y, x = ops.clip(y, 0, height - 1), ops.clip(x, 0, width - 1)
    top, left = ops.cast(y, "int32"), ops.cast(x, "int32")
    down, right = (y - ops.floor(y))[..., None], (x - ops.floor(x))[..., None]
    first = ops.reshape(ops.arange(networks * rows, dtype="int32") * (height * width), (networks, rows, 1, 1))

    def along(line: Tensor) -> Tensor:
        near = ops.take(pixels, first + line * width + left, axis=0)
        far = ops.take(pixels, first + line * width + ops.minimum(left + 1, width - 1), axis=0)
        return near + (far - near) * right

    upper, lower = along(top), along(ops.minimum(top + 1, height - 1))
    return upper + (lower - upper) * down
