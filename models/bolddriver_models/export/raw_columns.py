"""From raw columns to predictions: the formula, behind a reading of strings like the service's."""

from collections.abc import Mapping

from bolddriver_tables.options import Notation

from ..core.tensors import Tensor, ops
from ..model.formula import Formula
from .runtime import Runtime
from .spellings import Spellings
from .statistics import read_statistics


def predictions(
    formula: Formula, notations: Mapping[str, Notation], inputs: list[Tensor], runtime: Runtime
) -> list[Tensor]:
    encoding = formula.encoding
    positions = {}
    if places := list(encoding.categories):
        spellings = Spellings(encoding, notations)
        table = spellings.positions(runtime.split(spellings.alphabet, [inputs[place] for place in places]))
        positions = dict(zip(places, ops.split(table, len(places), axis=1), strict=True))
    fed = [positions.get(place, raw) for place, raw in enumerate(inputs)]
    if encoding.statistics:
        fed.append(read_statistics(encoding, inputs, positions, runtime))
    return formula.outputs(fed, runtime)
