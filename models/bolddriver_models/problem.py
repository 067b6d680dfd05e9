"""A table made ready to learn from: rows chosen and split, and inputs encoded."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from keras import ops
from numpy.typing import NDArray

from bolddriver_tables.table import Table, fold

from .encoding.description import Encoding, image_shape
from .encoding.feed import feed, unseen_notes
from .encoding.fit import fit_encoding
from .encoding.layers import encode
from .encoding.targets import (
    Truth,
    encode_truth,
    find_classes,
    fit_target,
    has_truth,
    label_key,
    read_truth,
    weigh_classes,
)
from .engine.augment import Picture
from .engine.batches import Examples
from .results import Label, TrainingError
from .spec import Spec, SpecError
from .splits import Fold, split, take_subset, training_rows

CELLS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Problem:
    encoding: Encoding
    features: NDArray[np.float32]
    """A validation data set's rows follow the others."""
    truth: Truth
    row_weights: NDArray[np.float64] | None
    folds: list[Fold]
    notes: list[str]
    _on_device: dict[str, Examples] = field(default_factory=dict)

    def examples(self, dtype: str) -> Examples:
        """On the host, and in `dtype` only as far as the targets go."""
        return Examples(self.features, encode_truth(self.encoding.target, self.truth, dtype))

    def on_device(self, dtype: str) -> Examples:
        if dtype not in self._on_device:
            self._on_device[dtype] = self.examples(dtype).placed(dtype)
        return self._on_device[dtype]

    @cached_property
    def picture(self) -> Picture | None:
        for position, entry in enumerate(self.encoding.inputs):
            if shape := image_shape(entry.shape):
                return Picture(self.encoding.owners.index(position), *shape)
        return None


def prepare(
    spec: Spec, table: Table, validation: Table | None = None, encoding: Encoding | None = None
) -> Problem:
    """`encoding` is a stored model's, to be used instead of fitting one."""
    notes: list[str] = []
    left_out = {*spec.ignore, *spec.targets}
    inputs = (
        [each.column for each in encoding.inputs]
        if encoding
        else [name for name in table if name not in left_out]
    )
    if encoding:
        classes = _inherited_classes(spec, table, encoding)
    else:
        classes = find_classes(table[spec.targets[0]]) if spec.task == "classification" else None
    table, truth = _rows_with_truth(spec, table, classes, "", notes)
    folds = [Fold(take_subset(spec, train, truth), held) for train, held in split(spec, table, inputs, truth)]
    if encoding:
        notes += unseen_notes(encoding, table)
    else:
        training = training_rows(folds)
        target = fit_target(spec, table, truth[training], classes)
        encoding = fit_encoding(spec, {name: table[name] for name in inputs}, training, target, notes)

    tables, weights = [table], _class_weights(spec, truth, folds, classes)
    if validation is not None:
        validation, more = _rows_with_truth(spec, validation, classes, " of the validation data set", notes)
        folds = [Fold(folds[0].train, len(truth) + np.arange(len(more)))]
        tables, truth = [table, validation], np.concatenate([truth, more])
    if classes is None and truth.shape[1] != encoding.target.outputs:
        raise TrainingError(
            "bad_target",
            f"The model predicts {encoding.target.outputs} values, but a row has {truth.shape[1]}.",
        )
    row_weights = None if weights is None else weights[truth[:, 0].astype(int)]
    if spec.row_weights is not None:
        given = np.concatenate([each[spec.row_weights].values for each in tables])
        _check_row_weights(spec.row_weights, given, folds)
        row_weights = given if row_weights is None else given * row_weights
    return Problem(encoding, _features(encoding, tables), truth, row_weights, folds, notes)


def _inherited_classes(spec: Spec, table: Table, encoding: Encoding) -> list[Label] | None:
    if classes := encoding.target.classes:
        known = {fold(label_key(label)) for label in classes}
        found = find_classes(table[spec.targets[0]])
        if new := [each for each in found if fold(label_key(each)) not in known and each not in classes]:
            raise TrainingError(
                "new_class",
                f"The data has the class {new[0]!r}, which the stored model has no output for. "
                "Train a new model.",
            )
    return classes


def _rows_with_truth(
    spec: Spec, table: Table, classes: list[Label] | None, where: str, notes: list[str]
) -> tuple[Table, Truth]:
    truth = read_truth(table, list(spec.targets), classes)
    known = has_truth(truth)
    if known.all():
        return table, truth
    why = "missing or a class that training lacks" if classes and where else "missing or infinite"
    if not known.any():
        raise TrainingError("bad_target", f"In every row{where} the target is {why}.")
    count = int(np.sum(~known))
    notes.append(f"Left out {count:,} {'row' if count == 1 else 'rows'}{where} whose target is {why}.")
    return {name: cells.take(known) for name, cells in table.items()}, truth[known]


def _class_weights(
    spec: Spec, truth: Truth, folds: list[Fold], classes: list[Label] | None
) -> NDArray[Any] | None:
    if not classes or not spec.class_weights:
        return None
    if spec.class_weights == "balanced":
        training = np.concatenate([each.train for each in folds])
        return 1 / np.maximum(np.bincount(truth[training, 0].astype(int), minlength=len(classes)), 1)
    try:
        return weigh_classes(spec.class_weights, classes)
    except SpecError as refusal:
        raise TrainingError("unknown_class", refusal.detail) from None


def _check_row_weights(column: str, weights: NDArray[np.float64], folds: list[Fold]) -> None:
    parts = (rows for each in folds for rows in each if len(rows))
    if not (weights >= 0).all() or not all(weights[rows].any() for rows in parts):
        raise TrainingError(
            "bad_row_weights",
            f"The weights in {column!r} must be 0 or more, and not all 0 on either side of the split.",
        )


def _features(encoding: Encoding, tables: list[Table]) -> NDArray[np.float32]:
    columns, size = [entry.column for entry in encoding.inputs], max(1, CELLS_AT_ONCE // len(encoding.owners))
    counts = [len(table[columns[0]].values) for table in tables]
    features, done = np.empty((sum(counts), len(encoding.owners)), np.float32), 0
    for table, count in zip(tables, counts, strict=True):
        for start in range(0, count, size):
            part = {name: table[name].take(slice(start, start + size)) for name in columns}
            inputs = [ops.convert_to_tensor(each) for each in feed(encoding, part, looked_up=True)]
            encoded = ops.convert_to_numpy(encode(encoding, inputs))
            features[done : done + len(encoded)] = encoded
            done += len(encoded)
    return features
