"""What goes into a round, and what comes out: candidates, the rows that they train on, and their fits."""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import ErrorCode, StopReason

from ..core.errors import TrainingError
from ..encoding.prepared import TrainingData
from ..encoding.relevance import relevant_columns
from ..engine.examples import Examples
from ..network.architecture import Architecture
from ..network.fitted import FittedNetworks
from ..serving.stored import StoredModel
from ..spec import Spec
from .checkpoints import Record, SavedNetworks

Weights = Annotated[NDArray[Any], "networks weights"]
"""Each network's weights as one flat row, in the spec's `dtype`."""


class Candidate(NamedTuple):
    """One model to train. It has `spec.network_count` networks, which take the folds in turn."""

    spec: Spec
    strengths: Annotated[NDArray[Any], "networks features"] | None = None
    """What each network multiplies each feature by. A 0 leaves the feature out."""
    last_epoch: int | None = None
    """Where to end early. Lowering the spec's `epochs` instead would change the learning rate's schedule."""


class Fit(Record):
    """A candidate after training."""

    networks: SavedNetworks
    """Their `epoch` counts from the start of their own round."""
    stop_reason: StopReason
    epochs: int
    """How many epochs it took to get these networks, including those after the best one."""
    epochs_before: int = 0
    """How many epochs the search had spent on earlier rounds."""
    seconds: float = 0.0
    has_learned: bool = True
    """Whether any epoch ended without being undone."""
    blew_up: bool = False
    """Whether the loss exploded. Networks from before that may still be sound."""
    failure: str | None = None
    """If the networks must not become a model, this tells the person why."""
    findings: list[Finding] = []  # noqa: RUF012

    @property
    def is_cut_short(self) -> bool:
        """Whether a person or a clock ended the training, before it had ended by itself."""
        return self.stop_reason in (StopReason.STOPPED, StopReason.TIME_LIMIT, StopReason.TIME_BUDGET)

    def check(self) -> None:
        """Raise `TrainingError` if the networks must not become a model."""
        if self.failure:
            raise TrainingError(ErrorCode.DIVERGED, self.failure)


class TrainingSet:
    """The rows that a search's rounds share. What is costly to derive from them is derived only once."""

    def __init__(self, data: TrainingData, parent: StoredModel | None = None) -> None:
        self.data = data
        self.parent = parent
        """The model in `init_from`, whose weights every candidate starts from."""
        self.examples = cache(partial(Examples.of, data))
        """Given a `dtype`, this returns the rows as the device holds them."""

    @cached_property
    def relevant_columns(self) -> Annotated[NDArray[np.bool_], "folds inputs"]:
        """Which columns show a bearing on the target, in each fold's own training rows."""
        return relevant_columns(self.data)

    def architecture(self, spec: Spec, hidden: Sequence[int] | None = None) -> Architecture:
        """Give the spec's architecture on these rows. Its layers default to the parent's, or its own."""
        if hidden is None:
            hidden = self.parent.architecture.hidden if self.parent else spec.network.hidden
        return Architecture.of(spec, self.data.encoding, tuple(hidden))

    def networks(
        self, spec: Spec, weights: Weights, hidden: Sequence[int] | None = None, **fields: Any
    ) -> FittedNetworks:
        """Make networks that can predict, from weights of that architecture."""
        architecture = self.architecture(spec, hidden)
        return FittedNetworks(architecture, weights, spec.build_loss(), self.data.encoding, **fields)
