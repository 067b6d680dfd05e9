"""This recognises files that people upload as tables but that the reader does not support.

A web page, a database or a tar archive would otherwise be parsed as CSV, and fail with a puzzling error. Each
is told by its first bytes, so that the error can say what the file is and what to do about it.
"""

import re

from bolddriver_tables.errors import TableError

NOT_A_TABLE = (
    "The file is not a table in a known format: CSV, TSV, a workbook, Parquet, Feather, JSON, ARFF or npz."
)

_EXPORT = "Export the table as CSV or Parquet, and upload that."
_UNPACK = "Unpack it, and upload the table inside."
# Each entry has a pattern for the first bytes, what such a file is, and the advice.
_KINDS = [
    (
        rb"version https://git-lfs",
        "a Git LFS pointer, which only stands for the table",
        "Run `git lfs pull`, and upload the file again.",
    ),
    (
        rb"(?i)(?:\xef\xbb\xbf)?\s*(?:<!doctype html|<html|<table|<meta|<head)",
        "a web page",
        "Download the raw table, or open the page in a spreadsheet program and save it as xlsx.",
    ),
    (rb"(?:\xef\xbb\xbf)?\s*<[!?]", "an XML document", _EXPORT),
    (rb"%PDF|\{\\rtf", "a PDF or RTF document", _EXPORT),
    (
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
        "a picture",
        "To train on pictures, save them as one array in an npz file.",
    ),
    (rb"7z\xbc\xaf|Rar!\x1a", "a 7z or RAR archive", _UNPACK),
    (rb"\x28\xb5\x2f\xfd|\x04\x22\x4d\x18", "packed with Zstandard or LZ4", _UNPACK),
    (rb"(?s).{257}ustar[\0 ]", "a tar archive", _UNPACK),
    (rb"SQLite format 3\0|(?s:.{8})DUCK.\0", "a database", _EXPORT),
    (rb"\x89HDF|MATLAB \d\.\d MAT", "an HDF5 or MATLAB file", _EXPORT),
    (rb"RD[AX][23]\n|X\n\0\0\0", "saved in R's own format", "Save the table with `write.csv`."),
    (rb"\$FL[23]@|<stata_dta>|\0{12}\xc2\xea\x81|HEADER RECORD\*", "an SPSS, Stata or SAS file", _EXPORT),
    (rb"Obj\x01|ORC[\0-\x11]", "an Avro or ORC file", _EXPORT),
    (rb"\x80[\x02-\x05]", "a pickle, which is never loaded", _EXPORT),
    (rb"\x93NUMPY", "a single NumPy array", "Save the arrays with `numpy.savez`, one for each column."),
]


def check_readable(content: bytes) -> None:
    """Raise `TableError` if the content is of a kind that is known and not supported."""
    for start, kind, advice in _KINDS:
        if re.match(start, content):
            raise TableError(f"The file is not a table that can be read: it is {kind}. {advice}")
