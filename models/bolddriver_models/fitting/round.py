"""A round: candidates of one shape, trained side by side in one run of the engine.

A *candidate* is one model to train, and has at least one network for each fold. A *run* of the engine trains
many networks at once, each with its own weights, hyperparameters, fold and seed. They share one compiled
program, so they must have one *shape*: the same architecture, loss, batch size, and kinds of optimizer and
callbacks. A round lays its candidates' networks one after another. With two candidates and three folds:

    network      0  1  2  3  4  5
    candidate    0  0  0  1  1  1
    fold         0  1  2  0  1  2

Early stopping ends a candidate's networks together, by their mean score. A plain job is one round with one
candidate. The caller uses `start`, then `advance` until there is a `stop_reason`, and then `fits`.

A subclass may train its one candidate in several runs, by overriding `_begin_run` and `_end_run`. Whatever it
learns between runs belongs in `progress`, because that and the current run's state are all that is saved.
"""

from dataclasses import replace
from functools import cached_property
from statistics import mode
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bolddriver_answers.outcomes import StopReason
from bolddriver_answers.results import Epoch

from ..core.tensors import part_of
from ..engine.examples import Examples
from ..engine.log import EpochLog
from ..engine.run import NetworkSetup, Run, Stopwatch
from ..methods.hyperparameters import Hyperparameters
from ..methods.optimizers.projection import Bounds
from ..network.architecture import FlatWeights
from ..network.fitted import FittedNetworks
from ..network.monotone import Directions, feature_directions, monotone_bounds
from ..network.network import Network
from ..spec import Spec
from ..validation.splits import Fold
from .candidates import Candidate, Fit, SharedData
from .checkpoints import Checkpoint, SavedRecord
from .climbing import climbing_findings
from .divergence import LossTrend, check_divergence
from .parts import parts_for_epochs, with_own_epochs

Kept = tuple[FittedNetworks, Annotated[NDArray[np.integer], "networks"]]
"""All the networks of a round, and for each the epoch that its weights are from."""


class RoundProgress(SavedRecord):
    """How far a round has come, apart from the state of its current run."""

    runs: int = 0
    """How many runs have ended."""
    epochs_before: int = 0
    """How many epochs those runs took."""
    seconds: float = 0.0
    """The time spent training, without compiling."""
    trend: LossTrend = Field(default_factory=LossTrend.begin)
    """Each candidate's first and latest training loss, which show whether it has blown up."""


