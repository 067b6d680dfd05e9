import io
import os
import pickle
import subprocess
import sys
import warnings
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bolddriver import (
    ApiError,
    BolddriverError,
    BolddriverWarning,
    Client,
    Dataset,
    Epoch,
    Evaluation,
    Finding,
    Job,
    Metrics,
    Model,
    Sweep,
    Trial,
    WorkFailed,
)
from bolddriver.client.resources import parse
from tests.harness import PENGUINS, until
from tests.interfaces.samples import DIVERGING, ENDLESS, LINEAR


def test_the_import_loads_no_numerics_and_no_server():
    script = "import sys; from bolddriver import Client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    heavy = {"numpy", "pandas", "polars", "keras", "tensorflow", "fastapi", "sqlalchemy", "bolddriver_store"}
    assert "httpx" in loaded.split()
    assert not heavy & set(loaded.split())


def test_each_class_has_exactly_the_fields_of_the_openapi_document(service):
    schemas = service.get("/openapi.json")["components"]["schemas"]
    for kind in (Dataset, Epoch, Evaluation, Finding, Job, Metrics, Model, Sweep, Trial):
        assert kind.model_fields.keys() == schemas[kind.__name__]["properties"].keys()


def test_what_a_newer_service_adds_is_kept(service, penguin_job):
    sent = service.job(penguin_job["id"]) | {"stop_reason": "bored", "mood": "fine"}
    sent["progress"]["share"] = 0.5
    job = parse(Job, sent)
    assert (job.mood, job.progress.share, job.to_dict()) == ("fine", 0.5, sent)


def test_an_answer_gives_back_the_json_that_was_sent(client, service, penguin_job):
    assert client.jobs.get(penguin_job["id"]).to_dict() == service.job(penguin_job["id"])


def test_a_path_and_both_kinds_of_frame_train_the_same_model(client, service):
    tables = [PENGUINS, pd.read_csv(PENGUINS), pl.read_csv(PENGUINS, null_values="NA")]
    jobs = [client.train(table, "species", ignore=["sex"], progress=False, **LINEAR) for table in tables]
    first, *others = (service.weights(job.model_id) for job in jobs)
    for weights in others:
        np.testing.assert_equal(weights, first)
    assert jobs[0].result.metrics.validation.accuracy > 0.8


def test_a_pandas_frame_keeps_its_meaning(client):
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3], "Int64"),
            "flag": pd.array([True, None, False], "boolean"),
            "zip": pd.Categorical([1010, 2020, None]),
            "when": pd.to_datetime(["2024-03-01 12:00", None, "2024-03-02 00:30"]).tz_localize("Etc/GMT-2"),
            "word": ["é", None, 'b,"c'],
            "mixed": [1, "2.5", np.nan],
            "half": np.array([0.5, np.nan, 2], np.float16),
            7: [True, False, True],
        }
    )
    dataset = client.datasets.upload(frame)
    types = [column.type for column in dataset.columns]
    assert types == ["number", "category", "category", "date", "category", "number", "number", "category"]
    assert [column.missing for column in dataset.columns] == [1, 1, 1, 1, 1, 1, 1, 0]
    first, _, last = client.datasets.preview(dataset)
    assert datetime.fromisoformat(first["when"]).replace(tzinfo=UTC) == frame["when"][0]
    assert (first["zip"], first["word"], first["half"], last["word"], last["count"]) == (
        "1010",
        "é",
        0.5,
        'b,"c',
        3,
    )


def test_a_pandas_frame_may_hold_python_objects(client):
    frame = pd.DataFrame(
        {
            "day": [date(2024, 3, 1), None, date(2024, 3, 3)],
            "price": [Decimal("1.000"), None, Decimal("2.500")],
            "wait": pd.to_timedelta([90, None, 30], unit="s"),
            "point": [[1.0, 2.0], np.array([3, 4]), [5, np.nan]],
            "person": [{"age": 30}, None, {"age": 50}],
            "long": [2**60, 2**60 + 1, None],
        },
        dtype=object,
    ).astype({"wait": "m8[s]"})
    first, gaps, _ = client.datasets.preview(client.datasets.upload(frame, types={"long": "category"}))
    assert first.pop("day").startswith("2024-03-01")
    assert first == {"price": 1, "wait": 90, "point": [1, 2], "person.age": 30, "long": str(2**60)}
    assert gaps == dict.fromkeys(gaps) | {"point": [3, 4], "long": str(2**60 + 1)}


