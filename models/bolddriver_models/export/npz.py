"""The npz download: the weights as plain NumPy arrays.

Its array `metadata` holds JSON with the fitted encoding, and the steps from columns to a prediction.
"""

import json

from bolddriver_tables.options import Description

from ..serving.stored import StoredModel, pack_arrays
from .metadata import metadata


def make(model: StoredModel, description: Description) -> bytes:
    """Returns the file. The weights have a first axis for the networks only if there are several.

    Beside them are the tables of any text scores, target encodings and lookup. `description` is that of the
    training table.
    """
    variables = model.networks.variables
    if len(model.weights) == 1:
        variables = {name: each[0] for name, each in variables.items()}
    tables = model.encoding.statistics.tables if model.encoding.statistics else {}
    tables |= model.encoding.lookup.tables if model.encoding.lookup else {}
    return pack_arrays(
        variables | tables | {"metadata": json.dumps(metadata(model, description, "npz")).encode()}
    )
