"""The choice of the kind of round that can train some candidates."""

from ..spec.networks import Cascade
from .candidates import Candidate, SharedData
from .cascade import CascadeRound
from .evidence import EvidenceRound
from .narrowed import NarrowedRound
from .round import Round


def round_for(candidates: list[Candidate], shared: SharedData) -> Round:
    """Make the round that trains these candidates side by side. The caller has yet to `start` it.

    They must all be of one kind, so the first decides.
    """
    first = candidates[0]
    if isinstance(first.spec.network, Cascade):
        return CascadeRound(candidates, shared)
    if first.spec.regularization.bayesian:
        return EvidenceRound(candidates, shared)
    return Round(candidates, shared) if first.strengths is None else NarrowedRound(candidates, shared)
