"""What a person posts to get a model's error surface.

An error surface is the training objective on a plane through the trained weights, sampled on a square grid so
that it can be plotted. The plane is spanned by two single weights, or by two random directions.
"""

from typing import Annotated

from pydantic import Field

from ..core.errors import SpecError
from ..core.settings import Seed, Settings

Index = Annotated[int, Field(ge=0)]


class SurfaceRequest(Settings):
    """Asks for the objective over a grid around the trained weights."""

    dataset_id: str | None = None
    """The data set to compute the objective on. When left out, it is the model's training data."""
    weights: tuple[Index, Index] | None = None
    """Two weights to vary, counted through `kernel_0` row by row, `bias_0`, `kernel_1` and so on.
    Left out, the grid spans two random directions, each as long as the weights are, layer by layer."""
    radius: Annotated[float, Field(gt=0, le=1e6)] = 1.0
    """How far the grid reaches to either side."""
    points: Annotated[int, Field(ge=3, le=201)] = 25
    """How many points the grid has along each side."""
    rows: Annotated[int, Field(ge=1, le=100_000)] = 2000
    """A data set with more rows than this is sampled."""
    member: Index = 0
    """Which of an ensemble's networks to take, counted from 0."""
    seed: Seed = 0
    """The seed of the random directions and of the sample of rows."""

    def check(self, network_count: int, weight_count: int) -> None:
        """Raises `SpecError` unless the model has this network and these two weights."""
        if self.member >= network_count:
            raise SpecError("/member", f"The model's networks are numbered from 0 to {network_count - 1}.")
        if self.weights and max(self.weights) >= weight_count:
            raise SpecError("/weights", f"The network's weights are numbered from 0 to {weight_count - 1}.")
        if self.weights and len(set(self.weights)) < 2:
            raise SpecError("/weights", "Name two different weights.")
