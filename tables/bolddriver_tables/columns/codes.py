"""This finds the whole numbers that are codes: they name things, and do not measure them.

Store 17 is not "between" stores 16 and 18. Read as a quantity, a store that training never saw would be
predicted from its neighbours, without a word. So codes are read as labels, like `S17`. There are two signs:

- The column's name, such as `store`, `sku` or `product_id`.
- Digits that a number would blur, such as those of an account number.

A column that is named so, but has another number in every row, is an id. It stays a column of numbers, by
which rows can be ordered, and `describe.py` marks it to be left out.
"""

import re
import time
from dataclasses import replace

import numpy as np

from bolddriver_tables.cells.numbers import parse_any_number
from bolddriver_tables.columns.column import RawColumn, TypedColumn
from bolddriver_tables.columns.labels import read_labels
from bolddriver_tables.entity_names import SMALLEST_LONG_CODE, is_named_like_entity
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.wording import quote

# A whole number as programs write one. The group is its digits.
_WHOLE = re.compile(r"\s*-?(\d+)(?:[.,]0)?\s*")
# A date and a time without separators, such as 202403051030.
_COMPACT_TIME = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:[0-2]\d)(?:[0-5]\d){0,2}")
# From here on, float64 cannot tell a whole number from the next.
_FIRST_INEXACT = 2**53


def read_codes(column: RawColumn, numbers: TypedColumn) -> TypedColumn | None:
    """Read the column again as labels if its `numbers` are codes. Otherwise return `None`."""
    is_named = is_named_like_entity(column.name)
    values = numbers.cells.values
    is_long = (values >= SMALLEST_LONG_CODE).any()
    if column.options.keep_numbers or not (is_named or is_long):
        return None
    values = values[~np.isnan(values)]
    digits = _digits(column)
    if not digits or numbers.notation.unit or numbers.notation.has_bounds or (values % 1).any():
        return None
    distinct = len(np.unique(values))
    if is_named:
        are_codes = distinct < len(values) or values.max() >= _FIRST_INEXACT
    else:
        are_codes = _are_long_codes(digits, repeat=distinct <= len(values) / 2)
    if not are_codes:
        return None

    # Words such as NA are gaps among codes, as they are among numbers, unless the user wants to keep them.
    options = column.options.model_copy(update={"keep_gap_words": bool(column.options.keep_gap_words)})
    labels = read_labels(replace(column, context=replace(column.context, options=options)), None)
    labels.notation.is_code = True
    labels.notation.padded_to = _padded_length(labels.cells.spellings)
    remark = f"holds codes such as {quote(digits[0])}. If they are amounts, make it a number in `types`."
    labels.findings.insert(0, column.finding(ReaderFinding.NOT_NUMBERS, remark))
    return labels


def _digits(column: RawColumn) -> list[str]:
    """Return the digits of the sampled numbers, or nothing if one is written as an amount, like `1,200`."""
    matches = [_WHOLE.fullmatch(text) for text in column.sample if parse_any_number(text)]
    return [match[1] for match in matches if match] if all(matches) else []


def _are_long_codes(digits: list[str], *, repeat: bool) -> bool:
    """Tell long codes from large amounts and from times, by their digits and by whether they `repeat`.

    Large amounts differ in their length, or are rounded.
    """
    if sum(text.endswith("000") for text in digits) > len(digits) / 2:
        return False
    are_times = all(map(_may_be_time, digits))
    if sum(int(text) >= _FIRST_INEXACT for text in digits) > len(digits) / 2:
        return repeat or not are_times
    return repeat and not are_times and len(set(map(len, digits))) == 1


def _may_be_time(digits: str) -> bool:
    """Tell whether the digits spell a date and a time, or a past Unix time in seconds or parts of them."""
    is_unix_time = len(digits) in (10, 13, 16, 19) and 10**9 <= int(digits[:10]) <= time.time()
    return is_unix_time or bool(_COMPACT_TIME.fullmatch(digits))


def _padded_length(spellings: tuple[str, ...]) -> int | None:
    """Return the length to which zeros fill the codes, as in 007, or `None` if they do not."""
    digits = list(filter(str.isdecimal, map(str.strip, spellings)))
    has_zeros = any(len(text) > 1 and text.startswith("0") for text in digits)
    return len(digits[0]) if has_zeros and len(set(map(len, digits))) == 1 else None
