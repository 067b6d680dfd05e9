"""Columns in which each cell is an array of numbers, such as an embedding or an image."""

import math
import sys
from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import NDArray

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_tables.table import Cells

from ...core.arrays import RowFeatures
from ...core.tensors import Tensor, ops
from ...spec import Spec
from ...spec.networks import Coding
from ..constants import Constants
from ..numbers import NumberCode, without_gaps
from .base import ColumnCode, Width


class ArrayColumn(ColumnCode):
    """Each element of an array is a number.

    In a flat array, each has a scale of its own, and may get bins. But all elements share one scale and get
    no bins if the array has several axes, or if it is a flat image that the spec augments. Pixels can then
    change places when the image is shifted or rotated.
    """

    type: Literal["array"] = "array"

    @classmethod
    def estimate(cls, column: Column, coding: Coding) -> Width:
        elements = math.prod(column.shape or [])
        # Pixels get neither bins nor frequent values. Other elements may have any count of distinct values.
        if _has_several_axes(column.shape):
            return Width.of_numbers(elements, column, coding, distinct=0)._replace(binned=0)
        return Width.of_numbers(elements, column, coding, distinct=sys.maxsize)

    def fit(self, cells: Cells, spec: Spec, findings: list[Finding]) -> None:
        if _has_several_axes(self.shape) or (spec.regularization.augment and image_shape(self.shape)):
            self.numbers = (_fit_pixels(cells.values),) * cells.values[0].size
        else:
            coding = spec.network.coding
            self.numbers = tuple(NumberCode.fit(each, spec.scaling.inputs, coding) for each in cells.values.T)

    def as_numbers(self, values: Tensor, constants: Constants) -> Tensor:
        return ops.reshape(values, (-1, len(self.numbers))) if _has_several_axes(self.shape) else values

    def as_scalar(self, features: RowFeatures) -> None:
        return None


def image_shape(shape: Sequence[int] | None) -> tuple[int, int, int] | None:
    """Gives the height, width and channels if cells of this shape can be read as images. A flat square of 8 ×
    8 or more can.
    """
    match shape:
        case [height, width]:
            return height, width, 1
        case [height, width, channels]:
            return height, width, channels
        case [pixels] if pixels >= 64 and math.isqrt(pixels) ** 2 == pixels:
            return math.isqrt(pixels), math.isqrt(pixels), 1
    return None


def _has_several_axes(shape: Sequence[int] | None) -> bool:
    return shape is not None and len(shape) > 1


def _fit_pixels(images: NDArray[Any]) -> NumberCode:
    """Fits one standard scale to all pixels, from a sample of a few million."""
    sample = without_gaps(images[:: max(1, images.size // 2**22)])
    if not len(sample):
        return NumberCode(fill=0.0)
    return NumberCode(fill=sample.mean(), centre=sample.mean(), factor=1 / (sample.std() or 1.0))
