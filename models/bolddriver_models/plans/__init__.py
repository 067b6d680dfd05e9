"""Plans string runs of the one loop together, on the host."""

from typing import Any

from ..problem import Problem
from ..spec import Spec
from ..stored import StoredModel
from .cascade import CascadeCorrelation
from .evidence import Evidence
from .plan import Plan, Trainee
from .single import Single

__all__ = ["Plan", "Trainee", "plan_for"]


def plan_for(spec: Spec, problem: Problem, parent: StoredModel | None) -> Plan[Any]:
    if spec.network.type == "cascade":
        return CascadeCorrelation(spec, problem, parent)
    return (Evidence if spec.regularization.bayesian else Single)(spec, problem, parent)
