"""Plans string runs of the one loop together, on the host."""

from typing import Any

from ...encoding.prepared import TrainingData
from ...serving.stored import StoredModel
from ...spec import Spec
from ...spec.networks import Cascade
from .base import Plan
from .cascade import CascadeCorrelation
from .evidence import Evidence
from .screened import Screened, twin_columns
from .single import Single


def plan_for(spec: Spec, data: TrainingData, parent: StoredModel | None) -> Plan[Any]:
    if isinstance(spec.network, Cascade):
        return CascadeCorrelation(spec, data, parent)
    if spec.regularization.bayesian:
        return Evidence(spec, data, parent)
    single = Single(spec, data, parent)
    columns = twin_columns(single)
    return single if columns is None else Screened(single, columns)
