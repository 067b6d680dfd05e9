"""A scored file gives its owner's cells back unchanged, in a format that suits the upload.

The uploads are written, and the answers read, by other libraries than the service uses where there are any.
"""

import codecs
import csv
import gzip
import io
import json
import random
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

from bolddriver_answers.predictions import MediaType
from tests.harness import refused, said, succeeded
from tests.service.workloads import SMALL

CASES = Path(__file__).parents[1] / "tables" / "cases"

ODD_TEXTS = [
    *(
        "5.10",
        "5.1",
        "007",
        "10E3",
        "1e5",
        "-5",
        "-0",
        "+5",
        "1,234",
        "1.234,50",
        "-1.234,50 €",
        "-4 kg",
        "12%",
    ),
    *("+44 20 7946 0000", "+1 (555) 010-0000", "+447009000001", "9007199254740993", "0x1F", "1_000", ".5"),
    *("NA", "-", "--", "?", "null", "NaN", "#N/A", "", "TRUE", "yes", "'007", "<0.5", "inf"),
    *("8:45", "2024-01", "01/02/2024", "2024-03-01 23:30:00+02:00", "1-2", "MAR1"),
    *("both  ", "a;b", "a,b", "a|b", "a\tb", 'say "hi"', "two\nlines", "back\\slash", "Zoë", "<r>x</r>"),
]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "-SUM(1)", '="007"', "-5+cmd|x!A0", "+1-1"]
ODD_VALUES = [
    *(None, True, False, 0, -7, 123456789012345, 2.5, -1e-7, 1e21),
    *(datetime(2024, 2, 29), datetime(2024, 3, 1, 23, 30, 5), time(8, 45), timedelta(hours=26, minutes=5)),
]
TYPED = {
    "big": pa.array([2**63 - 1, -(2**53) - 1, None, 0]),
    "unsigned": pa.array([2**64 - 1, 1, None, 0], pa.uint64()),
    "small": pa.array([1, None, -3, 4], pa.int8()),
    "single": pa.array([0.1, None, -1e-7, 3], pa.float32()),
    "double": pa.array([0.1 + 0.2, None, 123456789012.5, -2.0]),
    "money": pa.array([Decimal("5.10"), Decimal("-12345678901234567.89"), None, Decimal("0.00")]),
    "flag": pa.array([True, None, False, True]),
    "day": pa.array([date(2024, 2, 29), date(1850, 1, 1), None, date(1970, 1, 1)]),
    "clock": pa.array([time(8, 45), time(0, 0, 0, 1), None, time(23, 59, 59)]),
    "moment": pa.array([1_700_000_000 * 10**9, 1, None, 0], pa.timestamp("ns")),
    "zoned": pa.array([datetime(2024, 7, 1, 12, tzinfo=UTC), None] * 2, pa.timestamp("us", "Europe/Berlin")),
    "offset": pa.array([datetime(2024, 7, 1, 12, tzinfo=timezone(timedelta(hours=5.5))), None] * 2),
    "span": pa.array([timedelta(hours=26, minutes=5), -timedelta(seconds=1.5), None, timedelta(0)]),
    "kind": pa.array(["b", "007", None, "b"]).dictionary_encode(),
    "note": pa.array(["", None, "=1+1", "NA"]),
    "key": pa.array([UUID(int=1).bytes, None] * 2, pa.uuid()),
    "rate": pa.array([Decimal("0.00000001"), Decimal(0)] * 2),
    "list": pa.array([[1, 2], [], None, [3]]),
}
SEEDS = range(2)


@pytest.fixture(scope="module")
def model(service):
    """It predicts a price of ten times the `size`."""
    dataset = service.upload(CASES / "size_train.csv")["id"]
    return service.train(dataset_id=dataset, target="price", **SMALL | {"epochs": 200})["model_id"]


@pytest.fixture
def score(service, model):
    """Uploads a file, and asks for its predictions with every column kept."""

    def ask(content, accept=MediaType.CSV, filename=None, read=None, **request):
        dataset = service.upload(content, filename, **read or {})
        keep = [column["name"] for column in dataset["columns"]]
        body = {"dataset_id": dataset["id"], "keep": keep} | request
        return service.http.post(f"/v1/models/{model}/predict", json=body, headers={"Accept": accept})

    return ask


