"""This decides whether a column holds numbers, and reads them.

Real columns of numbers are seldom clean, so they are read in steps:

1. `decimal_mark` chooses the decimal mark.
2. Bare numbers are converted all at once. The other cells are the `Leftovers`.
3. The commonest unit among those, such as `kg`, `$` or `%`, becomes the column's.
4. Each distinct leftover is read as a number in that unit, or as a bound such as `<0.5`. One that is neither
   is called a word.

A few words become gaps (missing values), with a finding. Many words mean that the column holds categories.
"""

import re
import statistics
from collections import Counter, defaultdict

import numpy as np

from bolddriver_answers.figures import figure
from bolddriver_answers.findings import Finding
from bolddriver_tables.cells import read_number
from bolddriver_tables.cells.gaps import MAYBE_ANSWERS, NOT_AVAILABLE
from bolddriver_tables.cells.labels import encode_words
from bolddriver_tables.cells.numbers import (
    CLOCK,
    PERCENT,
    Number,
    is_same_unit,
    parse_any_number,
    parse_bound,
    parse_number,
)
from bolddriver_tables.cells.percent import find_rescaled
from bolddriver_tables.cells.values import too_large
from bolddriver_tables.columns.column import Ambiguous, RawColumn, TypedColumn
from bolddriver_tables.columns.decimal_mark import MarkEvidence, choose_mark, find_evidence, share_mark
from bolddriver_tables.columns.words import Leftovers
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.normal_form import normalize
from bolddriver_tables.options import DecimalMark, Notation
from bolddriver_tables.table import Cells
from bolddriver_tables.wording import count, quote, quote_some

# A time with two or three parts. The groups are the first part and the third.
_TIME = re.compile(r"\s*(\d{1,9}):\d\d(:\d\d(?:[.,]\d+)?)?\s*")
# A column with up to this many distinct numbers, which repeat, may be a rating scale or a set of classes.
_MOST_STEPS = 20
# About this many distinct cells are parsed to find the column's unit.
_UNIT_SAMPLE = 1000


def read_numbers(column: RawColumn) -> TypedColumn | None:
    """Read the column as numbers. Return `None` if it holds something else and is not required to hold
    numbers.
    """
    required = column.required_type is not None
    if not required and column.sample and not any(map(parse_any_number, column.sample)):
        return None
    evidence = find_evidence(column)
    mark = choose_mark(column, evidence)
    numbers = _Numbers(column, mark)
    if not numbers.are_numbers():
        if required:
            cited = column.cite(int(numbers.leftovers.word_rows()[0]))
            raise column.refuse(f"should hold numbers, but has {cited}.", "types")
        return None
    if evidence.doubtful and not mark:
        raise column.refuse(
            f"has {column.cite_text(evidence.doubtful)}, and nothing in the file shows whether that mark "
            "sets off decimals or thousands. Set `decimal` to '.' or ','.",
            "decimal",
            Ambiguous,
        )
    numbers.check_percentages()
    findings = [*_mark_findings(column, evidence, numbers), *numbers.findings()]
    if evidence.shown and numbers.leftovers.words.total() <= len(column.cells) / 2:
        share_mark(column, evidence.shown)
    gap_words = NOT_AVAILABLE.intersection(map(str.strip, numbers.leftovers.texts))
    if gap_words and column.sample:
        column.conventions.gap_words |= gap_words
    return TypedColumn(numbers.cells(), numbers.notation, findings)