class Round:
    """Trains candidates that differ only in real-valued settings, epochs, seeds and initial weights."""

    def __init__(self, candidates: list[Candidate], shared: SharedData) -> None:
        self.candidates = candidates
        self.shared = shared
        self.data = shared.data
        self.spec = candidates[0].spec
        """The first candidate's spec, which stands for all of them in whatever they must share."""
        self.architecture = shared.architecture(self.spec)
        self.stop_reason: StopReason | None = None
        """Why the round has ended. It is None until then."""
        self.next_review: int | None = None
        """An epoch that `advance` will not pass, because the search wants to look at the round there."""

    def start(self, saved: Checkpoint | None = None, name: str = "") -> None:
        """Set the round up: afresh, or from what `save` gave under this name."""
        self.progress = self._first_progress()
        if saved:
            self.progress = saved.record(name, type(self.progress))
        self.run = self._begin_run()
        if saved:
            self.run.restore(saved.tree(f"{name}.state", self.run.save()))
        self._go_on()

    def save(self, name: str) -> dict[str, Any]:
        """Give the round's parts of a checkpoint."""
        return {name: self.progress, f"{name}.state": self.run.save()}

    @property
    def epoch(self) -> int:
        """How many epochs the round has trained."""
        return self.progress.epochs_before + self.run.epoch

    @property
    def has_learned(self) -> bool:
        """Whether any epoch has changed the weights. One that the bold driver undid does not count."""
        return not np.isnan(self.progress.trend.last).all()

    def advance(self, stopwatch: Stopwatch, most_steps: int, epochs_before: int) -> list[Epoch]:
        """Train for a fraction of a second, and give the epochs that ended in it, for the job's history.

        `epochs_before` is how many epochs that history had when this round began.
        """
        progress, seconds_before = self.progress, stopwatch.training
        for epoch in filter(None, (self.next_review, self.candidates[0].last_epoch)):
            most_steps = min(most_steps, self.run.steps_until(epoch))
        log = self._as_history(self.run.advance(stopwatch, most_steps))
        progress.seconds += stopwatch.training - seconds_before
        progress.trend.update(log)
        epochs = log.entries(epochs_before + progress.epochs_before)
        self._go_on()
        return epochs

    def stop(self, reason: StopReason) -> None:
        """End the round as it stands, unless it has ended already."""
        if self.stop_reason is None:
            self._end_run()
            self.stop_reason = reason

    def keep(self, places: list[int]) -> None:
        """Go on with only the candidates at these places. The smaller run has to be compiled."""
        count = self.spec.network_count
        networks = [place * count + network for place in places for network in range(count)]
        state = self.run.save(networks)
        self.initial_weights = self.initial_weights[networks]
        self.candidates = [self.candidates[place] for place in places]
        self.progress.trend = self.progress.trend.of(places)
        self.run = self._begin_run()
        self.run.restore(state)

    def fits(self) -> list[Fit]:
        """Give each candidate's result. One that is still training is given as it stands, as `STOPPED`."""
        count, trend = self.spec.network_count, self.progress.trend
        slices = [slice(place * count, (place + 1) * count) for place in range(len(self.candidates))]
        networks, best_epochs = self._kept()
        reasons = self._stop_reasons(slices)
        overflowed = np.array([reason == StopReason.DIVERGED for reason in reasons])
        initial = self._as_networks(self.initial_weights)
        checks = check_divergence(self.data, initial, networks, trend, overflowed)
        state = self.run.save()
        fits = []
        for place, (own, reason, check) in enumerate(zip(slices, reasons, checks, strict=True)):
            spec = self.candidates[place].spec
            fit = Fit(
                networks=replace(networks[own], epoch=int(np.median(best_epochs[own]))),
                stop_reason=reason,
                epochs=self.progress.epochs_before + int(state.last.epoch[own].max()),
                seconds=self.progress.seconds,
                has_learned=not np.isnan(trend.last[place]),
                blew_up=check.blew_up,
                failure=check.failure(spec),
                findings=climbing_findings(spec, part_of(state, own), trend.of([place]), reason),
            )
            fits.append(fit)
        return fits

    @cached_property
    def initial_weights(self) -> FlatWeights:
        """The weights of the model in `init_from`, or else a draw with each candidate's own seed."""
        places = range(self.spec.network_count)
        if parent := self.shared.parent:
            inherited = np.take(parent.weights, places, axis=0, mode="wrap").astype(self.spec.dtype)
            return np.tile(inherited, (len(self.candidates), 1))
        draw = Network(self.architecture).initial_weights
        specs = (candidate.spec for candidate in self.candidates)
        return np.array([draw(spec.network, generator(spec, place)) for spec in specs for place in places])

    @cached_property
    def examples(self) -> Examples:
        """The features and targets, as tensors on the CPU or GPU that trains."""
        return self.shared.examples(self.spec.dtype)

    def setups(
        self, spec: Spec, weights: FlatWeights, hyperparameters: Hyperparameters, epochs: int, run: int = 0
    ) -> list[NetworkSetup]:
        """Describe one candidate's networks to the engine: there is one for each row of `weights`.

        `run` is the run's number, so that each run shuffles and drops out differently.
        """
        folds = self.data.folds
        if self.data.cross_fitted or self.data.earlier_encodings:
            # Each fold has features of its own. So the engine knows row r of fold f as f × rows + r.
            rows = len(self.data.truth)
            folds = [Fold(*(each + turn * rows for each in fold)) for turn, fold in enumerate(folds)]
        if (parts := parts_for_epochs(spec, self.data)) is not None:
            ((train, held_out),) = folds
            folds = [Fold(train, held_out[parts != part]) for part in range(2)]
            hyperparameters = with_own_epochs(hyperparameters)
        keys = (int(generator(spec, place, run).integers(2**32)) for place in range(len(weights)))
        return [
            NetworkSetup(weights[place], hyperparameters, epochs, folds[place % len(folds)], key)
            for place, key in enumerate(keys)
        ]

    def run_of(self, setups: list[NetworkSetup]) -> Run:
        """Make a run of the engine for these networks, on the round's rows."""
        return Run(
            self.architecture,
            self.spec.build_loss(),
            self.examples,
            setups,
            batch_size=None if self.spec.batch_size == "full" else self.spec.batch_size,
            row_weights=self.data.loss_weights,
            image=self.data.encoding.image if self.spec.regularization.augment else None,
            classifies=self.spec.task != "regression",
            networks_per_model=self.spec.network_count,
            bounds=self._bounds(),
        )

    def _bounds(self) -> Bounds | None:
        """Give the bounds on the weights that keep the networks monotone, if the spec asks for that."""
        if not self.spec.monotone:
            return None
        of_classes = self.spec.task == "classification"
        return monotone_bounds(self.architecture, self._feature_directions(), of_classes=of_classes)

    def _go_on(self) -> None:
        """Follow a run that has ended with the next one, or end the round."""
        while self.run.finished and self.stop_reason is None:
            self.stop_reason = self._end_run()
            if self.stop_reason is None:
                self.progress.runs += 1
                self.progress.epochs_before = self.epoch
                self.run = self._begin_run()
        if self.epoch == self.candidates[0].last_epoch:
            self.stop(StopReason.MAX_EPOCHS)

    def _stop_reasons(self, slices: list[slice]) -> list[StopReason]:
        """Tell why each candidate ended, given the slice of its networks. Some may end before the round."""
        of_round, of_networks = self.stop_reason or StopReason.STOPPED, self.run.stop_reasons
        if len(slices) == 1:
            return [of_round]
        return [_common_reason(of_networks[own]) or of_round for own in slices]

    # What a subclass may override.

    def _first_progress(self) -> RoundProgress:
        """Make the progress that the round starts with. A checkpoint's is read as the same class."""
        return RoundProgress(trend=LossTrend.begin(len(self.candidates)))

    def _begin_run(self) -> Run:
        """Make the next run, from `progress` alone."""
        setups = []
        by_candidate = np.split(self.initial_weights, len(self.candidates))
        for (spec, *_), weights in zip(self.candidates, by_candidate, strict=True):
            setups += self.setups(spec, weights, spec.build_hyperparameters(), spec.epochs)
        return self.run_of(setups)

    def _end_run(self) -> StopReason | None:
        """Learn from the run, which may have been cut short. Return a reason if no other run is to follow."""
        return _common_reason(self.run.stop_reasons)

    def _kept(self) -> Kept:
        """Give the networks that would be the result if the round ended now."""
        weights, epochs = self.run.kept()
        return self._as_networks(weights), epochs

    def _as_networks(self, weights: FlatWeights) -> FittedNetworks:
        return self.shared.networks(self.spec, weights, self.architecture.hidden)

    def _feature_directions(self) -> Directions:
        """Tell how each feature that the networks take moves with the monotone inputs."""
        return feature_directions(self.data.encoding, self.spec.monotone)

    def _as_history(self, log: EpochLog) -> EpochLog:
        """Give a run's epochs as the job's history should show them."""
        return log


def generator(spec: Spec, *purpose: int) -> np.random.Generator:
    """Give an independent stream of random numbers for each `purpose`, from the spec's seed."""
    return np.random.default_rng(np.random.SeedSequence(spec.seed, spawn_key=purpose))


def _common_reason(reasons: list[StopReason | None]) -> StopReason | None:
    """Sum up why several networks stopped, where None stands for one that is still training.

    If any has diverged, that is the reason. Next comes any that ran out of epochs, and then the majority.
    """
    telling = (reason for reason in (StopReason.DIVERGED, StopReason.MAX_EPOCHS) if reason in reasons)
    return next(telling, mode(reasons))
