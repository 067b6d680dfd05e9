"""The few operations that Keras, ONNX and TensorFlow each do in their own way.

The rest of a download's graph is written once, on `ops`, and is given a `Runtime` for these.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Annotated, Any

from numpy.typing import NDArray

from ..core.tensors import Tensor, ops
from ..network.formula import WeightHolder
from .characters import Alphabet, Codes


class Runtime(WeightHolder, ABC):
    """Adds strings and look-up tables to `WeightHolder`, which puts the networks' weights into a graph."""

    @abstractmethod
    def split(self, alphabet: Alphabet, columns: list[Annotated[Tensor, "rows 1"]]) -> Codes:
        """Splits columns of strings into characters, and returns each character's code in `alphabet`.

        The result is one flat sequence. The cells follow each other row by row, each closed by `CELL_END`.
        """

    def table(self, rows: Annotated[NDArray[Any], "entries width"], name: str) -> Callable[[Tensor], Tensor]:
        """Puts a table into the graph, and returns a function from a tensor of indices to those rows.

        `name` is for a format that keeps the table in a named layer.
        """
        constant = ops.convert_to_tensor(rows)
        return lambda places: ops.take(constant, places, axis=0)
