"""xlsx workbooks."""

import io
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bolddriver_tables.cells.values import to_cells
from bolddriver_tables.errors import TableError
from bolddriver_tables.grid import read_grid
from bolddriver_tables.grid.rows import Row
from bolddriver_tables.options import Layout
from bolddriver_tables.raw import RawTable, Reading
from bolddriver_tables.wording import quote, some


def read_workbook(content: bytes, reading: Reading) -> RawTable:
    try:
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), reading)
    except CalamineError as error:
        raise TableError(f"The workbook is damaged: {error}.") from None
    if not sheet.height:
        raise TableError(f"Sheet {quote(sheet.name)} has no rows.", "sheet")
    return read_grid(_rows(sheet), Layout(format="xlsx", sheet=sheet.name), reading)


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    """The sheet's rows. A cell that is merged downwards holds its value in each of its rows."""
    first_column = sheet.start[1] if sheet.start else 0
    merged = defaultdict(list)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        if left == right and 0 <= left - first_column < sheet.width:
            for row in range(top + 1, min(bottom, sheet.total_height) + 1):
                merged[row].append(left - first_column)
    previous: list[Any] = [""] * sheet.width
    for row, values in enumerate(sheet.iter_rows()):
        cells = to_cells(values)
        for position in merged.get(row, ()):
            cells[position] = previous[position]
        yield row + 1, cells
        previous = cells


def _choose_sheet(workbook: CalamineWorkbook, reading: Reading) -> CalamineSheet:
    worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in worksheets]
    visible = [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    if (wanted := reading.options.sheet) is not None:
        by_position = {str(position): name for position, name in enumerate(visible, start=1)}
        name = wanted if wanted in names else by_position.get(wanted)
        if name is None:
            raise TableError(f"There is no sheet {quote(wanted)}, only {_listed(names)}.", "sheet")
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    if not visible:
        raise TableError("The workbook has no visible sheet, so no rows.", "sheet")

    earlier = reading.like.layout.sheet if reading.like else None
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=True) for name in visible]
    filled = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    # A cover sheet or a few lines of notes is no rival to a table.
    tables = [sheet for sheet in filled if sheet.height > 1 and sheet.width > 1] or filled
    largest = max(sheet.height for sheet in tables)
    tables = [sheet for sheet in tables if sheet.height > min(5, largest / 4)]
    chosen = next((sheet for sheet in tables if sheet.name == earlier), tables[0])
    if others := [sheet.name for sheet in filled if sheet is not chosen]:
        reading.notes.append(
            f"Read sheet {quote(chosen.name)}. Set `sheet` to read {_listed(others)} instead."
        )
    return chosen


def _listed(names: list[str]) -> str:
    return some([quote(name) for name in names], most=10)
