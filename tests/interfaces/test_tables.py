"""Tables may come in parts, in Arrow, with other capitals or with no rows. None loses rows unseen."""

import io
import json
from functools import partial
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from bolddriver import ApiError, BolddriverError, BolddriverWarning
from bolddriver.sklearn import BoldDriverRegressor
from tests.harness import refused
from tests.interfaces.samples import LINEAR

pytestmark = pytest.mark.filterwarnings("ignore:The model was trained on")

SIZES = [1.5 + number / 4 for number in range(40)]
TABLE = {"size": SIZES, "price": [10 * size + 0.25 for size in SIZES]}
CSV = pl.DataFrame(TABLE).write_csv()
CAPITALS = CSV.replace("size,price", "SIZE, Price")


class OnlyStream:
    """This has the Arrow stream interface and nothing else, and can be read once."""

    def __init__(self, columns):
        self.reader = pa.table(columns).to_reader(max_chunksize=7)

    def __arrow_c_stream__(self, requested_schema=None):
        return self.reader.__arrow_c_stream__(requested_schema)


@pytest.fixture(scope="module")
def model(service):
    return service.train(dataset_id=service.upload(CSV)["id"], target="price", **LINEAR)["model_id"]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def spec_file(**fields):
    return write("spec.json", json.dumps(LINEAR | fields))


def test_a_folder_of_csv_parts_is_one_table_in_natural_order(client, cli, model):
    write("parts/part-10.csv", "id,size\n+44,3\n")
    write("parts/part-2.csv", "size,id\n1,007\n2,5.10\n")
    for beside in ("_SUCCESS", ".part-2.csv.crc", "_temporary/part-3.csv"):
        write(f"parts/{beside}", "no,table\n1,2\n")
    answer = client.predict(model, "parts", keep=["id"])
    assert answer["id"].to_list() == ["007", "5.10", "+44"]
    assert (
        answer["value"].to_list()
        == client.predict(model, pl.DataFrame({"size": [1, 2, 3]}))["value"].to_list()
    )
    listed = cli("predict", model, "parts/part-10.csv", "parts/part-2.csv", "--keep", "size").stdout
    assert [line.split(",")[0] for line in listed.split()] == ["size", "3", "1", "2"]
    assert "table itself" in cli("predict", model, "parts", "-o", "parts/part-2.csv", code=2).stderr


def test_partitioned_parquet_keeps_its_values_and_types(client, cli, model):
    table = pa.table(TABLE | {"year": [2023] * 20 + [2024] * 20, "count": pa.array(range(40), pa.int16())})
    parquet.write_to_dataset(table, "sales", partition_cols=["year"])
    for parts in ("sales", sorted(Path("sales").glob("*/*")), sorted(map(str, Path("sales").glob("*/*")))):
        answer = client.predict(model, parts, keep=["year", "count"])
        assert answer.select("year", "count").to_dict(as_series=False) == table.drop(list(TABLE)).to_pydict()
    assert client.evaluate(model, "sales").rows == client.drift(model, "sales").rows == 40
    assert client.train(parts, ["price"], progress=False, **LINEAR).rows.used == 40
    cli("predict", model, "sales", "--keep", "count", "-o", "scores.parquet")
    assert parquet.read_table("scores.parquet")["count"] == table["count"]


def test_bad_parts_are_named(client):
    first, second = write("a.csv", "size\n1\n"), write("b.csv", "width\n1\n")
    with pytest.raises(ApiError, match=r"'a\.csv' has the column 'size', but 'b\.csv' has not"):
        client.datasets.upload([first, second])
    with pytest.raises(FileNotFoundError):
        client.datasets.upload([first, "c.csv"])
    write("lake/_delta_log/0.json", "{}")
    write("nothing/_SUCCESS", "")
    for table, cause in (([first, first], "twice"), ("lake", "Delta Lake"), ("nothing", "no files")):
        with pytest.raises(BolddriverError, match=cause):
            client.datasets.upload(table)


def test_arrow_tables_and_streams(client, model, service):
    expected = client.predict(model, pl.DataFrame(TABLE))["value"].to_list()
    assert client.predict(model, OnlyStream(TABLE))["value"].to_list() == expected
    assert client.predict(model, pa.table(TABLE).slice(5))["value"].to_list() == pytest.approx(expected[5:])
    assert client.evaluate(model, OnlyStream({"size": SIZES}), TABLE["price"]).rows == 40
    assert client.train(OnlyStream(TABLE), "price", progress=False, **LINEAR).spec["inputs"] == ["size"]
    regressor = BoldDriverRegressor(service.url, **LINEAR).fit(OnlyStream({"size": SIZES}), TABLE["price"])
    assert list(regressor.feature_names_in_) == ["size"]
    assert regressor.predict(pa.table({"size": SIZES})) == pytest.approx(expected, rel=1e-4)


