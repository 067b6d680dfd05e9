"""What each released format stored opens whole. `record.py` made the archives, with those releases."""

import csv
import hashlib
import json
import sqlite3
import tarfile
import time
from contextlib import closing
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, text
from standardwebhooks import Webhook

from bolddriver_answers.models import Format
from tests.harness import Service, refused, run, said, succeeded, until
from tests.service.receiver import Receiver
from tests.service.workloads import assert_adds_up, reach

pytestmark = pytest.mark.slow

ARCHIVES = sorted(Path(__file__).parent.glob("format_*.tar.xz"))
FORMAT_1, FORMAT_2 = ARCHIVES


def unpack(archive, folder):
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    expected = json.loads((folder / "expected.json").read_text())
    # These downloads spelled out rare values, so they are made again. Format 1's npz held only weights.
    if archive == FORMAT_2:
        sizes = [model["downloads"] for model in recorded(expected, "models")]
        for by_format in (*sizes, *expected["downloads"].values()):
            del by_format["npz"], by_format["mlflow"]
    return folder / "data", expected


def assert_holds(actual, expected, tolerance=1e-6, at=""):
    """Today's answers may have more fields, but have lost and changed none."""
    if isinstance(expected, dict):
        if "notes" in expected:  # Their sentences are the findings' details.
            actual = actual | {"notes": [finding["detail"] for finding in actual["findings"]]}
        for name, value in expected.items():
            assert name in actual, f"{at}/{name}"
            assert_holds(actual[name], value, tolerance, f"{at}/{name}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), at
        for place, value in enumerate(expected):
            assert_holds(actual[place], value, tolerance, f"{at}/{place}")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=tolerance, abs=tolerance), at
    else:
        assert actual == expected, at


def assert_trained_alike(result, expected):
    """Another processor rounds otherwise."""
    assert result["epochs_run"] == expected["epochs_run"]
    assert_holds(result["metrics"], expected["metrics"], tolerance=0.01)


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda archive: archive.name)
def released(request, tmp_path_factory):
    data_dir, expected = unpack(request.param, tmp_path_factory.mktemp("released"))
    with Service(data_dir, key=expected["key"]) as api:
        yield api, expected


def only_for(*archives):
    return pytest.mark.parametrize("released", archives, ids=lambda archive: archive.name, indirect=True)


def recorded(expected, kind):
    """Each job, model or other thing, as it was shown."""
    answers = (each for each in expected["answers"] if each["path"].rpartition("/")[0] == f"/v1/{kind}")
    return [each["answer"] for each in answers]


def comparable(answer):
    """Takes out the three things that those releases got wrong.

    They did not warn of an evaluation on the training rows, the drift of `town`, which has many categories,
    had too high a score, and a job with twins ran past the `epochs` of its progress.
    """
    if "items" in answer:
        return answer | {"items": [comparable(each) for each in answer["items"]]}
    if "spec" in answer and "progress" in answer and answer["progress"]["epoch"] > answer["spec"]["epochs"]:
        answer = answer | {"progress": {"epoch": answer["progress"]["epoch"]}}
    if "findings" in answer:
        kept = [each for each in answer["findings"] if each["code"] != "evaluated_on_training_rows"]
        answer = answer | {"findings": kept}
    if "drifted" in str(answer.get("columns")):
        answer = answer | {"columns": [each for each in answer["columns"] if each["name"] != "town"]}
    return answer


def test_an_earlier_key_is_full_and_earlier_work_names_no_key(released):
    api, _ = released
    current = api.get("/v1/keys/current")
    assert (current["scope"], current["key"]["owner"], current["key"]["name"]) == ("full", "ada", None)
    assert api.all("/v1/jobs")[-1]["created_by"] is None
    assert not any("key_id" in dataset for dataset in api.all("/v1/datasets"))


def test_every_answer_is_as_it_was(released):
    api, expected = released
    resumed_elsewhere = [*expected["paused"], expected.get("paused_budget")]
    for request in expected["answers"]:
        if not set(request["path"].split("/")) & set(resumed_elsewhere):
            answer = api.http.request(request["method"], request["path"], json=request["body"])
            assert_holds(comparable(answer.json()), comparable(request["answer"]), at=request["path"])