def columns_of(rows):
    header, *body = rows
    return {name: [row[at] for row in body] for at, name in enumerate(header)}


def from_csv(answer, delimiter=","):
    text = succeeded(answer).text.removeprefix("\ufeff")
    return columns_of(list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)))


def from_xlsx(answer):
    sheet = openpyxl.load_workbook(io.BytesIO(succeeded(answer).content)).active
    assert "f" not in {cell.data_type for row in sheet.iter_rows() for cell in row}
    return columns_of(list(sheet.values))


def from_parquet(answer):
    return parquet.read_table(pa.BufferReader(succeeded(answer).content))


def from_json(answer):
    rows = succeeded(answer).json()["predictions"]
    return {name: [row[name] for row in rows] for name in rows[0]}


def to_csv(columns, delimiter=",", **options):
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter, **options)
    writer.writerows([columns, *zip(*columns.values(), strict=True)])
    return text.getvalue()


def to_xlsx(rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for cell in (cell for row in workbook.active.iter_rows() for cell in row if cell.data_type in "fe"):
        cell.data_type = "s"
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def to_parquet(table):
    parquet.write_table(table, file := io.BytesIO(), row_group_size=7)
    return file.getvalue()


def odd_table(seed, cells, rows=40):
    """Three columns of any odd cells, and one of numbers with a few such among them."""
    draw = random.Random(seed)
    columns = {"id": [f"r{row}" for row in range(rows)]}
    columns |= {name: draw.choices(cells, k=rows) for name in ("first", "second", "third")}
    columns["mostly"] = [draw.choice(cells) if row % 13 == 5 else str(row) for row in range(rows)]
    return columns | {"size": [f"{draw.uniform(2, 11):.2f}" for _ in range(rows)]}


def guarded(columns):
    return {
        name: [f"'{cell}" if cell in FORMULAS else cell for cell in cells] for name, cells in columns.items()
    }


def blank_as_null(columns):
    return {name: [None if cell == "" else cell for cell in cells] for name, cells in columns.items()}


def with_types(columns):
    return {name: [(type(cell), cell) for cell in cells] for name, cells in columns.items()}


def without_predictions(columns, decimal="."):
    """The kept columns, after checking that each row has the prediction for its own size."""

    def numbers(cells):
        assert decimal == "." or not any("." in cell for cell in cells)
        return [float(str(cell).replace(decimal, ".")) for cell in cells]

    assert numbers(columns.pop("value")) == pytest.approx(
        [10 * size for size in numbers(columns["size"])], abs=3
    )
    return columns


@pytest.mark.parametrize("is_for_the_model", [False, True])
def test_each_cell_of_a_csv_file_comes_back_as_written(score, model, is_for_the_model):
    path = CASES / "kept_cells.csv"
    written = columns_of(list(csv.reader(path.read_text().splitlines())))
    read = {"model_id": model} if is_for_the_model else {}
    kept = from_csv(score(path, read=read))
    del kept["value"]
    assert kept == written
    as_json = from_json(score(path, MediaType.JSON, read=read))
    assert {name: as_json[name] for name in written} == written


def test_a_german_file_comes_back_german_if_asked(score):
    path = CASES / "kept_cells_german.csv"
    written = columns_of(list(csv.reader(path.read_text().splitlines(), delimiter=";")))
    answer = score(path, like_upload=True)
    assert answer.content.startswith(codecs.BOM_UTF8)
    assert without_predictions(from_csv(answer, ";"), ",") == written

    for_programs = score(path)
    assert for_programs.content.startswith(b'Nummer,size,value\r\n00001,"1,25",1')
    assert from_json(score(path, MediaType.JSON))["size"][:2] == [1.25, 2.25]


def test_one_column_with_decimal_commas_comes_back_with_semicolons(score):
    answer = score(b'size\n"1,5"\n"2,25"\n', like_upload=True)
    assert without_predictions(from_csv(answer, ";"), ",") == {"size": ["1,5", "2,25"]}


@pytest.mark.parametrize(("sizes", "decimal"), [("345", ","), (["3.5", "4.5"], ".")])
def test_semicolons_mean_a_decimal_comma_unless_the_cells_show_a_point(score, sizes, decimal):
    answer = score(to_csv({"id": list("abc")[: len(sizes)], "size": sizes}, ";"), like_upload=True)
    assert all(decimal in value for value in from_csv(answer, ";")["value"])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("delimiter", "decimal", "encoding", "options"),
    [
        (",", ".", "utf-8", {"lineterminator": "\n"}),
        (",", ",", "utf-8-sig", {"quoting": csv.QUOTE_ALL}),
        (";", ",", "cp1252", {}),
        ("\t", ",", "utf-16", {}),
        ("|", ".", "utf-8", {}),
        ("¦", ".", "utf-8", {}),
    ],
)
def test_odd_cells_survive_every_dialect(score, seed, delimiter, decimal, encoding, options):
    table = odd_table(f"{seed}{delimiter}{encoding}", ODD_TEXTS + FORMULAS)
    table["size"] = [size.replace(".", decimal) for size in table["size"]]
    content = to_csv(table, delimiter, **options).encode(encoding)
    read = {} if delimiter.isascii() else {"delimiter": delimiter}
    answer = score(content, read=read, like_upload=True)
    assert answer.content.startswith(codecs.BOM_UTF16 if encoding == "utf-16" else codecs.BOM_UTF8)
    assert without_predictions(from_csv(answer, delimiter), decimal) == guarded(table)


