"""These functions read one cell as a number or a date, given its column's notation.

A notation says how a column writes its values: its decimal mark, its unit, whether the day comes first, and
so on. The modules in this folder know all the ways of writing a value. Finding out which one a column uses is
the job of `columns`. Files and prediction rows both go through here, so they cannot be read differently.
"""

import math

from bolddriver_tables.cells.dates import (
    USUAL_LATEST_YEAR,
    Moment,
    Order,
    count_to_seconds,
    is_in_calendar,
    parse_moment,
)
from bolddriver_tables.cells.gaps import is_gap
from bolddriver_tables.cells.numbers import (
    AMBIGUOUS,
    CLOCK,
    Number,
    is_same_unit,
    parse_any_number,
    parse_bound,
)
from bolddriver_tables.normal_form import find_among
from bolddriver_tables.options import LONGEST_VALUE, Notation
from bolddriver_tables.wording import quote

_DATE_BELONGS = "a date such as 2024-03-05 belongs"


class Misfit(Exception):
    """A cell does not fit its column. The message completes the sentence "The row has this, where ..."."""


def is_gap_in(text: str, notation: Notation) -> bool:
    """Tell whether `text` stands for a missing value in this column of numbers or dates."""
    return is_gap(text) or (bool(notation.gaps) and find_among(text, notation.gaps) is not None)


def read_number(text: str, notation: Notation) -> Number:
    """Read a cell of a column of numbers. A missing value gives NaN.

    This raises `Misfit` if the cell is no number, has another unit than the column, or is like `1,234` where
    the column's decimal mark is unknown.
    """
    if is_gap_in(text, notation):
        return Number(math.nan)
    text = _trim(text, "a number belongs")
    mark = notation.decimal or "."
    number = parse_any_number(text, mark, bool(notation.minutes_first)) or parse_bound(text, mark)
    if number is None:
        raise Misfit("a number belongs")
    if notation.decimal is None and "," in text and AMBIGUOUS.fullmatch(text):
        raise Misfit("the comma could set off decimals or thousands; give a JSON number")
    if not number.unit or is_same_unit(number.unit, notation.unit):
        return number
    if notation.unit == CLOCK and is_same_unit(number.unit, "days"):
        return Number(number.value * 86_400, CLOCK)
    if notation.unit:
        raise Misfit(f"a number in {quote(notation.unit)} belongs")
    # A workbook stores 12% as 0.12 and $5 as 5, so a column that had no unit may well get such signs later.
    # A unit in letters, such as kg, has no such excuse.
    if any(map(str.isalpha, number.unit)):
        raise Misfit("a number belongs")
    return number


def read_date(text: str, notation: Notation) -> Moment:
    """Read a cell of a column of dates. A missing value gives a clock of NaN.

    This raises `Misfit` if the cell is no date, or is like `01/02/2024` where the column's order is unknown.
    """
    if is_gap_in(text, notation):
        return Moment(math.nan)
    text = _trim(text, _DATE_BELONGS)
    if notation.time_unit and (number := parse_any_number(text)) and not number.unit:
        # A year or a spreadsheet's serial date has no zone, while a Unix time is in UTC.
        offset = math.nan if notation.time_unit in ("years", "days") else 0.0
        readings = [Moment(count_to_seconds(number.value, notation.time_unit), offset)]
    else:
        latest_year = notation.latest_year or USUAL_LATEST_YEAR
        parsed = (parse_moment(text, order, latest_year) for order in _orders(notation))
        readings = [moment for moment in parsed if moment is not None]
    if len({moment.clock for moment in readings}) > 1:
        raise Misfit("the day cannot be told from the month; write it as 2024-03-05")
    if not (readings and is_in_calendar(readings[0].utc)):
        raise Misfit(_DATE_BELONGS)
    return readings[0]


def _trim(text: str, belongs: str) -> str:
    """Strip the text, and refuse one so long that matching patterns on it would hold up other threads."""
    text = text.strip()
    if len(text) > LONGEST_VALUE:
        raise Misfit(belongs)
    return text


def _orders(notation: Notation) -> list[Order]:
    """List the orders of day, month and year that the notation allows."""
    if notation.year_first:
        return ["year"]
    if notation.day_first is None:
        return ["day", "month"]
    return ["day" if notation.day_first else "month"]