def test_a_stream_needs_no_pyarrow(client, monkeypatch):
    monkeypatch.setattr("bolddriver.client.streams.find_spec", lambda name: None)
    assert client.datasets.upload(pa.table(TABLE).to_reader()).rows == 40


def test_a_header_alone_is_scored_as_no_rows(client, cli, model, service):
    file = write("none.csv", "id,size\n")
    assert cli("predict", model, file, "--keep", "id").stdout.split() == ["id,value"]
    assert json.loads(cli("predict", model, file, "--json", "--explain").stdout)["predictions"] == []
    for name, load in (
        ("scores.parquet", pd.read_parquet),
        ("scores.xlsx", partial(pd.read_excel, engine="openpyxl")),
    ):
        cli("predict", model, file, "--keep", "id", "-o", name)
        assert (list(load(name)), len(load(name))) == (["id", "value"], 0)
    for table in (file, pd.read_csv(file), pl.read_csv(file), pa.table(TABLE | {"id": SIZES}).slice(0, 0)):
        answer = client.predict(model, table, keep=["id"], interval=0.5)
        assert (list(answer.columns), len(answer)) == (["id", "value", "lower", "upper"], 0)
    dataset = service.upload("size,price\n", model_id=model)["id"]
    assert client.datasets.preview(dataset) == []
    for route in ("evaluate", "drift"):
        response = service.http.post(f"/v1/models/{model}/{route}", json={"dataset_id": dataset})
        assert "no rows" in refused(response, 422)["detail"]
    refused(service.http.post("/v1/jobs", json={"dataset_id": dataset, "target": "price"}), 422)


def test_a_header_in_capitals(client, model, service):
    expected = service.predict(model, rows=[{"size": 1.5}, {"size": 2.5}])
    assert service.predict(model, rows=[{"SIZE": 1.5}, {" Size": 2.5}]) == expected
    content = "SIZE,other\n1.5,a\n2.5,b\n"
    assert service.predict(model, dataset_id=service.upload(content)["id"]) == expected
    kept = client.predict(model, write("capitals.csv", content), keep=["SIZE", "other"])
    assert kept.columns == ["SIZE", "other", "value"]
    with pytest.raises(ApiError, match="'SIZE' and 'Size'"):
        client.predict(model, write("both.csv", "SIZE,Size\n1,2\n"))

    file = write("all.csv", CAPITALS)
    assert client.evaluate(model, file).rmse == client.evaluate(model, pl.read_csv(io.StringIO(CSV))).rmse
    assert client.drift(model, file).drifted == []
    for target in ("price", "Price"):
        job = client.train(file, target, init_from=model, epochs=0, validation=None, progress=False)
        assert (job.spec["target"], job.spec["inputs"]) == ("price", ["size"])


def test_train_and_sweep_say_how_many_rows_they_used(client, cli):
    rows = [f"{size},{'' if at % 2 else 10 * size},{int(at > 3)}" for at, size in enumerate(SIZES)]
    file = write("gaps.csv", "\n".join(["size,price,weight", *rows, "Total,,"]))
    said = "Read 41 rows and used 18, leaving out 18 without a target, 4 of weight 0, 1 taken for totals."
    base = {"target": "price", "row_weights": "weight", "validation": {"fraction": 0.3}}
    assert said in " ".join(cli("train", file, "--spec", spec_file(**base), "--no-wait").stderr.split())
    with pytest.warns(BolddriverWarning, match=said):
        sweep = client.sweep(file, "price", {"type": "grid", "space": {"seed": [1]}}, base=LINEAR | base)
    assert sweep.rows.summary == said
    metrics = client.model(sweep).metrics
    assert metrics.validation.rows <= sweep.rows.used <= metrics.train.rows + metrics.validation.rows


def test_a_guessed_task_and_a_new_column_are_always_shown(cli):
    rows = "".join(f"{size},{size + 1},{size + 2},{at % 3}\n" for at, size in enumerate(SIZES))
    spec = spec_file(target="stars", inputs=["size"], ignore=["old"])
    shown = cli(
        "train", write("new.csv", f"size,old,fresh,stars\n{rows}"), "--spec", spec, "--no-wait"
    ).stderr
    assert "used all 40" in shown
    assert "whole numbers" in shown
    assert "Left out 'fresh', which" in shown
    assert "Warning" not in shown
