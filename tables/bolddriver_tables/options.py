"""These classes go into and come out of reading a file.

`ReadOptions` and `ReadLimits` go in. A `Description` comes out, and is stored with the data set and with each
model that is trained on it. A *gap*, here and throughout the package, is a missing value.
"""

import io
import re
from typing import Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

from bolddriver_answers.base import RefusesBooleansAsNumbers
from bolddriver_answers.datasets import Column, ColumnType
from bolddriver_answers.findings import Finding

DecimalMark = Literal[".", ","]
Format = Literal["csv", "workbook", "json", "parquet", "arrow", "arff", "npz"]
TimeUnit = Literal["years", "days", "s", "ms", "us", "ns"]
Zones = Literal["none", "utc", "offsets", "mixed"]

DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
# With this as its `delimiter`, a file has one column.
NO_DELIMITER = "none"
# With this as its `member`, the files of a zip archive are the parts of one table.
ALL_MEMBERS = "*"

# A column's name is repeated in every description of its table. This leaves room for a survey's question.
LONGEST_NAME = 10_000
# The API loads a cell whole. This is as much as the body of a prediction request may hold by default.
LARGEST_CELL_BYTES = 16 * 2**20
# A longer cell is neither a number nor a date. A float64 in full takes under 1,100 characters.
LONGEST_VALUE = 2000


def is_named_like_json(filename: str) -> bool:
    """Tell whether a file's name ends like JSON's, packed or not.

    The reader takes nothing else from a name. The store counts on that when it reuses a parsed table.
    """
    return re.search(r"\.(?:json|jsonl|ndjson)(?:\.\w+)?$", filename, re.IGNORECASE) is not None


class ReadOptions(RefusesBooleansAsNumbers):
    """How to read a file. The reader works out whatever is left as `None`."""

    model_config = ConfigDict(extra="forbid")

    member: str | None = Field(
        default=None, description="The file to read in a zip archive, or `*` for all as parts of one table."
    )
    sheet: str | None = Field(default=None, description="A sheet's name, or its position counted from 1.")
    encoding: str | None = Field(default=None, description="The text encoding, such as `utf-8` or `cp1251`.")
    delimiter: str | None = Field(
        default=None, description="One character, or `tab`. `space` is any run of blanks, `none` one column."
    )
    quotes: bool | None = Field(
        default=None, description="Whether quotes enclose cells. If false, they are ordinary characters."
    )
    header: bool | None = Field(default=None, description="Whether the table has a row of column names.")
    header_line: int | None = Field(
        default=None,
        ge=0,
        description="The line of the column names, counted from 1. With 0, data begin on the first line.",
    )
    keep_headings: bool | None = Field(
        default=None, description="Read rows that look like units or a second header as data."
    )
    keep_comments: bool | None = Field(
        default=None, description="Whether rows that look like comments or footnotes are data."
    )
    keep_totals: bool | None = Field(
        default=None, description="Read rows that look like totals or subtotals as data."
    )
    keep_empty_rows: bool | None = Field(default=None, description="Read an empty row as a row of gaps.")
    decimal: DecimalMark | None = Field(
        default=None, description="The decimal mark of numbers written as text."
    )
    minutes_first: bool | None = Field(
        default=None, description="Whether 12:30 is minutes and seconds, and not hours and minutes."
    )
    day_first: bool | None = Field(default=None, description="Whether 01/02/2024 is the first of February.")
    year_first: bool | None = Field(default=None, description="Whether 24-03-01 is in the year 2024.")
    latest_year: int | None = Field(
        default=None, ge=100, le=9999, description="The latest year that two digits may stand for."
    )
    keep_case: bool | None = Field(default=None, description="Whether `Aa` and `aa` are two categories.")
    keep_gap_words: bool | None = Field(
        default=None, description="Whether words such as `?`, `null` and `NA` are categories, and not gaps."
    )
    keep_numbers: bool | None = Field(
        default=None, description="Read whole numbers that look like codes, as under `store`, as numbers."
    )
    types: dict[str, ColumnType] = Field(default={}, description="The type to read a column as, by its name.")

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter in (None, NO_DELIMITER):
            return delimiter
        delimiter = DELIMITER_NAMES.get(delimiter, delimiter.replace("\\t", "\t"))
        if len(delimiter) != 1 or delimiter in '"\r\n\0':
            names = ", ".join([*DELIMITER_NAMES, NO_DELIMITER])
            raise ValueError(f"give one character other than a quote, or one of {names}")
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
    """These bound the size of one file, and the memory and time that reading it may take."""

    rows: PositiveInt = 20_000_000
    columns: PositiveInt = 20_000
    unpacked_bytes: PositiveInt = 4 * 2**30
    memory_bytes: PositiveInt = 8 * 2**30
    seconds: PositiveFloat = 900


class Notation(BaseModel):
    """A notation records how one column writes its values, wherever the reader had to decide that.

    It lets later files and prediction rows be read in the same way. The fields come in groups: for all
    columns, for numbers, for dates, and for categories. Words are stored in their normal form, as
    `normal_form.normalize` gives it.
    """

    gaps: list[str] = Field(default=[], description="Words that were read as gaps in this column alone.")

    decimal: DecimalMark | None = None
    unit: str = Field(default="", description="The currency or unit beside the numbers.")
    minutes_first: bool | None = None
    words: list[str] = Field(default=[], description="The `gaps` that recur, which a model can tell apart.")
    has_bounds: bool = Field(default=False, description="Whether some cells are like <0.5.")
    loses_digits: bool = Field(default=False, description="Whether some cells are like 007, or past 2⁵³.")

    day_first: bool | None = None
    year_first: bool = False
    latest_year: int | None = None
    time_unit: TimeUnit | None = Field(default=None, description="What dates written as numbers count.")
    zones: Zones | None = Field(default=None, description="Which time zones the cells have: see `zones.py`.")

    keep_case: bool = False
    keep_gap_words: bool = False
    booleans: tuple[str, str] | None = Field(default=None, description="The words for false and true.")
    is_code: bool = Field(default=False, description="Whether the cells are whole numbers that name things.")
    padded_to: int | None = Field(
        default=None, description="The length to which zeros fill those, as in 007."
    )


class Layout(BaseModel):
    """The layout records the file's format, and where in the file the table was found."""

    format: Format = "csv"
    header: bool = True
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None


class Description(BaseModel):
    """This describes a table that was read, with the decisions that let later files and rows be read alike.

    `notations` leaves out the columns whose notation is the default one.
    """

    rows: int
    columns: list[Column]
    findings: list[Finding] = []
    layout: Layout = Layout()
    notations: dict[str, Notation] = {}
    # The number of rows that were not taken for data, by the code of the finding that names them.
    skipped: dict[str, int] = {}
    # For each column that was matched to a model's in spite of case or blanks, its name in the file.
    written_names: dict[str, str] = {}
    # If `columns` are only those that a model uses: the others whose names differ from one just in that way.
    lookalikes: list[str] = []
