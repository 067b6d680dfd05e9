"""Each format, and that they all agree."""

import gzip
import io
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import openpyxl
import polars as pl
import pydantic
import pytest

from bolddriver_tables import cache
from bolddriver_tables.options import ReadOptions

FORMATS = ["csv", "xlsx", "json", "jsonl", "parquet", "feather"]
TABLE = {
    "größe / m.": [1.234, None, 1e-12, 123456789.123456],
    "count": [3, 7, None, -3],
    "kind": ["a", "NA", None, "a"],
    "member": [True, False, None, True],
    "day": [date(2024, 2, 1), date(1999, 12, 31), None, date(2024, 2, 3)],
    "moment": [datetime(2024, 2, 1, 13, 30), None, datetime(2024, 2, 1), datetime(2001, 1, 1, 1, 1, 1)],
    "clock": [time(1, 30), time(23, 59, 59), None, time(0, 0, 1)],
    "price": ["1,50 €", "2,25 €", "3 €", None],
}
VALUES = TABLE | {
    "member": ["true", "false", None, "true"],
    "day": ["2024-02-01", "1999-12-31", None, "2024-02-03"],
    "moment": ["2024-02-01T13:30:00Z", None, "2024-02-01", "2001-01-01T01:01:01Z"],
    "clock": [5400, 86399, None, 1],
    "price": [1.5, 2.25, 3, None],
}


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_gives_the_same_table(read, save, format):
    result = read(getattr(save, format)(TABLE), filename="misnamed.csv")
    assert result.values == VALUES
    assert result.description.columns == read(save.csv(TABLE)).description.columns


@pytest.mark.parametrize("format", [*FORMATS, "npz"])
def test_numbers_as_categories_are_spelled_alike(read, save, format):
    content = getattr(save, format)({"x": [3.0, 2.5, 3.0], "code": ["007", "7", "007"]})
    result = read(content, types={"x": "category", "code": "category"})
    assert result.values == {"x": ["3", "2.5", "3"], "code": ["007", "7", "007"]}


@pytest.mark.parametrize("format", ["csv", "json", "parquet", "npz"])
def test_huge_ids_keep_every_digit(read, save, format):
    ids = [2**60 + 1, 2**60 + 2]
    assert read(getattr(save, format)({"id": ids, "x": [1, 2]})).values["id"] == [str(id) for id in ids]


@pytest.mark.parametrize("format", ["csv", "json", "parquet"])
def test_lists_of_one_shape_are_arrays(read, save, format):
    columns = {"grid": [[[1, 2], [3, 4]], None, [[5, 6], [7, 8.5]]], "ragged": [[1], [1, 2], [1]]}
    result = read(getattr(save, format)(columns))
    assert result.types == {"grid": "array", "ragged": "category"}
    assert result.values["grid"] == [[[1, 2], [3, 4]], [[None] * 2] * 2, [[5, 6], [7, 8.5]]]
    assert (result.columns["grid"].shape, result.columns["grid"].missing) == ([2, 2], 1)


@pytest.mark.parametrize("format", ["json", "parquet"])
def test_nested_objects_become_columns(read, save, format):
    content = getattr(save, format)({"n": [1, 2], "home": [None, {"city": "Oslo", "at": {"lat": 59.9}}]})
    assert read(content).values == {"n": [1, 2], "home.city": [None, "Oslo"], "home.at.lat": [None, 59.9]}


@pytest.mark.parametrize("format", ["xlsx", "json"])
def test_a_stored_number_ignores_the_decimal_mark_of_text(read, save, format):
    content = getattr(save, format)({"x": [1.234, "2,5", "1.000,5", "1.234"], "y": [1, 2, 3, 4]})
    assert read(content).values["x"] == [1.234, 2.5, 1000.5, 1234]


@pytest.mark.parametrize(
    ("format", "option"),
    [
        ("csv", {"sheet": "Data"}),
        ("xlsx", {"delimiter": ";"}),
        ("xlsx", {"encoding": "utf-8"}),
        ("json", {"header": False}),
        ("parquet", {"header": True}),
        ("npz", {"delimiter": ","}),
        ("csv", {"member": "a.csv"}),
        ("json", {"keep_totals": True}),
    ],
)
def test_an_option_for_another_format_is_refused(refusal, save, format, option):
    assert refusal(getattr(save, format)({"x": [1], "y": [2]}), **option).option == next(iter(option))


@pytest.mark.parametrize(
    "option", [{"delimiter": ",,"}, {"encoding": "rot13"}, {"decimal": ";"}, {"skip": 1}]
)
def test_options_that_mean_nothing(option):
    with pytest.raises(pydantic.ValidationError):
        ReadOptions(**option)


@pytest.mark.parametrize("format", ["xlsx", "parquet", "feather", "npz", "json"])
def test_a_file_cut_short_is_refused(refusal, save, format):
    content = getattr(save, format)({"x": list(range(50)), "y": list(range(50))})
    assert any(word in refusal(content[:-30]).detail for word in ("cut short", "cannot be read", "broken"))


