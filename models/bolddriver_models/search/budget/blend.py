"""The model that a `time_budget` has found so far: a weighted mean of unlike candidates.

A *candidate* is one setting of the hyperparameters, with its trained networks for every fold. The held-out
rows are split into *parts*, which are the folds, or the two halves of a single fold. Each part has its own
*ensemble*: a list with a fixed number of *places*, each filled by a candidate. The more places a candidate
has, the more it counts. Only the other parts' rows choose an ensemble, so that its own can score it honestly.
`ensemble_selection.py` does the choosing.

The *blend* is all those ensembles. It keeps the networks and the predictions of its *members*, which are the
candidates that have a place in any of them. Every other candidate is forgotten at once.
"""

from collections import Counter
from dataclasses import replace
from typing import Annotated

import numpy as np

from ...fitting.candidates import Fit
from ...fitting.checkpoints import SavedArray, SavedRecord
from ...network.fitted import FittedNetworks
from ...network.padding import stacked
from ..ensemble_selection import Ensemble, Selector
from .space import Configuration


class Member(SavedRecord):
    """A trained candidate that is in the blend."""

    configuration: Configuration
    fit: Fit
    predictions: Annotated[SavedArray, "rows values"]
    """Its predictions for the held-out rows, as the selector compares them."""
    score: float
    """The job's metric for it alone on those rows. Lower is better."""


class Blend(SavedRecord):
    """The ensembles of all parts, and the candidates in them."""

    members: dict[int, Member] = {}  # noqa: RUF012
    """They are keyed by their configurations' seeds."""
    ensembles: list[Ensemble] = []  # noqa: RUF012
    """Each part has one, and all are of one length."""
    baseline: Annotated[SavedArray, "rows values"] = np.zeros(0)
    """The predictions of the first candidate, which later ones must beat by more than chance. They are kept
    even if it drops out."""

    def offer(self, configuration: Configuration, fit: Fit, selector: Selector, length: int) -> None:
        """Let a candidate into each ensemble that it improves. The first fills them all, to this `length`."""
        key, predictions = configuration.seed, selector.predictions_of(fit.networks)
        score = selector.score(predictions)
        if not self.members:
            self.baseline = predictions
            self.ensembles = [[key] * length for _ in range(selector.part_count)]
        elif fit.failure or not np.isfinite(score):
            return
        self.members[key] = Member(configuration=configuration, fit=fit, predictions=predictions, score=score)
        by_key = {each: member.predictions for each, member in self.members.items()}
        for part, ensemble in enumerate(self.ensembles):
            self.ensembles[part] = selector.improved(ensemble, key, by_key, self.baseline, part)
        self.members = {each: self.members[each] for each in self.places()}

    def places(self) -> Counter[int]:
        """Count each member's places in all the ensembles. The most come first, with ties by score."""
        counts = Counter(key for ensemble in self.ensembles for key in ensemble)
        ranked = sorted(counts, key=lambda key: (-counts[key], self.members[key].score))
        return Counter({key: counts[key] for key in ranked})

    def refit_places(self) -> Counter[int]:
        """Share the places of just one ensemble among the members, since a refit on all rows has no parts.

        With n parts, every nth of all the places is taken. So a member with few places may get none.
        """
        return Counter([*self.places().elements()][:: len(self.ensembles) or 1])

    def score(self, selector: Selector) -> float:
        """Give the job's metric for the blend. Each row is predicted by an ensemble it did not choose."""
        by_part = [[self.members[key].predictions for key in ensemble] for ensemble in self.ensembles]
        return selector.honest_score([np.mean(predictions, axis=0) for predictions in by_part])

    def networks(self, selector: Selector, folds: int) -> FittedNetworks:
        """Make one model in which network k belongs to part k mod n, as it would to a fold in any other.

        A member's networks appear once for each of its places, so their plain mean has the right weights.
        From each member, a part takes only the networks of its own fold, which never saw the part's rows.
        """
        ranked = [*self.places()]
        # Members may differ in size, so the smaller ones are padded with units that change nothing.
        padded = stacked([self.members[key].fit.networks for key in ranked])
        if len(ranked) == 1:
            return padded
        weights_of = dict(zip(ranked, np.split(padded.weights, len(ranked)), strict=True))
        # Where two halves have chosen each other's epoch, each likewise takes only the networks it may judge.
        turns = folds if padded.parts is None else len(self.ensembles)
        by_part = [
            np.concatenate([weights_of[key][part % turns :: turns] for key in sorted(keys, key=ranked.index)])
            for part, keys in enumerate(self.ensembles)
        ]
        weights = np.stack(by_part, axis=1).reshape(-1, padded.architecture.size)
        return replace(padded, weights=weights, parts=selector.parts)
