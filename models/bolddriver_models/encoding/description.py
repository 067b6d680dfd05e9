"""What was learned about the columns before training. Plain data: `layers.py` does the arithmetic."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ..results import Input, Label

CYCLES = {"day": 86_400.0, "week": 604_800.0, "year": 31_556_952.0}
"""The periods, in seconds, within which a date's position may matter."""
ONE_HOT_LIMITS = {"mlp": 100, "cascade": 100, "tabular": 48}
"""How many of a column's commonest categories get an input of their own."""


def is_image(shape: Sequence[int] | None) -> bool:
    return shape is not None and len(shape) > 1


def image_shape(shape: Sequence[int] | None) -> tuple[int, int, int] | None:
    """Height, width and channels of the rows of an array column, if they can be read as pictures."""
    match shape:
        case [height, width]:
            return height, width, 1
        case [height, width, channels]:
            return height, width, channels
        case [pixels] if pixels >= 64 and math.isqrt(pixels) ** 2 == pixels:
            return math.isqrt(pixels), math.isqrt(pixels), 1
    return None


class Constants(BaseModel):
    """What a network's weights are relative to. A model stores them, so that today's may change."""

    model_config = ConfigDict(frozen=True)

    largest_scaled: float
    largest_unscaled: float
    soft_limit: float
    """Robust scaling squeezes a number smoothly to within ± this."""
    turnover: float
    """A period starts this many seconds early, so that rounding cannot move midnight to its other end."""
    code_height: float
    """Bins and frequent values start quiet, so that a network learns the smooth part of a trend first."""
    embedding_size: int
    scale_gain: float
    """The gains turn the tabular network's flat weights into its variables."""
    bias_gain: float
    embedding_gain: float


CONSTANTS = Constants(
    largest_scaled=1e6,
    largest_unscaled=1e15,
    soft_limit=3.0,
    turnover=150.5,
    code_height=0.3,
    embedding_size=8,
    scale_gain=6.0,
    bias_gain=0.1,
    embedding_gain=0.3,
)


class NumberCode(BaseModel):
    """One number in a row: a number column, a part of a date, or an element of an array."""

    input: int
    fill: float
    """Stands in for a gap."""
    centre: float = 0.0
    factor: float = 1.0
    flags_gaps: bool = False
    edges: list[float] = []
    """The bounds of the bins of a piecewise-linear code."""
    levels: list[float] = []
    """How full each bin is on average."""
    frequent: list[float] = []
    """Values that get an input of their own."""
    tolerances: list[float] = []
    """How near to each of those a value must be to count as it."""


class CategoryCode(BaseModel):
    input: int
    ranks: dict[str, int]
    """Each known spelling's category, from 1 for the commonest. An unknown spelling has rank 0."""
    one_hot: int
    """Ranks up to this get an input of their own."""
    embedded: int = 0
    """Ranks up to this get a learned vector; all others share one."""

    @cached_property
    def positions(self) -> dict[str, int]:
        """What a lookup layer makes of each spelling."""
        return {spelling: position for position, spelling in enumerate(self.ranks, start=1)}


class TargetCode(BaseModel):
    columns: list[str]
    outputs: int
    classes: list[Label] | None = None
    guess: list[float]
    """The training rows' class shares, or their mean."""
    centre: list[float] = []
    spread: list[float] = []
    names: list[str] = []
    """One for each value that a regression predicts."""
    is_list: bool = False


class Encoding(BaseModel):
    """A row's features are, in order: scaled numbers, gap flags, bins, frequent values, one-hot
    categories, and last each embedded category's row in the table of vectors."""

    inputs: list[Input]
    cycles: dict[int, list[float]]
    """The periods that each date input is coded by."""
    scaling: Literal["robust", "standard", "none"]
    numbers: list[NumberCode]
    categories: list[CategoryCode]
    target: TargetCode
    constants: Constants

    @cached_property
    def owners(self) -> list[int]:
        """The input that each feature comes from."""
        return [
            *(code.input for code in self.numbers),
            *(code.input for code in self.numbers if code.flags_gaps),
            *(code.input for code in self.numbers for _ in code.edges[1:]),
            *(code.input for code in self.numbers for _ in code.frequent),
            *(code.input for code in self.categories for _ in range(code.one_hot)),
            *(code.input for code in self.categories if code.embedded),
        ]

    @property
    def embedded(self) -> list[CategoryCode]:
        return [code for code in self.categories if code.embedded]
