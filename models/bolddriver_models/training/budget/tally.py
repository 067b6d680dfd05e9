"""How far a search has come. With its blend and the state of its round, that is a checkpoint."""

from pydantic import BaseModel

from bolddriver_answers.outcomes import StopReason

from ...search.candidates import Candidate
from .pace import Pace


class Current(BaseModel):
    """The round that is training."""

    candidates: list[Candidate]
    compiling: float = 0.0
    """The longest. A round compiles again after each pause or crash, which tells nothing of the next one."""
    training: float = 0.0


class Tally(BaseModel):
    stream: int
    """Searches that run side by side each have their own. The job's is 0, and begins with its spec."""
    preparing: float
    """The seconds that reading and encoding the table took, as they will again for a refit."""
    current: Current | None = None
    rounds: int = 0
    epochs_before: int = 0
    tried: dict[int, int] = {}
    """How many candidates, by each stream that has a part in the blend."""
    best_epoch: int = 0
    """When the blend last changed."""
    pace: Pace = Pace()
    own_cut_short_at: int | None = None
    """The epoch, if the spec's own networks did not train to their end."""
    stop_reason: StopReason | None = None

    @property
    def is_at_own(self) -> bool:
        return self.stream == 0 and self.rounds == 0
