import csv
import io
import itertools
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

from bolddriver_tables import cache
from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.options import Description, ReadLimits, ReadOptions
from bolddriver_tables.reader import read_file
from bolddriver_tables.records import to_values


@dataclass
class Result:
    description: Description
    cache: Path

    @property
    def columns(self):
        return {column.name: column for column in self.description.columns}

    @property
    def types(self):
        return {column.name: column.type for column in self.description.columns}

    @property
    def values(self):
        return {name: to_values(cells) for name, cells in cache.load(self.cache, self.columns).items()}

    def said(self, code):
        """The sentences of the findings with this code, as one text."""
        return " ".join(finding.detail for finding in self.description.findings if finding.code == code)

    @property
    def codes(self):
        return [finding.code for finding in self.description.findings]


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads text or bytes in this process. `like` is an earlier result."""
    folder, numbers = tmp_path_factory.mktemp("tables"), itertools.count()

    def read(content, *, filename="upload", like=None, limits=None, **options):
        source = folder / str(next(numbers))
        source.write_bytes(content.encode() if isinstance(content, str) else content)
        context = ReadContext(ReadOptions(**options), limits or ReadLimits(), like and like.description)
        typed = source.with_suffix(".cache")
        return Result(read_file(source, typed, filename, context), typed)

    return read


@pytest.fixture(scope="session")
def case():
    """The bytes of a file in `cases`, each of which shows one way in which tables go wrong."""
    return lambda name: (Path(__file__).parent / "cases" / name).read_bytes()


@pytest.fixture(scope="session")
def refusal(read):
    def refusal(content, **options):
        with pytest.raises(TableError) as caught:
            read(content, **options)
        return caught.value

    return refusal


class Save:
    """A mapping from names to columns, as the bytes of each format."""

    def csv(self, columns, delimiter=","):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows(self.rows(columns))
        return text.getvalue().encode()

    def xlsx(self, columns):
        return self.workbook({"Data": self.rows(columns)})

    def workbook(self, sheets, hidden=()):
        book, content = openpyxl.Workbook(), io.BytesIO()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append(row)
        book.active = len(sheets) - 1
        book.save(content)
        return content.getvalue()

    def json(self, columns):
        return json.dumps(self.records(columns), default=str, indent=1).encode()

    def jsonl(self, columns):
        return "\n".join(json.dumps(record, default=str) for record in self.records(columns)).encode()

    def parquet(self, columns):
        content = io.BytesIO()
        pl.DataFrame(columns, strict=False).write_parquet(content)
        return content.getvalue()

    def feather(self, columns):
        content = io.BytesIO()
        pl.DataFrame(columns, strict=False).write_ipc(content, compression="lz4")
        return content.getvalue()

    def zip(self, files):
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, file in files.items():
                archive.writestr(name, file)
        return content.getvalue()

    def npz(self, columns):
        content = io.BytesIO()
        np.savez_compressed(content, **columns)
        return content.getvalue()

    def rows(self, columns):
        return [list(columns), *zip(*columns.values(), strict=True)]

    def records(self, columns):
        return [dict(zip(columns, row, strict=True)) for row in self.rows(columns)[1:]]


@pytest.fixture(scope="session")
def save():
    return Save()


@pytest.fixture(scope="session")
def read_cells(read, save):
    """Reads cells as column x of a CSV file, beside a column that shows nothing about decimals or dates."""

    def read_cells(cells, name="x", **options):
        return read(save.csv({"n": [7] * len(cells), name: cells}), **options)

    return read_cells
