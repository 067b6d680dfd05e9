"""What the engine is told about training one network, as nested frozen dataclasses.

In the loop each float is a tensor with a value for each network, so changing one compiles nothing. All other
fields shape the program. A float that is 0 for every network stays a plain 0, and the code that it would
scale is left out.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Self

from ..core.tensors import Tensor
from .callbacks.base import Callback
from .optimizers.base import Optimizer


@dataclass(frozen=True)
class Penalty:
    l2: Tensor = 0.0
    l1: Tensor = 0.0


@dataclass(frozen=True)
class Distortion:
    shift: Tensor = 0.0
    rotate: Tensor = 0.0
    elastic: Tensor = 0.0


@dataclass(frozen=True)
class Noise:
    dropout: Tensor = 0.0
    inputs: Tensor = 0.0
    distortion: Distortion | None = None


@dataclass(frozen=True)
class Hyperparameters:
    optimizer: Optimizer[Any]
    learning_rate: Tensor
    """0 for an optimizer that sizes its own steps."""
    callbacks: tuple[Callback[Any], ...]
    penalty: Penalty
    noise: Noise

    def floats(self) -> dict[str, float]:
        """By their paths."""
        found: dict[str, float] = {}
        _map_floats(self, found.setdefault)
        return found

    def with_floats(self, values: Mapping[str, Tensor]) -> Self:
        """Those that are left out become 0. With none, this is what networks in one run must share."""
        return _map_floats(self, lambda path, _: values.get(path, 0.0))


def _map_floats(node: Any, function: Callable[[str, float], Any], path: str = "") -> Any:
    def child(name: str | int, value: Any) -> Any:
        return _map_floats(value, function, f"{path}/{name}")

    if isinstance(node, float):
        return function(path, node)
    if isinstance(node, tuple):
        return tuple(child(place, item) for place, item in enumerate(node))
    if is_dataclass(node) and not isinstance(node, type):
        return replace(
            node, **{each.name: child(each.name, getattr(node, each.name)) for each in fields(node)}
        )
    return node
