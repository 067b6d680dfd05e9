"""The columns that screening took from a model. Their rows in the first kernel are exactly 0."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding

from ..core.findings import TrainingFinding
from ..encoding.encoding import Encoding
from ..network.architecture import Architecture
from ..network.fitted import FittedNetworks


def columns_in_use(
    architecture: Architecture, weights: NDArray[Any], encoding: Encoding
) -> NDArray[np.bool_]:
    """[networks, inputs]"""
    fan_in, units = architecture.shapes["kernel_0"]
    weights_of = np.count_nonzero(weights[:, : fan_in * units].reshape(-1, fan_in, units), axis=2)
    networks, features = np.nonzero(weights_of[:, : architecture.features])
    in_use = np.ones((len(weights), len(encoding.inputs)), bool)
    in_use[:, encoding.owners] = False  # A column without features has nothing to lose.
    in_use[networks, np.array(encoding.owners)[features]] = True
    return in_use


def screening_findings(networks: FittedNetworks) -> list[Finding]:
    in_use = columns_in_use(networks.architecture, networks.weights, networks.encoding)
    screened = in_use[~in_use.all(axis=1)]
    if not len(screened):
        return []
    detail = (
        f"{len(screened)} of the model's {len(in_use)} networks take only the columns that show a bearing on "
        f"the target: {np.sum(screened.any(axis=0)):,} of {in_use.shape[1]:,} between them."
    )
    return [TrainingFinding.SCREENED.finding(detail)]
