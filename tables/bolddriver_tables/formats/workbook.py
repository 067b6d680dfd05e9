"""This reads one sheet of a workbook in xlsx, xlsb, xls or ods, through the Calamine library.

The sheet's rows go to `grid`, which finds the table among titles and totals. Formulas are not computed: each
gives the result that was saved with it. A workbook that a program wrote may have no saved results, so an xlsx
file's XML is searched for those, to warn the user.
"""

import io
import re
import sys
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, reduce
from typing import Any
from xml.etree import ElementTree

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from bolddriver_tables.cells.values import to_cells
from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.grid import read_grid
from bolddriver_tables.grid.rows import Row
from bolddriver_tables.options import Layout
from bolddriver_tables.raw import RawTable
from bolddriver_tables.wording import count, quote, quote_some

# The first bytes of an xls file. The newer formats are zip archives.
OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"

# This matches a cell of a sheet's XML that has a formula, unless its result is text. The groups are the
# column's letters, the row's number and the saved result.
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f\b[^>]*?(?:/>|>[^<]*</f>)(?:<v>([^<]*))?'
)


def read_workbook(content: bytes, context: ReadContext) -> RawTable:
    """Read the sheet that the option names, or else the first visible one that holds a table."""
    try:
        sheet = _choose_sheet(_open(content), context)
    except TableError:
        raise
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError, ValueError):
        raise TableError(
            "The file is damaged, has a password, or is a document other than a workbook. "
            "Open it, and save the table again as plain xlsx or as CSV."
        ) from None
    if not sheet.height:
        raise TableError(f"Sheet {quote(sheet.name)} has no rows.", "sheet")
    rows = ((line, to_cells(values)) for line, values in _rows(sheet))
    table = read_grid(rows, Layout(format="workbook", sheet=sheet.name), context)
    _report_unsaved_formulas(content, sheet, table, context)

    @cache
    def values_by_line() -> dict[int, list[Any]]:
        return dict(_rows(sheet))

    def originals(position: int) -> list[Any]:
        by_line, at = values_by_line(), table.positions[position]
        return [_original(by_line[line][at]) for line in table.lines]

    return replace(table, originals=originals)


def _original(value: Any) -> Any:
    """Give a blank as `None`, and a whole number, which a sheet stores as a float, as an integer."""
    if type(value) is float and value.is_integer() and abs(value) < 10**sys.float_info.dig:
        return int(value)
    return None if value == "" else value


def _open(content: bytes) -> CalamineWorkbook:
    """Open the workbook."""
    if not content.startswith(OLD_WORKBOOK):
        # Calamine refuses zip archives with harmless flaws, so it gets a clean copy.
        repacked = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(repacked, "w") as target:
            for name in dict.fromkeys(source.namelist()):
                target.writestr(name, source.read(name))
        content = repacked.getvalue()
    return CalamineWorkbook.from_filelike(io.BytesIO(content))


def _load(workbook: CalamineWorkbook, name: str) -> CalamineSheet:
    """Load a sheet, with its merged cells if Calamine can find them in this format."""
    try:
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    """Yield the sheet's rows. A cell that is merged downwards gives its value to each of its rows."""
    first_column = _first_column(sheet)
    merged = defaultdict(list)
    with suppress(MergedCellsNotSupported):
        for (top, left), (bottom, right) in sheet.merged_cell_ranges:
            if left == right and 0 <= left - first_column < sheet.width:
                for row in range(top + 1, min(bottom, sheet.total_height) + 1):
                    merged[row].append(left - first_column)
    previous: list[Any] = [""] * sheet.width
    for row, cells in enumerate(sheet.iter_rows()):
        for position in merged.get(row, ()):
            cells[position] = previous[position]
        yield row + 1, cells
        previous = cells


def _first_column(sheet: CalamineSheet) -> int:
    """Return the number of empty columns at the sheet's left, which Calamine leaves out of its rows."""
    return sheet.start[1] if sheet.start else 0


def _choose_sheet(workbook: CalamineWorkbook, context: ReadContext) -> CalamineSheet:
    """Load the sheet that the option names or numbers. Without one, choose a visible sheet that holds a
    table.

    The sheet of the model's training file is preferred, and otherwise the first.
    """
    worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in worksheets]
    visible = [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    if (wanted := context.options.sheet) is not None:
        by_position = {str(position): name for position, name in enumerate(visible, start=1)}
        name = wanted if wanted in names else by_position.get(wanted)
        if name is None:
            raise TableError(f"There is no sheet {quote(wanted)}, only {quote_some(names, 10)}.", "sheet")
        return _load(workbook, name)
    if not visible:
        raise TableError("The workbook has no visible sheet, so no rows.", "sheet")

    earlier = context.like.layout.sheet if context.like else None
    sheets = [_load(workbook, name) for name in visible]
    filled = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    # Pass over a cover sheet or a few lines of notes, if there is a sheet that looks more like a table.
    tables = [sheet for sheet in filled if sheet.height > 1 and sheet.width > 1] or filled
    largest = max(sheet.height for sheet in tables)
    tables = [sheet for sheet in tables if sheet.height > min(5, largest / 4)] or tables
    chosen = next((sheet for sheet in tables if sheet.name == earlier), tables[0])
    if others := [sheet.name for sheet in filled if sheet is not chosen]:
        detail = f"Read sheet {quote(chosen.name)}. Set `sheet` to read {quote_some(others, 10)} instead."
        context.report(ReaderFinding.TABLE_CHOSEN, detail)
    return chosen


def _report_unsaved_formulas(
    content: bytes, sheet: CalamineSheet, table: RawTable, context: ReadContext
) -> None:
    """Warn of each column that has formulas without saved results.

    Libraries write formulas without computing them, and save either nothing or 0 as the result. So zeros
    count as unsaved too, if no formula has any other result.
    """
    cells = _sheet_xml(content, sheet.name)
    if b"<f" not in cells:
        return
    lines = set(table.lines)
    unsaved = Counter[bytes]()
    computed = set()
    zeros = Counter[bytes]()
    for letters, line, result in _FORMULA.findall(cells):
        if int(line) not in lines:
            continue
        if result == b"0":
            zeros[letters] += 1
        elif result:
            computed.add(letters)
        else:
            unsaved[letters] += 1
    if not computed and zeros.total() > 1:
        unsaved += zeros
    names = dict(zip(table.positions, table.names, strict=True))
    for letters, formulas in unsaved.items():
        # A column's letters are a number in base 26: A is 1, and AA is 27.
        position = reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0) - 1
        if name := names.get(position - _first_column(sheet)):
            detail = (
                f"Column {quote(name)} has {count(formulas, 'formula')} with no saved results. "
                "Open the workbook in a spreadsheet program and save it, which computes them."
            )
            context.report(ReaderFinding.UNSAVED_FORMULAS, detail, name)


def _sheet_xml(content: bytes, name: str) -> bytes:
    """Return the XML of the named sheet of an xlsx file, or no bytes for any other kind of workbook."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        sheet = next(sheet for sheet in sheets if sheet.get("name") == name)
        link = next(link for link in links if link.get("Id") in sheet.attrib.values())
        return archive.read("xl/" + link.attrib["Target"].removeprefix("/xl/"))
    except (zipfile.BadZipFile, KeyError, StopIteration, ElementTree.ParseError):
        return b""
