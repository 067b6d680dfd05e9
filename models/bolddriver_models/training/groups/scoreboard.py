"""A group's scores so far. An entry is one repeat of one trial, numbered as in `Group.specs`."""

import math
from dataclasses import dataclass
from statistics import fmean

from ...encoding.prepared import TrainingData
from ...engine.run import Stopwatch
from ...evaluation.metrics import error
from ...network.fitted import FittedNetworks
from ...search.trials import Group, Score
from ...serving.stored import StoredModel

Scores = dict[int, Score]


@dataclass(frozen=True)
class Scoreboard:
    group: Group
    data: TrainingData
    parent: StoredModel | None
    stopwatch: Stopwatch
    scores: Scores

    @property
    def waiting(self) -> list[int]:
        entries = range(len(self.group.trials) * self.group.repeats)
        return [entry for entry in entries if entry not in self.scores]

    def score(self, networks: FittedNetworks, are_sound: list[bool]) -> list[Score]:
        """Of as many models as `are_sound` tells about."""
        rows, predictions = networks.predict_held_out(self.data, len(are_sound))
        target = self.data.encoding.target.model_copy(update={"metric": self.group.yardstick.metric})
        weights = None
        if self.group.yardstick.weighted and self.data.row_weights is not None:
            weights = self.data.row_weights[rows]
        errors = (
            error(target, self.data.truth[rows], predicted, weights) if is_sound else math.nan
            for is_sound, predicted in zip(are_sound, predictions, strict=True)
        )
        return [Score.of(each, rows=len(self.data.folds[0].train)) for each in errors]


def by_trial(scores: Scores, repeats: int) -> Scores:
    """By each trial's place in the group. One failed repeat fails the trial."""
    trials: dict[int, list[Score]] = {}
    for entry, score in sorted(scores.items()):
        trials.setdefault(entry // repeats, []).append(score)
    return {
        trial: _mean(each) if len(each) == repeats else _mean(each).stopped()
        for trial, each in trials.items()
    }


def ranking(scores: Scores) -> list[int]:
    """Those that may win, best first."""
    contenders = (place for place, score in scores.items() if score.may_win)
    return sorted(contenders, key=lambda place: scores[place].score or 0.0)


def _mean(repeats: list[Score]) -> Score:
    if failed := [each for each in repeats if each.score is None]:
        return failed[0]
    mean = repeats[0].model_copy(update={"score": fmean(each.score or 0.0 for each in repeats)})
    return mean.stopped() if any(each.status == "stopped" for each in repeats) else mean
