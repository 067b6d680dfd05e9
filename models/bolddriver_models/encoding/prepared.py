"""Makes a table ready to learn from. Every job and every group of a sweep's trials starts with `prepare`.

It takes these steps:

1. Leave out the rows of weight 0 and those without any target (see `weights.py` and `labelled.py`).
2. Split the rows into folds (see `validation/`). For a split by time, sort them first.
3. Fit one encoding for all folds, to the rows that any of them trains on. The folds of a backtest each get
   their own (see `past.py`). Or take the encoding of the *parent*, which is the stored model that the spec's
   `init_from` says to continue.
4. Look for a steady trend in the target, which the networks then need not learn (see `trend/`).
5. Cross-fit any *target statistics*, which are features that are learned from the target, such as a target
   encoding. They would leak it, so each fold has its own (see `statistics/`).

The result is `TrainingData`. Features are computed from it only when they are asked for.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Protocol

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding
from bolddriver_tables.table import Table

from ..core.arrays import Rows, RowWeights, Truth
from ..core.cores import across_cores
from ..core.on_host import on_host
from ..spec import Spec
from ..validation.holdout import Holdout, LabelledRows, hold_out_data_set, hold_out_own_rows
from ..validation.seen import SeenRows
from ..validation.series import find_series
from ..validation.splits import Fold, take_subset, training_rows
from .encoding import Encoding
from .labelled import (
    check_width,
    choose_classes,
    classes_left_out,
    in_time_order,
    labelled_rows,
    late_classes,
    stack_cells,
    stack_tables,
)
from .outliers import outlier_findings, pull_in
from .past import in_layout_of
from .statistics.cross_fitting import CrossFitted, counted_before, fit_statistics
from .targets import (
    TargetCode,
    Vocabulary,
)
from .trend.fitting import with_fitted_trend
from .weights import read_row_weights, weigh_loss, without_weightless_rows

ENCODED_AT_ONCE = 2**18
"""How many values (rows × features) are encoded in one step, so that temporary arrays stay in the cache."""
FEWEST_ROWS_AT_ONCE = 256
MOST_CELLS_KEPT = 2**26
"""A table with more values (rows × features) than this, 256 MiB of them, never holds them all at once."""


class Parent(Protocol):
    """A stored model whose encoding is used in place of fitting one."""

    @property
    def encoding(self) -> Encoding: ...

    @property
    def seen(self) -> SeenRows: ...


@dataclass(frozen=True)
class TrainingData:
    """A job's rows, with their targets, weights, folds and encoding."""

    sources: list[LabelledRows]
    """The training data set, and any validation data set. Every array here has the rows of the first, and
    then those of the second. The folds index into that.
    """
    encoding: Encoding
    truth: Truth
    learned: Truth
    """The targets that training aims at. They equal `truth`, unless `outliers.py` clipped a few huge ones."""
    loss_weights: RowWeights | None
    """Each row's weight in the loss: the product of the spec's `row_weights` and `class_weights`. It is None
    if the spec has neither.
    """
    folds: list[Fold]
    is_scored: bool
    """Whether a validation score can be reported. It cannot if no rows are held out, or if the parent may
    have learned from them.
    """
    findings: list[Finding]
    cross_fitted: CrossFitted | None = None
    """Each fold's values of the target statistics, if the encoding has any."""
    weighted_by: str | None = None
    """The column that the spec names as `row_weights`."""
    earlier_encodings: Sequence[Encoding] = ()
    """In a backtest, the encoding of each fold but the latest, which has `encoding`. Else it is empty."""
    series_by: Sequence[str] = ()
    """In a split by time, the columns that tell the series apart. They need not be inputs."""
    validation_id: str = ""
    """This identifies a separate validation table for the `split_id`. It is empty if there is none."""

    @cached_property
    def row_weights(self) -> RowWeights:
        """Gives how much each row counts in a score. All are above 0, and without `weighted_by` all are 1."""
        return read_row_weights(self.weighted_by, self.sources)

    @cached_property
    def table(self) -> Table:
        """Joins the cells of all sources."""
        return stack_tables(self.sources)

    @property
    def is_large(self) -> bool:
        """Tells whether the features are too many to hold at once."""
        return _is_large(self.encoding, len(self.truth), copies=1 + len(self.earlier_encodings))

    def encoding_of(self, fold: int | None) -> Encoding:
        """Gives the encoding of the fold with this index, or with None that of the finished model."""
        if fold is not None and fold < len(self.earlier_encodings):
            return self.earlier_encodings[fold]
        return self.encoding

    @cached_property
    def features(self) -> Annotated[NDArray[np.float32], "rows features"]:
        """Encodes all rows as the finished model sees them. For a large table, use `features_of`."""
        return _features(self.encoding, self.table)

    def features_of(self, fold: int | None, rows: Rows) -> Annotated[NDArray[np.float32], "rows features"]:
        """Encodes these rows as the networks of the fold with this index see them.

        With None for the fold, they are encoded as the finished model sees them. Its target statistics have
        counted these very rows, so such features must never be used for validation.
        """
        encoding = self.encoding_of(fold)
        if self.is_large or encoding is not self.encoding:
            features = _features(encoding, {name: self.table[name].take(rows) for name in encoding.columns})
        else:
            features = self.features[rows]
        if self.cross_fitted and fold is not None:
            features[:, : self.encoding.statistic_count] = self.cross_fitted.features[fold, rows]
        return features

    def targets(self, dtype: str, fold: int | None = None) -> Annotated[NDArray[np.floating], "rows outputs"]:
        """Gives what the outputs should be for each row, for a fold's networks or for the finished model."""
        encoding = self.encoding_of(fold)
        return encoding.target.encode(encoding.without_trend(self.learned, self.table), dtype)

    @cached_property
    def detrended(self) -> Truth:
        """Gives `learned` without the finished model's trend, if it has one."""
        return self.encoding.without_trend(self.learned, self.table)

    def with_trend(self, fold: int | None, values: NDArray[np.float64], rows: Rows) -> NDArray[np.float64]:
        """Turns what a fold's networks gave for these rows into predictions, by adding any trend."""
        encoding = self.encoding_of(fold)
        return encoding.with_trend(
            values, {name: self.table[name].take(rows) for name in encoding.trend_columns}
        )

    @property
    def row_numbers(self) -> Rows:
        """Gives each row's index in its data set."""
        return np.concatenate([source.row_numbers for source in self.sources])

    def seen_after_training(self, spec: Spec, parent: Parent | None) -> SeenRows:
        """Gives the record of the rows and groups that the new model and its ancestors will have learned
        from.
        """
        rows = training_rows(self.folds)
        table, truth, _ = self.sources[0]
        before = parent.seen if parent else SeenRows()
        grouping = {*before.groups, spec.validation and spec.validation.group_by}
        groups = {name: cells.take(rows) for name, cells in table.items() if name in grouping}
        return before.after_training_on(table, self.encoding.columns, truth, rows, groups)


