"""Reading a whole column at once must give what reading each cell in Python gives."""

import io
import random

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather

from bolddriver_tables import cache
from bolddriver_tables.cells.labels import encode_labels
from bolddriver_tables.cells.values import spell
from bolddriver_tables.columns.spellings import read_spellings
from bolddriver_tables.normal_form import normalize
from bolddriver_tables.options import Notation
from bolddriver_tables.raw import RawCells, factorize_series

PIECES = [
    *map(chr, range(128)),
    *["", " ", "\xa0", "\u200b", "\u3000", "\x85", "é", "e\u0301", "ß", "İ", "ＮＡ", "３", "٣"] * 4,
    *["NaN", "NULL", "#N/A", "na", "None", "yes", "TRUE", "0", "1", "7", "007", "12345", ".0", ",0"] * 6,
    *["'", '="7"', '=""', "-", "oak", "Oak"] * 4,
]
NOTATIONS = [
    Notation(),
    Notation(keep_gap_words=True, keep_case=True),
    Notation(gaps=["na", "none", "-"]),
    Notation(booleans=("no", "yes")),
    Notation(padded_to=5),
]


@pytest.mark.parametrize("notation", NOTATIONS)
@pytest.mark.parametrize("rows", [3, 10_000])
def test_labels_are_as_if_read_one_by_one(notation, rows):
    chance = random.Random(rows)
    texts = ["".join(chance.choices(PIECES, k=chance.randint(1, 3))) for _ in range(rows)]
    expected = encode_labels(texts, np.arange(rows), "category", notation)
    cells, forms = read_spellings(*factorize_series(pl.Series(texts)), notation)
    assert cells.spellings == expected.spellings
    assert cells.values.tolist() == expected.values.tolist()
    assert sorted(forms) == sorted(set(map(normalize, expected.spellings)) - {""})


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "g"])
def test_stored_numbers_are_spelled_as_if_one_by_one(dtype):
    cells = RawCells(numbers=np.array([0.1, 0.0, np.nan, -0.0, 3, 0.1, np.inf, 3], dtype))
    assert cells.spelled().to_list() == list(map(spell, cells.to_list()))


@pytest.mark.parametrize(("unit", "years"), [("D", 1900), ("s", 1900), ("us", 1900), ("ns", 200)])
def test_stored_dates_are_read_as_their_text_is(read, unit, years):
    reach = np.timedelta64(365 * years, "D").astype(f"m8[{unit}]").astype(np.int64)
    moments = np.random.default_rng(0).integers(-reach, reach, 300).astype(f"M8[{unit}]")
    moments[7] = np.datetime64("NaT", unit)
    columns = {"stored": pa.array(moments), "text": RawCells.of_array(moments).written.to_list()}
    feather.write_feather(pa.table(columns), file := io.BytesIO())
    table = cache.load(read(file.getvalue()).cache, columns)
    assert table["stored"].type == table["text"].type == "date"
    np.testing.assert_array_equal(table["stored"].values, table["text"].values)
