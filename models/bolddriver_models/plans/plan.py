"""What `Training` asks of a plan.

A plan keeps nothing that changes. What it learns is in its memory, a named tuple of arrays and numbers, so
that the memory and the current run's state make a whole checkpoint.
"""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..engine.batches import Examples
from ..engine.losses import LOSSES
from ..engine.run import Member, Run, Stretch
from ..ensemble import Ensemble
from ..networks.architecture import Architecture
from ..networks.network import network_of
from ..problem import Problem
from ..spec import Spec
from ..stored import StoredModel

M = TypeVar("M")


@dataclass(frozen=True)
class Trainee:
    """The networks as a plan leaves them."""

    architecture: Architecture
    weights: NDArray[Any]
    best_epoch: int
    results: dict[str, Any] = field(default_factory=dict)
    """What the plan adds to the job's result."""
    posterior: "Posterior | None" = None


@dataclass(frozen=True)
class Posterior:
    """A prediction's variance is `noise` + |(h, 1) · `root`|², where h is what the last layer sees."""

    noise: float
    root: NDArray[np.float64]


class Plan(Generic[M]):
    def __init__(self, spec: Spec, problem: Problem, parent: StoredModel | None) -> None:
        self.spec, self.problem, self.parent = spec, problem, parent
        self.loss = LOSSES[spec.loss](spec.network.output)
        self.architecture = Architecture.of(spec, problem.encoding, parent.hidden if parent else None)

    @property
    def examples(self) -> Examples:
        return self.problem.on_device(self.architecture.dtype)

    def begin(self) -> M:
        raise NotImplementedError

    def run(self, memory: M, epochs_before: int) -> Run:
        """The next stage."""
        raise NotImplementedError

    def absorb(self, memory: M, run: Run, epochs_before: int) -> tuple[M, str | None]:
        """The memory after a stage, which may have been cut short, and the reason to stop if there is one."""
        raise NotImplementedError

    def trainee(self, memory: M) -> Trainee:
        raise NotImplementedError

    def report(self, memory: M, stretch: Stretch) -> Stretch:
        """A stage's epochs as the job's history should show them."""
        return stretch

    def initial_weights(self) -> NDArray[Any]:
        if self.parent:
            inherited = self.parent.weights.astype(self.architecture.dtype)
            return inherited[np.arange(self.spec.members) % len(inherited)]
        network, randoms = (
            network_of(self.architecture),
            (self.random(each) for each in range(self.spec.members)),
        )
        return np.array([network.initial_weights(self.spec.network, random) for random in randoms])

    def random(self, *place: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.spec.seed, spawn_key=place))

    def members(self, spec: Spec, weights: NDArray[Any], stage: int = 0) -> list[Member]:
        """Networks take the folds in turn."""
        folds = self.problem.folds
        return [
            Member(
                spec, row, *folds[member % len(folds)], key=int(self.random(member, stage).integers(2**32))
            )
            for member, row in enumerate(weights)
        ]

    def run_of(self, members: list[Member]) -> Run:
        weights, picture = self.problem.row_weights, self.problem.picture
        return Run(self.architecture, self.loss, self.examples, members, row_weights=weights, picture=picture)

    def ensemble(self, architecture: Architecture, weights: NDArray[Any]) -> Ensemble:
        return Ensemble(architecture, weights, self.loss, self.problem.encoding.target)
