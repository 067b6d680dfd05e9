"""What the reader is told, and what it reports back."""

import io
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, field_validator

from bolddriver_tables.table import Column, ColumnType

DecimalMark = Literal[".", ","]
Format = Literal["csv", "xlsx", "json", "parquet", "npz"]

DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}


class ReadOptions(BaseModel):
    """How to read a file. The reader works out whatever is left as `None`."""

    model_config = ConfigDict(extra="forbid")

    header: bool | None = Field(default=None, description="Whether the table has a row of column names.")
    delimiter: str | None = Field(
        default=None, description="One character, or `tab`. `space` is any run of blanks."
    )
    decimal: DecimalMark | None = Field(
        default=None, description="The decimal mark of numbers written as text."
    )
    encoding: str | None = Field(default=None, description="The text encoding, such as `utf-8` or `cp1251`.")
    sheet: str | None = Field(default=None, description="A sheet's name, or its position counted from 1.")
    day_first: bool | None = Field(default=None, description="Whether 01/02/2024 is the first of February.")
    types: dict[str, ColumnType] = Field(default={}, description="The type to read a column as, by its name.")

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter is None:
            return None
        delimiter = DELIMITER_NAMES.get(delimiter, delimiter.replace("\\t", "\t"))
        if len(delimiter) != 1 or delimiter in '"\r\n\0':
            raise ValueError(f"give one character other than a quote, or one of {', '.join(DELIMITER_NAMES)}")
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _text_encoding(cls, encoding: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding="utf-8" if encoding is None else encoding)
        except LookupError:
            raise ValueError(f"{encoding!r} is not a text encoding; try utf-8, utf-16 or cp1252") from None
        return encoding


class ReadLimits(BaseModel):
    """The most that one file may hold or take."""

    rows: PositiveInt = 20_000_000
    columns: PositiveInt = 20_000
    unpacked_bytes: PositiveInt = 2 * 2**30
    memory_bytes: PositiveInt = 8 * 2**30
    seconds: PositiveFloat = 900


class Notation(BaseModel):
    """How one column's cells were written, where that took a decision."""

    decimal: DecimalMark | None = None
    day_first: bool | None = None
    unit: str = Field(default="", description="The currency or unit beside the numbers.")
    gaps: list[str] = Field(
        default=[], description="Words, folded, that were read as gaps in this column alone."
    )
    loses_digits: bool = Field(default=False, description="Whether some cells are like 007, or past 2⁵³.")


class Layout(BaseModel):
    """Where the cells were found in the file."""

    format: Format = "csv"
    header: bool = True
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None


class Description(BaseModel):
    """A table that was read, with the decisions that let a later file or row be read alike."""

    rows: int
    columns: list[Column]
    notes: list[str] = []
    layout: Layout = Layout()
    notations: dict[str, Notation] = {}
