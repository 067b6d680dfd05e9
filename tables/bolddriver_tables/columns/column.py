"""One column on its way from raw cells to typed ones."""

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

_SAMPLE_CELLS = 200


class Ambiguous(TableError):
    """A column that can be read in two ways, unless another column of the file shows which."""


@dataclass
class FileConventions:
    """What a file's columns have shown so far of how it writes numbers and dates."""

    decimal: set[DecimalMark] = field(default_factory=set)
    # 12.345.678 and 1,2 speak for a decimal comma if they are numbers, but they may be codes.
    hints_at_comma: bool = False
    # 1.125 speaks for a point where commas part the cells.
    hints_at_point: bool = False
    day_first: set[bool] = field(default_factory=set)
    # The ways of writing "not available" that stand among numbers.
    gap_words: set[str] = field(default_factory=set)
    # Every column has had its say.
    complete: bool = False


@dataclass
class TypedColumn:
    cells: Cells
    notation: Notation = field(default_factory=Notation)
    findings: list[Finding] = field(default_factory=list)


@dataclass
class RawColumn:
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
        """What the training file held in this column, unless `types` overrules that."""
        return None if self.name in self.options.types else self.context.trained.get(self.name)

    @property
    def required_type(self) -> ColumnType | None:
        return self.trained.type if self.trained else self.options.types.get(self.name)

    @cached_property
    def earlier(self) -> Notation:
        """How the training file wrote this column. Without one, nothing is decided in it."""
        like = self.context.like
        if not like or not self.trained or self.name not in like.notations:
            return Notation()
        # A file that went from commas to semicolons or back has been through another country's spreadsheet.
        if {like.layout.delimiter, self.table.layout.delimiter} == {",", ";"}:
            return like.notations[self.name].model_copy(update={"decimal": None, "day_first": None})
        return like.notations[self.name]

    @cached_property
    def sample(self) -> list[str]:
        """Some different cells from all over the column, as text, gaps aside."""
        rows = len(self.cells)
        if rows <= _SAMPLE_CELLS:
            return _different(map(spell, self.cells.to_list()))
        spread = self.cells.take(np.arange(0, rows, rows // _SAMPLE_CELLS + 1))
        sample = _different(map(spell, spread.to_list()))
        if len(sample) > 2 or (sample and self.cells.texts is None):
            return sample
        return _different(self.cells.spelled().unique(maintain_order=True))

    def cite(self, row: int) -> str:
        (cell,) = self.cells.take(slice(row, row + 1)).to_list()
        return f"{quote(spell(cell))} on {self.table.place(row)}"

    def cite_text(self, text: str) -> str:
        return self.cite(self.cells.spelled().index_of(text) or 0)

    def refuse(
        self, problem: str, option: str | None = None, kind: type[TableError] = TableError
    ) -> TableError:
        if option == "types" and self.trained:
            problem += f" The model was trained on {self.trained.type}s there."
            option = None
        return kind(f"Column {quote(self.name)} {problem}", option, column=self.name)

    def check_cell_sizes(self) -> None:
        """Refuse the file if a cell of this column is past the limit."""
        if self.cells.texts is None:
            return
        rows = (self.cells.texts.str.len_bytes() > LARGEST_CELL_BYTES).arg_true()
        if len(rows):
            problem = f"has a cell over the limit of {size(LARGEST_CELL_BYTES)}: {self.cite(rows[0])}."
            raise self.refuse(problem, kind=TableTooLarge)

    def wait_for_others(self) -> None:
        """Puts this column off until every other has shown the file's conventions."""
        if not self.conventions.complete:
            raise self.refuse("waits for the other columns.", kind=Ambiguous)

    def finding(self, code: ReaderFinding, remark: str) -> Finding:
        return code.finding(f"Column {quote(self.name)} {remark}", self.name)


def _different(texts: Iterable[str]) -> list[str]:
    return list(islice(filterfalse(is_gap, map(unwrap, dict.fromkeys(texts))), _SAMPLE_CELLS))
