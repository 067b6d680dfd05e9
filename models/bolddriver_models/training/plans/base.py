"""What the trainer asks of a plan.

A plan keeps nothing that changes. What it learns is in its progress, a named tuple of arrays and numbers, so
that the progress and the current run's state make a whole checkpoint.
"""

from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.outcomes import StopReason

from ...encoding.prepared import TrainingData
from ...engine.examples import Examples
from ...engine.log import EpochLog
from ...engine.run import NetworkSetup, Run
from ...methods.callbacks.base import MonitorSettings
from ...methods.hyperparameters import Hyperparameters
from ...network.architecture import Architecture
from ...network.fitted import FittedNetworks
from ...network.network import network_of
from ...serving.stored import StoredModel
from ...spec import Spec
from ...validation.splits import Fold

Progress = TypeVar("Progress")


class Refit(NamedTuple):
    spec: Spec
    last_epoch: int | None = None


class Plan(Generic[Progress]):
    def __init__(self, spec: Spec, data: TrainingData, parent: StoredModel | None) -> None:
        self.spec = spec
        self.data = data
        self.parent = parent
        self.loss = spec.build_loss()
        self.hyperparameters = spec.build_hyperparameters()
        hidden = parent.architecture.hidden if parent else self.first_hidden_layers()
        self.architecture = Architecture.of(spec, data.encoding, hidden)

    def begin(self) -> Progress:
        raise NotImplementedError

    def begin_stage(self, progress: Progress, epochs_before: int) -> Run:
        raise NotImplementedError

    def end_stage(
        self, progress: Progress, run: Run, epochs_before: int
    ) -> tuple[Progress, StopReason | None]:
        """The progress after a stage, which may have been cut short, and any reason to stop."""
        raise NotImplementedError

    def networks(self, progress: Progress) -> FittedNetworks:
        raise NotImplementedError

    def as_history(self, progress: Progress, log: EpochLog) -> EpochLog:
        """A stage's epochs as the job's history should show them."""
        return log

    def refit(self, judged: FittedNetworks, epochs_run: int) -> Refit:
        """How to train the like of the `judged` networks where no validation rows can steer."""
        callbacks = []
        for callback in self.spec.callbacks:
            if not isinstance(callback, MonitorSettings) or callback.monitor == "train_loss":
                callbacks.append(callback)
            elif callback.sets_rate:
                callbacks.append(callback.model_copy(update={"monitor": "train_loss"}))
        return Refit(self.spec.model_copy(update={"callbacks": tuple(callbacks)}))

    def first_hidden_layers(self) -> tuple[int, ...]:
        return self.spec.network.hidden

    @cached_property
    def examples(self) -> Examples:
        return Examples.of(self.data, self.spec.dtype)

    def initial_weights(self) -> NDArray[Any]:
        places = range(self.spec.network_count)
        if self.parent:
            return np.take(self.parent.weights, places, axis=0, mode="wrap").astype(self.spec.dtype)
        network = network_of(self.architecture)
        return np.array([network.initial_weights(self.spec.network, self.random(place)) for place in places])

    def random(self, *place: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.spec.seed, spawn_key=place))

    def setups(
        self, weights: NDArray[Any], hyperparameters: Hyperparameters, epochs: int, stage: int = 0
    ) -> list[NetworkSetup]:
        """Networks take the folds in turn."""
        folds = self.data.folds
        if self.data.cross_fitted:
            rows = len(self.data.truth)
            folds = [Fold(*(each + turn * rows for each in fold)) for turn, fold in enumerate(folds)]
        keys = (int(self.random(place, stage).integers(2**32)) for place in range(len(weights)))
        return [
            NetworkSetup(weights[place], hyperparameters, epochs, folds[place % len(folds)], key)
            for place, key in enumerate(keys)
        ]

    def run_of(self, setups: list[NetworkSetup]) -> Run:
        return Run(
            self.architecture,
            self.loss,
            self.examples,
            setups,
            batch_size=None if self.spec.batch_size == "full" else self.spec.batch_size,
            row_weights=self.data.row_weights,
            image=self.data.encoding.image if self.spec.regularization.augment else None,
            classifies=self.spec.task == "classification",
            networks_per_model=self.spec.network_count,
        )

    def fitted(self, weights: NDArray[Any], epoch: int = 0) -> FittedNetworks:
        return FittedNetworks(self.architecture, weights, self.loss, self.data.encoding, epoch)
