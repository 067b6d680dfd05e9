"""A table made ready to learn from: rows chosen and split, and inputs encoded."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import ErrorCode
from bolddriver_answers.results import Label
from bolddriver_tables.table import Table, fold

from ..core.errors import SpecError, TrainingError
from ..core.findings import TrainingFinding
from ..core.tensors import ops
from ..spec import Spec
from .encoding import Encoding
from .splits import Fold, split, take_subset, training_rows
from .targets import TargetCode, Truth, find_classes, has_truth, label_key, read_truth, weigh_classes

CELLS_AT_ONCE = 2**20


@dataclass(frozen=True)
class TrainingData:
    encoding: Encoding
    features: NDArray[np.float32]
    """A validation data set's rows follow the others."""
    truth: Truth
    row_weights: NDArray[np.float64] | None
    folds: list[Fold]
    findings: list[Finding]

    def targets(self, dtype: str) -> NDArray[np.floating]:
        return self.encoding.target.encode(self.truth, dtype)


def prepare(
    spec: Spec, table: Table, validation: Table | None = None, encoding: Encoding | None = None
) -> TrainingData:
    """`encoding` is a stored model's, to be used instead of fitting one."""
    findings: list[Finding] = []
    classes = _classes(spec, table, encoding)
    table, truth = _rows_with_truth(spec, table, classes, "", findings)
    folds = split(spec, table, encoding.columns if encoding else list(spec.inputs), truth)
    folds = [Fold(take_subset(spec, train, truth), held) for train, held in folds]
    if encoding:
        findings += encoding.inspect(table)
    else:
        rows = training_rows(folds)
        encoding = Encoding.fit(
            spec, table, rows, TargetCode.fit(spec, table, truth[rows], classes), findings
        )

    tables = [table]
    if validation is not None:
        validation, more = _rows_with_truth(
            spec, validation, classes, " of the validation data set", findings
        )
        tables.append(validation)
        folds = [Fold(folds[0].train, len(truth) + np.arange(len(more)))]
        truth = np.concatenate([truth, more])
    if classes is None and truth.shape[1] != encoding.target.outputs:
        raise TrainingError(
            ErrorCode.BAD_TARGET,
            f"The model predicts {encoding.target.outputs} values, but a row has {truth.shape[1]}.",
        )

    row_weights = None
    if classes and spec.class_weights:
        row_weights = _class_weights(spec, truth, folds, classes)[truth[:, 0].astype(int)]
    if spec.row_weights is not None:
        given = _given_weights(spec.row_weights, tables, folds)
        row_weights = given if row_weights is None else given * row_weights
    return TrainingData(encoding, _features(encoding, tables), truth, row_weights, folds, findings)


def _classes(spec: Spec, table: Table, inherited: Encoding | None) -> list[Label] | None:
    if spec.task == "regression":
        return None
    found = find_classes(table[spec.targets[0]])
    if not (inherited and (classes := inherited.target.classes)):
        return found
    known = {fold(label_key(label)) for label in classes}
    if new := [each for each in found if fold(label_key(each)) not in known and each not in classes]:
        raise TrainingError(
            ErrorCode.NEW_CLASS,
            f"The data has the class {new[0]!r}, which the stored model has no output for. "
            "Train a new model.",
        )
    return classes


def _rows_with_truth(
    spec: Spec, table: Table, classes: list[Label] | None, where: str, findings: list[Finding]
) -> tuple[Table, Truth]:
    truth = read_truth(table, spec.targets, classes)
    known = has_truth(truth)
    if known.all():
        return table, truth
    why = "missing or a class that training lacks" if classes and where else "missing or infinite"
    if not known.any():
        raise TrainingError(ErrorCode.BAD_TARGET, f"In every row{where} the target is {why}.")
    count = int(np.sum(~known))
    detail = f"Left out {count:,} {'row' if count == 1 else 'rows'}{where} whose target is {why}."
    findings.append(TrainingFinding.ROWS_LEFT_OUT.finding(detail))
    return {name: cells.take(known) for name, cells in table.items()}, truth[known]


def _class_weights(spec: Spec, truth: Truth, folds: list[Fold], classes: list[Label]) -> NDArray[Any]:
    if not isinstance(spec.class_weights, dict):
        training = np.concatenate([each.train for each in folds])
        return 1 / np.maximum(np.bincount(truth[training, 0].astype(int), minlength=len(classes)), 1)
    try:
        return weigh_classes(spec.class_weights, classes)
    except SpecError as refusal:
        raise TrainingError(ErrorCode.UNKNOWN_CLASS, refusal.detail) from None


def _given_weights(column: str, tables: list[Table], folds: list[Fold]) -> NDArray[np.float64]:
    weights = np.concatenate([table[column].values for table in tables])
    sides = (rows for each in folds for rows in each if len(rows))
    if not (weights >= 0).all() or not all(weights[rows].any() for rows in sides):
        raise TrainingError(
            ErrorCode.BAD_ROW_WEIGHTS,
            f"The weights in {column!r} must be 0 or more, and not all 0 on either side of the split.",
        )
    return weights


def _features(encoding: Encoding, tables: list[Table]) -> NDArray[np.float32]:
    width = len(encoding.owners)
    features = np.empty((sum(map(encoding.count_rows, tables)), width), np.float32)
    done = 0
    for table in tables:
        for chunk in encoding.chunks(table, max(1, CELLS_AT_ONCE // width)):
            inputs = [ops.convert_to_tensor(each) for each in encoding.feed(chunk, looked_up=True)]
            encoded = ops.convert_to_numpy(encoding.encode(inputs))
            features[done : done + len(encoded)] = encoded
            done += len(encoded)
    return features