class _Numbers:
    """This is an attempt to read a column as numbers, with a given decimal mark.

    `values` has a number for each row, or NaN. `are_numbers` then says whether the attempt is convincing.
    """

    def __init__(self, column: RawColumn, mark: DecimalMark | None) -> None:
        self._column = column
        self.values = column.cells.plain_numbers(mark or ".")
        self.leftovers = leftovers = Leftovers[Number](column, np.flatnonzero(np.isnan(self.values)))
        self._units = _units(leftovers, mark or ".")
        unit = column.earlier.unit or self._usual_unit()
        notation = Notation(
            decimal=mark or ".",
            unit=unit,
            minutes_first=_minutes_first(column, leftovers.texts) if unit == CLOCK else None,
            gaps=column.earlier.gaps,
        )
        numbers = leftovers.read(lambda text: read_number(text, notation), gap=Number(np.nan))
        self.values[leftovers.rows] = np.array([number.value for number in numbers])[leftovers.codes]
        self._percent_rows = leftovers.rows_where([number.unit == PERCENT for number in numbers])
        # A value equals itself unless it is NaN.
        is_bound = [
            number.value == number.value and parse_bound(text) is not None
            for text, number in zip(leftovers.texts, numbers, strict=True)
        ]
        self._bound_rows = leftovers.rows_where(is_bound)
        self._huge_rows = np.flatnonzero(too_large(self.values))
        self.notation = notation.model_copy(
            update={
                "decimal": mark,
                "gaps": leftovers.remembered_words(),
                "words": column.earlier.words if column.trained else leftovers.recurring_words(),
                "has_bounds": any(is_bound),
            }
        )

    def _usual_unit(self) -> str:
        """Choose the column's unit, or "" for none. A number in any other unit will count as a word."""
        unit = max(self._units, key=lambda unit: self._units[unit].total(), default="")
        if not unit.isalpha():
            return unit
        # Letters are a unit only if half of the numbers have them, unlike a stray `12 approx`.
        # They must also stand beside more than one value, unlike the answer `1 Yes`.
        with_unit = sum(
            (values for each, values in self._units.items() if is_same_unit(each, unit)), Counter[float]()
        )
        bare = np.count_nonzero(~np.isnan(self.values))
        numbers = bare + sum(values.total() for values in self._units.values())
        return unit if with_unit.total() >= numbers / 2 and len(with_unit) > 1 else ""

    def are_numbers(self) -> bool:
        """Tell whether the column is one of numbers, in spite of any words in it."""
        leftovers = self.leftovers
        if not leftovers.words and not len(self._bound_rows):
            return True
        if self._column.required_type is None and self._is_scale():
            return False
        # Mostly bare numbers are still numbers if the rest only have a unit: 12, 30, 2 weeks, 3 weeks.
        measurements = {value for values in self._units.values() for value in values}
        if not self.notation.unit and len(measurements) > 2 and np.isnan(self.values).mean() < 0.5:
            return True
        return leftovers.words_are_few(self.values) or leftovers.words_are_allowed(self.values)

    def _is_scale(self) -> bool:
        """Tell whether the column is a few answers such as `1, 2, 3, other` or `<1, 1, 2, 3+`.

        Each word is then an answer like the numbers, and the column is better read as categories.
        """
        exact = np.delete(self.values, self._bound_rows)
        exact = exact[~np.isnan(exact)]
        steps = len(np.unique(exact))
        recurs = bool(self.leftovers.recurring_words()) or len(self._bound_rows) > 1
        return recurs and steps <= min(_MOST_STEPS, len(exact) / 2)

    def check_percentages(self) -> None:
        """Refuse the file if some values may be a hundred times off, as with `15` beside `15%`."""
        column = self._column
        has_sign = np.zeros(len(self.values), bool)
        has_sign[self._percent_rows] = True
        if column.trained:
            if rescaled := find_rescaled(self.values, has_sign, column.trained, column.earlier):
                row, belongs = rescaled
                raise column.refuse(f"has {column.cite(row)}, where {belongs}.")
        elif self.notation.unit == PERCENT and column.required_type is None:
            bare = (np.abs(self.values) > 1) & ~has_sign
            if bare.any():
                raise column.refuse(
                    f"has {column.cite(int(has_sign.argmax()))} but {column.cite(int(bare.argmax()))}. Give "
                    "every cell the percent sign or none, or make it a number in `types` to read each as is.",
                    "types",
                )

    def cells(self) -> Cells:
        """Return the typed column. Numbers too large for float32 become gaps."""
        self.values[self._huge_rows] = np.nan
        words = None
        if self.notation.words:
            codes = np.zeros(len(self.values), np.intp)
            codes[self.leftovers.rows] = self.leftovers.codes + 1
            words = encode_words(["", *self.leftovers.texts], codes, self.notation)
        return Cells("number", self.values, words=words)

    def findings(self) -> list[Finding]:
        """Report the unit, the bounds, and every kind of cell that became a gap."""
        column, notation = self._column, self.notation
        remarks = {}
        if notation.unit != column.earlier.unit:
            remarks[ReaderFinding.UNIT] = _unit_remark(notation)
        if len(self._bound_rows):
            row = int(self._bound_rows[0])
            remarks[ReaderFinding.BOUNDS] = (
                f"has {count(len(self._bound_rows), 'bound')}, such as {column.cite(row)}, read as "
                f"{figure(self.values[row], 6)}. To keep them as written, make it a category in `types`."
            )
        if notation.words and not column.trained:
            remarks[ReaderFinding.RECURRING_WORDS] = (
                f"holds numbers, and in place of some of them {quote_some(notation.words)}. "
                "If those and the numbers are classes, make it a category in `types`."
            )
        answers = [text for text in self.leftovers.texts if _may_be_answer(text)]
        if answers and column.required_type is None:
            remarks[ReaderFinding.GAP_WORDS] = (
                f"holds numbers, and has gaps written as {quote_some(answers)}. "
                "If those and the numbers are classes, make it a category in `types`."
            )
        if len(self._huge_rows):
            remarks[ReaderFinding.UNREADABLE_CELLS] = (
                f"has {count(len(self._huge_rows), 'cell')} too large to compute with, read as gaps: "
                f"the first is {column.cite(int(self._huge_rows[0]))}."
            )
        findings = [column.finding(code, remark) for code, remark in remarks.items()]
        return findings + self.leftovers.findings("number", notation.words)


