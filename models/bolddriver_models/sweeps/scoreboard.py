from statistics import fmean

from pydantic import BaseModel

from .trials import Group, Score


class Scoreboard(BaseModel):
    """A group's finished runs. A run is one repeat of one trial, numbered as in `Group.specs`."""

    runs: dict[int, Score] = {}

    def waiting(self, group: Group) -> list[int]:
        return [run for run in range(len(group.trials) * group.repeats) if run not in self.runs]

    def trial_scores(self, group: Group) -> dict[int, Score]:
        """By each trial's place in the group. One failed repeat fails the trial."""
        repeats: dict[int, list[Score]] = {}
        for run, score in sorted(self.runs.items()):
            repeats.setdefault(run // group.repeats, []).append(score)
        return {trial: _mean(scores) for trial, scores in repeats.items()}

    def ranking(self, group: Group) -> list[int]:
        """The trials that succeeded, best first."""
        scores = self.trial_scores(group)
        succeeded = (trial for trial in scores if scores[trial].status == "succeeded")
        return sorted(succeeded, key=lambda trial: scores[trial].score or 0.0)

    def leader(self, group: Group) -> int | None:
        return next(iter(self.ranking(group)), None)


def _mean(repeats: list[Score]) -> Score:
    if failed := [each for each in repeats if each.score is None]:
        return failed[0]
    return repeats[0].model_copy(update={"score": fmean(each.score or 0.0 for each in repeats)})
