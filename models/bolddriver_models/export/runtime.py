"""What each runnable format does in its own way."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from ..core.tensors import Tensor, ops
from ..network.formula import WeightHolder
from .characters import Alphabet


class Runtime(WeightHolder, ABC):
    @abstractmethod
    def split(self, alphabet: Alphabet, columns: list[Tensor]) -> Tensor:
        """The run of codes of these columns' strings, row by row."""

    def table(self, rows: NDArray[Any], name: str) -> Callable[[Tensor], Tensor]:
        """Looks rows up by their places."""
        constant = ops.convert_to_tensor(rows)
        return lambda places: ops.take(constant, places, axis=0)
