"""A round whose networks take only some of the features, or take some more strongly than others.

Each network multiplies its features by its candidate's `strengths`, where a 0 leaves a feature out. Features
that no network takes are dropped from the table, so the first layer is *narrow* and trains faster.

Afterwards the strengths are multiplied into the first layer's weights, and rows of zeros stand for the
dropped features. The result is an ordinary network of the *full* architecture, so nothing that stores,
exports or goes on from a model needs to know about this.
"""

from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ..engine.examples import Examples
from ..engine.run import NetworkSetup, Run
from ..network.architecture import FlatWeights
from ..network.fitted import FittedNetworks
from ..network.monotone import Directions
from .candidates import Candidate, SharedData
from .round import Round


class NarrowedRound(Round):
    """Trains candidates that all have `strengths`. Its `architecture` is the narrow one.

    `Round.keep`, which drops candidates on the way, does not work here, as the narrowing depends on all.
    """

    def __init__(self, candidates: list[Candidate], shared: SharedData) -> None:
        super().__init__(candidates, shared)
        full = self._full = self.architecture
        strengths = np.concatenate([np.asarray(each.strengths, full.dtype) for each in candidates])
        # The first features are target encodings, and the last select learned vectors. The engine has its own
        # way of feeding each of these, so they are neither scaled nor dropped.
        strengths[:, : self.data.encoding.statistic_count] = 1
        strengths[:, full.features - full.embedded :] = 1
        self._features = np.flatnonzero(strengths.any(axis=0))
        self._strengths = strengths[:, self._features]
        self.architecture = replace(full, features=len(self._features))
        # A `rescaled` architecture stores each kernel times √fan-in, and the two differ in their fan-in.
        # A narrow first kernel as stored, times this factor, is the full one as stored.
        self._gain = self.architecture.gains["kernel_0"] / full.gains["kernel_0"]

    @cached_property
    def examples(self) -> Examples:
        """The rows with only the features in use. `only` counts from the first after the target encodings."""
        target_encodings = self.data.encoding.statistic_count
        return super().examples.only(self._features[target_encodings:] - target_encodings)

    @cached_property
    def initial_weights(self) -> FlatWeights:
        """Random weights are drawn narrow. Those of the model in `init_from` are full, and are cut down."""
        weights = super().initial_weights
        if self.shared.parent:
            weights = weights[:, self._places]
            self._first_kernel(weights)[:] /= self._gain
        return weights

    def run_of(self, setups: list[NetworkSetup]) -> Run:
        pairs = zip(setups, self._strengths, strict=True)
        return super().run_of([setup._replace(input_mask=strengths) for setup, strengths in pairs])

    def _feature_directions(self) -> Directions:
        return super()._feature_directions()[self._features]

    def _as_networks(self, weights: FlatWeights) -> FittedNetworks:
        """Turn the narrow networks into networks of the full architecture that compute the same."""
        narrow = weights.copy()
        kernel = self._first_kernel(narrow)
        kernel *= self._gain
        kernel[:, : len(self._features)] *= self._strengths[:, :, None]
        full = np.zeros((len(narrow), self._full.size), narrow.dtype)
        full[:, self._places] = narrow
        return super()._as_networks(full)

    @cached_property
    def _places(self) -> Annotated[NDArray[np.intp], "weights"]:
        """Where each of a narrow network's flat weights lies among those of a full one."""
        full = self._full
        # A learned vector takes several inputs of the first layer, so there may be more than features.
        inputs = np.concatenate([self._features, np.arange(full.features, full.fan_in)])
        parts = []
        for (name, shape), start in zip(full.shapes.items(), full.starts[:-1], strict=True):
            places = start + np.arange(np.prod(shape)).reshape(shape)
            parts.append(places[inputs] if name in ("kernel_0", "scale_0") else places)
        return np.concatenate(parts, axis=None)

    def _first_kernel(self, weights: FlatWeights) -> Annotated[NDArray[Any], "networks inputs units"]:
        """Give a view of the first layer's kernel, through which `weights` can be changed."""
        fan_in, units = self.architecture.shapes["kernel_0"]
        return weights[:, : fan_in * units].reshape(-1, fan_in, units)
