"""Long lists in pages, newest first.

Every listed table numbers its rows in a rising column `seq`. A page is asked for as "the rows below this
`seq`", not by an offset. So it costs the same at any depth, and rows that are added meanwhile shift nothing.

A row can hold a large JSON document, so a page is limited in bytes as well as in rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, Select, func

T = TypeVar("T")

PAGE_BYTES = 8 * 2**20
"""A page ends early once its rows' documents come to this size. It always has its first row."""


@dataclass(frozen=True)
class Listing(Generic[T]):
    """One page of a list."""

    entries: list[T]
    next_before: int | None
    """The `Window.before` that gives the next page, or `None` if this is the last."""


@dataclass(frozen=True)
class Window:
    """A request for a page: the newest `limit` rows, of those whose `seq` is below `before` if given."""

    limit: int
    before: int | None = None

    def fetch(
        self,
        connection: Connection,
        query: Select[*tuple[Any, ...]],
        document: ColumnElement[Any],
        record: Callable[[Row[*tuple[Any, ...]]], T],
        among: Select[Any] | None = None,
    ) -> Listing[T]:
        """Runs a query for this page.

        Args:
            connection: Where to run it.
            query: Selects all rows of the list, with their `seq`.
            document: The column that may be large, whose length counts against `PAGE_BYTES`.
            record: Makes an entry of a row.
            among: Selects the `seq` of the rows that pass the list's filters, if it has any.
        """
        seq = query.selected_columns.seq
        query = self._newest_first(query)

        # Sizes are read first, so that only documents which fit are loaded.
        # One row more than the limit tells whether another page follows.
        sizing = query.with_only_columns(seq, func.coalesce(func.length(document), 0).label("size"))
        if among is not None:
            sizing = sizing.where(seq.in_(self._newest_first(among).limit(self.limit + 1)))
        candidates = connection.execute(sizing.limit(self.limit + 1)).all()
        bytes_before = accumulate((each.size for each in candidates), initial=0)
        fitting = [
            each.seq
            for each, used in zip(candidates[: self.limit], bytes_before, strict=False)
            if used < PAGE_BYTES
        ]
        entries = [record(row) for row in connection.execute(query.where(seq.in_(fitting)))]
        return Listing(entries, fitting[-1] if len(fitting) < len(candidates) else None)

    def _newest_first(self, query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
        seq = query.selected_columns.seq
        return (query if self.before is None else query.where(seq < self.before)).order_by(seq.desc())