def test_a_pandas_frame_may_be_big_endian_and_an_empty_one_is_refused_by_the_service(client):
    frame = pd.DataFrame({"count": np.array([1, 2], ">i4"), "size": np.array([0.5, 1.5], ">f8")})
    assert client.datasets.preview(client.datasets.upload(frame)) == frame.to_dict("records")
    with pytest.raises(ApiError, match="no rows"):
        client.datasets.upload(frame[:0])


def test_arrays_may_have_any_name_and_gaps(client):
    arrays = {"file": np.zeros((3, 2, 2)), "allow_pickle": ["a", np.nan, "b"], "y": [1.5, None, 2]}
    columns = client.datasets.upload(arrays).columns
    assert [(column.name, column.type, column.missing) for column in columns] == [
        ("file", "array", 0),
        ("allow_pickle", "category", 1),
        ("y", "number", 1),
    ]


def test_what_is_no_table_is_refused(client):
    with pytest.raises(BolddriverError, match="more than one column named 'a'"):
        client.datasets.upload(pd.DataFrame([[1, 2]], columns=["a", "a"]))
    with pytest.raises(TypeError, match="not a table"):
        client.datasets.upload(7)
    with pytest.raises(FileNotFoundError):
        client.train("absent.csv", "y", progress=False)


def test_arrays_train_and_predict_with_the_columns_of_the_csv(client):
    x = np.random.default_rng(0).normal(size=(100, 3))
    y = x @ [[1, 0], [2, 1], [0, -1]]
    job = client.train(
        (x, y), "y", progress=False, **LINEAR | {"epochs": np.int64(400)}, scaling={"inputs": "none"}
    )
    frame = client.predict(job, x)
    np.testing.assert_allclose(frame.to_numpy(), y, atol=0.01)
    with client.models.predict_csv(job.model_id, job.spec["dataset_id"]) as answer:
        assert frame.equals(pl.read_csv(io.BytesIO(answer.read())))


def test_predictions_line_up_with_a_pandas_frame_and_leave_nothing_behind(client, service, penguin_job):
    frame = pd.read_csv(PENGUINS).dropna().sample(40, random_state=0)
    newest = next(iter(client.datasets)).id
    predicted = client.predict(penguin_job["id"], frame, keep=["year"])
    assert next(iter(client.datasets)).id == newest

    expected = service.predict(penguin_job["model_id"], rows=frame.to_dict("records"))
    assert predicted.index.equals(frame.index)
    assert (predicted["year"] == frame["year"]).all()
    assert predicted["label"].tolist() == [each["label"] for each in expected]
    np.testing.assert_allclose(
        predicted["probability_Gentoo"], [each["probabilities"]["Gentoo"] for each in expected], atol=1e-6
    )


def test_rows_may_hold_numpy_values_gaps_and_unseen_categories(client, service, penguin_job):
    plain = pl.read_csv(PENGUINS, null_values="NA").row(0, named=True)
    plain |= {"island": "Atlantis", "bill_depth_mm": None, "body_mass_g": None}
    row = plain | {"year": np.int64(2007), "bill_depth_mm": np.nan, "body_mass_g": pd.NA}
    frame = client.predict(penguin_job["model_id"], [row])
    assert [(each.code, each.column) for each in client.findings] == [("unseen_categories", "island")]
    [expected] = service.predict(penguin_job["model_id"], rows=[plain])
    assert frame["probability_Adelie"].to_list() == [expected["probabilities"]["Adelie"]]


def test_what_the_reader_decided_about_a_frame_is_a_warning(client, penguin_job):
    frame = pd.read_csv(PENGUINS).astype({"body_mass_g": object})
    frame.loc[0, "body_mass_g"] = "heavy"
    for use in (client.predict, client.evaluate):
        with pytest.warns(BolddriverWarning, match="'heavy'") as caught:
            use(penguin_job["id"], frame)
        assert caught.pop(BolddriverWarning).message.finding.code == "unreadable_cells"
    with pytest.warns(BolddriverWarning, match="'heavy'") as caught:
        client.train(frame, "species", progress=False, **LINEAR)
    assert caught.pop(BolddriverWarning).message.finding.code == "unreadable_cells"


