"""The few operations that Keras, ONNX and TensorFlow each do in their own way.

The rest of a download's graph is written once, on `ops`, and is given a `Runtime` for these.
"""

from abc import ABC, abstractmethod
from typing import Annotated

from ..core.tensors import Tensor
from ..network.formula import WeightHolder
from .characters import Alphabet, Codes


class Runtime(WeightHolder, ABC):
    """Adds strings to `WeightHolder`, which puts the networks' weights and tables into a graph."""

    @abstractmethod
    def split(self, alphabet: Alphabet, columns: list[Annotated[Tensor, "rows 1"]]) -> Codes:
        """Splits columns of strings into characters, and returns each character's code in `alphabet`.

        The result is one flat sequence. The cells follow each other row by row, each closed by `CELL_END`.
        """
