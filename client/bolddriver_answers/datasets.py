"""The answers about data sets, which are uploaded tables as the service has read them."""

from typing import Literal

from pydantic import Field

from .base import Answer, Json, where_it_applies
from .stored import Stored

ColumnType = Literal["number", "category", "date", "text", "array"]


class Column(Answer):
    """What a column holds."""

    name: str
    type: ColumnType
    missing: int
    """How many rows have a gap. In an `array` column, a gap in any element counts."""
    distinct: int
    """How many different values it has, apart from gaps."""
    shape: list[int] | None = None
    """The axes of one row of an `array` column."""
    minimum: float | None = None
    """The least value of a `number` or `array` column."""
    maximum: float | None = None
    """The greatest value of a `number` or `array` column."""
    whole: bool = False
    """Whether it is a `number` column with whole numbers only."""
    identifier: bool = False
    """Whether it only tells rows apart, as an id or pandas' index does."""
    longest: int | None = where_it_applies()
    """How many characters the longest cell of a `text` column has. It is missing in an upload to 0.1.0, which
    did not tell text from ids.
    """


class TableReading(Answer):
    """How a data set's file is read, or was read for a job or a sweep."""

    digest: str
    """Equal options have equal digests. Send it as `expected_reading`, to be refused if they have changed."""
    options: Json
    """The reading options that were set."""


class Dataset(Stored):
    """An uploaded table."""

    name: str
    rows: int
    columns: list[Column] = Field(repr=False)
    size: int
    """The size of the uploaded file in bytes."""
    key_id: str | None = where_it_applies()
    """It is set if a `read` or `predict` key has uploaded the table for its own use."""
    options: Json = Field({}, repr=False)
    """The reading options that were set."""
    reading: TableReading | None = Field(None, repr=False)


class Preview(Answer):
    """Some rows of a data set."""

    columns: list[str]
    rows: list[Json]
    """Cells as they were understood, in the form that `predict` takes. A gap is null."""
