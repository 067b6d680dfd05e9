"""Plans string runs of the one loop together, on the host."""

from typing import Any

from ...data.prepared import TrainingData
from ...model.stored import StoredModel
from ...spec import Spec
from ...spec.networks import Cascade
from .base import Plan
from .cascade import CascadeCorrelation
from .evidence import Evidence
from .single import Single


def plan_for(spec: Spec, data: TrainingData, parent: StoredModel | None) -> Plan[Any]:
    if isinstance(spec.network, Cascade):
        return CascadeCorrelation(spec, data, parent)
    return (Evidence if spec.regularization.bayesian else Single)(spec, data, parent)