def test_sheets(read, refusal, save):
    table = [["x", "y"], *[[row, 1] for row in range(9)]]
    sheets = {
        "Old": table,
        "Cover": [["Report"], ["by", "Ann"]],
        "Empty": [],
        "Data": table,
        "More": table[:8],
    }
    content = save.workbook(sheets, hidden=["Old"])
    result = read(content)
    assert result.description.layout.sheet == "Data"
    assert "'Cover', 'More'" in result.said("table_chosen")
    more = read(content, sheet="More")
    assert more.description.rows == read(content, sheet="4").description.rows == 7
    assert read(content, like=more).description.rows == 7
    assert "'Data'" in refusal(content, sheet="data ").detail
    assert "no rows" in refusal(content, sheet="Empty").detail


def test_a_cell_merged_downwards_fills_its_rows(read):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [[], [None, "team", "n"], [None, "a", 1], [None, None, 2], [None, None, 3], [None, "b", 4]]:
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.save(content)
    assert read(content.getvalue()).values["team"] == ["a", "a", None, "b"]


def test_a_table_anywhere_on_a_sheet(read, save):
    rows = [[], [None, "Sales"], [], [None, "shop", 2023, 2024], [None, None, "kg", "kg"]]
    rows += [[None, "a", 1.5, 2], [None, "b", "oops", 4], [None, "c", 2.5, 6], [None, "d", 3, "#N/A"]]
    result = read(save.workbook({"Data": [*rows, [None, "Total", "=SUM(C6:C9)", "=SUM(D6:D9)"]]}))
    assert result.values == {"shop": list("abcd"), "2023": [1.5, None, 2.5, 3], "2024": [2, 4, 6, None]}
    assert "'oops' on row 7" in result.said("unreadable_cells")


@pytest.mark.parametrize(
    "content",
    [
        '[{"x": 1}, {"y": "a", "x": 2}]',
        '{"count": 2, "data": [{"x": 1}, {"x": 2, "y": "a"}]}',
        '{"x": 1, "y": null}\r\n\r\n{"x": "2", " y": "a"}\r\n',
        '// exported\n{\n "x": 1\n}\n{"x": 2, "y": "a"}',
        gzip.compress('{"x": 1}\n{"x": 2, "y": "a"}'.encode("utf-16")),
    ],
)
def test_ways_of_writing_json(read, content):
    assert read(content, filename="rows.jsonl").values == {"x": [1, 2], "y": [None, "a"]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"x": 1}\n{"x": }\n', "line 2"),
        ('[{"x": 1}', "broken"),
        ('[{"x": 1}] [{"x": 2}]', "broken"),
        ('{"x": 1, "x": 2}\n', "named 'x'"),
        ("[[1, 2], [3, 4]]", "Record 1"),
        ('{"x": [1, 2], "y": [3]}', "not one table of records"),
        ("[" * 100_000, "too deeply"),
        ('[{"x": %s}]' % ("9" * 5000), "cannot be read"),
    ],
    ids=lambda value: value[:20],
)
def test_json_that_is_no_table(refusal, content, cause):
    assert cause in refusal(content).detail


def test_half_a_surrogate_pair_breaks_no_answer(read):
    result = read('[{"a\\ud83d": "b\\ud83d", "n": 1}]')
    assert result.values == {"a?": ["b?"], "n": [1]}
    assert result.description.model_dump_json()


def test_parquet_types(read, save):
    noon = datetime(2024, 1, 1, 12, tzinfo=timezone(timedelta(hours=2))).astimezone(UTC)
    columns = {
        "zoned": pl.Series([noon]).dt.convert_time_zone("Europe/Athens"),
        "money": [Decimal("1.250")],
        "took": [timedelta(minutes=2)],
        "kind": pl.Series(["a"], dtype=pl.Categorical),
        "pair": pl.Series([[1, 2]], dtype=pl.Array(pl.UInt8, 2)),
        "nothing": [None],
        "huge": [float("inf")],
    }
    expected = ["2024-01-01T10:00:00Z", 1.25, 120, "a", [1, 2], None, None]
    assert [values[0] for values in read(save.parquet(columns)).values.values()] == expected


def test_npz(read, save):
    images = np.arange(24, dtype=np.uint8).reshape(3, 2, 4)
    result = read(
        save.npz(
            {
                "x": np.asfortranarray(images),
                "y": np.array([3, 7, 3], ">i4"),
                "ok": np.array([True, False, True]),
                "name": np.array([b"a", b"b", b"a"]),
                "day": np.array(["2024-01-05", "NaT", "2024-01-06"], "M8[ns]"),
                "wild": np.array([[1, np.inf], [2, 3], [1e39, 4]]),
            }
        )
    )
    assert result.values == {
        "x": images.tolist(),
        "y": [3, 7, 3],
        "ok": ["true", "false", "true"],
        "name": ["a", "b", "a"],
        "day": ["2024-01-05", None, "2024-01-06"],
        "wild": [[1, None], [2, 3], [None, 4]],
    }
    x = result.columns["x"]
    assert (x.type, x.shape, x.minimum, x.maximum) == ("array", [2, 4], 0, 23)
    assert cache.load(result.cache, ["x"])["x"].values.dtype == np.uint8
    assert "2 numbers too large" in result.said("unreadable_cells")


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{}, None], object), "pickled"),
        (np.zeros(3), "same length"),
        (np.float64(1), "cannot be a column"),
        (np.zeros(2, complex), "cannot be a column"),
    ],
)
def test_arrays_that_are_no_column(refusal, save, array, cause):
    error = refusal(save.npz({"x": np.zeros(2), "bad": array}))
    assert error.column == "bad"
    assert cause in error.detail