@pytest.mark.parametrize("seed", SEEDS)
def test_odd_cells_of_a_text_file_survive_every_kind_of_answer(score, seed):
    table = odd_table(seed, ODD_TEXTS + FORMULAS)
    table["mostly"][0], table["size"][0] = "00", "2.50"
    content = gzip.compress(to_csv(table).encode())
    expected = blank_as_null(table)
    assert without_predictions(from_csv(score(content, MediaType.TSV), "\t")) == guarded(table)
    assert without_predictions(from_json(score(content, MediaType.JSON))) == expected
    assert without_predictions(from_xlsx(score(content, MediaType.XLSX))) == expected
    assert without_predictions(from_parquet(score(content, MediaType.PARQUET)).to_pydict()) == expected


def test_a_large_file_keeps_its_cells_in_step_past_titles_empty_rows_and_totals(score):
    rows = 30_000
    table = {
        "id": [f"{row}.10" for row in range(rows)],
        "count": [str(row) for row in range(rows - 1)] + ["1.50"],
        "size": [f"{2 + row % 9}.50" for row in range(rows)],
    }
    header, *lines = to_csv(table).splitlines(keepends=True)
    total = sum(map(float, table["size"]))
    content = "".join(["Sizes in March\n\n", header, *lines[:50], ",,\n", *lines[50:], f"Total,,{total}\n"])
    assert without_predictions(from_csv(score(content))) == table
    assert without_predictions(from_parquet(score(content, MediaType.PARQUET)).to_pydict()) == table


def test_a_text_files_numbers_are_numbers_wherever_that_loses_nothing(score):
    table = {
        "year": ["2007", "", "-3"],
        "mass": ["18", "18.7", "1e-05"],
        "gappy": ["1", "NA", "3"],
        "version": ["5", "5.0", "6"],
        "size": ["2.5", "3.0", "4.25"],
    }
    expected = {
        "year": [2007, None, -3],
        "mass": [18, 18.7, 1e-05],
        "gappy": [1, "NA", 3],
        "version": table["version"],
        "size": [2.5, 3.0, 4.25],
    }
    assert with_types(without_predictions(from_json(score(to_csv(table), MediaType.JSON)))) == with_types(
        expected
    )
    assert without_predictions(from_xlsx(score(to_csv(table), MediaType.XLSX))) == expected
    as_columns = from_parquet(score(to_csv(table), MediaType.PARQUET)).to_pydict()
    assert without_predictions(as_columns) == expected | {"gappy": table["gappy"]}


