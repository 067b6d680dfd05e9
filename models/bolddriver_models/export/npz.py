"""The weights as plain arrays, with the steps that make a prediction of them."""

import json
from collections.abc import Mapping

from bolddriver_tables.options import Notation

from ..model.stored import StoredModel, pack_arrays
from .metadata import metadata


def make(model: StoredModel, notations: Mapping[str, Notation]) -> bytes:
    variables = model.formula.variables
    if len(model.weights) == 1:
        variables = {name: each[0] for name, each in variables.items()}
    tables = model.encoding.statistics.tables if model.encoding.statistics else {}
    return pack_arrays(variables | tables | {"metadata": json.dumps(metadata(model, "npz")).encode()})
