"""The one interface for trying candidates and choosing among them.

A *candidate* is one model to train, a *round* trains some side by side, and a `Fit` is what came of one.
A search only decides. The trainer drives it, and does the training and the saving:

    while not search.progress.is_over and (candidates := search.propose()):
        train them as one round, and several times a second call search.review(round, epochs)
        search.take_fits(the round's fits), which calls search.select

So a search ends by proposing nothing, or by setting `progress.is_over` when it selects.

All that a search learns must go into its `progress`, which is its part of the checkpoint. When training
resumes in the middle of a round, `propose` is asked again, and must give that round's candidates.
"""

from typing import Any, Generic, NamedTuple, TypeVar

from bolddriver_answers.results import Epoch

from ..fitting.candidates import Candidate, Fit, SharedData
from ..fitting.checkpoints import Checkpoint, SavedRecord
from ..fitting.round import Round
from ..network.fitted import FittedNetworks
from ..spec import Spec


class SearchProgress(SavedRecord):
    """What every search keeps count of. The first three fields cover the rounds that have ended."""

    epochs: int = 0
    seconds: float = 0.0
    has_learned: bool = False
    """Whether any epoch has changed any candidate's weights."""
    is_over: bool = False
    is_stopped: bool = False
    """Whether it is over because the person asked for the result so far."""


P = TypeVar("P", bound=SearchProgress)


class Search(Generic[P]):
    """Proposes rounds of candidates, and selects among their fits."""

    name = "search"
    """Its part of the checkpoint is stored under this name."""

    def __init__(self, spec: Spec, shared: SharedData, progress: P) -> None:
        self.spec = spec
        self.shared = shared
        self.progress = progress

    def restore(self, saved: Checkpoint) -> None:
        """Take the progress from a checkpoint."""
        self.progress = saved.record(self.name, type(self.progress), self._stored_networks)

    def _stored_networks(self, **fields: Any) -> FittedNetworks:
        """Make networks from what a checkpoint keeps of them. `shared` is not touched unless it has some."""
        return self.shared.networks(self.spec, **fields)

    def propose(self) -> list[Candidate]:
        """Give the next round's candidates, which must be alike enough to share one compiled program."""
        raise NotImplementedError

    def review(self, current: Round, epochs: list[Epoch]) -> None:
        """Look at the round as it begins, and then at each pause with the epochs that have ended since.

        The search may `stop` the round, `keep` only some candidates, or set the epoch of the `next_review`.
        """

    def select(self, fits: list[Fit]) -> None:
        """Keep what is worth keeping of a round that has ended. There is a fit for each candidate."""
        raise NotImplementedError

    def take_fits(self, fits: list[Fit]) -> None:
        """Count a round that has ended, and `select` from it."""
        progress = self.progress
        for fit in fits:
            fit.epochs_before = progress.epochs
        progress.epochs += max(fit.epochs for fit in fits)
        progress.seconds += max(fit.seconds for fit in fits)
        progress.has_learned |= any(fit.has_learned for fit in fits)
        self.select(fits)

    def annotate(self, epochs: list[Epoch]) -> list[Epoch]:
        """Add the search's own fields to epochs that it has just reviewed, for the job's history."""
        return epochs

    def make_room(self) -> bool:
        """Prepare to go on without a round that ran out of memory, and tell whether that is possible."""
        return False

    @property
    def heeds_stop(self) -> bool:
        """Whether a person's request to stop ends this search."""
        return True


class Winner(NamedTuple):
    """A candidate whose networks are in the model, and are to be trained again on all rows."""

    candidate: Candidate
    fit: Fit
    """How it did with rows held out. Its best epoch there tells how long to train it."""
    weight: int = 1
    """How much it counts in the model's mean, relative to the other winners."""


class ModelSearch(Search[P]):
    """A search whose outcome is a job's model. A *refit* may follow, which trains that again on all rows."""

    def best(self) -> Fit:
        """Give the model so far. A round must have ended."""
        raise NotImplementedError

    def winners(self, shared: SharedData) -> list[Winner]:
        """Give the candidates that make up the model, weightiest first, made anew for the refit's data."""
        raise NotImplementedError

    def is_refit_overdue(self, seconds: float) -> bool:
        """Tell whether a refit that has trained for so long has used up the job's time."""
        raise NotImplementedError

    @property
    def insists_on_refit(self) -> bool:
        """Whether the refit is to run although the person has asked to stop."""
        return False