def test_every_download_is_as_it_was(released):
    api, expected = released
    for model_id, digests in expected["downloads"].items():
        for format, digest in digests.items():
            assert hashlib.sha256(api.download(model_id, format)).hexdigest() == digest


def test_paused_jobs_go_on_from_their_checkpoints(released):
    api, expected = released
    histories = {each["path"]: each["answer"] for each in expected["answers"]}
    for job_id, result in expected["paused"].items():
        api.post(f"/v1/jobs/{job_id}/resume")
        assert_trained_alike(api.wait(job_id)["result"], result)
        # Even their seconds are the same, so these epochs did not run again.
        before = histories[f"/v1/jobs/{job_id}/history"]["data"]
        assert api.history(job_id)[: len(before)] == before


@only_for(FORMAT_2)
def test_a_paused_budget_keeps_its_search_and_its_seconds(released):
    api, expected = released
    job_id = expected["paused_budget"]
    paused, before = api.job(job_id), api.history(job_id)
    api.post(f"/v1/jobs/{job_id}/resume")
    reach(api, job_id, lambda job: job["progress"]["epoch"] > paused["progress"]["epoch"] + 20)
    job = api.wait(api.post(f"/v1/jobs/{job_id}/stop")["id"])
    assert job["status"] == "succeeded"
    assert not said(job, "started_again")
    assert job["progress"]["seconds"] > paused["progress"]["seconds"]
    assert job["result"]["candidates_tried"] >= before[-1]["round"]
    assert api.history(job_id)[: len(before)] == before


def test_a_search_that_a_budget_had_on_another_worker_no_longer_holds_it_up(tmp_path):
    """Format 2 had work of this kind. A job could not be claimed until all its searches had ended."""
    data_dir, expected = unpack(FORMAT_2, tmp_path)
    with closing(sqlite3.connect(data_dir / "bolddriver.db")) as database, database:
        (folder,) = database.execute(
            "UPDATE work SET kind = 'search', parent_id = ? WHERE kind = 'group' AND checkpoint IS NOT NULL "
            "RETURNING checkpoint",
            (expected["paused_budget"],),
        ).fetchone()
    with Service(data_dir, key=expected["key"], workers=0) as api:
        assert api.job(expected["paused_budget"])["status"] == "paused"
        until(lambda: not (data_dir / "blobs" / folder).exists())
    with closing(sqlite3.connect(data_dir / "bolddriver.db")) as database:
        assert not database.execute("SELECT id FROM work WHERE kind = 'search'").fetchall()


def test_a_pending_webhook_is_sent_with_its_secret(tmp_path):
    data_dir, expected = unpack(FORMAT_2, tmp_path)
    pending = expected["webhook"]
    with Receiver() as receiver:
        # The recorded port may be taken here, and the recorded call is too old to be kept.
        with closing(sqlite3.connect(data_dir / "bolddriver.db")) as database, database:
            database.execute(
                "UPDATE webhooks SET host = ?, url = ?, ended_at = ?, next_attempt_at = 0",
                (receiver.host, receiver.url("/ended"), time.time()),
            )
        with Service(data_dir, key=expected["key"], workers=0, webhook_hosts=receiver.host) as api:
            (call,) = receiver.wait("/ended")
            until(lambda: api.all("/v1/webhooks")[0]["status"] == "delivered")
    assert Webhook(pending["secret"]).verify(call.body, call.headers)["data"]["id"] == pending["work_id"]


@only_for(FORMAT_2)
def test_every_download_can_be_made_of_a_model_that_had_none(released):
    api, expected = released
    blend = next(model for model in recorded(expected, "models") if model["spec"]["time_budget"])
    assert blend["id"] not in expected["downloads"]
    assert all(api.download(blend["id"], format) for format in get_args(Format))


def test_queued_work_ends_as_it_would_have(released):
    api, expected = released
    for job_id, result in expected["queued"].items():
        assert_trained_alike(api.wait(job_id)["result"], result)
    for sweep_id, best in (expected["queued_sweep"] | expected.get("interrupted_sweep", {})).items():
        sweep = api.wait(sweep_id)
        assert_holds(sweep["best"], best, tolerance=0.01)
        assert sweep["best"]["spec"] in [trial["spec"] for trial in api.all(f"/v1/sweeps/{sweep_id}/trials")]


