"""Every step of reading a file is handed one `ReadContext`, with the settings and the findings so far."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_tables.errors import TableTooLarge
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.matching import loose_name
from bolddriver_tables.options import Description, ReadLimits, ReadOptions
from bolddriver_tables.wording import size


@dataclass(frozen=True)
class ReadContext:
    """This holds the options and limits for reading one file, and collects its findings.

    `like` describes a model's training file, if this file is being read for that model. Its columns then get
    the types that they had in training. A *finding* tells the user of something that the reader guessed or
    noticed.
    """

    options: ReadOptions
    limits: ReadLimits
    like: Description | None = None
    findings: list[Finding] = field(default_factory=list)
    # The number of filled rows below the header that were skipped, by the code of their finding.
    skipped: Counter[str] = field(default_factory=Counter)

    @cached_property
    def trained(self) -> dict[str, Column]:
        """Map the name of each column of the training file to its description. It is empty without `like`."""
        return {column.name: column for column in self.like.columns} if self.like else {}

    @cached_property
    def loose_names(self) -> set[str]:
        """Give the names of the training file's columns, without their case and blanks."""
        return set(map(loose_name, self.trained))

    def report(self, code: ReaderFinding, detail: str, column: str | None = None) -> None:
        """Add a finding."""
        self.findings.append(code.finding(detail, column))

    def check_shape(self, rows: int = 0, columns: int = 0) -> None:
        """Raise `TableTooLarge` if either count is past its limit."""
        if rows > self.limits.rows:
            raise TableTooLarge(f"The table has more than the limit of {self.limits.rows:,} rows.")
        if columns > self.limits.columns:
            raise TableTooLarge(f"The table has more than the limit of {self.limits.columns:,} columns.")

    def check_unpacked(self, byte_count: int) -> None:
        """Raise `TableTooLarge` if the file may not unpack to this many bytes."""
        if byte_count > self.limits.unpacked_bytes:
            limit = size(self.limits.unpacked_bytes)
            raise TableTooLarge(f"Unpacked, the file is larger than the limit of {limit}.")
