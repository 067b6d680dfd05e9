"""Writes an answer as Parquet, as an Arrow file or as an Arrow stream, through PyArrow.

The schema's metadata have the key `bolddriver`. It holds a JSON object with all that a JSON answer has
besides its predictions: `model_id`, `findings` and any `value_names`.
"""

import io
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from ...use_cases.predicting import Predicting
from ..predictions import summary_of
from .columns import columns_of

ROW_GROUP_BYTES = 16 * 2**20
"""Parts are gathered to about this size for Parquet, whose readers are slow on many small row groups."""


def as_parquet(predicting: Predicting) -> Iterator[bytes]:
    """Yields a Parquet file in pieces."""
    from pyarrow.parquet import ParquetWriter

    return _pieces(ParquetWriter, _gathered(_tables(predicting)))


def as_arrow_file(predicting: Predicting) -> Iterator[bytes]:
    """Yields an Arrow file, which is also known as Feather, in pieces."""
    return _pieces(pa.ipc.new_file, _tables(predicting))


def as_arrow_stream(predicting: Predicting) -> Iterator[bytes]:
    """Yields an Arrow stream in pieces."""
    return _pieces(pa.ipc.new_stream, _tables(predicting))


def _tables(predicting: Predicting) -> Iterator[pa.Table]:
    metadata = {"bolddriver": summary_of(predicting)}
    for part in predicting.parts:
        yield pa.table(
            {name: column.to_arrow() for name, column in columns_of(part).items()}, metadata=metadata
        )


def _gathered(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Joins consecutive tables until they have `ROW_GROUP_BYTES`."""
    for first in tables:
        group = [first]
        size = first.nbytes
        while size < ROW_GROUP_BYTES and (table := next(tables, None)) is not None:
            group.append(table)
            size += table.nbytes
        yield pa.concat_tables(group)


def _pieces(
    open_writer: Callable[[io.BytesIO, pa.Schema], Any], tables: Iterator[pa.Table]
) -> Iterator[bytes]:
    """Writes the tables as one file, and yields what the writer has put out after each."""
    first = next(tables)
    written = io.BytesIO()
    with open_writer(written, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))
            if piece := written.getvalue():
                yield piece
            # PyArrow counts its offsets itself, so the buffer can begin again.
            written.seek(0)
            written.truncate()
    yield written.getvalue()
