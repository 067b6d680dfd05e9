"""These classes hold one column before and after its type is decided.

A `RawColumn` is the cells together with all the evidence on how to read them. Some columns cannot be decided
alone: `1,234` may have a decimal comma or a thousands separator. Such a column raises `Ambiguous`. The reader
then goes on with the others, which record what they show in the file's `FileConventions`, and comes back to
it at the end.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse, islice

import numpy as np

from bolddriver_answers.datasets import Column, ColumnType
from bolddriver_answers.findings import Finding
from bolddriver_tables.cells.gaps import is_gap
from bolddriver_tables.cells.values import spell, unwrap
from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError, TableTooLarge
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.options import LARGEST_CELL_BYTES, DecimalMark, Notation, ReadOptions
from bolddriver_tables.raw import RawCells, RawTable
from bolddriver_tables.table import Cells
from bolddriver_tables.wording import quote, size

# A first guess at a column's type looks at no more cells than this.
_SAMPLE_CELLS = 200


class Ambiguous(TableError):
    """A column can be read in two ways. If it still can after all others are read, the file is refused."""


@dataclass
class FileConventions:
    """This collects what a file's columns have shown of how it writes numbers and dates."""

    # The decimal marks that columns have clearly shown.
    decimal: set[DecimalMark] = field(default_factory=set)
    # Weak evidence: cells such as 12.345.678 or 1,2 imply a decimal comma, but only if they are not codes.
    hints_at_comma: bool = False
    # Weak evidence: a cell such as 1.125 suggests a decimal point, in a file whose delimiter is the comma.
    hints_at_point: bool = False
    # Whether the day came before the month, in the columns of dates that showed it.
    day_first: set[bool] = field(default_factory=set)
    # The spellings of "not available", such as NA, that were found among numbers.
    gap_words: set[str] = field(default_factory=set)
    # Whether every column has been tried once, so that no more evidence will come.
    complete: bool = False


@dataclass
class TypedColumn:
    """This is a column that has been read, with the way its values were written and the findings on it."""

    cells: Cells
    notation: Notation = field(default_factory=Notation)
    findings: list[Finding] = field(default_factory=list)
    # For labels: how many different ones there are if case does not count. It spares counting them twice.
    caseless_count: int | None = None


@dataclass
class RawColumn:
    """This is a column whose type is not decided yet, with its table and the settings for reading it."""

    name: str
    cells: RawCells
    table: RawTable
    context: ReadContext
    conventions: FileConventions

    @property
    def options(self) -> ReadOptions:
        return self.context.options

    @property
    def trained(self) -> Column | None:
        """Return this column's description in the model's training file, unless `types` overrules that."""
        return None if self.name in self.options.types else self.context.trained.get(self.name)

    @property
    def required_type(self) -> ColumnType | None:
        """Return the type that `types` or the training file demands, or `None` if it is to be guessed."""
        return self.trained.type if self.trained else self.options.types.get(self.name)

    @cached_property
    def earlier(self) -> Notation:
        """Return this column's notation in the training file, or the default notation if there is none."""
        like = self.context.like
        if not like or not self.trained or self.name not in like.notations:
            return Notation()
        # If the delimiter went from comma to semicolon or back, the file was saved with another country's
        # settings. The earlier decimal mark and order of dates then say nothing about it.
        if {like.layout.delimiter, self.table.layout.delimiter} == {",", ";"}:
            return like.notations[self.name].model_copy(update={"decimal": None, "day_first": None})
        return like.notations[self.name]

    @cached_property
    def sample(self) -> list[str]:
        """Return some distinct cells from all over the column, as text, without missing values."""
        rows = len(self.cells)
        if rows <= _SAMPLE_CELLS:
            return _different(map(spell, self.cells.to_list()))
        spread = self.cells.take(np.arange(0, rows, rows // _SAMPLE_CELLS + 1))
        sample = _different(map(spell, spread.to_list()))
        if len(sample) > 2 or (sample and self.cells.texts is None):
            return sample
        # The column is nearly constant or nearly empty, so its few other values need a full search.
        return _different(self.cells.spelled().unique(maintain_order=True))

    def cite(self, row: int) -> str:
        """Quote a row's cell with its place in the file, as in "'n/a' on line 12"."""
        (cell,) = self.cells.take(slice(row, row + 1)).to_list()
        return f"{quote(spell(cell))} on {self.table.place(row)}"

    def cite_text(self, text: str) -> str:
        """Quote the first cell that holds `text`, with its place in the file."""
        return self.cite(self.cells.spelled().index_of(text) or 0)

    def refuse(
        self, problem: str, option: str | None = None, kind: type[TableError] = TableError
    ) -> TableError:
        """Build an error whose sentence is the column's name and then `problem`. The caller raises it."""
        if option == "types" and self.trained:
            problem += f" The model was trained on {self.trained.type}s there."
            option = None
        return kind(f"Column {quote(self.name)} {problem}", option, column=self.name)

    def check_cell_sizes(self) -> None:
        """Refuse the file if a cell of this column is past the limit."""
        # Polars knows the size of all the cells together without looking at them.
        if self.cells.texts is None or self.cells.texts.estimated_size() <= LARGEST_CELL_BYTES:
            return
        is_huge = self.cells.texts.str.len_bytes().to_numpy() > LARGEST_CELL_BYTES
        if is_huge.any():
            cited = self.cite(int(is_huge.argmax()))
            problem = f"has a cell over the limit of {size(LARGEST_CELL_BYTES)}: {cited}."
            raise self.refuse(problem, kind=TableTooLarge)

    def wait_for_others(self) -> None:
        """Raise `Ambiguous` on the first pass, so that this column is read again after all the others."""
        if not self.conventions.complete:
            raise self.refuse("waits for the other columns.", kind=Ambiguous)

    def finding(self, code: ReaderFinding, remark: str) -> Finding:
        """Build a finding whose sentence is the column's name and then `remark`."""
        return code.finding(f"Column {quote(self.name)} {remark}", self.name)


def _different(texts: Iterable[str]) -> list[str]:
    """Return the first distinct texts that are not missing values."""
    return list(islice(filterfalse(is_gap, map(unwrap, dict.fromkeys(texts))), _SAMPLE_CELLS))
