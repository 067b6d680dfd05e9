"""A model's predictions, as the fields of an answer."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.predictions import probability_column, value_column
from bolddriver_answers.results import Label

from ..encoding.targets import TargetCode, label_key


@dataclass(frozen=True)
class PredictedRows:
    target: TargetCode
    values: NDArray[np.float64]
    beside: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    """A regression's other fields, such as `std`. Each has the shape of `values`."""
    threshold: float | None = None

    def take(self, rows: slice) -> Self:
        beside = {name: part[rows] for name, part in self.beside.items()}
        return replace(self, values=self.values[rows], beside=beside)

    @property
    def chosen(self) -> NDArray[np.intp]:
        """Each row's label, by its place among the classes."""
        if self.threshold is None:
            return self.values.argmax(axis=1)
        return np.where(self.values[:, 1] >= self.threshold, 1, 0)

    def records(self) -> list[dict[str, Any]]:
        if classes := self.target.classes:
            keys = [label_key(label) for label in classes]
            probabilities = [dict(zip(keys, row, strict=True)) for row in self.values.tolist()]
            columns = self._verdicts(classes) | {"probabilities": probabilities}
        else:
            is_list = self.target.is_list
            columns = {name: (part if is_list else part[:, 0]).tolist() for name, part in self._parts.items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def flat(self) -> dict[str, list[Any]]:
        """The same as columns of a table."""
        if classes := self.target.classes:
            names = [probability_column(label_key(label)) for label in classes]
            return self._verdicts(classes) | dict(zip(names, self.values.T.tolist(), strict=True))
        return {
            value_column(name, target) if self.target.is_list else name: column
            for name, part in self._parts.items()
            for target, column in zip(self.target.names, part.T.tolist(), strict=True)
        }

    def _verdicts(self, classes: list[Label]) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {"label": [classes[place] for place in self.chosen]}
        if self.target.is_rating:
            columns["value"] = self.target.expected_rating(self.values).tolist()
        return columns

    @property
    def _parts(self) -> dict[str, NDArray[np.float64]]:
        return {"value": self.values, **self.beside}
