"""Chooses a column's type, by trying each in turn. The rules are in this folder's `__init__.py`."""

import re

from bolddriver_tables.cells.numbers import parse_any_number
from bolddriver_tables.columns.arrays import read_arrays
from bolddriver_tables.columns.codes import read_codes
from bolddriver_tables.columns.column import RawColumn, TypedColumn
from bolddriver_tables.columns.dates import read_dates
from bolddriver_tables.columns.labels import read_labels
from bolddriver_tables.columns.names import is_named_like_code, is_named_like_postal_code
from bolddriver_tables.columns.numbers import read_numbers
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.wording import quote

# Digits that a float would not keep: leading zeros, or an integer from about 2**53 on.
_LOSES_DIGITS = re.compile(r"\s*(?:0\d+|-?9\d{15}|-?\d{17,})\s*")
# Such digits, written as ="007" or '007 so that a spreadsheet leaves them alone.
_GUARDED_DIGITS = r"""^(?:="|')(?:0\d|\d{16})"""
_POSTAL_CODE = re.compile(r"\s*\d{3,7}(?:\.0)?\s*")
_IP_ADDRESS = re.compile(r"\s*(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)(?:\.|\s*$)){4}")
# The ticked answers to a multiple-choice question, such as 1,3,4.
_CHOICES = re.compile(r"\s*(?:0|[1-9]\d?)(?:,[1-9]\d?)*\s*")
# A question is taken to offer no more answers than this.
_MOST_CHOICES = 20


def read_column(column: RawColumn) -> TypedColumn:
    """Read a column as the type that `types` or the training file requires, or else guess its type."""
    kind = column.required_type
    if arrays := read_arrays(column):
        return arrays
    column.check_cell_sizes()
    if kind in ("category", "text"):
        return read_labels(column, kind)
    if kind != "number" and (dates := read_dates(column)):
        return dates
    if kind is None and (codes := _read_lookalikes(column)):
        return codes
    if numbers := read_numbers(column):
        return numbers if kind else read_codes(column, numbers) or _with_lost_digits(column, numbers)
    labels = read_labels(column, None)
    if sum(bool(parse_any_number(text)) for text in column.sample) > len(column.sample) / 2:
        remark = (
            "is not read as numbers, for it has words among them or they differ in their units. "
            "To read such cells as gaps, make it a number in `types`."
        )
        labels.findings.append(column.finding(ReaderFinding.NOT_NUMBERS, remark))
    return labels


def _read_lookalikes(column: RawColumn) -> TypedColumn | None:
    """Read the column as categories or text if its cells only look like numbers. Otherwise return `None`.

    Postal codes, IP addresses, ticked answers and ids with leading zeros are such cells.
    """
    sample = column.sample
    if column.name in column.table.categorical:
        return read_labels(column, "category")
    if not sample:
        return None
    if all(map(_IP_ADDRESS.fullmatch, sample)):
        return read_labels(column, None)
    if is_named_like_postal_code(column.name) and all(map(_POSTAL_CODE.fullmatch, sample)):
        labels = read_labels(column, "category")
    elif _holds_choices(column) or (_losing_digits(column) and _is_meant_as_code(column)):
        labels = read_labels(column, None)
    else:
        return None
    example = _losing_digits(column) or max(sample, key=len)
    remark = f"holds codes such as {quote(example)}. If they are numbers, make it a number in `types`."
    labels.findings.insert(0, column.finding(ReaderFinding.NOT_NUMBERS, remark))
    return labels


def _is_meant_as_code(column: RawColumn) -> bool:
    """Tell whether the column's name suggests a code, or its digits were guarded as in `="007"`."""
    return is_named_like_code(column.name) or column.cells.written.str.contains(_GUARDED_DIGITS).any()


def _holds_choices(column: RawColumn) -> bool:
    """Tell whether cells such as `1,2` list ticked answers, and are not numbers with a decimal comma.

    A cell with three parts settles that. Failing one, the column waits until the others have been read, and
    holds choices if they have a decimal point.
    """
    if not all(map(_CHOICES.fullmatch, column.sample)) or column.options.decimal == ",":
        return False
    lists = [text.strip().split(",") for text in column.sample if "," in text]
    if not lists or any(len(set(choices)) < len(choices) for choices in lists):
        return False
    if column.cells.written.str.contains(",").sum() < 2:
        return False
    if any(len(choices) > 2 for choices in lists):
        return True
    if max(int(choice) for choices in lists for choice in choices) > _MOST_CHOICES:
        return False
    conventions = column.conventions
    conventions.hints_at_comma = True
    column.wait_for_others()
    return conventions.decimal == {"."} or (conventions.hints_at_point and not conventions.decimal)


def _losing_digits(column: RawColumn) -> str | None:
    """Return a sampled cell whose digits a float would not keep in full, if there is one."""
    if column.cells.texts is None:
        return None
    return next(filter(_LOSES_DIGITS.fullmatch, column.sample), None)


def _with_lost_digits(column: RawColumn, numbers: TypedColumn) -> TypedColumn:
    """Add a finding to a column of numbers if it loses leading zeros or last digits."""
    if example := _losing_digits(column):
        numbers.notation.loses_digits = True
        lost = "its leading zeros" if example.strip().startswith("0") else "its last digits"
        remark = (
            f"holds numbers, so {quote(example)} loses {lost} in a model. "
            "If they are codes, make it a category in `types`."
        )
        numbers.findings.append(column.finding(ReaderFinding.LOST_DIGITS, remark))
    return numbers
