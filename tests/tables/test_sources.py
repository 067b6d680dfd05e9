"""Files as other programs hand them out."""

import bz2
import gzip
import io
import json
import lzma
import struct
import zipfile
from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

TREES = {"girth": [8.5, 9.5, 7], "kind": ["oak", "elm", "oak"]}


def written(write, *arguments, **options):
    content = io.BytesIO()
    write(*arguments, content, **options)
    return content.getvalue()


@pytest.mark.parametrize("name", ["one_csv.zip", "table.csv.bz2", "pandas_default.json", "tiny.arff"])
def test_twelve_rows_by_three(read, case, name):
    result = read(case(name))
    assert (result.description.rows, len(result.types), result.codes) == (12, 3, [])


@pytest.mark.parametrize("name", ["trees.xls", "trees.ods", "zip_time_mismatch.xlsx"])
def test_other_workbooks(read, save, case, name):
    assert read(case(name)).values == read(save.zip({name: case(name)})).values == TREES


@pytest.mark.parametrize("name", ["boats.xls", "boats.ods"])
def test_other_workbooks_with_a_cover_a_title_dates_and_totals(read, case, name):
    result = read(case(name))
    assert result.values == {
        "harbour": (["Kiel", "Århus", "Brest"] * 7)[:20],
        "sailed": [f"2023-04-{day:02}" for day in range(1, 21)],
        "crew": [2, 3, 4, 5] * 5,
        "fee": [10.25 + trip for trip in range(20)],
    }
    assert result.codes == ["table_chosen", "skipped_title", "skipped_total"]


