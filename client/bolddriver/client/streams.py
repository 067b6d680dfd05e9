"""Takes tables that have the Arrow stream interface, as PyArrow's, DuckDB's and many others do."""

from importlib import import_module
from importlib.util import find_spec
from typing import IO, Any, Protocol

from .errors import BolddriverError


class ArrowStream(Protocol):
    """Anything that hands out its rows as a stream of Arrow record batches."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def is_arrow_table(table: object) -> bool:
    """Tells whether an object streams Arrow rows with named columns. A single column streams too."""
    is_column = hasattr(table, "dtype") or hasattr(table, "num_chunks")
    return hasattr(table, "__arrow_c_stream__") and not is_column


def write_arrow_table(table: ArrowStream, file: IO[bytes]) -> None:
    """Copies the table's stream to the file. It is read only once, since some sources can be no more."""
    # nanoarrow comes with the client, but cannot write a slice of a table, as PyArrow makes them.
    if find_spec("pyarrow"):
        pyarrow = import_module("pyarrow")
        batches = pyarrow.RecordBatchReader.from_stream(table)
        with pyarrow.ipc.new_stream(file, batches.schema) as copy:
            for batch in batches:
                copy.write_batch(batch)
        return
    import nanoarrow
    from nanoarrow.ipc import StreamWriter

    try:
        with StreamWriter.from_writable(file) as writer:
            writer.write_stream(nanoarrow.c_array_stream(table))
    except RuntimeError as error:
        raise BolddriverError(f"Install pyarrow to upload this table. Without it: {error}") from None