@pytest.mark.parametrize("seed", SEEDS)
def test_each_cell_of_a_sheet_keeps_its_value_and_type(score, seed):
    table = odd_table(seed, ODD_VALUES * 3 + [text for text in ODD_TEXTS + FORMULAS if text])
    table["size"] = [float(f"{size}1") for size in table["size"]]
    rows = [[None, *row] for row in zip(*table.values(), strict=True)]
    content = to_xlsx([[None, "Sizes in March"], [], [None, *table], *rows[:9], [], *rows[9:]])
    answer = score(content, ", ".join([MediaType.CSV, MediaType.XLSX]), "sizes.xlsx", like_upload=True)
    assert answer.headers["content-type"] == MediaType.XLSX
    assert with_types(without_predictions(from_xlsx(answer))) == with_types(table)


@pytest.mark.parametrize("seed", SEEDS)
def test_each_value_of_json_keeps_its_type_in_a_file_and_in_a_request(service, model, score, seed):
    values = [None, True, 0, -7, 2**63 + 1, 10**40, 2.5, 3.0, [1, "a"]]
    table = odd_table(seed, values * 5 + ODD_TEXTS + FORMULAS)
    rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    kept = without_predictions(from_json(score("\n".join(map(json.dumps, rows)), MediaType.JSON, "a.jsonl")))
    assert with_types(kept) == with_types(table)

    request = {"rows": rows, "keep": list(table)}
    answer = service.http.post(
        f"/v1/models/{model}/predict", json=request, headers={"Accept": MediaType.PARQUET}
    )
    spelled = [cell if cell is None or isinstance(cell, str) else json.dumps(cell) for cell in table["first"]]
    assert from_parquet(answer)["first"].to_pylist() == spelled


@pytest.mark.parametrize("seed", SEEDS)
def test_parquet_and_arrow_columns_keep_their_values_and_types(score, seed):
    draw = np.random.default_rng(seed)
    columns = {name: cells.take(draw.integers(4, size=30)) for name, cells in TYPED.items()}
    table = pa.table(columns | {"size": draw.uniform(2, 11, 30)})
    content = to_parquet(table)
    answer = from_parquet(score(content, MediaType.PARQUET))
    assert without_predictions(answer.select(["size", "value"]).to_pydict())
    uploaded = parquet.read_table(pa.BufferReader(content))
    assert answer.drop_columns("value").schema.equals(uploaded.schema)
    assert answer["kind"].to_pylist() == uploaded["kind"].to_pylist()
    assert answer.drop_columns(["value", "kind"]).equals(uploaded.drop_columns("kind"))

    feather.write_feather(table, file := io.BytesIO())
    as_file = succeeded(score(file.getvalue(), MediaType.ARROW_FILE)).content
    assert feather.read_table(pa.BufferReader(as_file)).drop_columns("value").equals(table)
    as_stream = succeeded(score(file.getvalue(), MediaType.ARROW_STREAM)).content
    assert pa.ipc.open_stream(as_stream).read_all().drop_columns("value").equals(table)


