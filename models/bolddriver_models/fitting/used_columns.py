"""Reading from a model's weights which columns it uses.

*Screening* trains networks without the columns that seem unrelated to the target. Each column is encoded as
some features, and such a network has exact zeros for those features in its first layer. Nothing else records
the choice, so this is how a job reports it and how `init_from` inherits it.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding

from ..core.findings import TrainingFinding
from ..network.fitted import FittedNetworks


def columns_in_use(networks: FittedNetworks) -> Annotated[NDArray[np.bool_], "networks inputs"]:
    """Tell for each network which input columns reach it through a weight that is not 0."""
    architecture, encoding = networks.architecture, networks.encoding
    kernels = networks.variables["kernel_0"][:, : architecture.features]
    network, feature = np.nonzero(kernels.any(axis=2))
    in_use = np.ones((len(kernels), len(encoding.inputs)), bool)
    # `owners` has the column that each feature comes from. A column without features counts as used.
    in_use[:, encoding.owners] = False
    in_use[network, np.array(encoding.owners)[feature]] = True
    return in_use


def screening_findings(networks: FittedNetworks) -> list[Finding]:
    """Tell the person if some of the model's networks do without some columns."""
    in_use = columns_in_use(networks)
    screened = in_use[~in_use.all(axis=1)]
    if not len(screened):
        return []
    detail = (
        f"{len(screened)} of the model's {len(in_use)} networks take only the columns that show a bearing on "
        f"the target: {np.sum(screened.any(axis=0)):,} of {in_use.shape[1]:,} between them."
    )
    return [TrainingFinding.SCREENED.finding(detail)]
