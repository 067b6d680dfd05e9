"""Finds jobs, sweeps and models by name, tag, table, target, status and age.

Their own rows hold kilobytes of JSON each, so reading 100,000 of them takes seconds. An index for each filter
would not help either: none serves a search inside names, and two filters that each match half of the rows may
together match none. So the table `catalog` has one short row for each, with just what the filters look at.
A filtered page reads it from the newest row on until the page is full. At worst that reads all of it, which
takes milliseconds, whatever the filters are.

The catalog is derived from the other rows, in the transactions that write those, and is deleted with them.
"""

import unicodedata
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

from sqlalchemy import Connection, Select, select

from bolddriver_answers.work import Status

from .labels import Labels, Row, labels_of, relabelled, spec_of, targets_of
from .records import Work
from .schema import catalog, datasets, models, work
from .summaries import summarize

LISTED_WORK = ("job", "sweep")
"""The kinds of work that people look for. The others are parts of these, or belong to a model."""


@dataclass(frozen=True)
class Filters:
    """What the entries of a list must all match. A field that is left out matches everything."""

    dataset_id: str | None = None
    target: str | None = None
    """The target, or one of several."""
    search: str | None = None
    """Some part of the name, in any case."""
    tags: tuple[str, ...] = ()
    """Each is `key:text`."""
    created_after: float | None = None
    created_before: float | None = None

    def __bool__(self) -> bool:
        return self != Filters()

    def matching(self, owner: int, kind: str, status: Status | None = None) -> Select[Any]:
        """Builds the query for the `seq` of each of the owner's rows of this kind that match."""
        column = catalog.c
        query = select(column.seq).where(column.owner_id == owner, column.kind == kind)
        if status:
            query = query.where(column.status == status)
        if self.dataset_id is not None:
            query = query.where(column.dataset_id == self.dataset_id)
        if self.created_after is not None:
            query = query.where(column.created_at > self.created_after)
        if self.created_before is not None:
            query = query.where(column.created_at < self.created_before)
        if self.search:
            query = query.where(column.name.contains(_folded(self.search), autoescape=True))
        if terms := _terms([] if self.target is None else [self.target], list(self.tags)):
            # A row's terms are in the same order, so one pass over them finds any number.
            query = query.where(column.terms.like(f"%{'%'.join(terms)}%"))
        return query


def add(connection: Connection, row: Row) -> None:
    """Enters a job, a sweep or a model, given its row as it has just been inserted."""
    is_model = "card" in row
    entry = {
        "owner_id": row["owner_id"],
        "kind": "model" if is_model else row["kind"],
        "seq": row["seq"],
        "model_id" if is_model else "work_id": row["id"],
        "status": None if is_model else Work.of(row).shown_status,
        # Answers give times to the microsecond, and one that is sent back as a bound must equal this.
        "created_at": round(row["created_at"], 6),
        "dataset_id": spec_of(row)["dataset_id"],
    }
    connection.execute(catalog.insert(), entry | _words_of(row))


def note_status(connection: Connection, id: str, status: Status) -> None:
    """Records the status that people now see for a job or a sweep."""
    connection.execute(catalog.update().where(catalog.c.work_id == id).values(status=status))


def relabel(connection: Connection, row: Row, labels: Labels) -> Row:
    """Gives other labels to a job, a sweep or a model whose row is locked, and returns the new row."""
    table, link = (models, catalog.c.model_id) if "card" in row else (work, catalog.c.work_id)
    changes = relabelled(row, labels)
    changes["summary"] = summarize(table.name, row | changes)
    connection.execute(table.update().where(table.c.id == row["id"]), changes)
    connection.execute(catalog.update().where(link == row["id"]), _words_of(row | changes))
    return row | changes


def dataset_name(connection: Connection, id: str) -> str | None:
    """Gives a data set's name, and keeps it from being renamed until the transaction has ended."""
    return connection.scalar(select(datasets.c.name).where(datasets.c.id == id).with_for_update(read=True))


def note_dataset_name(connection: Connection, id: str, name: str) -> None:
    """Passes a data set's new name on to its jobs, sweeps and models, which keep it once that is deleted."""
    owner = select(datasets.c.owner_id).where(datasets.c.id == id).scalar_subquery()
    # Work goes first. A job that ends meanwhile has then either stored its model, or will see the new name.
    for table, link in ((work, catalog.c.work_id), (models, catalog.c.model_id)):
        its_own = select(link).where(catalog.c.owner_id == owner, catalog.c.dataset_id == id)
        connection.execute(table.update().where(table.c.id.in_(its_own)).values(dataset_name=name))


def _words_of(row: Row) -> dict[str, str]:
    """Gives the catalog's columns that change with a row's labels."""
    labels = labels_of(row)
    tags = [f"{key}:{text}" for key, text in labels.tags.items()]
    return {"name": _folded(labels.name or ""), "terms": " ".join(_terms(targets_of(spec_of(row)), tags))}


def _terms(targets: list[str], tags: list[str]) -> list[str]:
    """Hashes each target and tag to 16 digits, so that rows stay short and no term is part of another."""
    terms = [*(f"target {name}" for name in targets), *(f"tag {tag}" for tag in tags)]
    return sorted({blake2b(term.encode(), digest_size=8).hexdigest() for term in terms})


def _folded(name: str) -> str:
    """Folds a name's case in Python, as SQLite folds only ASCII. PostgreSQL's text cannot hold a NUL."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return unicodedata.normalize("NFKC", folded).replace("\0", " ")
