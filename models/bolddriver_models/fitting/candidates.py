"""What goes into a round of training, and what comes out.

A *round* trains one or more models side by side. Each goes in as a `Candidate`, and comes out as a `Fit`.
A search may have many rounds, which all take their rows from one `SharedData`.
"""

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
from ..network.architecture import Architecture, FlatWeights
from ..network.fitted import FittedNetworks
from ..serving.stored import StoredModel
from ..spec import Spec
from .checkpoints import SavedNetworks, SavedRecord
from .parts import parts_for_epochs


class Candidate(NamedTuple):
    """One model to train. It has `spec.network_count` networks. With F folds, network k has fold k mod F."""

    spec: Spec
    strengths: Annotated[NDArray[Any], "networks features"] | None = None
    """What each network multiplies each feature by. A 0 leaves the feature out, and None means all ones.
    Target encodings and the features that select a learned vector are always taken as they are."""
    last_epoch: int | None = None
    """Where to end early. Lowering the spec's `epochs` instead would change the learning rate's schedule."""


class Fit(SavedRecord):
    """A candidate after training."""

    networks: SavedNetworks
    """Their `epoch` is the median of the epochs that their weights are from, counted within their round."""
    stop_reason: StopReason
    epochs: int
    """How many epochs it took to get these networks, including those after the best one."""
    epochs_before: int = 0
    """How many epochs the search had spent on earlier rounds."""
    seconds: float = 0.0
    """How long their round trained."""
    has_learned: bool = True
    """Whether any epoch has changed the weights. One that the bold driver undid does not count."""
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


class SharedData:
    """What a search's rounds share: the encoded rows with their folds, and any model to start from.

    What is costly to derive from the rows is derived here, only once.
    """

    def __init__(self, data: TrainingData, parent: StoredModel | None = None) -> None:
        self.data = data
        self.parent = parent
        """The model in `init_from`, whose weights every candidate starts from."""
        self.examples = cache(partial(Examples.of, data))
        """Given a `dtype`, this returns the features and targets as tensors on the CPU or GPU that trains."""

    @cached_property
    def relevant_columns(self) -> Annotated[NDArray[np.bool_], "folds inputs"]:
        """Which columns a statistical test finds related to the target, in each fold's own training rows."""
        return relevant_columns(self.data)

    def architecture(self, spec: Spec, hidden: Sequence[int] | None = None) -> Architecture:
        """Give the spec's architecture for this table. `hidden` defaults to the parent's, else the spec's."""
        if hidden is None:
            hidden = self.parent.architecture.hidden if self.parent else spec.network.hidden
        return Architecture.of(spec, self.data.encoding, tuple(hidden))

    def networks(
        self, spec: Spec, weights: FlatWeights, hidden: Sequence[int] | None = None, **fields: Any
    ) -> FittedNetworks:
        """Make networks that can predict from their weights. Other `fields` go to `FittedNetworks`."""
        architecture = self.architecture(spec, hidden)
        parts = parts_for_epochs(spec, self.data)
        return FittedNetworks(
            architecture, weights, spec.build_loss(), self.data.encoding, parts=parts, **fields
        )
