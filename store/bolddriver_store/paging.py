"""Lists, newest first, that cost the same at any depth."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, Table


@dataclass(frozen=True)
class Window:
    """Up to `limit` rows whose `seq` is below `before`."""

    limit: int
    before: int | None = None

    def of(self, query: Select[*tuple[Any, ...]], table: Table) -> Select[*tuple[Any, ...]]:
        """Fetches one row more, which tells whether another page follows."""
        if self.before is not None:
            query = query.where(table.c.seq < self.before)
        return query.order_by(table.c.seq.desc()).limit(self.limit + 1)
