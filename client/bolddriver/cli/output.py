"""Prints a command's output.

Results go to standard output, so that they can be piped, and remarks go to standard error. Names and cells
are the user's own text, so they are never read as markup, and their control characters are escaped.
"""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from bolddriver_answers.base import Answer
from bolddriver_answers.figures import figure

from ..client.progress import printable

STATUS_STYLES = {"succeeded": "green", "failed": "red", "running": "cyan", "cancelled": "dim"}


@cache
def console(*, stderr: bool = False) -> Console:
    # What goes to a file or a pipe is neither wrapped nor cut.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 10_000
    return Console(stderr=stderr, width=width, highlight=False)


def say(line: str = "", style: str = "") -> None:
    """Prints a line of the result, on standard output."""
    console().print(Text(printable(line), style), soft_wrap=True)


def tell(line: str, style: str = "") -> None:
    """Prints a remark, on standard error."""
    console(stderr=True).print(Text(printable(line), style), soft_wrap=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=Answer.to_dict))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints rows in aligned columns, with numbers to the right."""
    rows = list(rows)
    table = Table(box=None, pad_edge=False, header_style="bold", show_header=any(headings))
    for position, heading in enumerate(headings):
        numeric = any(type(row[position]) in (int, float) for row in rows)
        # An id that is folded or cut cannot be copied.
        table.add_column(
            Text(printable(heading)),
            justify="right" if numeric else "left",
            no_wrap=heading == "id",
            overflow="fold",
        )
    for row in rows:
        cells = zip(headings, row, strict=True)
        table.add_row(*(Text(written(cell), _style(heading, cell)) for heading, cell in cells))
    console().print(table)


def written(value: object) -> str:
    """Formats a value for a table: a number rounded, a time in the local zone, and None as nothing."""
    match value:
        case None:
            return ""
        case bool() | list() | dict():
            return printable(json.dumps(value, ensure_ascii=False))
        case int():
            return f"{value:,}"
        case float():
            return figure(value)
        case datetime():
            return f"{value.astimezone():%Y-%m-%d %H:%M}"
    return printable(value)


def _style(heading: str, cell: object) -> str:
    return STATUS_STYLES.get(str(cell), "") if heading == "status" else ""
