"""Training a group of trials. Like a `Training`, it advances a moment at a time and can be checkpointed."""

from bolddriver_tables.table import Table

from ..checkpoints import pack_checkpoint, unpack_checkpoint
from ..engine.run import Stopwatch
from ..problem import prepare
from ..results import TrainingError
from ..stored import StoredModel
from .one_by_one import OneByOne
from .scoreboard import Scoreboard
from .together import Together
from .trials import Group, GroupResult


class GroupTraining:
    """Trials train together on the K axis if they can, and one by one if not or if memory runs out."""

    def __init__(
        self,
        group: Group,
        table: Table,
        *,
        validation: Table | None = None,
        parent: StoredModel | None = None,
        checkpoint: bytes | None = None,
    ) -> None:
        problem = prepare(group.trials[0].spec, table, validation, parent.encoding if parent else None)
        self._constants = problem.encoding.constants
        saved = unpack_checkpoint(checkpoint, self._constants) if checkpoint else {}
        self.stopwatch = Stopwatch()
        self._board = Scoreboard.model_validate_json(str(saved["board"])) if saved else Scoreboard()
        self._group, self._arguments = group, (group, problem, parent, self._board, self.stopwatch)
        together = saved["together"] if saved else group.together
        self._trainer = (Together if together else OneByOne)(*self._arguments, saved)

    @property
    def finished(self) -> bool:
        return not self._board.waiting(self._group)

    def advance(self) -> None:
        try:
            self._trainer.advance()
        except TrainingError as failure:
            if failure.code != "out_of_memory" or isinstance(self._trainer, OneByOne):
                raise
            self._trainer = OneByOne(*self._arguments, {})

    def checkpoint(self) -> bytes:
        own = {"board": self._board.model_dump_json(), "together": isinstance(self._trainer, Together)}
        return pack_checkpoint(self._trainer.save() | own, self._constants)

    def finish(self) -> GroupResult:
        scores, leader = self._board.trial_scores(self._group), self._board.leader(self._group)
        return GroupResult(
            scores=[scores[trial] for trial in range(len(self._group.trials))],
            best=None if leader is None else self._group.trials[leader].number,
            checkpoint=None if leader is None else self._trainer.checkpoint_of(leader),
        )
