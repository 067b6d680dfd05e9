"""The whole graph of a Keras, ONNX or SavedModel download, from raw columns to predictions.

A model's formula starts from numbers: it takes each category as its position in a list, and takes the
target encodings and text scores, which are called statistics, ready-made. The service prepares those in
Python. A download has no Python, so this module puts the same preparation into the graph:

1. `spellings.py` turns the strings into positions.
2. `statistics.py` computes the statistics from the strings and the positions.
3. The formula takes those two, and the columns of numbers as they are.
"""

from collections.abc import Mapping
from typing import Annotated

from bolddriver_tables.options import Notation

from ..core.tensors import Tensor, ops
from ..network.fitted import FittedNetworks
from ..network.formula import model_outputs
from .runtime import Runtime
from .spellings import Spellings
from .statistics import read_statistics

MOST_PARTS = 100
"""The most outputs of one split. Keras' time to build or load an operation is quadratic in its outputs."""


def predictions(
    networks: FittedNetworks, notations: Mapping[str, Notation], inputs: list[Tensor], runtime: Runtime
) -> list[Annotated[Tensor, "rows outputs"]]:
    """Returns the prediction, and then a Bayesian regression's standard deviation.

    `inputs` has a tensor for each of the encoding's inputs, in their order. `notations` tells, by a column's
    name, how the training table wrote its cells. `runtime` does what each format must do in its own way.
    """
    encoding = networks.encoding
    positions = {}
    # A place is an input's index. Every input of strings is among the categories, even a text.
    if places := list(encoding.categories):
        spellings = Spellings(encoding, notations)
        table = spellings.positions(runtime.split(spellings.alphabet, [inputs[place] for place in places]))
        positions = dict(zip(places, split_columns(table, len(places)), strict=True))
    fed = [positions.get(place, raw) for place, raw in enumerate(inputs)]
    if encoding.statistics:
        fed.append(read_statistics(encoding, inputs, positions, runtime))
    return model_outputs(networks, fed, runtime)


def split_columns(
    joined: Annotated[Tensor, "rows count*width"], count: int, width: int = 1
) -> list[Annotated[Tensor, "rows width"]]:
    """Splits a matrix into `count` equal parts, in two steps if there are more than `MOST_PARTS`."""
    if count <= MOST_PARTS:
        return ops.split(joined, count, axis=1)
    starts = range(0, count, MOST_PARTS)
    parts = ops.split(joined, [start * width for start in starts[1:]], axis=1)
    sizes = (min(MOST_PARTS, count - start) for start in starts)
    return [each for part, size in zip(parts, sizes, strict=True) for each in ops.split(part, size, axis=1)]
