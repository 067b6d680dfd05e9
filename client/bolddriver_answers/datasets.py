"""A table, as the service has read it."""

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
    """Rows with a gap; in an `array` column, with any gap."""
    distinct: int
    """Different values, gaps aside."""
    shape: list[int] | None = None
    """The axes of one row of an `array` column."""
    minimum: float | None = None
    """The least value of a `number` or `array` column."""
    maximum: float | None = None
    """The greatest value of a `number` or `array` column."""
    whole: bool = False
    """A `number` column of whole numbers only."""
    identifier: bool = False
    """A column that only tells rows apart, such as an id or pandas' index."""
    longest: int | None = where_it_applies()
    """The characters in the longest cell of a `text` or `category`. Text without it may hold ids."""


class Dataset(Stored):
    name: str
    rows: int
    columns: list[Column] = Field(repr=False)
    size: int
    """The upload's bytes."""
    options: Json = Field({}, repr=False)
    """The reading options that were set."""


class Preview(Answer):
    columns: list[str]
    rows: list[Json]
    """Cells as they were understood, in the form that `predict` takes. A gap is null."""
