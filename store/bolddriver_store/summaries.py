"""Short forms of large documents, so that a list need not load a confusion matrix for each of its entries."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import ColumnElement, Row, Table, case

Document = dict[str, Any]

SUMMARY_BYTES = 9000
SUMMARIZED = {"work": ("request", "result", "findings"), "models": ("card", "findings")}
"""By table, the columns that its `summary` stands in for."""


def summarize(table: str, row: Document) -> Document | None:
    """The row's documents with their longest arrays emptied, or `None` if they are short enough already."""
    if row.get("kind") in ("group", "surface"):
        return None
    text = to_json({column: row[column] for column in SUMMARIZED[table]})
    excess = len(text) + len(to_json(row["findings"])) - SUMMARY_BYTES  # Findings are shown as notes too.
    if excess <= 0:
        return None
    summary = from_json(text)
    for size, array in sorted(_arrays_in(summary), key=lambda sized: -sized[0]):
        if excess > 0:
            array.clear()
            excess -= size
    return summary


def _arrays_in(document: Document) -> Iterator[tuple[int, list[Any]]]:
    for value in document.values():
        if isinstance(value, list):
            yield len(to_json(value)), value
        elif isinstance(value, dict):
            yield from _arrays_in(value)


def summarized_columns(table: Table) -> list[ColumnElement[Any]]:
    """All columns, but null in place of those that a summary stands in for."""
    whole = table.c.summary.is_(None)
    return [
        case((whole, column)).label(column.name) if column.name in SUMMARIZED[table.name] else column
        for column in table.c
    ]


def summarized_values(row: Row[*tuple[Any, ...]]) -> Document:
    """The values of a row of `summarized_columns`."""
    return row._asdict() | (row.summary or {})
