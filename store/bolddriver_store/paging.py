"""Lists, newest first, that cost the same at any depth."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, Select, func

T = TypeVar("T")

PAGE_BYTES = 8 * 2**20
"""A page ends early once its entries' stored documents come to this."""


@dataclass(frozen=True)
class Listing(Generic[T]):
    entries: list[T]
    next_before: int | None
    """Where the next page starts, if there is one."""


@dataclass(frozen=True)
class Window:
    """Up to `limit` rows whose `seq` is below `before`."""

    limit: int
    before: int | None = None

    def fetch(
        self,
        connection: Connection,
        query: Select[*tuple[Any, ...]],
        document: ColumnElement[Any],
        record: Callable[[Row[*tuple[Any, ...]]], T],
    ) -> Listing[T]:
        """`document` is the part of a row that may be large."""
        seq = query.selected_columns.seq
        if self.before is not None:
            query = query.where(seq < self.before)
        query = query.order_by(seq.desc())

        # One row more tells whether another page follows.
        sizing = query.with_only_columns(seq, func.coalesce(func.length(document), 0).label("size"))
        candidates = connection.execute(sizing.limit(self.limit + 1)).all()
        bytes_before = accumulate((each.size for each in candidates), initial=0)
        fitting = [
            each.seq
            for each, used in zip(candidates[: self.limit], bytes_before, strict=False)
            if used < PAGE_BYTES
        ]
        entries = [record(row) for row in connection.execute(query.where(seq.in_(fitting)))]
        return Listing(entries, fitting[-1] if len(fitting) < len(candidates) else None)
