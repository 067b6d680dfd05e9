"""This reads NumPy's npz archives. Each array is a column, and its first axis is the rows.

An array with further axes, such as a stack of images, becomes a column with an array in each row. Pickled
objects are never loaded, since that would run code from the upload.
"""

import io
import zipfile
import zlib
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.cells.values import clean_name
from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.options import Layout
from bolddriver_tables.raw import RawCells, RawTable
from bolddriver_tables.wording import count, quote


def read_npz(content: bytes, context: ReadContext) -> RawTable:
    """Read all arrays of the archive, which must have the same number of rows."""
    archive = np.load(io.BytesIO(content), allow_pickle=False)
    context.check_shape(columns=len(archive.files))
    arrays = [_load(archive, name, context) for name in archive.files]
    rows = len(arrays[0])
    for name, array in zip(archive.files, arrays, strict=True):
        if len(array) != rows:
            raise TableError(
                f"Array {quote(name)} has {count(len(array), 'row')}, but {quote(archive.files[0])} has "
                f"{rows:,}. All arrays need the same length on their first axis.",
                column=name,
            )
    return RawTable(
        names=[clean_name(name) for name in archive.files],
        cells=lambda position: RawCells.of_array(arrays[position]),
        lines=range(rows),
        unit="index",
        layout=Layout(format="npz"),
        originals=arrays.__getitem__,
    )


def _load(archive: Any, name: str, context: ReadContext) -> Annotated[NDArray[Any], "rows ..."]:
    """Load one array, and refuse it if its shape or dtype cannot be a column's."""
    try:
        array: NDArray[Any] = np.asarray(archive[name])
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        pickled = "holds pickled Python objects, which are never loaded. Save numbers or strings instead"
        reason = pickled if "pickle" in str(error) else f"is damaged: {error}"
        raise TableError(f"Array {quote(name)} {reason}.", column=name) from None
    if (
        array.ndim == 0
        or 0 in array.shape[1:]
        or array.dtype.kind not in ("biufUSMm" if array.ndim == 1 else "biuf")
    ):
        raise TableError(
            f"Array {quote(name)}, of {array.dtype} and shape {array.shape}, cannot be a column. "
            "A column holds real numbers, or on a single axis also strings or dates.",
            column=name,
        )
    context.check_shape(rows=len(array))
    return array
