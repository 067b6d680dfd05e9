"""The MLflow download, as a colleague uses it: with MLflow, and neither TensorFlow nor this package."""

import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from contextlib import suppress

import httpx
import numpy as np
import pandas as pd
import psutil
import pytest

from tests.harness import Service, is_alive, succeeded, until
from tests.released.test_released import ARCHIVES, unpack
from tests.service.servers import free_ports, require
from tests.service.workloads import SMALL

pytestmark = pytest.mark.slow

NO_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "ORT_DISABLE_TELEMETRY": "1"}


def orders(rows=240):
    random = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 700, rows), "D")
    frame = pd.DataFrame(
        {
            "customer": [f"private-{row}" for row in range(rows)],
            "ordered on": days.strftime("%d.%m.%Y"),
            "items": random.integers(1, 9, rows).astype(float),
            "discount": [f"{each}%" for each in random.integers(5, 30, rows)],
            "größe": random.choice(["Klein", "Groß"], rows),
            "member": random.random(rows) < 0.5,
            "remark": [
                " ".join(random.choice(["late", "fine", "box was torn", "thanks"], 8)) for _ in range(rows)
            ],
        }
    )
    frame["returned"] = np.where(frame["items"] + days.month / 3 + random.normal(size=rows) > 7, "yes", "no")
    for place, column in enumerate(["ordered on", "items", "discount", "größe", "remark"]):
        frame.loc[place::17, column] = None
    return frame


def service_answer(api, model, **request):
    response = api.http.post(f"/v1/models/{model}/predict", json=request, headers={"Accept": "text/csv"})
    return pd.read_csv(io.StringIO(succeeded(response).text))


def download(api, model, folder):
    zipfile.ZipFile(io.BytesIO(api.download(model, "mlflow"))).extractall(folder)
    return folder


def assert_same(answer, expected):
    pd.testing.assert_frame_equal(answer, expected, check_dtype=False, rtol=1e-5, atol=1e-7)


@pytest.fixture(scope="module")
def trained(service, tmp_path_factory):
    """The unpacked download, and the service's own answer for the training table."""
    dataset = service.upload(orders().to_csv(index=False))["id"]
    model = service.train(dataset_id=dataset, target="returned", ignore=["customer"], **SMALL)["model_id"]
    folder = download(service, model, tmp_path_factory.mktemp("mlflow"))
    return folder, service_answer(service, model, dataset_id=dataset)


