"""An extent says which part of a file was taken for its table, so that two parses of it can be compared."""

from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel

from bolddriver_answers.findings import Finding
from bolddriver_tables.findings import SKIPPED_ROWS, ReaderFinding


class Extent(BaseModel):
    """This holds a table's size, and the details of the findings that name the lines which were skipped."""

    rows: int
    columns: int
    skipped: list[str]

    @classmethod
    def of(cls, rows: int, columns: int, findings: Iterable[Finding]) -> Self:
        """Build the extent of a table from all the findings on it."""
        codes = {*SKIPPED_ROWS, ReaderFinding.SKIPPED_TITLE}
        return cls(
            rows=rows, columns=columns, skipped=sorted(each.detail for each in findings if each.code in codes)
        )
