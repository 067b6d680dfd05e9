"""A table made ready to learn from: rows chosen and split, and inputs encoded."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import ErrorCode
from bolddriver_answers.results import Label
from bolddriver_tables.table import Cells, Table

from ..core.arrays import Rows, Truth
from ..core.errors import SpecError, TrainingError
from ..core.findings import TrainingFinding
from ..core.on_host import on_host
from ..spec import Spec
from ..validation.holdout import Holdout, LabelledRows, hold_out_data_set, hold_out_own_rows
from ..validation.seen import SeenRows, digest_rows
from ..validation.splits import Fold, take_subset, training_rows
from .encoding import Encoding
from .outliers import outlier_findings, pull_in
from .statistics.cross_fitting import CrossFitted, counted_before, fit_statistics
from .targets import TargetCode, find_classes, has_truth, label_key, place_labels, read_truth, weigh_classes

CELLS_AT_ONCE = 2**18
FEWEST_ROWS_AT_ONCE = 256
MOST_CELLS_KEPT = 2**26
"""The features of a larger table are never held all at once."""


class Parent(Protocol):
    """A model whose encoding is used instead of fitting one."""

    @property
    def encoding(self) -> Encoding: ...

    @property
    def seen(self) -> SeenRows: ...


@dataclass(frozen=True)
class TrainingData:
    sources: list[LabelledRows]
    """A validation data set's rows follow the others, here and in all that has a value for each row."""
    encoding: Encoding
    truth: Truth
    learned: Truth
    """What training takes for the truth: the same, unless a few huge targets were pulled in."""
    row_weights: NDArray[np.float64] | None
    folds: list[Fold]
    is_scored: bool
    """Whether there are validation rows that no network has seen."""
    findings: list[Finding]
    cross_fitted: CrossFitted | None = None

    @cached_property
    def table(self) -> Table:
        return _all_rows(self.sources)

    @property
    def is_large(self) -> bool:
        return len(self.truth) * len(self.encoding.owners) > MOST_CELLS_KEPT

    @cached_property
    def features(self) -> NDArray[np.float32]:
        """Of all rows, as the finished model sees them. `features_of` suits a large table too."""
        return _features(self.encoding, self.table)

    def features_of(self, fold: int | None, rows: Rows) -> NDArray[np.float32]:
        """As the networks of the fold at this place see them.

        With None, as the finished model does, whose statistics know these rows' targets.
        """
        if self.is_large:
            features = _features(
                self.encoding, {name: self.table[name].take(rows) for name in self.encoding.columns}
            )
        else:
            features = self.features[rows]
        if self.cross_fitted and fold is not None:
            features[:, : self.encoding.statistic_count] = self.cross_fitted.features[fold, rows]
        return features

    def targets(self, dtype: str) -> NDArray[np.floating]:
        return self.encoding.target.encode(self.learned, dtype)

    @property
    def row_numbers(self) -> Rows:
        return np.concatenate([source.numbers for source in self.sources])

    def seen_after_training(self, spec: Spec, parent: Parent | None) -> SeenRows:
        rows = training_rows(self.folds)
        table, truth, _ = self.sources[0]
        before = parent.seen if parent else SeenRows()
        grouping = {*before.groups, spec.validation and spec.validation.group_by}
        return before.plus(
            digest_rows(table, self.encoding.columns, truth)[rows],
            {name: cells.take(rows) for name, cells in table.items() if name in grouping},
        )


def columns_to_read(spec: Spec, parent: Parent | None, present: Collection[str]) -> list[str]:
    """The spec's, and any that an ancestor grouped its rows by."""
    groups = parent.seen.groups if parent else {}
    return [*spec.columns, *(name for name in groups if name in present and name not in spec.columns)]


def prepare(
    spec: Spec, table: Table, validation: Table | None = None, parent: Parent | None = None
) -> TrainingData:
    findings: list[Finding] = []
    classes = _classes(spec, table, parent)
    sources = [_labelled(spec, table, classes, "", findings)]
    if validation is not None:
        sources.append(_labelled(spec, validation, classes, " of the validation data set", findings))
        findings += _classes_left_out(spec, validation, classes)
    if parent:
        findings += parent.encoding.inspect([sources[0].table])
    _check_width(sources, parent)

    inputs = parent.encoding.columns if parent else list(spec.inputs)
    seen = parent.seen if parent and spec.validation else None
    if spec.validation is None:
        holdout = _nothing_held_out(sources[0])
    elif validation is None:
        holdout = hold_out_own_rows(spec, sources[0], inputs, seen, findings)
    else:
        holdout = hold_out_data_set(spec, sources[0], sources[1], inputs, seen, findings)
    return _encoded(spec, sources, holdout, classes, parent, findings)


