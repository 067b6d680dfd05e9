"""This folder finds the table in a CSV file or a sheet that was laid out for people to read.

Such a grid of cells often holds more than the data:

    Sales report, March          a title        titles.py
    region   amount              the header     header.py
             (EUR)               a heading      header.py, metadata.py
    North    12                  data           body.py
    South    30
    Total    42                  a total        totals.py
    Source: our shops            a footnote     footnotes.py

The first rows are examined to find where the data start, and the rest are then streamed into columns. Every
line that is skipped is reported in a finding, with the option that would keep it. The thresholds in this
folder are rules of thumb. `tests/tables` holds the cases that they have to get right.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from bolddriver_tables.cells.values import clean_name, spell
from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.grid.body import Body
from bolddriver_tables.grid.header import find_top
from bolddriver_tables.grid.rows import Block, Row, is_blank, reach
from bolddriver_tables.options import Layout
from bolddriver_tables.raw import RawCells, RawTable

# The header is looked for among this many rows that are not blank.
_HEAD_ROWS = 100


def read_grid(items: Iterable[Row | Block], layout: Layout, context: ReadContext) -> RawTable:
    """Find the table among a file's rows, which come one by one or in blocks, and return its columns."""
    items = _from_header_line(items, context)
    head: list[Row] = []
    blank: list[Row] = []
    while len(head) < _HEAD_ROWS and (item := next(items, None)):
        for line, cells in item.rows() if isinstance(item, Block) else [item]:
            (blank if all(map(is_blank, cells)) else head).append((line, cells))
    if not head:
        raise TableError("The file has no rows.", "header_line" if context.options.header_line else None)
    top = find_top(head[:_HEAD_ROWS], context)
    sample = head[top.start :]
    if not sample:
        return _only_header(top.header[1] if top.header else [], layout)
    body = Body(top.header[1] if top.header else [], sample[:_HEAD_ROWS], layout, context)
    # An empty line between the header and the data is only spacing. But a line such as `,,` there is an
    # empty row, and so is an empty line in a table of one column.
    first_row = sample[0][0]
    header_end = head[top.start - 1][0] if top.header else first_row
    is_single = len(sample[0][1]) == 1
    blank = [
        (line, cells) for line, cells in blank if line > (header_end if cells or is_single else first_row)
    ]
    body.read(chain(blank, sample, items))

    rows = body.rows_of_data()
    names = body.names(rows)
    positions = list(names)
    return RawTable(
        names=list(names.values()),
        cells=lambda position: body.column(positions[position]).take(rows),
        lines=np.asarray(body.lines)[rows],
        unit="row" if layout.format == "workbook" else "line",
        layout=layout.model_copy(update={"header": top.header is not None}),
        positions=positions,
    )


def _only_header(header: list[Any], layout: Layout) -> RawTable:
    """Return the table of no rows that a header stands for."""
    names = {at: name for at, cell in enumerate(header) if (name := clean_name(spell(cell)))}
    no_cells = RawCells.of([])
    return RawTable(list(names.values()), lambda _: no_cells, range(0), "line", layout, positions=list(names))


def _from_header_line(items: Iterable[Row | Block], context: ReadContext) -> Iterator[Row | Block]:
    """Drop the rows above the `header_line` option, and refuse any row with too many columns."""
    first_line = context.options.header_line or 0
    for item in items:
        if isinstance(item, Block):
            yield from [item] if item.lines[0] >= first_line else _from_header_line(item.rows(), context)
        elif item[0] >= first_line:
            if len(item[1]) > context.limits.columns:
                context.check_shape(columns=reach(item[1]))
            yield item
