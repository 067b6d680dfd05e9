from typing import Literal

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_tables.table import Cells

from ...spec import Spec
from ...spec.networks import Coding
from ..numbers import NumberCode
from .base import ColumnCode, Width


class NumberColumn(ColumnCode):
    type: Literal["number"] = "number"

    @classmethod
    def estimate(cls, column: Column, coding: Coding) -> Width:
        return Width.of_numbers(1, column, coding, column.distinct)

    def fit(self, cells: Cells, spec: Spec, findings: list[Finding]) -> None:
        self.numbers = (NumberCode.fit(cells.values, spec.scaling.inputs, spec.network.coding),)
