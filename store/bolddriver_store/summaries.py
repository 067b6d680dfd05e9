"""Short forms of large documents, so that a list need not load a confusion matrix for each of its entries."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import ColumnElement, Row, Table, case

from .records import PARTS

Document = dict[str, Any]

SUMMARY_BYTES = 9000
SHORT_BYTES = 400
"""An array as short as `hidden` is never emptied."""
SUMMARIZED = {"work": ("request", "result", "findings"), "models": ("card", "findings")}
"""By table, the columns that its `summary` stands in for."""


def summarize(table: str, row: Document) -> Document | None:
    """The row's documents with their longest arrays emptied, or `None` if they are short enough already."""
    if row.get("kind") in (*PARTS, "surface"):
        return None
    text = to_json({column: row[column] for column in SUMMARIZED[table]})
    excess = len(text) - SUMMARY_BYTES
    if excess <= 0:
        return None
    summary = from_json(text)
    for size, collection in sorted(_collections_in(summary), key=lambda sized: -sized[0]):
        if excess > 0 and size > SHORT_BYTES:
            collection.clear()
            excess -= size
    return summary


def _collections_in(document: Document) -> Iterator[tuple[int, list[Any] | Document]]:
    """Its arrays, and the objects whose keys are data, each with its size."""
    for name, value in document.items():
        if isinstance(value, list) or (name == "class_weights" and isinstance(value, dict)):
            yield len(to_json(value)), value
        elif isinstance(value, dict):
            yield from _collections_in(value)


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