def test_ordinary_input_raises_no_warning_and_its_findings_are_in_a_field(client):
    with warnings.catch_warnings(action="error", category=BolddriverWarning):
        job = client.train(PENGUINS, "body_mass_g", progress=False, **LINEAR)
        assert "rows_left_out" in {finding.code for finding in client.findings}
        client.predict(job, PENGUINS)
        frame = pd.read_csv(PENGUINS)
        client.evaluate(job, frame.assign(body_mass_g=frame["body_mass_g"] + 1))  # These rows are new.


def test_a_warning_as_an_error_comes_before_the_job_and_leaves_no_upload(client):
    frame = pd.read_csv(PENGUINS).astype({"body_mass_g": object})
    frame.loc[0, "body_mass_g"] = "heavy"
    before = [next(iter(each), None) for each in (client.jobs, client.datasets)]
    with warnings.catch_warnings(action="error"), pytest.raises(BolddriverWarning) as raised:
        client.train(frame, "species", progress=False, **LINEAR)
    assert raised.value.finding.column == "body_mass_g"
    assert [next(iter(each), None) for each in (client.jobs, client.datasets)] == before


@pytest.mark.parametrize("kind", ["numpy", "lists", "pandas", "polars"])
def test_inputs_and_target_values_train_as_in_scikit_learn(client, kind):
    x = np.random.default_rng(0).normal(size=(200, 2))
    y = np.where(x.sum(axis=1) > 0, "+ve", "-ve")
    x, y = {
        "numpy": (x, y),
        "lists": (x.tolist(), y.tolist()),
        "pandas": (pd.DataFrame(x, index=range(200, 0, -1)), pd.Series(y, name="sign")),
        "polars": (pl.DataFrame(x), pl.Series(y)),
    }[kind]
    job = client.train(x, y, progress=False, **LINEAR)
    labels = list(client.predict(job, x)["label"])
    assert np.mean(np.array(labels) == np.array(list(y))) == client.evaluate(job, x, y).accuracy > 0.9
    with pytest.raises(BolddriverError, match="200 rows, but the target has 150"):
        client.train(x, np.arange(150))


def test_values_are_named_rightly_when_a_list_of_targets_holds_an_array(client):
    x = np.random.default_rng(0).normal(size=(100, 2))
    table = {
        "x": x,
        "pair": x + np.array([10, 20]),
        "single": x[:, 0] + 30,
        "id": [f"={n}" for n in range(100)],
    }
    job = client.train(table, ["pair", "single"], progress=False, **LINEAR)
    predicted = client.predict(job, table, keep=["id"])
    means = predicted.drop("id").mean().row(0, named=True)
    assert means == pytest.approx({"value_pair_0": 10, "value_pair_1": 20, "value_single": 30}, abs=1)
    assert predicted["id"].to_list() == table["id"]


def test_evaluate_and_download(client, service, penguins, penguin_job, tmp_path):
    model_id = penguin_job["model_id"]
    assert client.evaluate(model_id, PENGUINS).to_dict() == service.evaluate(model_id, penguins)
    for suffix, format in {
        "keras": "keras",
        "onnx": "onnx",
        "zip": "saved_model",
        "mlflow.zip": "mlflow",
    }.items():
        assert client.download(model_id, f"m.{suffix}").read_bytes() == service.download(model_id, format)
    with pytest.raises(BolddriverError, match=r"\.keras"):
        client.download(model_id, "m.h5")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.keras", "m.mlflow.zip", "m.onnx", "m.zip"]


def test_a_download_goes_through_a_link_or_a_pipe_and_keeps_a_files_permissions(client, service, penguin_job):
    model_id = penguin_job["model_id"]
    private, link, pipe = Path("private.onnx"), Path("link.onnx"), Path("pipe.onnx")
    private.touch(0o600)
    link.symlink_to(private)
    client.download(model_id, link)
    assert (link.is_symlink(), private.stat().st_mode & 0o777) == (True, 0o600)
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        client.download(model_id, pipe)
        assert reader.read() == private.read_bytes() == service.download(model_id, "onnx")