def prepare_refit(spec: Spec, data: TrainingData, parent: Parent | None) -> TrainingData:
    """The same rows, all for training, and so with an encoding of their own."""
    rows = LabelledRows(data.table, data.truth, data.row_numbers)
    return _encoded(spec, [rows], _nothing_held_out(rows), data.encoding.target.classes, parent, [])


def prepare_unchanged(spec: Spec, table: Table, model: Parent) -> TrainingData:
    """All rows as a finished model sees them, with nothing learned from them."""
    classes = _classes(spec, table, model)
    sources = [_labelled(spec, table, classes, "", [])]
    _check_width(sources, model)
    table, truth, _ = sources[0]
    folds = _nothing_held_out(sources[0]).folds
    row_weights = _row_weights(spec, [table], truth, folds, classes)
    return TrainingData(
        sources,
        model.encoding,
        truth,
        _learned(spec, truth, [table]),
        row_weights,
        folds,
        False,
        [],
    )


def refuse_new_classes(found: Collection[Label], classes: list[Label]) -> None:
    places = zip(found, place_labels(map(label_key, found), classes), strict=True)
    if new := [label for label, place in places if place is None and label not in classes]:
        raise SpecError(
            "/dataset_id",
            f"The data has the class {new[0]!r}, which the model in `init_from` has no output for. "
            "Train a new model, or take those rows out.",
        )


def _nothing_held_out(rows: LabelledRows) -> Holdout:
    return Holdout([Fold(np.arange(len(rows.truth)), np.arange(0))], is_scored=False)


def _encoded(
    spec: Spec,
    sources: list[LabelledRows],
    holdout: Holdout,
    classes: list[Label] | None,
    parent: Parent | None,
    findings: list[Finding],
) -> TrainingData:
    tables = [source.table for source in sources]
    truth = np.concatenate([source.truth for source in sources])
    folds = [Fold(take_subset(spec, train, truth), held) for train, held in holdout.folds]
    rows = training_rows(folds)
    learned = _learned(spec, truth, tables)
    findings += outlier_findings(truth, learned)
    if parent:
        target = parent.encoding.target.continued(spec, truth[rows])
        encoding = parent.encoding.with_profiles_of(tables[0]).model_copy(update={"target": target})
    else:
        # A backtest's first networks must not start from the mean of targets that lie in their future.
        known = folds[0].train if spec.is_ordered else rows
        target = TargetCode.fit(spec, tables[0], learned[known], classes)
        if learned is not truth:
            target.guess = target.best_constant(truth[known]).tolist()
        encoding = Encoding.fit(spec, tables[0], rows, target.continued(spec, truth[rows]), findings)
        if classes and spec.is_ordered:
            findings += _late_classes(classes, truth, folds)
    findings += encoding.inspect(tables[1:], " of the validation data set")

    row_weights = _row_weights(spec, tables, truth, folds, classes)
    cross_fitted = None
    if any(code.is_text or code.has_means for code in encoding.inputs):
        table = _all_rows(sources)
        counted = (
            counted_before(parent.seen, digest_rows(table, encoding.columns, truth), rows) if parent else None
        )
        encoding, cross_fitted = fit_statistics(spec, encoding, table, learned, folds, row_weights, counted)
    return TrainingData(
        sources,
        encoding,
        truth,
        learned,
        row_weights,
        folds,
        holdout.is_scored,
        findings,
        cross_fitted,
    )


def _learned(spec: Spec, truth: Truth, tables: list[Table]) -> Truth:
    if spec.scaling.target != "robust":
        return truth
    names = (name for name in spec.inputs if tables[0][name].values.ndim == 1)
    return pull_in(truth, [_joined([table[name] for table in tables]) for name in names])


