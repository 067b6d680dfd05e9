"""What a finished job stores: all that it takes to predict, to train on, and to make the downloads."""

import numpy as np

from ..serving.reports import JobReport, Trained
from ..serving.stored import pack_arrays


def with_files(report: JobReport) -> Trained:
    formula = report.formula
    arrays = {
        "weights": formula.weights,
        "hidden": np.array(formula.architecture.hidden, int),
        "l2": report.card.spec.regularization.l2 if report.result.l2 is None else report.result.l2,
    }
    if formula.posterior:
        arrays |= formula.posterior._asdict()
    files = {
        "encoding": formula.encoding.model_dump_json().encode(),
        "weights": pack_arrays(arrays),
        "graph": formula.graph(),
    }
    return Trained(**dict(report), files=report.records | files)
