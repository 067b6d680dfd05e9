"""The choice of the kind of round that can train some candidates."""

from ..spec.networks import Cascade
from .candidates import Candidate, TrainingSet
from .cascade import CascadeRound
from .evidence import EvidenceRound
from .narrowed import NarrowedRound
from .round import Round


def round_for(candidates: list[Candidate], rows: TrainingSet) -> Round:
    """Make the round for candidates of one shape. It has yet to be started."""
    first = candidates[0]
    if isinstance(first.spec.network, Cascade):
        return CascadeRound(candidates, rows)
    if first.spec.regularization.bayesian:
        return EvidenceRound(candidates, rows)
    return Round(candidates, rows) if first.strengths is None else NarrowedRound(candidates, rows)