def test_a_refusal_carries_the_services_message_and_takes_the_upload_back(client, penguins):
    newest = next(iter(client.datasets)).id
    with pytest.raises(ApiError, match="speceis") as raised:
        client.train(PENGUINS, "speceis", progress=False)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.status, error.code, list(error.errors)) == (422, "invalid_spec", ["/target"])
    assert next(iter(client.datasets)).id == newest


def test_a_failed_job_raises_with_its_cause(client, penguins):
    with pytest.raises(WorkFailed, match="learning_rate") as raised:
        client.train(penguins, progress=False, **DIVERGING)
    assert raised.value.work.error.code == "diverged"
    with pytest.raises(BolddriverError, match="has no model"):
        client.download(raised.value.work, "m.keras")


def test_a_sweep_gives_its_trials_best_first_and_a_model(client, sweep):
    trials = client.sweeps.trials(sweep)
    assert [trial.params["optimizer.learning_rate"] for trial in trials] == [0.1, 0.01, 0.0001, 1e6]
    assert (sweep.best.score, trials[-1].error) == (trials[0].score, "diverged")
    assert client.model(sweep).metrics.validation.rmse == pytest.approx(sweep.best.score, rel=0.01)


def test_lists_are_paged_through(client, service, penguins, monkeypatch):
    for _ in range(3):
        client.jobs.wait(client.jobs.submit({"dataset_id": penguins, "target": "species", **LINEAR}))
    monkeypatch.setattr(client.jobs, "page_size", 2)
    assert [job.id for job in islice(client.jobs, 5)] == [job["id"] for job in service.all("/v1/jobs")][:5]


def test_a_job_is_paused_resumed_and_stopped(client, penguins):
    job = client.jobs.submit({"dataset_id": penguins, "target": "species", **ENDLESS})
    try:
        assert next(event for event in client.jobs.events(job) if isinstance(event, Epoch)).epoch == 1
        with pytest.raises(TimeoutError):
            client.jobs.wait(job, timeout=0.1)
        paused = client.jobs.wait(client.jobs.pause(job))
        assert paused.status == "paused"
        client.jobs.resume(job)
        until(lambda: client.jobs.get(job).progress.epoch > paused.progress.epoch)
    finally:
        client.jobs.stop(job)
    stopped = client.jobs.wait(job)
    assert (stopped.status, stopped.stop_reason) == ("succeeded", "stopped")
    assert [epoch.epoch for epoch in client.jobs.history(job)] == list(range(1, stopped.progress.epoch + 1))


def test_an_id_cannot_reach_another_route(client, penguin_job):
    for id in ("", "..", f"../jobs/{penguin_job['id']}", "x?limit=1"):
        with pytest.raises(BolddriverError):
            client.datasets.delete(id)
    assert client.jobs.get(penguin_job["id"])


def test_a_notebook_gets_one_bar_that_is_updated(service, penguins):
    script = f"""
from IPython.core.interactiveshell import InteractiveShell
from bolddriver import Client

class ZMQInteractiveShell(InteractiveShell):
    "Rich knows a notebook by this name."

shell, shown = ZMQInteractiveShell.instance(), []
shell.display_formatter.active_types = shell.display_formatter.format_types
shell.display_pub.publish = lambda data, transient, **_: shown.append((transient["display_id"], data))
import builtins; builtins.get_ipython = lambda: shell
Client({service.url!r}).train({penguins!r}, "species", **{LINEAR!r})
assert len({{cell for cell, _ in shown}}) == 1, shown
assert any("epoch 60/60" in data.get("text/html", "") for _, data in shown), shown
"""
    command = [sys.executable, "-W", "error::UserWarning", "-c", script]
    result = subprocess.run(command, capture_output=True, text=True, env={"IPYTHONDIR": "."})
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("url", ["ftp://host", "http://", "two..dots", "localhost:port", "localhost:99999"])
def test_what_is_no_address_is_refused(url):
    with pytest.raises(BolddriverError, match="not an address"):
        Client(url)
