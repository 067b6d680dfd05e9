"""What the reading of one file was asked for, and what it has found so far."""

from dataclasses import dataclass, field
from functools import cached_property

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_tables.errors import TableTooLarge
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.options import Description, ReadLimits, ReadOptions
from bolddriver_tables.wording import size


@dataclass(frozen=True)
class ReadContext:
    options: ReadOptions
    limits: ReadLimits
    like: Description | None = None
    findings: list[Finding] = field(default_factory=list)

    @cached_property
    def trained(self) -> dict[str, Column]:
        """The columns of `like`, by name."""
        return {column.name: column for column in self.like.columns} if self.like else {}

    def report(self, code: ReaderFinding, detail: str, column: str | None = None) -> None:
        self.findings.append(code.finding(detail, column))

    def check_shape(self, rows: int = 0, columns: int = 0) -> None:
        if rows > self.limits.rows:
            raise TableTooLarge(f"The table has more than the limit of {self.limits.rows:,} rows.")
        if columns > self.limits.columns:
            raise TableTooLarge(f"The table has more than the limit of {self.limits.columns:,} columns.")

    def check_unpacked(self, byte_count: int) -> None:
        if byte_count > self.limits.unpacked_bytes:
            limit = size(self.limits.unpacked_bytes)
            raise TableTooLarge(f"Unpacked, the file is larger than the limit of {limit}.")