def columns_to_read(spec: Spec, parent: Parent | None, present: Collection[str]) -> list[str]:
    """Lists the columns that `prepare` needs. For a random split that is all of them, in the table's order,
    since which rows judge a job must not depend on its inputs. So it is for a split by time, whose baseline
    must not either.
    """
    if spec.is_ordered or (spec.validation and spec.validation.goes_by_copies):
        return list(present)
    return _columns_to_keep(spec, parent, present)


def _columns_to_keep(spec: Spec, parent: Parent | None, present: Collection[str]) -> list[str]:
    """Lists the columns that training reads: the spec's, and any that an ancestor grouped its rows by."""
    groups = parent.seen.groups if parent else {}
    return [*spec.columns, *(name for name in groups if name in present and name not in spec.columns)]


def prepare(
    spec: Spec,
    table: Table,
    validation: Table | None = None,
    parent: Parent | None = None,
    validation_id: str = "",
) -> TrainingData:
    """Splits and encodes the rows as the spec says. Raises `TrainingError` or `SpecError` if they cannot be
    trained on.
    """
    findings: list[Finding] = []
    table, numbers = without_weightless_rows(spec, table, "", findings)
    classes = choose_classes(spec, table, parent.encoding.target if parent else None)
    sources = [labelled_rows(spec, table, numbers, classes, "", findings)]
    if spec.validation and spec.validation.order_by is not None:
        sources = [in_time_order(sources[0], spec.validation.order_by, spec.columns)]
    if validation is not None:
        where = " of the validation data set"
        validation, numbers = without_weightless_rows(spec, validation, where, findings)
        sources.append(labelled_rows(spec, validation, numbers, classes, where, findings))
        findings += classes_left_out(spec, validation, classes)
    if parent:
        findings += parent.encoding.inspect([sources[0].table])
        check_width(sources[0], parent.encoding.target)

    inputs = parent.encoding.columns if parent else list(spec.inputs)
    seen = parent.seen if parent and spec.validation else None
    series_by: list[str] = []
    if spec.validation is None:
        holdout = _nothing_held_out(sources[0])
    elif validation is None:
        holdout = hold_out_own_rows(spec, sources[0], inputs, seen, findings)
        series_by = _series_columns(spec, sources[0].table)
        kept = (*_columns_to_keep(spec, parent, table), *series_by)
        sources = [sources[0]._replace(table={name: sources[0].table[name] for name in kept})]
    else:
        holdout = hold_out_data_set(spec, sources[0], sources[1], inputs, seen, findings)
    data = _encoded(spec, sources, holdout, classes, parent, findings)
    return replace(data, series_by=series_by, validation_id=validation_id)


