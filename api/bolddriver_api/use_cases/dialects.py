"""Works out how to write a CSV answer so that it opens in the spreadsheet that the upload came from.

A spreadsheet reads CSV by the settings of its country. With German ones, cells are separated by semicolons,
and `8.063` is eight thousand and sixty-three. The uploaded file shows which settings its owner has.
"""

from collections import Counter
from dataclasses import dataclass

from bolddriver_store.records import Reading
from bolddriver_tables.options import DecimalMark


@dataclass(frozen=True)
class Dialect:
    """How a CSV answer is written. The defaults are what programs expect."""

    delimiter: str = ","
    decimal: DecimalMark = "."
    encoding: str = "utf-8"


def dialect_of(reading: Reading) -> Dialect:
    """Gives the separator and the decimal mark of a data set's file, and an encoding that opens with them.

    That is UTF-8 with a byte order mark, without which Excel assumes its country's old encoding. Such an
    encoding could not be used itself, since it may lack the letters of a class's name. UTF-16 stays, because
    Excel splits a CSV file at tabs only then.
    """
    layout = reading.description.layout
    delimiter = layout.delimiter or ","
    decimal = _decimal_mark(reading, delimiter)
    # A file of one column shows no separator. Spreadsheets with a decimal comma use semicolons.
    if len(reading.description.columns) == 1 and decimal == delimiter:
        delimiter = ";"
    is_utf16 = layout.format == "csv" and (layout.encoding or "").startswith("utf-16")
    return Dialect(delimiter, decimal, "utf-16" if is_utf16 else "utf-8-sig")


def _decimal_mark(reading: Reading, delimiter: str) -> DecimalMark:
    """Gives the mark that most of the file's columns have. Failing that, semicolons suggest a comma."""
    if chosen := reading.request.options.decimal:
        return chosen
    marks = Counter(notation.decimal for notation in reading.description.notations.values())
    if marks[","] == marks["."]:
        return "," if delimiter == ";" else "."
    return "," if marks[","] > marks["."] else "."
