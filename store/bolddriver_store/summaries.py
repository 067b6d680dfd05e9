"""Short copies of large JSON documents, which lists show in their place.

A job's result or a model's card can be huge, as with the confusion matrix of many classes. A list of a
hundred jobs should not have to load all of those. So a row whose documents are large also stores a `summary`:
the same documents with their longest arrays emptied. That keeps their structure, so the same classes parse
them. A list selects the summary where there is one, and the documents themselves elsewhere.
"""

from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import ColumnElement, Row, Table, case

Document = dict[str, Any]

SUMMARY_BYTES = 9000
"""A row's documents are left whole up to this size, and a summary aims for it."""
SHORT_BYTES = 400
"""An array up to this size is never emptied. Lists show such short ones, like a network's `hidden`."""
SUMMARIZED = {"work": ("request", "result", "findings"), "models": ("card", "findings")}
"""For each table, the columns that its `summary` stands in for."""


def summarize(table: str, row: Document) -> Document | None:
    """Returns the row's documents with their longest arrays emptied, or `None` if it needs no summary."""
    # Only jobs, sweeps and models are summarized.
    if row.get("kind") in ("group", "surface"):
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
    """Yields what may be emptied in a document, each with its size as JSON.

    That is its arrays, at any depth, and the objects that have a key for each class or each column.
    """
    for name, value in document.items():
        if isinstance(value, list) or (name in ("class_weights", "types") and isinstance(value, dict)):
            yield len(to_json(value)), value
        elif isinstance(value, dict):
            yield from _collections_in(value)


def summarized_columns(table: Table) -> list[ColumnElement[Any]]:
    """Returns the columns for a list's query. Those that a row's summary stands in for come as null."""
    whole = table.c.summary.is_(None)
    return [
        case((whole, column)).label(column.name) if column.name in SUMMARIZED[table.name] else column
        for column in table.c
    ]


def summarized_values(row: Row[*tuple[Any, ...]]) -> Document:
    """Returns a row of `summarized_columns` as a dict, with its summary put in the documents' place."""
    return row._asdict() | (row.summary or {})
