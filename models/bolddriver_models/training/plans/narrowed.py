"""Networks that take only some of the features, or some more strongly than others.

They train with a first layer that has room for those alone. They end as networks of the whole architecture
with zeros for the other features, so nothing that stores, exports or goes on from a model tells them apart.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.outcomes import StopReason

from ...engine.examples import Examples
from ...engine.run import NetworkSetup, Run
from ...methods.state import Snapshot
from .single import Single


class Narrowed(Single):
    def __init__(self, whole: Single, strengths: NDArray[Any]) -> None:
        """`strengths` is what each network multiplies each feature by: [networks, features]."""
        super().__init__(whole.spec, whole.data, whole.parent)
        self._whole = whole
        architecture = whole.architecture
        self._own_features = self.data.encoding.statistic_count
        """Those that come first and differ between the folds. They always stay, as learned vectors do."""
        strengths = strengths.astype(architecture.dtype)
        strengths[:, : self._own_features] = 1
        strengths[:, architecture.features - architecture.embedded :] = 1
        self._features = np.flatnonzero(strengths.any(axis=0))
        self._input_masks = strengths[:, self._features]
        self.architecture = replace(architecture, features=len(self._features))

    @cached_property
    def examples(self) -> Examples:
        return self._whole.examples.only(self._features[self._own_features :] - self._own_features)

    def initial_weights(self) -> NDArray[Any]:
        if self.parent is None:
            return super().initial_weights()
        weights = self._whole.initial_weights()[:, self._places]
        self._first_kernel(weights)[:] /= self._gain
        return weights

    def run_of(self, setups: list[NetworkSetup]) -> Run:
        masked = zip(setups, self._input_masks, strict=True)
        return super().run_of([setup._replace(input_mask=mask) for setup, mask in masked])

    def end_stage(
        self, progress: Snapshot, run: Run, epochs_before: int
    ) -> tuple[Snapshot, StopReason | None]:
        """The weights are those of the whole architecture."""
        (narrow, epoch), reason = super().end_stage(progress, run, epochs_before)
        kernel = self._first_kernel(narrow)
        kernel *= self._gain
        kernel[:, : len(self._features)] *= self._input_masks[:, :, None]
        weights = np.zeros((len(narrow), self._whole.architecture.size), narrow.dtype)
        weights[:, self._places] = narrow
        return Snapshot(weights, epoch), reason

    @property
    def _gain(self) -> float:
        """Kernels are stored times √fan-in, and the whole architecture's is larger."""
        return self.architecture.gains["kernel_0"] / self._whole.architecture.gains["kernel_0"]

    @cached_property
    def _places(self) -> NDArray[np.intp]:
        """Of the narrow network's flat weights among the whole one's."""
        whole = self._whole.architecture
        inputs = np.concatenate([self._features, np.arange(whole.features, whole.fan_in)])
        parts = []
        start = 0
        for name, shape in whole.shapes.items():
            places = start + np.arange(np.prod(shape)).reshape(shape)
            parts.append(places[inputs] if name in ("kernel_0", "scale_0") else places)
            start += places.size
        return np.concatenate(parts, axis=None)

    def _first_kernel(self, weights: NDArray[Any]) -> NDArray[Any]:
        """A view, [networks, fan-in, units]."""
        fan_in, units = self.architecture.shapes["kernel_0"]
        return weights[:, : fan_in * units].reshape(-1, fan_in, units)
