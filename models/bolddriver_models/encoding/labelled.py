"""Turns a data set into *labelled rows*, which are those that have a target, before they are split.

That includes choosing the classes, warning of those that training lacks, and putting rows in order.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import numpy as np

from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import ErrorCode
from bolddriver_answers.results import Label
from bolddriver_tables.table import Cells, Table
from bolddriver_tables.wording import count

from ..core.arrays import Rows, Truth
from ..core.errors import SpecError, TrainingError
from ..core.findings import TrainingFinding
from ..spec import Spec
from ..validation.holdout import LabelledRows
from ..validation.seen import digest_rows
from ..validation.splits import Fold
from ..validation.time_order import gaps_first
from .targets import (
    TargetCode,
    Vocabulary,
    count_classes,
    find_vocabulary,
    has_truth,
    label_key,
    place_labels,
    read_truth,
)


def choose_classes(spec: Spec, table: Table, parent: TargetCode | None) -> Vocabulary:
    """Gives the classes or labels to predict, which are the parent's if there is one."""

    def counts_in(name: str) -> dict[Label, int]:
        return count_classes(table[name])

    if parent and (classes := parent.vocabulary):
        refuse_new_classes(counts_in, _by_column(spec, classes))
        return classes
    return find_vocabulary(spec.task, spec.targets, counts_in)


def refuse_new_classes(
    counts_in: Callable[[str], Collection[Label]], classes: Mapping[str, list[Label]]
) -> None:
    """Raises `SpecError` if a target has a class that is not among the parent's `classes` for it.

    `counts_in` gives the values of a column, by its name.
    """
    for name, known in classes.items():
        found = counts_in(name)
        places = zip(found, place_labels(map(label_key, found), known), strict=True)
        if new := [label for label, place in places if place is None and label not in known]:
            raise SpecError(
                "/dataset_id",
                f"The data has the class {new[0]!r} in {name!r}, which the model in `init_from` has no "
                "output for. Train a new model, or take those rows out.",
            )


def _by_column(spec: Spec, classes: Vocabulary) -> dict[str, list[Label]]:
    """Gives the classes of each target that has any."""
    return {spec.targets[0]: classes} if isinstance(classes, list) else classes or {}


def labelled_rows(
    spec: Spec, table: Table, numbers: Rows, classes: Vocabulary, where: str, findings: list[Finding]
) -> LabelledRows:
    """Keeps the rows that have any target. `numbers` are the rows' indices in their data set. `where` is a
    phrase that names a validation data set in findings and errors, and is empty for the training data.
    """
    truth = read_truth(table, spec.targets, classes)
    known = has_truth(truth)
    if known.all():
        return LabelledRows(table, truth, numbers)
    why = "missing or a class that training lacks" if classes and where else "missing or infinite"
    if not known.any():
        raise TrainingError(ErrorCode.BAD_TARGET, f"In every row{where} the target is {why}.")
    detail = f"Left out {count(int(np.sum(~known)), 'row')}{where} whose target is {why}."
    findings.append(TrainingFinding.ROWS_LEFT_OUT.finding(detail))
    table = {name: cells.take(known) for name, cells in table.items()}
    return LabelledRows(table, truth[known], numbers[known])


def in_time_order(rows: LabelledRows, time: str, columns: list[str]) -> LabelledRows:
    """Sorts the rows by time, and those of one time by a hash of their cells. All that follows is then the
    same however the file was ordered.
    """
    times = gaps_first(rows.table[time].values)
    order = np.lexsort((digest_rows(rows.table, columns, rows.truth), times))
    table = {name: cells.take(order) for name, cells in rows.table.items()}
    return LabelledRows(table, rows.truth[order], rows.row_numbers[order])


def check_width(rows: LabelledRows, target: TargetCode) -> None:
    """Refuses rows with another number of target values than a stored model's `target` has."""
    if not target.classes and (width := rows.truth.shape[1]) != target.outputs:
        detail = f"The model predicts {target.outputs} values, but a row has {width}."
        raise TrainingError(ErrorCode.BAD_TARGET, detail)


def classes_left_out(spec: Spec, validation: Table, classes: Vocabulary) -> list[Finding]:
    """Warns of rows in a validation data set whose class the training rows lack."""
    findings = []
    for name, known in _by_column(spec, classes).items():
        if rows := np.sum(read_truth(validation, [name], known, unknown=len(known)) == len(known)):
            detail = (
                f"{rows:,} rows of the validation data set are of a class of {name!r} that training lacks. "
                "The model would get them wrong, and its score leaves them out."
            )
            findings.append(TrainingFinding.CLASSES_LEFT_OUT.finding(detail, name))
    return findings


def late_classes(classes: list[Label], truth: Truth, folds: list[Fold]) -> list[Finding]:
    """Warns of validation rows in a split by time whose class no earlier row has."""
    late = np.concatenate([held[~np.isin(truth[held, 0], truth[train, 0])] for train, held in folds])
    if not len(late):
        return []
    detail = (
        f"{len(late):,} of the validation rows are of a class that no earlier row has, such as "
        f"{classes[int(truth[late[0], 0])]!r}. The score counts them as missed."
    )
    return [TrainingFinding.LATE_CLASSES.finding(detail)]


def stack_tables(sources: list[LabelledRows]) -> Table:
    """Stacks the columns that all sources have."""
    tables = [source.table for source in sources]
    return {name: stack_cells([each[name] for each in tables]) for name in tables[0] if name in tables[-1]}


def stack_cells(parts: list[Cells]) -> Cells:
    """Stacks the cells of one column from several tables, with one list of spellings for all."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if not first.spellings:
        worded = [part.words for part in parts if part.words]
        words = stack_cells(worded) if len(worded) == len(parts) else None
        return replace(first, values=np.concatenate([part.values for part in parts]), words=words)
    places: dict[str, int] = {}
    values = [
        np.array([places.setdefault(each, len(places)) for each in part.spellings], np.int32)[part.values]
        for part in parts
    ]
    return replace(first, values=np.concatenate(values), spellings=tuple(places))
