"""A spec's numbers as tensors with a value for each network, so that changing one compiles nothing.

A number that is 0 for every network stays a plain 0, and the code that it would scale can be left out.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from ..backend import Tensor
from ..spec.base import Part


def is_used(setting: Tensor) -> bool:
    return not (isinstance(setting, int | float) and setting == 0)


def stack(parts: Sequence[Part], dtype: str) -> dict[str, Any]:
    """The numbers of one part of K specs, each as [K, 1]."""
    numbers: dict[str, Any] = {}
    for field, value in parts[0]:
        values = [getattr(part, field) for part in parts]
        if isinstance(value, Part):
            numbers[field] = stack(values, dtype)
        elif parts[0].is_number(field) and any(values):
            numbers[field] = ops.convert_to_tensor(np.array(values, dtype)[:, None])
    return numbers


def fill(part: Part, numbers: dict[str, Any]) -> Any:
    nested = {
        field: fill(getattr(part, field), each) for field, each in numbers.items() if isinstance(each, dict)
    }
    return part.model_copy(update=numbers | nested)
