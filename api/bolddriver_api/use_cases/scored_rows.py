"""Fetches the data set that `evaluate` or a promotion scores a model on."""

from typing import NamedTuple

from bolddriver_answers.findings import Finding
from bolddriver_store.records import Model, Reading
from bolddriver_store.store import Store

from .refusals import blaming
from .sources import names_in, reading_for


class RowsToScore(NamedTuple):
    """A data set as a model reads it, the columns that scoring takes, and what reading it again has found."""

    reading: Reading
    columns: list[str]
    findings: list[Finding]


def rows_to_score(
    store: Store,
    owner: int,
    dataset_id: str,
    model: Model,
    weighted_by: str | None,
    expected_reading: str | None = None,
) -> RowsToScore:
    """Reads the model's inputs and targets, and also the column `weighted_by` if the data set has it."""
    with blaming("/dataset_id"):
        present = names_in(store.datasets.get(owner, dataset_id).reading.description)
    columns = model.columns
    if weighted_by is not None and weighted_by in present:
        columns = [*columns, weighted_by]
    reading, findings = reading_for(
        store, owner, dataset_id, model.description, columns, expected_reading=expected_reading
    )
    return RowsToScore(reading, columns, findings)