def prepare_refit(spec: Spec, data: TrainingData, parent: Parent | None) -> TrainingData:
    """Prepares the same rows with none held out. The encoding is fitted anew, unless it is the parent's."""
    rows = LabelledRows(data.table, data.truth, data.row_numbers)
    return _encoded(spec, [rows], _nothing_held_out(rows), data.encoding.target.vocabulary, parent, [])


def prepare_unchanged(spec: Spec, table: Table, model: Parent) -> TrainingData:
    """Prepares all rows as a finished model sees them, with nothing fitted to them. That serves to plot the
    loss around the model's weights.
    """
    table, numbers = without_weightless_rows(spec, table, "", [])
    classes = choose_classes(spec, table, model.encoding.target)
    rows = labelled_rows(spec, table, numbers, classes, "", [])
    check_width(rows, model.encoding.target)
    table, truth, _ = rows
    folds = _nothing_held_out(rows).folds
    weights = weigh_loss(spec, read_row_weights(spec.row_weights, [rows]), truth, folds, classes)
    learned = _learned(spec, truth, [table])
    return TrainingData(
        [rows],
        model.encoding,
        truth,
        learned,
        weights,
        folds,
        is_scored=False,
        findings=[],
        weighted_by=spec.row_weights,
    )


def _series_columns(spec: Spec, table: Table) -> list[str]:
    """Names the columns that tell the series apart, if the split is by time."""
    if spec.validation is None or (time := spec.validation.order_by) is None:
        return []
    taken = {time, spec.row_weights, *spec.targets}
    return find_series(table[time].values, {name: table[name] for name in table if name not in taken})


def _is_large(encoding: Encoding, rows: int, copies: int) -> bool:
    return copies * rows * len(encoding.owners) > MOST_CELLS_KEPT


def _nothing_held_out(rows: LabelledRows) -> Holdout:
    return Holdout([Fold(np.arange(len(rows.truth)), np.arange(0))], is_scored=False)


