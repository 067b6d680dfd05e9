"""What the engine is told about training one network, as a tree of frozen dataclasses and settings.

The engine trains many networks in one compiled program. Before it does, every float in this tree is replaced
by a tensor with one value for each network. So networks that differ only in floats, such as the learning
rate, can share a run, and a new value needs no new compiling. All other fields, such as the kind of
optimizer, are fixed in the program.

A float that is 0 for every network stays a plain 0. Formulas check for that with `is_used`, and leave out the
code that it would scale.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Annotated, Any, Self

from pydantic import Field

from ..core.settings import Settings
from ..core.shapes import PerNetwork
from ..core.tensors import Tensor
from .callbacks.base import Callback
from .optimizers.base import Optimizer


@dataclass(frozen=True)
class Penalty:
    """The strengths of the penalties on the size of the weights."""

    l2: PerNetwork = 0.0
    l1: PerNetwork = 0.0


class Augment(Settings):
    """Distortions of an array column of images, drawn afresh for each row in each epoch."""

    shift: Annotated[float, Field(ge=0, le=1000)] = 0.0
    """The largest shift along each axis, in pixels."""
    rotate: Annotated[float, Field(ge=0, le=180)] = 0.0
    """The largest rotation, in degrees."""
    elastic: Annotated[float, Field(ge=0, le=1000)] = 0.0
    """The standard deviation of a smooth random displacement, in pixels."""


@dataclass(frozen=True)
class Noise:
    """What is random in a training step, apart from the order of the rows."""

    dropout: PerNetwork = 0.0
    inputs: PerNetwork = 0.0
    """The standard deviation of the noise that is added to the inputs."""
    distortion: Augment | None = None


@dataclass(frozen=True)
class Hyperparameters:
    """All that decides how one network trains, apart from its architecture, its loss and its rows."""

    optimizer: Optimizer[Any]
    learning_rate: PerNetwork
    """The rate to start from. It is 0 for an optimizer that sizes its own steps."""
    callbacks: tuple[Callback[Any], ...]
    penalty: Penalty
    noise: Noise

    def floats(self) -> dict[str, float]:
        """Lists every float in the tree by its path, such as `/penalty/l2`."""
        found: dict[str, float] = {}
        _map_floats(self, found.setdefault)  # Only the visits count here, and the copy is thrown away.
        return found

    def with_floats(self, values: Mapping[str, Tensor]) -> Self:
        """Gives a copy whose floats are replaced by `values`, or by 0 where their path is missing.

        With no values at all, what remains is the part that all networks of one run must have in common.
        """
        return _map_floats(self, lambda path, _: values.get(path, 0.0))


def _map_floats(node: Any, function: Callable[[str, float], Any], path: str = "") -> Any:
    """Copies a tree, with `function` applied to the path and value of each float."""

    def child(name: str | int, value: Any) -> Any:
        return _map_floats(value, function, f"{path}/{name}")

    if isinstance(node, float):
        return function(path, node)
    if isinstance(node, tuple):
        return tuple(child(place, item) for place, item in enumerate(node))
    if isinstance(node, Settings):  # A copy is not validated, so it can hold tensors.
        return node.model_copy(update={name: child(name, value) for name, value in node})
    if is_dataclass(node) and not isinstance(node, type):
        children = {each.name: child(each.name, getattr(node, each.name)) for each in fields(node)}
        return replace(node, **children)
    return node
