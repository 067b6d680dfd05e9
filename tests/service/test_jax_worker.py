"""A worker that has JAX and no TensorFlow makes ordinary models, as good as TensorFlow's."""

import os
import subprocess
import sys
from typing import get_args

import numpy as np
import onnxruntime
import pytest

from bolddriver_answers.models import Format
from tests.harness import PENGUINS, Service
from tests.service.workloads import ENDLESS, SMALL, reach, wave

pytestmark = pytest.mark.slow

# The API keeps TensorFlow, for two of the downloads.
WITHOUT_TENSORFLOW = """
import sys
if "bolddriver_worker" in sys.orig_argv:
    sys.modules["tensorflow"] = None
"""
BOLD_DRIVER = {
    "network": {"hidden": [16]},
    "optimizer": {"type": "sgd"},
    "callbacks": [{"type": "bold_driver"}, {"type": "early_stopping"}],
    "epochs": 60,
}


@pytest.fixture(scope="module")
def on_jax(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "sitecustomize.py").write_text(WITHOUT_TENSORFLOW)
    with Service(
        tmp_path_factory.mktemp("jax"), env={"PYTHONPATH": str(site)}, worker_backend="jax"
    ) as service:
        yield service
        assert [entry for entry in service.log if entry["level"] != "info"] == []


@pytest.mark.parametrize("command", [["serve", "--port", "0"], ["worker"]], ids=["serve", "worker"])
def test_without_the_extra_nothing_starts(command, tmp_path):
    program = "import sys; sys.modules['jax'] = None; from bolddriver.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, *command, "--data-dir", tmp_path],
        env=os.environ | {"BOLDDRIVER_WORKER_BACKEND": "jax"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode != 0
    assert "`jax` extra" in done.stderr and "Traceback" not in done.stderr


def error_of(job):
    return job["result"]["metrics"]["validation"]["rmse"]


@pytest.mark.parametrize("spec", [{}, BOLD_DRIVER], ids=["default", "bold driver"])
def test_its_errors_agree_with_tensorflows_within_the_noise_between_seeds(on_jax, service, spec):
    def errors(api, seeds):
        dataset_id = api.upload(wave(400))["id"]
        return [error_of(api.train(dataset_id=dataset_id, target="y", seed=seed, **spec)) for seed in seeds]

    (own,), usual = errors(on_jax, [0]), errors(service, [0, 1, 2])
    assert abs(own - usual[0]) <= np.ptp(usual)
    assert own < 0.9 * wave(400)["y"].std()


def test_its_model_has_every_download(on_jax):
    table = wave(100)
    job = on_jax.train(
        dataset_id=on_jax.upload(table)["id"], target="y", **SMALL | {"optimizer": {"type": "lbfgs"}}
    )
    model_id = job["model_id"]
    assert {"jax", "tensorflow"} & set(on_jax.get(f"/v1/models/{model_id}")["versions"]) == {"jax"}
    downloads = {format: on_jax.download(model_id, format) for format in get_args(Format)}
    assert all(downloads.values())
    answers = on_jax.predict(model_id, rows=[{"x": each} for each in table["x"].tolist()])
    session = onnxruntime.InferenceSession(downloads["onnx"])
    dtype = np.float64 if "double" in session.get_inputs()[0].type else np.float32
    computed = session.run(None, {"x": table["x"].astype(dtype)})[0]
    np.testing.assert_allclose(computed.ravel(), [each["value"] for each in answers], atol=1e-4)


def test_a_job_goes_on_from_a_checkpoint_of_the_other_backend(tmp_path):
    job_id, epoch = None, 0
    for backend in ("tensorflow", "jax", "tensorflow"):
        with Service(tmp_path, worker_backend=backend, checkpoint_seconds=0.3) as service:
            if job_id:
                service.post(f"/v1/jobs/{job_id}/resume")
            else:
                job_id = service.submit(
                    dataset_id=service.upload(PENGUINS)["id"], target="species", **ENDLESS
                )["id"]
            reach(service, job_id, lambda job, epoch=epoch: (job["checkpoint_epoch"] or 0) > epoch)
            service.post(f"/v1/jobs/{job_id}/pause")
            job = service.wait(job_id)
        assert "started_again" not in [finding["code"] for finding in job["findings"]]
        assert job["checkpoint_epoch"] > epoch
        epoch = job["checkpoint_epoch"]
