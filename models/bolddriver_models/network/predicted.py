"""A model's predictions for some rows, and how they are laid out in a JSON or a CSV answer."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.predictions import label_column, probability_column, value_column
from bolddriver_answers.results import Label

from ..core.arrays import Predicted
from ..encoding.targets import TargetCode, label_key

ABOVE_A_HALF = np.nextafter(0.5, 1)
"""A label's default threshold. At exactly a half the first value wins, as the first of two classes does."""


@dataclass(frozen=True)
class PredictedRows:
    """Each row's probabilities of the classes or the labels, or its predicted values."""

    target: TargetCode
    values: Predicted
    beside: dict[str, Predicted] = field(default_factory=dict)
    """These are a regression's other fields by name, such as `std`, `lower` and `upper`."""
    threshold: float | dict[str, float] | None = None
    """If given, a row gets the second of two classes, or a label, where its probability is at least this.
    Labels may each have their own, by name."""

    def take(self, rows: slice) -> Self:
        beside = {name: part[rows] for name, part in self.beside.items()}
        return replace(self, values=self.values[rows], beside=beside)

    @property
    def chosen(self) -> Annotated[NDArray[np.intp], "rows"]:
        """This is the index of the class that each row is labelled with: the likeliest, or by `threshold`."""
        if self.threshold is None or isinstance(self.threshold, dict):
            return self.values.argmax(axis=1)
        return np.where(self.values[:, 1] >= self.threshold, 1, 0)

    @property
    def has_labels(self) -> Annotated[NDArray[np.bool_], "rows labels"]:
        """This tells which of several labels each row gets. Without a threshold, those likelier than not."""
        names, given = self.target.names, self.threshold
        by_name = given if isinstance(given, dict) else dict.fromkeys(names, given)
        least = [ABOVE_A_HALF if (own := by_name.get(name)) is None else own for name in names]
        return self.values >= least

    def records(self) -> list[dict[str, Any]]:
        """Give an object for each row, as in a JSON answer."""
        if classes := self.target.classes:
            keys = [label_key(label) for label in classes]
            probabilities = [dict(zip(keys, row, strict=True)) for row in self.values.tolist()]
            columns = self._label_fields(classes) | {"probabilities": probabilities}
        else:
            is_list = self.target.is_list  # With several targets or an array, each field is a list.
            columns = {
                name: (part if is_list else part[:, 0]).tolist() for name, part in self._value_fields.items()
            }
        if self.target.labels:
            names = self.target.names
            of_labels: dict[str, list[Any]] = {
                "labels": [[*compress(names, row)] for row in self.has_labels.tolist()],
                "probabilities": [dict(zip(names, row, strict=True)) for row in self.values.tolist()],
            }
            columns = of_labels | columns
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def flat(self) -> dict[str, list[Any]]:
        """Give the columns of a table, as in a CSV answer. Each class or predicted value has its own."""
        labels = {"label": self._labels(classes)} if (classes := self.target.classes) else {}
        return labels | {name: column.tolist() for name, column in (self.flags() | self.numbers()).items()}

    def flags(self) -> dict[str, Annotated[NDArray[np.bool_], "rows"]]:
        """Give the columns of `flat` that tell whether a row gets each of several labels."""
        if not self.target.labels:
            return {}
        return dict(zip(map(label_column, self.target.names), self.has_labels.T, strict=True))

    def numbers(self) -> dict[str, Annotated[NDArray[np.floating[Any]], "rows"]]:
        """Give the columns of `flat` that hold numbers, as arrays."""
        if classes := self.target.classes:
            rating = {"value": self.target.expected_rating(self.values)} if self.target.is_rating else {}
            names = [probability_column(label_key(label)) for label in classes]
            return rating | dict(zip(names, self.values.T, strict=True))
        of_labels = zip(map(probability_column, self.target.labels or ()), self.values.T, strict=False)
        return dict(of_labels) | {
            value_column(name, target) if self.target.is_list else name: column
            for name, part in self._value_fields.items()
            for target, column in zip(self.target.names, part.T, strict=True)
        }

    def _labels(self, classes: list[Label]) -> list[Label]:
        return [classes[index] for index in self.chosen]

    def _label_fields(self, classes: list[Label]) -> dict[str, list[Any]]:
        """Give each row's label and, where the classes are a rating such as 1 to 5, its expected value."""
        columns: dict[str, list[Any]] = {"label": self._labels(classes)}
        if self.target.is_rating:
            columns["value"] = self.target.expected_rating(self.values).tolist()
        return columns

    @property
    def _value_fields(self) -> dict[str, Predicted]:
        return self.beside if self.target.labels else {"value": self.values, **self.beside}
