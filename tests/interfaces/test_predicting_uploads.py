"""A table that comes with the request must get what it would get as a stored data set, and leave nothing."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bolddriver import ApiError
from tests.harness import PENGUINS, refused, succeeded
from tests.interfaces.samples import LINEAR


@pytest.fixture(scope="module")
def models(service, penguins):
    targets = {"words": "species", "number": "body_mass_g", "several": ["bill_length_mm", "bill_depth_mm"]}
    jobs = {
        kind: service.train(dataset_id=penguins, target=target, **LINEAR) for kind, target in targets.items()
    }
    jobs["years"] = service.train(dataset_id=penguins, target="year", task="classification", **LINEAR)
    return {kind: job["model_id"] for kind, job in jobs.items()}


def send(service, model, content, accept="application/json", **fields):
    return service.http.post(
        f"/v1/models/{model}/predict/upload", files={"file": content}, data=fields, headers={"Accept": accept}
    )


@pytest.mark.parametrize("copies", [1, 70])
@pytest.mark.parametrize("accept", ["application/json", "text/csv"])
def test_the_answer_is_that_for_a_data_set_and_nothing_stays(service, models, copies, accept):
    content = pd.concat([pd.read_csv(PENGUINS)] * copies).to_csv(index=False, sep=";", decimal=",").encode()
    asked = {"keep": ["species", "year"], "interval": 0.8, "like_upload": accept == "text/csv"}
    stored = service.http.post(
        f"/v1/models/{models['number']}/predict",
        json={"dataset_id": service.upload(content, model_id=models["number"])["id"], **asked},
        headers={"Accept": accept},
    )
    before = service.all("/v1/datasets"), set(service.data_dir.glob("blobs/datasets/*"))
    sent = succeeded(send(service, models["number"], content, accept, **asked))
    if accept == "text/csv":
        assert sent.content == succeeded(stored).content
    else:
        assert sent.json()["predictions"] == stored.json()["predictions"]
        assert "decimal_mark" in [finding["code"] for finding in sent.json()["findings"]]
    assert (service.all("/v1/datasets"), set(service.data_dir.glob("blobs/datasets/*"))) == before
    assert not any(service.data_dir.glob("scratch/*/upload"))


@pytest.mark.parametrize(
    ("content", "fields", "pointer"),
    [
        (b"island,sex\nDream,male\nDream,female\n", {}, "/file"),
        (b"PAR1\0 and no more", {}, "/file"),
        (None, {"keep": '["year", "colour"]'}, "/keep/1"),
        (None, {"threshold": 0.5}, "/threshold"),
        (None, {"interval": 2}, "/interval"),
        (None, {"like_upload": True}, "/like_upload"),
        (None, {"sheet": "first"}, "/sheet"),
        (None, {"name": "birds"}, "/name"),
    ],
)
def test_a_refusal_names_its_cause(service, models, content, fields, pointer):
    problem = refused(send(service, models["number"], content or PENGUINS.read_bytes(), **fields), 422)
    assert problem["errors"][0]["pointer"] == pointer
    assert not any(service.data_dir.glob("scratch/*/upload"))


def test_every_column_is_kept_once_under_the_name_that_the_file_has(service, models):
    frame = pd.read_csv(PENGUINS, dtype=str).dropna().head(3).rename(columns=str.upper)
    content = frame.to_csv(index=False).encode()
    sent = succeeded(send(service, models["number"], content, "text/csv", keep="year", keep_all=True))
    answer = pd.read_csv(io.StringIO(sent.text), dtype=str)
    assert list(answer) == ["YEAR", *frame.columns.drop("YEAR"), "value"]
    assert answer[frame.columns].to_dict("list") == frame.to_dict("list")
    assert sent.headers["Bolddriver-Rows"] == "3"


def test_findings_that_the_header_cannot_hold_are_counted(service, models):
    frame = pd.read_csv(PENGUINS).assign(**{f"share {number}": "5%" for number in range(40)})
    content = frame.to_csv(index=False).encode()
    whole = succeeded(send(service, models["number"], content)).json()["findings"]
    *shown, rest = json.loads(
        send(service, models["number"], content, "text/csv").headers["Bolddriver-Findings"]
    )
    assert shown == whole[: len(shown)]
    assert rest["detail"].startswith(f"{len(whole) - len(shown)} more findings")


def test_a_file_is_scored_without_becoming_a_data_set(cli, client, models, monkeypatch):
    stored = client.datasets.upload(PENGUINS)
    expected = cli("predict", models["number"], stored.id, "--keep-all", "--read=decimal=.", code=2)
    assert "has been read already" in expected.stderr
    expected = cli("predict", models["number"], stored.id, "--keep-all").stdout_bytes
    monkeypatch.delattr(type(client.datasets), "upload")
    told = cli("predict", models["number"], PENGUINS, "--keep-all", "--read=decimal=.", "-o", "a.csv").stderr
    assert "344 predictions" in told
    client.save_predictions(models["number"], PENGUINS, "b.csv", keep_all=True)
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes() == expected
    assert client.answered_by == models["number"]


def test_too_many_rows_are_not_explained(service, models):
    content = pd.concat([pd.read_csv(PENGUINS)] * 3).to_csv(index=False).encode()
    refused(send(service, models["number"], content, explain=True), 413, "too_large")


@pytest.mark.parametrize(
    ("kind", "options"),
    [("words", {}), ("words", {"explain": True}), ("years", {}), ("several", {"interval": 0.9})],
)
@pytest.mark.parametrize("way", ["pandas", "pandas without pyarrow", "polars"])
def test_a_frame_gets_what_its_data_set_gets(client, models, monkeypatch, kind, options, way):
    frame = pd.read_csv(PENGUINS).iloc[1::30].assign(unread=np.complex64(1))
    library = way.split()[0]
    expected = client.predict(
        models[kind], client.datasets.upload(frame.iloc[:, :-1]), frame=library, **options
    )
    if library == "polars":
        assert client.predict(models[kind], pl.from_pandas(frame.iloc[:, :-1]), **options).equals(expected)
        return
    with monkeypatch.context() as patch:
        if way != "pandas":
            patch.setattr(sys.modules["bolddriver.client.frames"], "find_spec", lambda _: None)
        predicted = client.predict(models[kind], frame, **options)
    pd.testing.assert_frame_equal(predicted, expected.set_axis(frame.index), check_exact=True)
    predicted.iloc[0] = predicted.iloc[1]


def test_a_frame_follows_an_alias_to_a_model_with_other_inputs(client, models):
    frame = pd.read_csv(PENGUINS).head(3)
    for kind, column in ("words", "label"), ("number", "value"):
        client.aliases.promote("sent-frames", models[kind], force=True)
        assert column in client.predict("sent-frames", frame)
        assert client.answered_by == models[kind]
    with pytest.raises(ApiError, match="'species'"):
        client.predict("sent-frames", frame.drop(columns="species"))
    client.aliases.delete("sent-frames")


def test_a_frame_without_rows_gets_the_columns(client, models):
    predicted = client.predict(models["number"], pd.read_csv(PENGUINS).head(0), keep=["year"])
    assert (list(predicted), len(predicted)) == (["year", "value"], 0)