def test_init_from_reads_the_weights_rightly(released):
    api, expected = released
    has_digests = any(api.data_dir.glob("blobs/models/v2-*/seen"))
    specs = {model["id"]: model["spec"] for model in recorded(expected, "models")}
    for model_id, dataset_id in expected["predictable"].items():
        # The parent's own folds are asked for, since a split by time would fit its statistics otherwise.
        folds = (specs[model_id]["validation"] or {}).get("folds")
        split = {"validation": {"folds": folds}} if folds else {}
        child = api.train(
            dataset_id=dataset_id, target=specs[model_id]["target"], init_from=model_id, epochs=0, **split
        )
        if not has_digests:
            assert child["result"]["metrics"]["validation"] is None, "Format 1 cannot tell new rows."
        before, after = (api.predict(each, dataset_id=dataset_id) for each in (model_id, child["model_id"]))
        # From format 2 on, rows that are new to the parent join its statistics, and move its predictions.
        spec = specs[model_id]
        has_new_rows = spec["dataset_id"] != dataset_id or (spec["validation"] or {}).get("fraction")
        if not (has_digests and has_new_rows and "remark" in spec["inputs"]):
            assert_holds(after, [{name: row[name] for name in row.keys() - {"std"}} for row in before], 1e-4)


@only_for(FORMAT_1)
def test_what_needs_held_out_predictions_says_that_none_were_kept(released):
    api, expected = released
    scored = [model for model in recorded(expected, "models") if model["metrics"]["validation"]]
    assert scored
    for model in scored:
        path = f"/v1/models/{model['id']}"
        assert "0.1.0" in refused(api.http.get(f"{path}/held_out"), 409)["detail"]
        if model["task"] == "regression":
            answer = api.http.post(f"{path}/predict", json={"rows": [{}], "interval": 0.9})
            assert "0.1.0" in refused(answer, 422)["detail"]


@only_for(FORMAT_1)
def test_reasons_and_drift_come_from_the_training_data_set_while_it_is_there(released):
    api, expected = released
    present = {dataset["id"] for dataset in api.all("/v1/datasets")}
    specs = {model["id"]: model["spec"] for model in recorded(expected, "models")}
    have_rows = set()
    for model_id, dataset_id in expected["predictable"].items():
        has_rows = specs[model_id]["dataset_id"] in present
        have_rows.add(has_rows)
        drift = api.post(f"/v1/models/{model_id}/drift", {"dataset_id": dataset_id})
        assert ("coarse_drift" in [each["code"] for each in drift["findings"]]) != has_rows
        assert drift["columns"] and not any(each["drifted"] for each in drift["columns"])
        rows = api.get(f"/v1/datasets/{dataset_id}/preview", limit=1)["rows"]
        answer = api.http.post(f"/v1/models/{model_id}/predict", json={"rows": rows, "explain": True})
        inputs = api.get(f"/v1/models/{model_id}")["inputs"]
        effect = api.http.get(f"/v1/models/{model_id}/effects", params={"column": inputs[0]["column"]})
        assert ("SHA-256" in api.download(model_id, "report").decode()) == has_rows
        if has_rows:
            assert_adds_up(succeeded(answer).json()["predictions"][0])
            assert inputs[0]["type"] == "array" or succeeded(effect).json()["predictions"]
        else:
            assert "init_from" in refused(effect, 409)["detail"]
            assert "init_from" in refused(answer, 409)["detail"]
    assert have_rows == {True, False}


def test_every_model_has_a_report(released):
    api, *_ = released
    for model in api.all("/v1/models"):
        assert model["id"] in api.download(model["id"], "report").decode()


def test_resolved_specs_can_be_posted_again(released):
    api, expected = released
    present = {dataset["id"] for dataset in api.all("/v1/datasets")}
    for job in recorded(expected, "jobs"):
        if job["spec"]["dataset_id"] in present:
            for spec in (job["spec"], api.job(job["id"])["spec"]):
                assert_holds(api.post("/v1/jobs?validate_only=true", spec)["spec"], spec)