def _encoded(
    spec: Spec,
    sources: list[LabelledRows],
    holdout: Holdout,
    classes: Vocabulary,
    parent: Parent | None,
    findings: list[Finding],
) -> TrainingData:
    """Takes the steps that follow the split: it fits or inherits the encoding, and cross-fits
    its statistics.
    """
    tables = [source.table for source in sources]
    truth = np.concatenate([source.truth for source in sources])
    folds = [Fold(take_subset(spec, train, truth), held) for train, held in holdout.folds]
    rows = training_rows(folds)
    weights = read_row_weights(spec.row_weights, sources)
    learned = _learned(spec, truth, tables)
    findings += outlier_findings(truth, learned)

    def fitted_to(known: Rows, findings: list[Finding]) -> Encoding:
        target = TargetCode.fit(spec, tables[0], learned[known], weights[known], classes)
        if learned is not truth:
            # The guess is a baseline for the metrics, which use the true targets.
            target.guess = target.best_constant(truth[known], weights[known]).tolist()
        target = target.continued(spec, truth[known], weights[known])
        encoding = Encoding.fit(spec, tables[0], known, target, findings)
        most = spec.network.coding.holidays
        return encoding.with_holidays(tables[0], known, learned, weights, most) if most else encoding

    if parent:
        target = parent.encoding.target.continued(spec, truth[rows], weights[rows])
        encoding = parent.encoding.with_profiles_of(tables[0]).model_copy(update={"target": target})
    else:
        encoding = fitted_to(rows, findings)
        if isinstance(classes, list) and spec.is_ordered:
            findings += late_classes(classes, truth, folds)
    table = stack_tables(sources)
    # The folds of a job with a parent share one encoding, so its trend may know only the earliest one's rows.
    encoding = with_fitted_trend(spec, encoding, table, learned, weights, folds[0].train if parent else rows)
    findings += encoding.inspect(tables[1:], " of the validation data set")

    # All rows of the data set give the units, so that jobs which train on different ones share them.
    own = slice(len(sources[0].truth))
    encoding.target = encoding.target.with_deviations(truth[own], weights[own])

    loss_weights = weigh_loss(spec, weights, truth, folds, classes)
    cross_fitted = None
    if any(code.is_text or code.has_means for code in encoding.inputs):
        counted = None
        if parent:
            digests = parent.seen.digests_of(table, encoding.columns, truth)
            counted = counted_before(parent.seen, digests, rows)
        detrended = encoding.without_trend(learned, table)
        encoding, cross_fitted = fit_statistics(spec, encoding, table, detrended, weights, folds, counted)
    earlier = []
    if spec.is_ordered and not parent:
        is_packed = _is_large(encoding, len(truth), copies=len(folds))
        for fold in folds[:-1]:
            of_fold = in_layout_of(encoding, fitted_to(fold.train, []), shares_levels=is_packed)
            earlier.append(with_fitted_trend(spec, of_fold, table, learned, weights, fold.train))
    return TrainingData(
        sources,
        encoding,
        truth,
        learned,
        loss_weights,
        folds,
        holdout.is_scored,
        findings,
        cross_fitted,
        weighted_by=spec.row_weights,
        earlier_encodings=earlier,
    )


def _learned(spec: Spec, truth: Truth, tables: list[Table]) -> Truth:
    """Gives the targets to train on, with outliers pulled in if the spec asks for robust scaling."""
    if spec.scaling.target != "robust":
        return truth
    names = (name for name in spec.inputs if tables[0][name].values.ndim == 1)
    return pull_in(truth, [stack_cells([table[name] for table in tables]) for name in names])


def _features(encoding: Encoding, table: Table) -> NDArray[np.float32]:
    """Encodes a table on NumPy, some rows at a time."""
    width = len(encoding.owners)
    features = np.empty((encoding.count_rows(table), width), np.float32)
    fed = encoding.feed(table)
    rows = max(FEWEST_ROWS_AT_ONCE, ENCODED_AT_ONCE // width)

    @on_host()
    def encode(start: int) -> None:
        features[start : start + rows] = encoding.encode([each[start : start + rows] for each in fed])

    across_cores(encode, range(0, len(features), rows))
    return features
