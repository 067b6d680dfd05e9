"""Asking for a model's error surface."""

from typing import Annotated

from pydantic import Field

from ..core.errors import SpecError
from ..core.settings import Seed, Settings

Position = Annotated[int, Field(ge=0)]


class SurfaceRequest(Settings):
    """The objective over a grid around the trained weights."""

    dataset_id: str | None = None
    """The rows to measure on; the model's own training data when left out."""
    weights: tuple[Position, Position] | None = None
    """Two weights to vary, counted through `kernel_0` row by row, `bias_0`, `kernel_1` and so on.
    Left out, the grid spans two random directions, each as long as the weights are, layer by layer."""
    radius: Annotated[float, Field(gt=0, le=1e6)] = 1.0
    """How far the grid reaches to either side."""
    points: Annotated[int, Field(ge=3, le=201)] = 25
    """Grid points along each side."""
    rows: Annotated[int, Field(ge=1, le=100_000)] = 2000
    """A data set with more rows than this is sampled."""
    member: Position = 0
    """Which network of an ensemble."""
    seed: Seed = 0

    def check(self, network_count: int, weight_count: int) -> None:
        if self.member >= network_count:
            raise SpecError("/member", f"The model's networks are numbered from 0 to {network_count - 1}.")
        if self.weights and max(self.weights) >= weight_count:
            raise SpecError("/weights", f"The network's weights are numbered from 0 to {weight_count - 1}.")
        if self.weights and len(set(self.weights)) < 2:
            raise SpecError("/weights", "Name two different weights.")
