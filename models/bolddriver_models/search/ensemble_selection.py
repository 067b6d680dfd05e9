"""Ensemble selection: choosing among trained candidates by their predictions for held-out rows.

A *candidate* is one setting of the hyperparameters, with its trained networks for every fold.

Picking the best of many candidates on some rows makes the score on those rows too good, since some of the
winner's lead is luck. To keep the score honest, the held-out rows are split into *parts*, which as a rule are
the folds. Each part gets its own choice, made only by the rows of the other parts. With three parts:

                       rows of part 0    rows of part 1    rows of part 2
    choice for part 0      score it         choose it         choose it
    choice for part 1     choose it          score it         choose it
    choice for part 2     choose it         choose it          score it

If there is only one part, its own rows have to choose. `fitting/parts.py` can split it in two.

The choice may be one candidate, or an *ensemble*. An ensemble is a list of a fixed length in which a
candidate may appear several times. It predicts the mean over the list, so [a, a, a, b] gives a and b the
ensemble weights 3/4 and 1/4. It is improved greedily, by swapping a new candidate in for as long as that
helps.

The final model averages the choices for all parts. From a part's choice it takes only the networks that did
not train on that part's rows.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..encoding.prepared import TrainingData
from ..evaluation.judged import JudgedRows
from ..fitting.parts import Parts
from ..network.fitted import FittedNetworks

Predictions = Annotated[NDArray[np.float64], "rows values"]
"""A candidate's predicted values for a selector's rows. A classifier has just one value for each row: the
probability of the true class. That is all that the log loss needs, and it too can be averaged."""
Ensemble = list[int]
"""The keys of the candidates in an ensemble, each repeated as often as its weight says."""

MOST_VALUES = 2**18
"""If held-out rows × targets exceeds this, only an evenly spaced sample is used. That bounds the time."""
EVENNESS = 0.7
"""One candidate alone must beat an even ensemble of many by this share of the error, divided by √rows.
It is a rule of thumb: the fewer rows there are, the less their preferences can be trusted."""


class Selector:
    """Compares candidates on a job's held-out rows, which count by their weights as they do in training."""

    def __init__(self, data: TrainingData, parts: Parts | None = None) -> None:
        """Unless `parts` are given, each fold is a part."""
        self._data = data
        self.parts = parts
        """The parts as they were given, for the model to keep. This stays None if each fold is a part."""
        held_out = np.concatenate([fold.validation for fold in data.folds])
        if parts is None:
            parts = np.repeat(np.arange(len(data.folds)), [len(fold.validation) for fold in data.folds])
        self.part_count = int(parts.max()) + 1
        stride = 1 + len(parts) * data.truth.shape[1] // MOST_VALUES
        # `_sample` has positions among the held-out rows, and `rows` has the same ones in the whole table.
        self._sample = np.concatenate([np.flatnonzero(parts == part)[::stride] for part in np.unique(parts)])
        self._part_of_row = parts[self._sample]
        rows = held_out[self._sample]
        self._classes = data.truth[rows, 0].astype(int) if data.encoding.target.classes else None
        # `learned` is the truth with a few huge outliers pulled in, so that those cannot decide the choice.
        # For a classifier, the true class is always the first and only column of the `Predictions`.
        truth = data.learned[rows] if self._classes is None else np.zeros((len(rows), 1))
        # `predicted` only fills the field: each use of these rows brings the predictions to judge.
        self._rows = replace(JudgedRows.of_job(data, rows, predicted=truth, as_in_loss=True), truth=truth)

    def predictions_of(self, networks: FittedNetworks) -> Predictions:
        """Predict each row with those of the networks that did not train on it."""
        # The networks make up one model, so there is one set of predictions.
        (predicted,) = networks.predict_held_out(self._data)
        if self._classes is None:
            return predicted[self._sample]
        return predicted[self._sample, self._classes][:, None]

    def score(self, predictions: Predictions, for_part: int | None = None) -> float:
        """Give the job's metric, such as the log loss or the RMSE: on all rows, or on a part's choosers."""
        score = float(self._choosers(for_part).errors(predictions).score)
        return score if np.isfinite(score) else np.inf

    def honest_score(self, by_part: Sequence[Predictions]) -> float:
        """Score each row by the choice for its own part. `by_part` has the predictions of each choice."""
        return self.score(np.array(by_part)[self._part_of_row, np.arange(len(self._rows))])

    def best_by_part(self, candidates: Sequence[FittedNetworks]) -> list[int]:
        """Choose one candidate for each part, and give its place in the list. The earlier one wins a tie."""
        predictions = [self.predictions_of(networks) for networks in candidates]
        scores = [[self.score(each, part) for each in predictions] for part in range(self.part_count)]
        return np.argmin(scores, axis=1).tolist()

    def improved(
        self,
        ensemble: Ensemble,
        newcomer: int,
        predictions: Mapping[int, Predictions],
        baseline: Predictions,
        part: int,
    ) -> Ensemble:
        """Swap a new candidate into a part's ensemble, one place at a time, while that lowers its cost.

        Few rows choose badly, so the cost is the mean error with two penalties. The first adds the standard
        error of the difference from the baseline, so that only a gain beyond chance counts. The second grows
        with the sum of the squared ensemble weights, so that even weights are preferred to uneven ones.

        Args:
            ensemble: The part's ensemble so far.
            newcomer: The key of the candidate that may join it.
            predictions: By key, those of the newcomer and of every candidate in the ensemble.
            baseline: The predictions of the first candidate, which the ensemble started from.
            part: The part that the ensemble is for. Its own rows have no say.
        """
        rows, size = self._choosers(part), len(ensemble)
        baseline_errors = rows.errors(baseline)

        def cost(members: Ensemble, summed: Predictions) -> float:
            errors = rows.errors(summed / size)
            unevenness = sum((count / size) ** 2 for count in Counter(members).values())
            pessimistic_error = errors.mean + (errors - baseline_errors).standard_error
            return pessimistic_error * (1 + EVENNESS * unevenness / errors.effective_rows**0.5)

        summed = np.sum([predictions[key] for key in ensemble], axis=0)
        while others := [key for key in dict.fromkeys(ensemble) if key != newcomer]:
            # Each swap is the ensemble with one place given to the newcomer, and its summed predictions.
            swaps = [
                (_swapped(ensemble, key, newcomer), summed + predictions[newcomer] - predictions[key])
                for key in others
            ]
            best = min(swaps, key=lambda swap: cost(*swap))
            if not cost(*best) < cost(ensemble, summed):
                break
            ensemble, summed = best
        return ensemble

    def _choosers(self, part: int | None) -> JudgedRows:
        """Give the rows that choose for a part, which are those of all other parts.

        If there are no others, the part's own rows have to choose. For None, all rows count.
        """
        of_others = self._part_of_row != part
        return self._rows.only(of_others) if of_others.any() else self._rows


def _swapped(ensemble: Ensemble, leaver: int, newcomer: int) -> Ensemble:
    """Give the ensemble with the newcomer in one of the leaver's places."""
    place = ensemble.index(leaver)
    return [*ensemble[:place], newcomer, *ensemble[place + 1 :]]
