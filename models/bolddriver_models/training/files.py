"""What a finished job stores: all that it takes to predict, to train on, and to make the downloads."""

import numpy as np

from ..evaluation.fitted import FittedNetworks
from ..model.reports import JobReport, Trained
from ..model.stored import pack_arrays


def with_files(report: JobReport, networks: FittedNetworks) -> Trained:
    arrays = {
        "weights": networks.weights,
        "hidden": np.array(networks.architecture.hidden, int),
        "l2": report.card.spec.regularization.l2 if networks.l2 is None else networks.l2,
    }
    if networks.posterior:
        arrays |= networks.posterior._asdict()
    files = {
        "encoding": networks.encoding.model_dump_json().encode(),
        "weights": pack_arrays(arrays),
        "graph": networks.formula.graph(),
    }
    return Trained(**dict(report), files=report.records | files)