def test_typed_values_lose_no_digit_in_csv_json_or_a_sheet(score):
    content = to_parquet(pa.table(TYPED | {"size": [2.0, 3.0, 4.0, 5.0]}))
    texts = {
        "big": ["9223372036854775807", "-9007199254740993", "", "0"],
        "unsigned": ["18446744073709551615", "1", "", "0"],
        "small": ["1", "", "-3", "4"],
        "single": ["0.1", "", "-1e-7", "3.0"],
        "double": ["0.30000000000000004", "", "123456789012.5", "-2.0"],
        "money": ["5.10", "-12345678901234567.89", "", "0.00"],
        "flag": ["true", "", "false", "true"],
        "day": ["2024-02-29", "1850-01-01", "", "1970-01-01"],
        "clock": ["08:45:00", "00:00:00.000001", "", "23:59:59"],
        "moment": ["2023-11-14T22:13:20", "1970-01-01T00:00:00.000000001", "", "1970-01-01T00:00:00"],
        "zoned": ["2024-07-01T14:00:00+02:00", ""] * 2,
        "offset": ["2024-07-01T12:00:00+05:30", ""] * 2,
        "span": ["26:05:00", "-0:00:01.5", "", "0:00:00"],
        "kind": ["b", "007", "", "b"],
        "note": ["", "", "'=1+1", "NA"],
        "key": [str(UUID(int=1)), ""] * 2,
        "rate": ["0.00000001", "0.00000000"] * 2,
        "list": ["[1, 2]", "[]", "", "[3]"],
        "size": ["2.0", "3.0", "4.0", "5.0"],
    }
    assert without_predictions(from_csv(score(content))) == texts

    common = blank_as_null(texts) | {name: TYPED[name].to_pylist() for name in ("small", "double", "flag")}
    common |= {
        "single": [0.1, None, -1e-7, 3],
        "rate": [1e-8, 0] * 2,
        "money": [5.1, texts["money"][1], None, 0],
        "size": [2, 3, 4, 5],
    }
    in_json = {name: TYPED[name].to_pylist() for name in ("big", "unsigned", "note", "list")}
    in_json["span"] = [93_900, -1.5, None, 0]
    assert without_predictions(from_json(score(content, MediaType.JSON))) == common | in_json
    assert without_predictions(from_xlsx(score(content, MediaType.XLSX))) == common | {
        "big": [*texts["big"][:2], None, 0],
        "unsigned": [texts["unsigned"][0], 1, None, 0],
        "day": [datetime(2024, 2, 29), "1850-01-01", None, datetime(1970, 1, 1)],
        "clock": [time(8, 45), texts["clock"][1], None, time(23, 59, 59)],
        "moment": [datetime(2023, 11, 14, 22, 13, 20), texts["moment"][1], None, datetime(1970, 1, 1)],
        "span": TYPED["span"].to_pylist(),
        "note": TYPED["note"].to_pylist(),
    }


def test_arff_and_npz_keep_their_cells(score):
    arff = "@relation r\n@attribute line numeric\n@attribute size numeric\n@data\n5.10,2.50\n% note\n?,3\n"
    assert without_predictions(from_csv(score(arff))) == {"line": ["5.10", "?"], "size": ["2.50", "3"]}
    arrays = {
        "id": np.array([2**62 + 1, 3], ">i8"),
        "month": np.array(["2024-01", "NaT"], "M8[M]"),
        "pair": np.array([[1, 2], [3, 4]]),
        "size": np.array([2.5, 3]),
    }
    kept = without_predictions(from_parquet(score(arrays, MediaType.PARQUET)).to_pydict())
    assert kept == {name: array.tolist() for name, array in arrays.items()}


def test_names_and_classes_are_guarded_in_csv_and_none_hides_a_prediction(service):
    table = {"x": [row % 2 for row in range(40)], "=kind": ["=A1", "@B2"] * 20, "label": ["mine"] * 40}
    table["kept_label"] = ["also mine"] * 40
    dataset = service.upload(to_csv(table))["id"]
    model = service.train(dataset_id=dataset, target="=kind", inputs=["x"], **SMALL)["model_id"]

    def ask(accept):
        request = {"dataset_id": dataset, "keep": ["=kind", "label", "kept_label"]}
        return service.http.post(f"/v1/models/{model}/predict", json=request, headers={"Accept": accept})

    first = {name: cells[0] for name, cells in from_csv(ask(MediaType.CSV)).items() if "prob" not in name}
    assert first == {"'=kind": "'=A1", "kept_kept_label": "mine", "kept_label": "also mine", "label": "'=A1"}
    for columns in (from_xlsx(ask(MediaType.XLSX)), from_parquet(ask(MediaType.PARQUET)).to_pydict()):
        assert columns["label"] == columns["=kind"] == table["=kind"]
        assert columns["kept_kept_label"] == table["label"]

    held_out = service.http.get(f"/v1/models/{model}/held_out", headers={"Accept": MediaType.PARQUET})
    assert from_parquet(held_out).to_pydict()["actual"] == from_json(service.http.get(held_out.url))["actual"]


def test_a_wide_file_comes_back_whole(score):
    table = {f"c{at}": [f"0{at}", "1"] for at in range(150)} | {"size": ["2", "3"]}
    assert without_predictions(from_csv(score(to_csv(table)))) == table