def test_a_checkpoint_that_the_engine_cannot_go_on_from_starts_again_and_says_so(tmp_path):
    data_dir, expected = unpack(FORMAT_1, tmp_path)
    lacking, damaged = data_dir.glob("blobs/checkpoints/*/state")
    arrays = dict(np.load(lacking))
    arrays.popitem()
    with lacking.open("wb") as file:
        np.savez(file, **arrays)
    damaged.write_bytes(damaged.read_bytes()[:100])

    with Service(data_dir, key=expected["key"]) as api:
        for job_id in expected["paused"]:
            before = api.history(job_id)
            # The stop makes it train up to where it was, and little further.
            api.post(f"/v1/jobs/{job_id}/stop")
            assert said(api.wait(job_id), "started_again")
            after = api.history(job_id)[: len(before)]
            assert after != before
            assert_holds(
                after, [{name: entry[name] for name in ("epoch", "train_loss")} for entry in before], 0.01
            )


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_postgresql_is_upgraded_as_sqlite_is(archive, tmp_path, postgres):
    data_dir, expected = unpack(archive, tmp_path)
    url = postgres.new_database()
    source = create_engine(f"sqlite:///{data_dir / 'bolddriver.db'}")
    target = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    with source.connect() as old, target.begin() as new:
        alembic = Config(attributes={"connection": new})
        alembic.set_main_option("script_location", "bolddriver_store:migrations")
        command.upgrade(alembic, old.scalar(text("SELECT version_num FROM alembic_version")))
        new.execute(text("DELETE FROM owners"))
        tables = MetaData()
        tables.reflect(new, only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            for row in old.execute(table.select()):
                new.execute(table.insert(), row._asdict())
    target.dispose()

    with Service(data_dir, key=expected["key"], workers=0, database_url=url) as api:
        test_every_answer_is_as_it_was((api, expected))


def test_a_newer_format_is_refused(tmp_path):
    data_dir, _ = unpack(FORMAT_1, tmp_path)
    assert run("keys", "list", data_dir=data_dir).returncode == 0
    with closing(sqlite3.connect(data_dir / "bolddriver.db")) as database, database:
        database.execute("UPDATE models SET format = format + 1")
    assert "newer bolddriver" in run("keys", "list", data_dir=data_dir).stderr


def test_a_first_owner_keeps_what_is_stored_without_a_key(tmp_path):
    data_dir, _ = unpack(FORMAT_1, tmp_path)
    assert run("keys", "create", "bob", data_dir=data_dir).stderr == ""
    assert "belongs to 'ada'" in run("keys", "adopt", "bob", data_dir=data_dir).stderr


def test_stored_models_name_a_column_that_has_changed(released):
    api, expected = released
    warned = 0
    for model in recorded(expected, "models"):
        columns = [entry["column"] for entry in model["inputs"] if entry["type"] == "number"]
        if not columns or model["id"] not in expected["predictable"]:
            continue
        rows = api.get(f"/v1/datasets/{expected['predictable'][model['id']]}/preview", limit=50)["rows"]
        path = f"/v1/models/{model['id']}/predict"
        column = columns[0]
        for code, cells in {
            None: [row[column] for row in rows],
            "changed_scale": [row[column] and 100 * row[column] for row in rows],
            "empty_column": [None] * len(rows),
        }.items():
            changed = [row | {column: cell} for row, cell in zip(rows, cells, strict=True)]
            findings = api.post(path, {"rows": changed})["findings"]
            named = [(each["code"], each["column"]) for each in findings if each["level"] == "warning"]
            assert named == ([(code, column)] if code else [])
        warned += 1
    assert warned


def test_a_stored_file_is_scored_with_its_cells_as_written(released):
    api, _ = released
    datasets = {dataset["name"]: dataset for dataset in api.all("/v1/datasets")}
    model = next(
        model for model in api.all("/v1/models") if model["spec"]["dataset_id"] == datasets["shop.csv"]["id"]
    )
    german = datasets["german.csv"]
    uploads = (api.data_dir / "blobs" / "datasets").glob("*/upload")
    (upload,) = (path for path in uploads if path.stat().st_size == german["size"])
    written = list(csv.reader(upload.read_text().splitlines(), delimiter=";"))

    request = {"dataset_id": german["id"], "keep": written[0], "like_upload": True}
    answer = api.http.post(f"/v1/models/{model['id']}/predict", json=request, headers={"Accept": "text/csv"})
    scored = list(csv.reader(succeeded(answer).content.decode("utf-8-sig").splitlines(), delimiter=";"))
    assert [row[: len(written[0])] for row in scored[1:]] == written[1:]
