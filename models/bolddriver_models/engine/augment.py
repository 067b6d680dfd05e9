"""Random shifts, rotations and elastic distortions of images (Simard, Steinkraus and Platt 2003).

An image lies flattened in consecutive features of a row. For each pixel of the distorted image, we work out
the position in the original that it comes from, and interpolate between the four pixels around that position.

Several networks train side by side, along the first axis of every tensor. Each has its own random key, so
every network and every row gets a distortion of its own.
"""

import math
from typing import Annotated

import numpy as np
from keras import ops
from numpy.typing import NDArray

from ..core.shapes import PerNetwork
from ..core.tensors import Tensor, is_used
from ..encoding.encoding import Image
from ..methods.hyperparameters import Augment
from ..methods.randomness import derive, normal, uniform
from .examples import Features

Coordinates = Annotated[Tensor, "networks rows height width"]
"""For each pixel of each distorted image, one coordinate of the place that it is read from."""

KNOTS = 5
"""An elastic distortion draws displacements at a grid of points, its *knots*, with so many on each side."""
KNOT_REACH = 0.7
"""The standard deviation of the Gaussian that spreads a knot's displacement, in spacings between knots."""


def distort(features: Features, image: Image, distortion: Augment, key: PerNetwork) -> Features:
    """Give the features with the image in each row distorted at random. Other features stay as they are."""
    start, height, width, channels = image
    networks = key.shape[0]
    rows = features.shape[1]
    dtype = features.dtype
    features = ops.broadcast_to(features, (networks, *features.shape[1:]))

    def per_network(setting: Tensor) -> Tensor:
        return ops.reshape(ops.cast(setting, dtype), (-1, 1, 1, 1))

    def draw(stream: int, largest: Tensor) -> Tensor:
        """Draw a number between -`largest` and `largest` for each image. Each `stream` gives other ones."""
        return uniform(derive(key, stream), (rows, 1, 1), dtype) * per_network(largest)

    middle_y, middle_x = (height - 1) / 2, (width - 1) / 2
    down, across = (ops.cast(np.arange(size) - (size - 1) / 2, dtype) for size in (height, width))
    angle = draw(0, distortion.rotate) * (math.pi / 180)
    y = ops.cos(angle) * down[:, None] - ops.sin(angle) * across + draw(1, distortion.shift) + middle_y
    x = ops.sin(angle) * down[:, None] + ops.cos(angle) * across + draw(2, distortion.shift) + middle_x
    if is_used(distortion.elastic):
        knots = normal(derive(key, 3), (2, rows, KNOTS, KNOTS), dtype)
        across_width = ops.matmul(knots, ops.cast(_blend(width).T, dtype))
        field = ops.matmul(ops.cast(_blend(height), dtype), across_width)
        y += field[:, 0] * per_network(distortion.elastic)
        x += field[:, 1] * per_network(distortion.elastic)

    end = start + height * width * channels
    pixels = _sample(ops.reshape(features[:, :, start:end], (-1, channels)), y, x)
    pixels = ops.reshape(pixels, (networks, rows, -1))
    return ops.concatenate([features[:, :, :start], pixels, features[:, :, end:]], axis=2)


def _blend(size: int) -> Annotated[NDArray[np.float64], "pixels knots"]:
    """Make the Gaussian weights that spread the knots' displacements smoothly along one axis.

    They are normalised so that every pixel's displacement has variance 1.
    """
    distances = np.linspace(0, KNOTS - 1, size)[:, None] - np.arange(KNOTS)
    weights = np.exp(-0.5 * distances**2 / KNOT_REACH**2)
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)


def _sample(
    pixels: Annotated[Tensor, "pixels channels"], y: Coordinates, x: Coordinates
) -> Annotated[Tensor, "networks rows height width channels"]:
    """Read the images at fractional positions, by bilinear interpolation.

    `pixels` holds all images end to end. A position beyond the frame gets the value of the nearest edge.
    """
    networks, rows, height, width = y.shape
    y, x = ops.clip(y, 0, height - 1), ops.clip(x, 0, width - 1)
    top, left = ops.cast(y, "int32"), ops.cast(x, "int32")
    share_below, share_right = (y - ops.floor(y))[..., None], (x - ops.floor(x))[..., None]
    # This is where each image begins in `pixels`.
    first = ops.reshape(ops.arange(networks * rows, dtype="int32") * (height * width), (networks, rows, 1, 1))

    def along(line: Tensor) -> Tensor:
        """Interpolate from left to right within one line of pixels."""
        near = ops.take(pixels, first + line * width + left, axis=0)
        far = ops.take(pixels, first + line * width + ops.minimum(left + 1, width - 1), axis=0)
        return near + (far - near) * share_right

    upper, lower = along(top), along(ops.minimum(top + 1, height - 1))
    return upper + (lower - upper) * share_below