def xlsb_record(number, body=b""):
    kind = bytes([number]) if number < 128 else bytes([number % 128 + 128, number // 128])
    return kind + bytes([len(body)]) + body


def xlsb_text(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def test_a_binary_workbook(read, save):
    sheet = xlsb_record(129) + xlsb_record(148, struct.pack("<4I", 0, 3, 0, 1)) + xlsb_record(145)
    for row, cells in enumerate(save.rows(TREES)):
        sheet += xlsb_record(0, struct.pack("<I13x", row))
        for column, cell in enumerate(cells):
            place = struct.pack("<I4x", column)
            is_text = isinstance(cell, str)
            sheet += (
                xlsb_record(6, place + xlsb_text(cell))
                if is_text
                else xlsb_record(5, place + struct.pack("<d", cell))
            )
    entry = xlsb_record(156, struct.pack("<2I", 0, 1) + xlsb_text("rId1") + xlsb_text("Trees"))
    links = '<Relationships><Relationship Id="rId1" Type="{}" Target="{}"/></Relationships>'
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    parts = {
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": links.format(f"{kind}officeDocument", "xl/workbook.bin"),
        "xl/workbook.bin": entry + xlsb_record(144) + xlsb_record(132),
        "xl/_rels/workbook.bin.rels": links.format(f"{kind}worksheet", "worksheets/sheet1.bin"),
        "xl/worksheets/sheet1.bin": sheet + xlsb_record(146) + xlsb_record(130),
    }
    assert read(save.zip(parts)).values == TREES


def test_a_workbook_whose_archive_disagrees_with_itself(read, save):
    content = bytearray(save.xlsx({"n": list(range(30)), "m": [2] * 30}))
    for member in zipfile.ZipFile(io.BytesIO(content)).infolist():
        content[member.header_offset + 10] ^= 1
    assert read(bytes(content)).values["n"] == list(range(30))


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet", "xlsx"])
def test_any_table_may_be_packed(read, refusal, save, pack, format):
    packed = pack(getattr(save, format)(TREES))
    assert read(packed).values == read(save.zip({"data/trees": packed})).values == TREES
    assert "cut short" in refusal(packed[:-12]).detail


def test_the_table_in_a_zip_archive(read, refusal, save):
    extras = {"README.md": "Trees", "__MACOSX/._train.csv": "\0", "about.txt": "All trees", "set/": ""}
    assert read(save.zip(extras | {"set/train.csv": save.csv(TREES)})).values == TREES
    several = save.zip(extras | {"set/train.csv": save.csv(TREES), "set/test.csv": "girth\n1\n"})
    for error in refusal(several), refusal(several, member="other.csv"):
        assert error.option == "member"
        assert "'set/train.csv', 'set/test.csv'" in error.detail
    assert read(several, member="train.csv").values == read(several, member="set/train.csv").values == TREES
    assert "no table" in refusal(save.zip({})).detail


@pytest.mark.parametrize("orient", ["columns", "index", "split", "records"])
def test_the_json_of_pandas(read, orient):
    frame = pd.DataFrame(
        TREES | {"date": pd.to_datetime(["2024-03-25", None, "2024-03-27"])}, index=[5, 2, 9]
    )
    content = frame.to_json(orient=orient, date_format="iso")
    result = read(content)
    assert result.values == TREES | {"date": ["2024-03-25", None, "2024-03-27"]}
    assert read(content, like=result).values == result.values


def test_json_with_named_rows_or_a_list_for_each_column(read):
    frame = pd.DataFrame(TREES, index=["a", "b", "c"])
    for orient in "columns", "index", "split":
        assert read(frame.to_json(orient=orient)).values == {"index": ["a", "b", "c"]} | TREES
    assert read(json.dumps(TREES)).values == TREES


def test_arff(read, refusal):
    top = """% made up
@RELATION 'a b'
@ATTRIBUTE 'body mass' REAL
@attribute note string
@attribute class {0, 1}
@attribute seen date "yyyy-MM-dd"

@DATA
"""
    rows = "1.5, 'it\\'s, so', 1, \"2024-03-25\" % first\n% none\n?,plain,0,?\n{1 x, 3 2024-03-26}\n"
    assert read(top + rows).values == {
        "body mass": [1.5, None, 0],
        "note": ["it's, so", "plain", "x"],
        "class": ["1", "0", "0"],
        "seen": ["2024-03-25", None, "2024-03-26"],
    }
    assert "Line 9" in refusal(top + "1,2\n").detail


def test_the_types_of_an_arff_file_leave_no_doubt(read, refusal):
    top = "@relation r\n@attribute n numeric\n@attribute on date dd/MM/yyyy\n@attribute y date yyyy\n@data\n"
    assert read(top + "987,01/02/2003,1999\n1.234,03/04/2005,2001,{2.5}\n").values == {
        "n": [987, 1.234],
        "on": ["2003-02-01", "2005-04-03"],
        "y": ["1999-01-01", "2001-01-01"],
    }
    assert "Line 6" in refusal(top + "{-1 2004}\n").detail
    assert "line 2" in refusal(top.replace(" numeric", "") + "1,?,?\n").detail


def test_feather_and_arrow_streams(read):
    table, stream = pa.table(TREES), io.BytesIO()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write(table)
    assert read(written(feather.write_feather, table)).values == read(stream.getvalue()).values == TREES


def test_an_index_that_repeats_is_still_an_index(read, case):
    assert read(case("concat_index.parquet")).columns["__index_level_0__"].identifier
    stacked = pd.concat([pd.DataFrame(TREES)] * 3)
    for content in stacked.to_csv(), written(stacked.to_parquet):
        assert [column.identifier for column in read(content).description.columns].count(True) == 1
    assert not read(",n\n2019,1\n2020,2\n2019,3\n2021,4\n").columns["column_1"].identifier


def test_the_types_of_pandas(read, case):
    result = read(case("pandas_types.parquet"))
    assert (result.values["month"][1], result.values["store"][1]) == ("2020-02-01", "205")
    periods = {
        frequency: pd.PeriodIndex(["2024-05-15", None, "1960-01-02"], freq=frequency)
        for frequency in ("Y", "Y-JUN", "Q", "Q-MAR", "W", "W-WED", "W-THU", "D")
    }
    result = read(written(pd.DataFrame(periods | {"floor": pd.Categorical([3, 1, 3])}).to_parquet))
    assert result.values == {"floor": ["3", "1", "3"]} | {
        name: [None if day is pd.NaT else str(day.date()) for day in each.start_time]
        for name, each in periods.items()
    }


def test_timestamps_past_the_range_of_nanoseconds(read, case):
    assert read(case("int96.parquet")).values["d"] == ["9999-12-31", "2020-01-02", "1500-01-01"]
    table = pa.table({"valid_to": [datetime(2999, 1, 1, 12), None]})
    content = written(parquet.write_table, table, use_deprecated_int96_timestamps=True)
    assert read(content).values == {"valid_to": ["2999-01-01T12:00:00Z", None]}


def test_an_odd_column_costs_at_most_its_own_cells(read, case):
    result = read(case("geometry.parquet"))
    assert (result.description.rows, list(result.types), result.codes) == (
        4,
        ["area", "y"],
        ["binary_column"],
    )
    table = pa.table(
        {
            "photo": [b"\xff\xd8", b"\x89P", None],
            "name": [b"a", b"b", b"a"],
            "day": pa.array([0, 4_000_000, 1], pa.date32()),
            "wide": pa.array([Decimal(10**49), Decimal("1.5"), None], pa.decimal256(60, 2)),
            "zoned": pa.array([datetime(2024, 1, 1, 12, tzinfo=UTC)] * 3, pa.timestamp("ns", "+05:30")),
            "serial": [2**60 + 1, None, 5],
        }
    )
    assert read(written(parquet.write_table, table), types={"serial": "category"}).values == {
        "name": ["a", "b", "a"],
        "day": ["1970-01-01", None, "1970-01-02"],
        "wide": [None, 1.5, None],
        "zoned": ["2024-01-01T12:00:00Z"] * 3,
        "serial": [str(2**60 + 1), None, "5"],
    }


def test_formulas_without_results(read, case):
    (finding,) = read(case("formulas_without_values.xlsx")).description.findings
    assert (finding.code, finding.level, finding.column) == ("unsaved_formulas", "warning", "total")
    book = openpyxl.Workbook()
    book.active.append(["=1+1"])
    sheet = book.create_sheet("Orders")
    for row in [
        [None, "net", "gross", "n"],
        *([None, row, 5 if row % 2 else f"=B{row}*2", 1] for row in range(2, 40)),
    ]:
        sheet.append(row)
    assert "'gross' has 19 formulas" in read(written(book.save), sheet="Orders").said("unsaved_formulas")


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"version https://git-lfs.github.com/spec/v1\r\noid sha256:0f\r\nsize 9\r\n", "Git LFS"),
        (b"\n<!DOCTYPE html><html>", "web page"),
        (b"SQLite format 3\0", "database"),
        (b"\x80\x04\x95", "pickle"),
        (b"7z\xbc\xaf\x27\x1c", "7z"),
        (gzip.compress(b"a.csv".ljust(257, b"\0") + b"ustar\0"), "tar"),
        (gzip.compress(b"X\n\0\0\0\3"), "R's"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "password"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_read_is_named(refusal, content, kind):
    assert kind in refusal(content).detail


def test_a_pointer_in_place_of_a_table(refusal, case):
    assert "git lfs pull" in refusal(case("lfs_pointer.csv")).detail