class Colleague:
    """Has what a download's requirements.txt lists, and nothing else."""

    def __init__(self, home, requirements):
        require(shutil.which("uv"), "`uv` on PATH")
        self.home = home
        venv = home / "venv"
        subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, venv], check=True)
        install = ["uv", "pip", "install", "--quiet", "--python", venv, "-r", requirements]
        subprocess.run(install, cwd=home, check=True)
        self.env = {"PATH": f"{venv / 'bin'}{os.pathsep}{os.defpath}", "HOME": str(home), **NO_TELEMETRY}

    def run(self, script, *arguments):
        command = ["python", "-c", script, *arguments]
        done = subprocess.run(command, env=self.env, cwd=self.home, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


@pytest.fixture(scope="module")
def colleague(trained, tmp_path_factory):
    return Colleague(tmp_path_factory.mktemp("colleague"), trained[0] / "requirements.txt")


def test_it_holds_no_row_and_nothing_of_other_columns(trained):
    folder, _ = trained
    files = {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
    assert {name for name in files if not name.startswith("code/")} == {
        *("MLmodel", "requirements.txt", "conda.yaml", "python_env.yaml"),
        *("data/facts.json", "data/graph.onnx"),
    }
    data = b"".join(path.read_bytes() for path in (folder / "data").iterdir())
    assert not any(each.encode() in data for each in ["customer", "private-", *orders()["remark"].dropna()])


FRAMES = """
import importlib.util, json, sys, warnings
import mlflow, pandas as pd

assert not any(map(importlib.util.find_spec, ["tensorflow", "keras", "bolddriver", "bolddriver_models"]))
model = mlflow.pyfunc.load_model(sys.argv[1])
raw = pd.read_csv(sys.argv[2])
typed = raw.convert_dtypes().astype({"größe": "category"}).rename(columns={"items": " items"})
typed["ordered on"] = pd.to_datetime(raw["ordered on"], dayfirst=True)
frames = {"raw": raw, "typed": typed[typed.columns[::-1]], "some": raw.iloc[[7, 3]], "none": raw.iloc[:0]}
frames["as text"] = pd.read_csv(sys.argv[2], dtype=str)
frames["lists of text"] = frames["as text"].fillna("").to_dict("list")
results = {name: model.predict(frame).to_dict("split") for name, frame in frames.items()}
refused = {"lacking": raw.drop(columns="items"), "rescaled": raw.assign(discount=15)}
refused["unrelated"] = raw[["customer"]]
for name, frame in refused.items():
    try:
        model.predict(frame)
    except mlflow.MlflowException as error:
        results[name] = error.message
with warnings.catch_warnings(record=True) as caught:
    model.predict(raw.assign(größe="Riesig"))
signature = model.metadata.signature
results["signature"] = [signature.inputs.input_names(), signature.outputs.to_dict()]
results["warnings"] = [str(each.message) for each in caught]
for folder in sys.argv[3:]:
    rows = pd.read_json(f"{folder}/rows.json", dtype=False, convert_dates=False, precise_float=True)
    results[folder] = mlflow.pyfunc.load_model(folder).predict(rows).to_dict("split")
print(json.dumps(results))
"""


def released_models(folder):
    """Each model of the oldest format, unpacked with some rows, and the service's answer for those."""
    data_dir, expected = unpack(ARCHIVES[0], folder)
    with Service(data_dir, workers=0, key=expected["key"]) as api:
        for model, dataset in expected["predictable"].items():
            rows = api.get(f"/v1/datasets/{dataset}/preview")["rows"]
            unpacked = download(api, model, folder / model)
            (unpacked / "rows.json").write_text(json.dumps(rows))
            yield str(unpacked), service_answer(api, model, rows=rows)


def test_frames_get_the_services_answers_from_todays_models_and_released_ones(colleague, trained, tmp_path):
    folder, expected = trained
    orders().to_csv(tmp_path / "orders.csv", index=False)
    released = dict(released_models(tmp_path))
    results = colleague.run(FRAMES, folder, tmp_path / "orders.csv", *released)
    answers = dict.fromkeys(["raw", "typed", "as text", "lists of text"], expected)
    answers |= {"some": expected.iloc[[7, 3]]} | released
    for name, answer in answers.items():
        assert_same(pd.DataFrame(**results[name]), answer)
    assert results["none"] == {"index": [], "columns": list(expected), "data": []}
    assert "no column 'items'" in results["lacking"]
    assert "no column 'ordered on'" in results["unrelated"]
    inputs, outputs = results["signature"]
    assert {name.strip() for name in inputs} == set(orders()) - {"customer", "returned"}
    assert [each["name"] for each in outputs] == list(expected)
    assert [each["type"] for each in outputs] == ["string", "double", "double"]
    assert "trained on percentages" in results["rescaled"]
    assert "never saw 'Riesig'" in " ".join(results["warnings"])


def test_mlflow_serves_it(colleague, trained):
    folder, expected = trained
    (port,) = free_ports(1)
    command = ["mlflow", "models", "serve", "-m", folder, "--env-manager", "local"]
    server = psutil.Popen(
        [*command, "--host", "127.0.0.1", "--port", str(port)], env=colleague.env, cwd=colleague.home
    )
    http = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120)

    def is_up():
        assert server.poll() is None
        with suppress(httpx.TransportError):
            return http.get("/ping").is_success

    try:
        until(is_up, 300, every=0.5)
        frame = orders()
        records = json.loads(frame.to_json(orient="records"))
        requests = [
            {"json": {"dataframe_split": json.loads(frame.to_json(orient="split"))}},
            {"json": {"dataframe_records": records}},
            {"json": {"inputs": records}},
            {"json": {"inputs": {name: [row[name] for row in records] for name in frame}}},
            {"json": {"instances": records}},
            {"content": frame.to_csv(index=False), "headers": {"Content-Type": "text/csv"}},
        ]
        for request in requests:
            answer = succeeded(http.post("/invocations", **request)).json()["predictions"]
            assert_same(pd.DataFrame(answer), expected)
        for place in (1, 5):
            row = {
                name: cell for name, cell in records[place].items() if name not in ("customer", "returned")
            }
            answer = succeeded(http.post("/invocations", json={"inputs": row})).json()["predictions"]
            assert_same(pd.DataFrame(answer, index=[place]), expected.iloc[[place]])
        refusal = http.post("/invocations", json={"dataframe_records": [records[5] | {"ordered on": "soon"}]})
        assert (refusal.status_code, "a date such as" in refusal.text) == (400, True)
    finally:
        family = [*server.children(recursive=True), server] if is_alive(server) else []
        for process in family:
            process.kill()
        psutil.wait_procs(family, 10)
