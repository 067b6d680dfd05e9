"""From raw columns to predictions: the formula, behind a reading of strings like the service's."""

from collections.abc import Mapping

from bolddriver_tables.options import Notation

from ..core.tensors import Tensor, ops
from ..network.formula import Formula
from .runtime import Runtime
from .spellings import Spellings
from .statistics import read_statistics

MOST_PARTS = 100
"""Keras goes through all outputs of an operation for each one of them, when it builds or loads a model."""


def predictions(
    formula: Formula, notations: Mapping[str, Notation], inputs: list[Tensor], runtime: Runtime
) -> list[Tensor]:
    encoding = formula.encoding
    positions = {}
    if places := list(encoding.categories):
        spellings = Spellings(encoding, notations)
        table = spellings.positions(runtime.split(spellings.alphabet, [inputs[place] for place in places]))
        positions = dict(zip(places, split_columns(table, len(places)), strict=True))
    fed = [positions.get(place, raw) for place, raw in enumerate(inputs)]
    if encoding.statistics:
        fed.append(read_statistics(encoding, inputs, positions, runtime))
    return formula.outputs(fed, runtime)


def split_columns(joined: Tensor, count: int, width: int = 1) -> list[Tensor]:
    if count <= MOST_PARTS:
        return ops.split(joined, count, axis=1)
    starts = range(0, count, MOST_PARTS)
    parts = ops.split(joined, [start * width for start in starts[1:]], axis=1)
    sizes = (min(MOST_PARTS, count - start) for start in starts)
    return [each for part, size in zip(parts, sizes, strict=True) for each in ops.split(part, size, axis=1)]
