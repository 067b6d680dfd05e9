"""Targets: classes and their labels, or numbers and their scale."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from bolddriver_answers.results import Label
from bolddriver_tables.table import Cells, Table, fold

from ..core.errors import SpecError
from ..core.tensors import Tensor, ops
from ..spec import Spec

Truth = NDArray[np.float64]
"""A column of class indices, or the target values in their own units. NaN marks what is not known."""


class TargetCode(BaseModel):
    columns: list[str]
    outputs: int
    classes: list[Label] | None = None
    guess: list[float]
    """The training rows' class shares, or their mean."""
    centre: list[float] = []
    spread: list[float] = []
    names: list[str] = []
    """One for each value that a regression predicts."""
    is_list: bool = False

    @classmethod
    def fit(cls, spec: Spec, table: Table, truth: Truth, classes: list[Label] | None) -> Self:
        """`truth` holds the training rows alone."""
        columns = list(spec.targets)
        if classes:
            shares = np.bincount(truth[:, 0].astype(int), minlength=len(classes)) / len(truth)
            outputs = class_outputs(len(classes), spec.network.output)
            return cls(columns=columns, outputs=outputs, classes=classes, guess=shares.tolist())
        mean = truth.mean(axis=0)
        standard = spec.scaling.target == "standard"
        names = [
            f"{name}_{element}" if table[name].type == "array" else name
            for name in columns
            for element in range(table[name].values[0].size)
        ]
        return cls(
            columns=columns,
            outputs=truth.shape[1],
            guess=mean.tolist(),
            centre=np.where(standard, mean, 0.0).tolist(),
            spread=np.where(standard & (np.ptp(truth, axis=0) > 0), truth.std(axis=0), 1.0).tolist(),
            names=names,
            is_list=len(columns) > 1 or table[columns[0]].type == "array",
        )

    def encode(self, truth: Truth, dtype: str) -> NDArray[np.floating]:
        """What the network's outputs should be."""
        if self.classes is None:
            return ((truth - self.centre) / self.spread).astype(dtype)
        return (truth if self.outputs == 1 else truth == np.arange(self.outputs)).astype(dtype)

    def decode(self, logits: Tensor, output: str) -> Tensor:
        """Probabilities that sum to 1, or values in the target's units."""
        values = ops.cast(logits, "float64")
        if output == "softmax":
            return ops.softmax(values)
        if output == "sigmoid":
            if self.classes and self.outputs == 1:
                values = ops.concatenate([-values, values], axis=1)
            values = 1.0 / (1.0 + ops.exp(-ops.clip(values, -500.0, 500.0)))
        if self.classes is None:
            return values * np.array(self.spread) + np.array(self.centre)
        if output == "linear":
            values = ops.clip(values, 1e-7, 1.0)
        return values / ops.sum(values, axis=1, keepdims=True)


def class_outputs(classes: int, output: str) -> int:
    return 1 if classes == 2 and output == "sigmoid" else classes


def label_key(label: Label) -> str:
    """A label as a JSON key."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def find_classes(cells: Cells) -> list[Label]:
    """The sorted labels, spelled and typed as in the table."""
    if not cells.spellings:
        values = np.unique(cells.values[~np.isnan(cells.values)]).astype(float).tolist()
        return [int(value) for value in values] if all(value.is_integer() for value in values) else values
    counts = np.bincount(cells.values, minlength=len(cells.spellings))
    commonest: dict[str, str] = {}
    for spelling, count in Counter(dict(zip(cells.spellings, counts, strict=True))).most_common():
        if count and fold(spelling):
            commonest.setdefault(fold(spelling), spelling.strip())
    if commonest.keys() == {"false", "true"}:
        return [False, True]
    return [*sorted(commonest.values())]


def weigh_classes(weights: dict[str, float], classes: list[Label]) -> NDArray[np.float64]:
    """A weight for each class. Raises `SpecError` for a name that is none."""
    folded = {fold(name): weight for name, weight in weights.items()}
    keys = [fold(label_key(label)) for label in classes]
    if unknown := [name for name in weights if fold(name) not in keys]:
        raise SpecError("/class_weights", f"{unknown[0]!r} is not one of the classes {classes[:20]}.")
    return np.array([folded.get(key, 1.0) for key in keys])


def read_truth(table: Table, columns: Sequence[str], classes: list[Label] | None) -> Truth:
    if classes is None:
        parts = [table[name].values.reshape(len(table[name].values), -1) for name in columns]
        values = np.concatenate(parts, axis=1, dtype=np.float64)
        return np.where(np.isfinite(values), values, np.nan)
    cells = table[columns[0]]
    if not cells.spellings:
        values, rows = np.unique(cells.values.ravel(), return_inverse=True)
        by_value = {label: index for index, label in enumerate(classes)}
        return np.array([by_value.get(value, np.nan) for value in values.tolist()], float)[rows, None]
    by_spelling = {fold(label_key(label)): index for index, label in enumerate(classes)}
    indices = np.array([by_spelling.get(fold(each), np.nan) for each in cells.spellings], float)
    return indices[cells.values, None]


def has_truth(truth: Truth) -> NDArray[np.bool_]:
    return ~np.isnan(truth.sum(axis=1))