def test_an_answer_that_no_workbook_holds_is_refused(service, model, score):
    def refusal(**request):
        path = f"/v1/models/{model}/predict"
        answer = service.http.post(path, json=request, headers={"Accept": MediaType.XLSX})
        return refused(answer, 413, "too_large")["detail"]

    assert "'note' has 32,768" in refusal(rows=[{"size": 2, "note": "x" * 32_768}], keep=["note"])
    wide = dict.fromkeys(map(str, range(16_384)), 1)
    assert "16,385 columns" in refusal(rows=[wide | {"size": 2}], keep=list(wide))
    assert "1,048,576 rows" in refusal(dataset_id=service.upload({"size": np.full(2**20, 3.5)})["id"])
    longest = {"note": ["x" * 32_767, "y"], "size": ["2.50", "3"]}
    assert without_predictions(from_xlsx(score(to_csv(longest), MediaType.XLSX))) == longest


def test_like_upload_is_refused_where_it_cannot_apply(service, model, score):
    with_rows = {"rows": [{"size": 2}], "like_upload": True}
    for answer in (
        score("id,size\na,2\nb,3\n", MediaType.JSON, like_upload=True),
        service.http.post(f"/v1/models/{model}/predict", json=with_rows, headers={"Accept": MediaType.CSV}),
    ):
        assert refused(answer, 422)["errors"][0]["pointer"] == "/like_upload"


@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        ("*/*", MediaType.JSON),
        ("application/json, TEXT/CSV", MediaType.CSV),
        ("text/csv;q=0.5, application/json", MediaType.JSON),
        ("text/csv;q=0", MediaType.JSON),
        ("text/csv; q=0.9, application/x-parquet", MediaType.PARQUET),
    ],
)
def test_accept_chooses_the_format(service, model, accept, expected):
    answer = service.http.post(
        f"/v1/models/{model}/predict", json={"rows": [{"size": 2}]}, headers={"Accept": accept}
    )
    assert succeeded(answer).headers["content-type"].partition(";")[0] == expected


def test_cells_stay_in_step_where_an_earlier_reader_took_other_lines_for_data(service, model):
    table = {"id": ["1.10", "1.20", "1.30", "Total"], "size": ["2.50", "3.50", "4.50", "10.50"]}
    dataset = service.upload(to_csv(table), keep_totals=True)["id"]
    # Without its option, the stored table looks like the work of a reader that knew no totals.
    with closing(sqlite3.connect(service.data_dir / "bolddriver.db")) as database, database:
        database.execute(
            "UPDATE readings SET request = json_remove(request, '$.options.keep_totals') "
            "WHERE dataset_id = ?",
            (dataset,),
        )
    answer = service.http.post(
        f"/v1/models/{model}/predict", json={"dataset_id": dataset, "keep": list(table)}
    )
    assert without_predictions(from_json(answer)) == {name: cells[:3] for name, cells in table.items()}
    assert said(answer.json(), "not_predicted")


def test_a_header_in_capitals_comes_back_in_capitals(score):
    kept = from_csv(score("ID,SIZE\n007,2.50\n008,3.50\n"))
    assert list(kept) == ["ID", "SIZE", "value"]
    assert kept["SIZE"] == ["2.50", "3.50"]


def test_intervals_and_reasons_are_the_same_numbers_in_every_format(score):
    def ask(accept):
        return score("id,size\n007,2.50\n008,3.50\n", accept, interval=0.8, explain=True)

    in_json = from_json(ask(MediaType.JSON))
    in_json["contribution_size"] = [each["size"] for each in in_json.pop("contributions")]
    assert from_xlsx(ask(MediaType.XLSX)) == from_parquet(ask(MediaType.PARQUET)).to_pydict() == in_json


def test_a_header_without_rows_is_a_file_without_rows(score, model):
    def ask(accept):
        return score("id,size\n", accept, read={"model_id": model})

    no_rows = {"id": [], "size": [], "value": []}
    assert from_csv(ask(MediaType.CSV)) == from_xlsx(ask(MediaType.XLSX)) == no_rows
    assert from_parquet(ask(MediaType.PARQUET)).to_pydict() == no_rows