def _row_weights(
    spec: Spec, tables: list[Table], truth: Truth, folds: list[Fold], classes: list[Label] | None
) -> NDArray[np.float64] | None:
    weights = None
    if classes and spec.class_weights:
        weights = _class_weights(spec, truth, folds, classes)[truth[:, 0].astype(int)]
    if spec.row_weights is not None:
        given = _given_weights(spec.row_weights, tables, folds)
        weights = given if weights is None else given * weights
    return weights


def _classes(spec: Spec, table: Table, parent: Parent | None) -> list[Label] | None:
    if spec.task == "regression":
        return None
    found = find_classes(table[spec.targets[0]])
    if parent and (classes := parent.encoding.target.classes):
        refuse_new_classes(found, classes)
        return classes
    return found


def _labelled(
    spec: Spec, table: Table, classes: list[Label] | None, where: str, findings: list[Finding]
) -> LabelledRows:
    truth = read_truth(table, spec.targets, classes)
    known = has_truth(truth)
    if known.all():
        return LabelledRows(table, truth, np.arange(len(truth)))
    why = "missing or a class that training lacks" if classes and where else "missing or infinite"
    if not known.any():
        raise TrainingError(ErrorCode.BAD_TARGET, f"In every row{where} the target is {why}.")
    count = int(np.sum(~known))
    detail = f"Left out {count:,} {'row' if count == 1 else 'rows'}{where} whose target is {why}."
    findings.append(TrainingFinding.ROWS_LEFT_OUT.finding(detail))
    table = {name: cells.take(known) for name, cells in table.items()}
    return LabelledRows(table, truth[known], np.flatnonzero(known))


def _check_width(sources: list[LabelledRows], parent: Parent | None) -> None:
    if parent is None or parent.encoding.target.classes:
        return
    outputs = parent.encoding.target.outputs
    if (width := sources[0].truth.shape[1]) != outputs:
        raise TrainingError(
            ErrorCode.BAD_TARGET, f"The model predicts {outputs} values, but a row has {width}."
        )


def _classes_left_out(spec: Spec, validation: Table, classes: list[Label] | None) -> list[Finding]:
    if classes is None:
        return []
    count = np.sum(read_truth(validation, spec.targets, classes, unknown=len(classes)) == len(classes))
    detail = (
        f"{count:,} rows of the validation data set are of a class that training lacks. The model would get "
        "them wrong, and its score leaves them out."
    )
    return [TrainingFinding.CLASSES_LEFT_OUT.finding(detail, spec.targets[0])] if count else []


def _late_classes(classes: list[Label], truth: Truth, folds: list[Fold]) -> list[Finding]:
    late = np.concatenate([held[~np.isin(truth[held, 0], truth[train, 0])] for train, held in folds])
    if not len(late):
        return []
    detail = (
        f"{len(late):,} of the validation rows are of a class that no earlier row has, such as "
        f"{classes[int(truth[late[0], 0])]!r}. The score counts them as missed."
    )
    return [TrainingFinding.LATE_CLASSES.finding(detail)]


def _all_rows(sources: list[LabelledRows]) -> Table:
    tables = [source.table for source in sources]
    return {name: _joined([each[name] for each in tables]) for name in tables[0] if name in tables[-1]}


def _joined(parts: list[Cells]) -> Cells:
    first = parts[0]
    if len(parts) == 1:
        return first
    if not first.spellings:
        worded = [part.words for part in parts if part.words]
        words = _joined(worded) if len(worded) == len(parts) else None
        return replace(first, values=np.concatenate([part.values for part in parts]), words=words)
    places: dict[str, int] = {}
    values = [
        np.array([places.setdefault(each, len(places)) for each in part.spellings], np.int32)[part.values]
        for part in parts
    ]
    return replace(first, values=np.concatenate(values), spellings=tuple(places))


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


def _features(encoding: Encoding, table: Table) -> NDArray[np.float32]:
    width = len(encoding.owners)
    features = np.empty((encoding.count_rows(table), width), np.float32)
    fed = encoding.feed(table)
    rows = max(FEWEST_ROWS_AT_ONCE, CELLS_AT_ONCE // width)
    with on_host():
        for start in range(0, len(features), rows):
            features[start : start + rows] = encoding.encode([each[start : start + rows] for each in fed])
    return features
