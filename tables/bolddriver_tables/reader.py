"""This reads one whole file: it finds the cells, types each column, and writes the cache.

It runs in the child process that `ingest` starts. Columns are typed one at a time, so that few are in memory
at once. A column that could be read in two ways, such as one of `1,234` and `5,678`, is put off until the
file's other columns have shown which decimal mark or date order the file uses.
"""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_tables.cache import CacheWriter
from bolddriver_tables.columns.choosing import read_column
from bolddriver_tables.columns.column import Ambiguous, FileConventions, RawColumn, TypedColumn
from bolddriver_tables.columns.describe import describe
from bolddriver_tables.columns.names import is_named_like_index
from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.formats import read_raw
from bolddriver_tables.later_files import empty_column, with_trained_names
from bolddriver_tables.options import Description, Notation
from bolddriver_tables.raw import RawTable
from bolddriver_tables.wording import nearest_name, quote, quote_some

# A wide table could give thousands of findings, which nobody would read.
_MOST_FINDINGS = 100
# A shorter column is stored in about the time that handing it to another thread takes.
_FEWEST_ROWS_FOR_A_THREAD = 10_000


def read_file(source: Path, cache: Path, filename: str, context: ReadContext) -> Description:
    """Read the file at `source`, write its typed columns to `cache`, and return their description."""
    table, context, written_names = with_trained_names(read_raw(source, filename, context), context)
    _check_types(table, context)
    described: dict[str, Column] = {}
    notations: dict[str, Notation] = {}
    findings: dict[str, list[Finding]] = {}
    plain = Notation()
    with CacheWriter(cache, table.names) as writer, ThreadPoolExecutor(1) as beside:

        def store(name: str, typed: TypedColumn) -> None:
            writer.add(name, typed.cells)
            described[name] = _describe(name, typed, table, context)

        # One column is written on another thread while the next is typed, so only two are in memory.
        storing: Future[None] | None = None
        for name, typed in _read_columns(table, context):
            if storing:
                storing.result()
            if len(table.lines) < _FEWEST_ROWS_FOR_A_THREAD:
                store(name, typed)
            else:
                storing = beside.submit(store, name, typed)
            findings[name] = typed.findings
            if typed.notation != plain:
                notations[name] = typed.notation
        if storing:
            storing.result()

    columns = [described[name] for name in table.names]
    for column in columns:
        findings[column.name] += _identifier_findings(column, context)
    with_comma = [name for name, notation in notations.items() if notation.decimal == ","]
    if with_comma and context.options.decimal is None:
        context.report(
            ReaderFinding.DECIMAL_MARK,
            f"Numbers have a decimal comma in {quote_some(with_comma)}. If not, set `decimal`.",
        )
    return Description(
        rows=len(table.lines),
        columns=columns,
        findings=_shortened(context.findings + [each for name in table.names for each in findings[name]]),
        layout=table.layout,
        notations=notations,
        written_names=written_names,
        skipped=context.skipped,
    )


def _read_columns(table: RawTable, context: ReadContext) -> Iterator[tuple[str, TypedColumn]]:
    """Yield each column's name and typed cells. Those that raise `Ambiguous` are tried again at the end."""
    conventions = FileConventions()

    def read(position: int) -> tuple[str, TypedColumn]:
        name = table.names[position]
        if not len(table.lines):
            return name, empty_column(name, context)
        return name, read_column(RawColumn(name, table.cells(position), table, context, conventions))

    waiting = []
    for position in range(len(table.names)):
        try:
            yield read(position)
        except Ambiguous:
            waiting.append(position)
    conventions.complete = True
    yield from map(read, waiting)


def _check_types(table: RawTable, context: ReadContext) -> None:
    """Refuse a `types` option that names a column which the table lacks."""
    names = set(table.names)
    for name in context.options.types:
        if name not in names:
            nearest = nearest_name(name, table.names)
            advice = f"Did you mean {quote(nearest)}?" if nearest else f"It has {quote_some(table.names)}."
            raise TableError(
                f"`types` names {quote(name)}, but the table has no such column. {advice}", "types"
            )


def _describe(name: str, typed: TypedColumn, table: RawTable, context: ReadContext) -> Column:
    """Describe a typed column, and mark it as an identifier if it only numbers the rows."""
    if not len(table.lines):
        shape = list(typed.cells.values.shape[1:]) or None
        return Column(name=name, type=typed.cells.type, missing=0, distinct=0, shape=shape)
    column = describe(name, typed.cells, typed.caseless_count)
    if name not in context.options.types and _is_row_index(column, table):
        return column.model_copy(update={"identifier": True})
    return column


def _is_row_index(column: Column, table: RawTable) -> bool:
    """Tell whether the column is the index that pandas or R writes in front of a table.

    Such a column has no name, or one like `Unnamed: 0`. Its numbers may repeat, if several tables were
    stacked.
    """
    is_unnamed = table.layout.header and column.name == table.names[0] == "column_1"
    if not (is_unnamed or is_named_like_index(column.name)):
        return False
    if column.type != "number":
        return column.type != "date" and column.distinct == len(table.lines) > 1
    counts_rows = column.distinct == len(table.lines) or (column.minimum in (0, 1) and column.distinct > 2)
    return column.whole and len(table.lines) > 1 and (counts_rows or not is_unnamed)


def _identifier_findings(column: Column, context: ReadContext) -> list[Finding]:
    """Tell the user if a text column is taken for ids, since models will leave it out."""
    if column.type != "text" or not column.identifier or column.name in context.trained:
        return []
    detail = (
        f"Column {quote(column.name)} looks like ids ({column.distinct:,} different values), "
        "which models leave out. To use it, make it one of the job's `inputs`."
    )
    return [ReaderFinding.IDENTIFIER.finding(detail, column.name)]


def _shortened(findings: list[Finding]) -> list[Finding]:
    """Keep at most `_MOST_FINDINGS`, warnings first, and add one that counts the rest."""
    if len(findings) <= _MOST_FINDINGS:
        return findings
    warnings_first = sorted(findings, key=lambda finding: finding.level != "warning")
    rest = ReaderFinding.NOTE.finding(f"{len(findings) - _MOST_FINDINGS:,} more notes are left out.")
    return [*warnings_first[:_MOST_FINDINGS], rest]
