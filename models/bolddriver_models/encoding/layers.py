"""The one definition of the encoding's arithmetic.

These functions run on real tensors to encode the training rows, and on symbolic ones to become the first
and last layers of the exported model. Numbers stay in float64 until they are centred, so that large ones
that differ in their last digits stay distinct.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from keras import ops

from ..backend import Tensor
from ..results import Input
from .description import CategoryCode, Encoding, TargetCode

LARGEST_INPUT = 3e38


def numbers_of(entry: Input, periods: Sequence[float], turnover: float, values: Tensor) -> Tensor:
    """An input as a row of numbers. A date adds its position within each period."""
    if entry.shape and len(entry.shape) > 1:
        return ops.reshape(values, (-1, math.prod(entry.shape)))
    if not periods:
        return values
    lengths, shifted = np.array(periods), values + turnover
    position = (shifted - ops.floor(shifted / lengths) * lengths) / lengths
    angle = ops.cast(position, "float32") * (2 * math.pi)
    circle = ops.cast(ops.concatenate([ops.sin(angle), ops.cos(angle)], axis=1), "float64")
    return ops.concatenate([values, position, circle], axis=1)


def encode(encoding: Encoding, inputs: Sequence[Tensor]) -> Tensor:
    """The features, from one tensor for each input, with categories already looked up."""
    numbers = [
        numbers_of(entry, encoding.cycles.get(position, ()), encoding.constants.turnover, values)
        for position, (entry, values) in enumerate(zip(encoding.inputs, inputs, strict=True))
        if entry.type != "category"
    ]
    parts = _number_features(encoding, _join(numbers)) if numbers else []
    if encoding.categories:
        places = _join([inputs[code.input] for code in encoding.categories])
        parts += _category_features(encoding.categories, places)
    return _join([ops.cast(part, "float32") for part in parts])


def decode(target: TargetCode, output: str, logits: Tensor) -> Tensor:
    """Probabilities that sum to 1, or values in the target's units."""
    values = ops.cast(logits, "float64")
    if output == "softmax":
        return ops.softmax(values)
    if output == "sigmoid":
        if target.classes and target.outputs == 1:
            values = ops.concatenate([-values, values], axis=1)
        values = 1.0 / (1.0 + ops.exp(-ops.clip(values, -500.0, 500.0)))
    if target.classes is None:
        return values * np.array(target.spread) + np.array(target.centre)
    if output == "linear":
        values = ops.clip(values, 1e-7, 1.0)
    return values / ops.sum(values, axis=1, keepdims=True)


def _number_features(encoding: Encoding, values: Tensor) -> list[Tensor]:
    codes = encoding.numbers
    constants = encoding.constants
    gaps = ops.isnan(values)
    values = ops.clip(
        ops.where(gaps, _array(code.fill for code in codes), values), -LARGEST_INPUT, LARGEST_INPUT
    )
    scaled = values
    if encoding.scaling != "none":
        scaled = (values - _array(code.centre for code in codes)) * _array(code.factor for code in codes)
    largest = constants.largest_unscaled if encoding.scaling == "none" else constants.largest_scaled
    scaled = ops.clip(scaled, -largest, largest)
    if encoding.scaling == "robust":
        scaled = scaled / ops.sqrt(1.0 + scaled * scaled / constants.soft_limit**2)
    parts = [scaled]

    if flagged := [index for index, code in enumerate(codes) if code.flags_gaps]:
        parts.append(ops.take(ops.cast(gaps, "float32"), np.array(flagged), axis=1))
    if sources := [index for index, code in enumerate(codes) for _ in code.edges[1:]]:
        lower = _array(edge for code in codes for edge in code.edges[:-1])
        upper = _array(edge for code in codes for edge in code.edges[1:])
        filled = (ops.take(values, np.array(sources), axis=1) - lower) / (upper - lower)
        levels = _array(level for code in codes for level in code.levels)
        parts.append((ops.clip(filled, 0.0, 1.0) - levels) * constants.code_height)
    if sources := [index for index, code in enumerate(codes) for _ in code.frequent]:
        frequent = _array(value for code in codes for value in code.frequent)
        # Close, not equal: a value must still be known after a trip through float32.
        distance = ops.abs(ops.take(values, np.array(sources), axis=1) - frequent)
        is_near = ops.less_equal(distance, _array(each for code in codes for each in code.tolerances))
        parts.append(ops.cast(is_near, "float32") * constants.code_height)
    return parts


def _category_features(codes: list[CategoryCode], places: Tensor) -> list[Tensor]:
    ranks_by_place = [[0, *code.ranks.values()] for code in codes]
    starts = np.cumsum([0, *map(len, ranks_by_place[:-1])])
    ranks = ops.take(np.concatenate(ranks_by_place, dtype=np.int32), places + starts)
    sources = np.array([index for index, code in enumerate(codes) for _ in range(code.one_hot)], np.int64)
    expected = np.concatenate([np.arange(1, code.one_hot + 1) for code in codes], dtype=np.int32)
    parts = [ops.equal(ops.take(ranks, sources, axis=1), expected)]

    if embedded := [index for index, code in enumerate(codes) if code.embedded]:
        sizes = np.array([codes[index].embedded for index in embedded], np.int32)
        ranks = ops.take(ranks, np.array(embedded), axis=1)
        first_rows = np.cumsum([0, *(sizes[:-1] + 1)], dtype=np.int32)
        parts.append(ranks * ops.cast(ops.less_equal(ranks, sizes), "int32") + first_rows)
    return parts


def _array(values: Iterable[float]) -> Any:
    return np.fromiter(values, np.float64)


def _join(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else ops.concatenate(parts, axis=1)
