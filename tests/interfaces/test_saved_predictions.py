"""The command line and the client save predictions in the format that a file's name asks for."""

import csv
import io
from datetime import date, time
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from bolddriver.client import BolddriverError
from tests.interfaces.samples import LINEAR

CASES = Path(__file__).parents[1] / "tables" / "cases"
KEPT, GERMAN = CASES / "kept_cells.csv", CASES / "kept_cells_german.csv"
READERS = {
    "scores.csv": lambda path: pd.read_csv(path, dtype=str),
    "scores": lambda path: pd.read_csv(path, dtype=str),
    "scores.tsv": lambda path: pd.read_csv(path, dtype=str, sep="\t"),
    "scores.parquet": pd.read_parquet,
    "scores.XLSX": lambda path: pd.read_excel(path, dtype=object, engine="openpyxl"),
    "scores.feather": pd.read_feather,
}


@pytest.fixture(scope="module")
def model(service):
    dataset = service.upload(CASES / "size_train.csv")["id"]
    return service.train(dataset_id=dataset, target="price", **LINEAR)["model_id"]


@pytest.mark.parametrize("name", READERS)
def test_the_suffix_chooses_the_format(cli, model, name):
    cli("predict", model, KEPT, "--keep-all", "-o", name)
    saved = READERS[name](name)
    written = pd.read_csv(KEPT, dtype=str)
    assert saved.drop(columns="value").to_dict("list") == written.to_dict("list")
    assert saved["value"].astype(float).tolist() == pytest.approx(written["size"].astype(float) * 10, abs=2)


def test_held_out_predictions_follow_the_suffix_too(cli, model):
    cli("models", "held-out", model, "-o", "held.parquet")
    as_csv = pd.read_csv(io.StringIO(cli("models", "held-out", model).stdout))
    pd.testing.assert_frame_equal(pd.read_parquet("held.parquet"), as_csv)


@pytest.mark.parametrize("name", ["scores.xls", "scores.json", "scores.csv.gz"])
def test_a_suffix_of_another_format_is_refused(cli, model, name):
    assert ".parquet" in cli("predict", model, KEPT, "-o", name, code=2).stderr
    assert not Path(name).exists()


def test_csv_has_commas_and_points_unless_it_is_to_be_like_the_upload(cli, model):
    assert cli("predict", model, GERMAN, "--keep=Nummer").stdout.startswith("Nummer,value\n00001,1")
    cli("predict", model, GERMAN, "--keep-all", "--like-upload", "-o", "scores.csv")
    header, first, *_ = csv.reader(Path("scores.csv").read_text("utf-8-sig").splitlines(), delimiter=";")
    assert (header, first[:2]) == (["Nummer", "size", "value"], ["00001", "1,25"])
    assert float(first[2].replace(",", ".")) == pytest.approx(12.5, abs=2)
    assert "--json" in cli("predict", model, GERMAN, "--like-upload", "--json", code=2).stderr


def test_the_client_saves_a_file_too(client, model):
    path = client.save_predictions(model, GERMAN, "scores.csv", keep=["Nummer"], like_upload=True)
    assert path.read_text("utf-8-sig").startswith("Nummer;value\n00001;1")
    path = client.save_predictions(model, KEPT, "scores.parquet", keep=["line"], interval=0.8)
    saved = pd.read_parquet(path)
    assert list(saved) == ["line", "value", "lower", "upper"]
    assert saved["line"].tolist() == [f"5.{row}" for row in range(1, 13)]


def test_a_frames_integers_with_gaps_are_saved_as_integers(client, model):
    ids = {"short": [7, None], "long": [2**60 + 1, None]}
    frame = pd.DataFrame({name: pd.array(cells, "Int64") for name, cells in ids.items()}).assign(size=2.0)
    saved = parquet.read_table(client.save_predictions(model, frame, "scores.parquet", keep=list(ids)))
    assert saved.select(list(ids)).equals(pa.table(ids))


def test_a_column_is_kept_by_its_name_as_the_header_has_it(client, model):
    Path("new.csv").write_text("order  no ,size\n007,2\n")
    assert client.predict(model, "new.csv", keep=["order  no "])["order  no"].to_list() == ["007"]


def test_predictions_never_replace_their_own_table(client, model):
    Path("new.csv").write_text("id,size\nA,2\n")
    with pytest.raises(BolddriverError, match="the table itself"):
        client.save_predictions(model, "new.csv", "./new.csv")
    assert Path("new.csv").read_text() == "id,size\nA,2\n"


def test_a_frames_kept_columns_keep_their_values_and_types(client, model):
    cells = {
        "big": [2**62 + 1, 2, 3],
        "value": ["5.10", "NA", ""],
        "money": [Decimal("5.10"), Decimal("0.00"), None],
        "clock": [time(8, 45), None, time(0)],
        "size": [2.0, 3.0, 4.0],
    }
    frame = pd.DataFrame(cells, index=[7, 7, 1]).assign(
        mixed=["b", "a", 2.5],
        month=pd.period_range("2024-01", periods=3, freq="M"),
        stamp=pd.date_range("2024-03-01", periods=3, tz="Asia/Kolkata"),
        kind=pd.Categorical([3, 1, 3], categories=[3, 2, 1], ordered=True),
    )
    kept = client.predict(model, frame, keep=frame.columns)
    assert kept.pop("value").tolist() == pytest.approx([20, 30, 40], abs=2)
    pd.testing.assert_frame_equal(kept, frame.rename(columns={"value": "kept_value"}))

    frame = pl.DataFrame(cells)
    kept = client.predict(model, frame, keep=frame.columns).drop("value")
    assert kept.schema == frame.rename({"value": "kept_value"}).schema
    assert kept.rows() == frame.rows()


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_files_kept_columns_reach_a_frame_with_their_values_and_types(client, model, is_stored):
    cells = {
        "big": [2**62 + 1, None],
        "money": [Decimal("5.10"), Decimal("0.00")],
        "day": [date(2024, 2, 29), None],
        "clock": [time(8, 45), time(0)],
        "size": [2.0, 3.0],
    }
    stamps = pa.array([0, 1], pa.timestamp("ms", "+05:30"))
    parquet.write_table(pa.table(cells | {"stamp": stamps}), "new.parquet")
    data = client.datasets.upload("new.parquet") if is_stored else "new.parquet"

    assert client.predict(model, data, keep=list(cells)).drop("value").to_dict(as_series=False) == cells
    frame = client.predict(model, data, keep=[*cells, "stamp"], frame="pandas")
    assert frame.pop("stamp")[0].isoformat() == "1970-01-01T05:30:00+05:30"
    assert frame.drop(columns="value").to_dict("list") == cells
    with pytest.raises(BolddriverError, match="'stamp'"):
        client.predict(model, data, keep=["stamp"], frame="polars")

    assert client.predict(model, KEPT, keep="line")["line"].to_list()[9] == "5.10"