def _may_be_answer(text: str) -> bool:
    """Tell whether a word that was read as a gap, such as `none`, may have been meant as a class.

    `None` with a capital is left out, since that is how Python writes a missing value.
    """
    return not text[-1:].isdigit() and text != "None" and normalize(text) in MAYBE_ANSWERS


def _units(leftovers: Leftovers[Number], mark: DecimalMark) -> dict[str, Counter[float]]:
    """Estimate from a sample how many cells have each unit. The result maps a unit to counts by value."""
    stride = len(leftovers.texts) // _UNIT_SAMPLE + 1
    units: dict[str, Counter[float]] = defaultdict(Counter)
    for text, cells in zip(leftovers.texts[::stride], leftovers.counts[::stride], strict=True):
        if (number := parse_any_number(text, mark)) and number.unit:
            units[number.unit][number.value] += cells * stride
    return units


def _minutes_first(column: RawColumn, texts: list[str]) -> bool | None:
    """Decide whether a time of two parts, such as 58:12, is minutes and seconds.

    It is beside times such as 1:00:05, where race results pass the hour. Otherwise it is hours and minutes.
    The option overrules this, and without one the result is `None` if no cell has two parts.
    """
    times = [match for text in texts if (match := _TIME.fullmatch(text))]
    short = [int(time[1]) for time in times if not time[2]]
    hours = [int(time[1]) for time in times if time[2]]
    if not short or column.options.minutes_first is not None:
        return column.options.minutes_first
    is_time_of_day = any(text.rstrip(". ").lower().endswith("m") for text in texts)
    rolls_over = (
        bool(hours) and statistics.median(short) > max(hours) and (min(hours) <= 1 or max(short) > 24)
    )
    shown = rolls_over and not is_time_of_day
    if shown and column.earlier.minutes_first is False:
        raise column.refuse(
            "holds minutes and seconds, but the model was trained on such cells as hours and minutes. "
            "Train it again with `minutes_first` set to true."
        )
    return shown or bool(column.earlier.minutes_first)


def _unit_remark(notation: Notation) -> str:
    """Word the finding on how the column's unit was read."""
    if notation.unit == PERCENT:
        return "holds percentages, read as fractions: 12% is 0.12."
    if notation.unit != CLOCK:
        return f"holds numbers in {quote(notation.unit)}."
    if notation.minutes_first is None:
        return "holds times, read as seconds."
    seconds = 90 if notation.minutes_first else 5400
    return f"holds times, read as seconds: 1:30 is {seconds}. If not, set `minutes_first`."


def _mark_findings(column: RawColumn, evidence: MarkEvidence, numbers: _Numbers) -> list[Finding]:
    """Report mixed decimal marks, or a guessed one. Refuse a cell that contradicts the `decimal` option."""
    mark = numbers.notation.decimal
    if mark is None:
        return []
    other_mark = (
        text
        for text in numbers.leftovers.texts
        if ("," if mark == "." else ".") in text and not parse_number(text, mark) and parse_any_number(text)
    )
    if text := next(other_mark, None):
        if column.options.decimal:
            raise column.refuse(
                f"has {column.cite_text(text)}, which is no number when `decimal` is '{mark}'.", "decimal"
            )
        remark = f"mixes decimal points and commas, as in {column.cite_text(text)}."
    elif evidence.doubtful and not column.options.decimal and "," in mark + evidence.doubtful:
        meaning = "decimals" if mark in evidence.doubtful else "thousands"
        remark = f"has {quote(evidence.doubtful)}, where the mark sets off {meaning}. If not, set `decimal`."
    else:
        return []
    return [column.finding(ReaderFinding.DECIMAL_MARK, remark)]
