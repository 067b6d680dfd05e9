from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import TypeAdapter

from bolddriver_answers.outcomes import ErrorCode
from bolddriver_answers.results import Epoch

from ...core.errors import TrainingError
from ...encoding.prepared import TrainingData
from ...engine.run import Stopwatch, advice_on_memory
from ...search.trials import Group, GroupResult, Score
from ...serving.stored import StoredModel
from ..checkpoints import Checkpoint, pack_checkpoint
from ..plans import plan_for
from ..plans.single import Single
from .one_by_one import OneByOne
from .scoreboard import Scoreboard, Scores, by_trial, ranking
from .together import Together

SCORES = TypeAdapter(Scores)


class GroupTrainer:
    """Trials train together on the K axis if they can, and one by one if not or if memory runs out."""

    def __init__(
        self,
        group: Group,
        data: TrainingData,
        parent: StoredModel | None = None,
        checkpoint: bytes | None = None,
    ) -> None:
        if parent and parent.seen.is_complete and not data.is_scored:
            raise TrainingError(
                ErrorCode.SEEN_ROWS,
                "Too few rows are new to the model in `init_from` to rank trials on. Add new rows, or leave "
                "`init_from` out.",
            )
        saved = Checkpoint(checkpoint, data.encoding.constants) if checkpoint else None
        scores = SCORES.validate_json(str(saved["scores"])) if saved else {}
        together = saved["together"] if saved else group.together and _is_one_run(group, data, parent)
        self.stopwatch = Stopwatch()
        self._board = Scoreboard(group, data, parent, self.stopwatch, scores)
        self._trials: Together | OneByOne = OneByOne(self._board, None if together else saved)
        if together:
            with self._one_by_one_if_short_of_memory():
                self._trials = Together(self._board, saved)

    @property
    def finished(self) -> bool:
        return not self._board.waiting

    @property
    def has_learned(self) -> bool:
        return self.finished or self._trials.has_learned

    def advance(self) -> list[Epoch]:
        if isinstance(self._trials, OneByOne):
            self._trials.advance()
        else:
            with self._one_by_one_if_short_of_memory():
                self._trials.advance()
        return []

    def stop(self) -> None:
        """Scores the trials that are training as they stand."""
        if not self.finished:
            self._trials.stop()

    def checkpoint(self) -> bytes:
        return pack_checkpoint(
            self._board.data.encoding.constants,
            scores=SCORES.dump_json(self._board.scores).decode(),
            together=isinstance(self._trials, Together),
            **self._trials.save(),
        )

    def result(self) -> GroupResult:
        group = self._board.group
        scores = by_trial(self._board.scores, group.repeats)
        leader = next(iter(ranking(scores)), None)
        return GroupResult(
            scores=[scores.get(trial, Score(status="cancelled")) for trial in range(len(group.trials))],
            best=None if leader is None else group.trials[leader].number,
            checkpoint=None if leader is None else self._trials.checkpoint_of(leader),
        )

    @contextmanager
    def _one_by_one_if_short_of_memory(self) -> Iterator[None]:
        try:
            with advice_on_memory():
                yield
        except TrainingError as failure:
            if failure.code != ErrorCode.OUT_OF_MEMORY:
                raise
            self._trials = OneByOne(self._board, None)


def _is_one_run(group: Group, data: TrainingData, parent: StoredModel | None) -> bool:
    """Only the rows tell whether screening adds a stage."""
    return isinstance(plan_for(group.specs[0], data, parent), Single)
