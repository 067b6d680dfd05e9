"""A download is made after its job has succeeded. Asking for it works, whatever else is going on."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import PENGUINS, Service, is_alive, until
from tests.service.gates import Gates
from tests.service.workloads import SMALL

pytestmark = pytest.mark.slow


def exporters(service):
    return service.running("bolddriver_models.export")


def test_beside_a_busy_worker_after_a_kill_and_without_any_worker(tmp_path):
    gates = Gates(tmp_path)
    with Service(tmp_path / "data", env=gates.env) as service:
        spec = {"dataset_id": service.upload(PENGUINS)["id"], "target": "species", **SMALL}
        model = service.train(**spec)["model_id"]
        gates.hold("prepare")
        busy = service.submit(**spec)["id"]
        until(lambda: service.job(busy)["status"] == "running")

        with ThreadPoolExecutor() as pool:
            download = pool.submit(service.download, model, "saved_model")
            until(lambda: exporters(service), every=0.01)[0].kill()
            saved_model = download.result()
        assert "saved_model.pb" in zipfile.ZipFile(io.BytesIO(saved_model)).namelist()
        keras_file = service.download(model)
        assert "bolddriver.json" in zipfile.ZipFile(io.BytesIO(keras_file)).namelist()
        assert service.job(busy)["status"] == "running"
        assert not any("tensorflow" in each.path for each in service.family()[0].memory_maps())

    with Service(tmp_path / "data", workers=0) as service:
        assert service.download(model) == keras_file
        assert service.download(model, "saved_model") == saved_model
        assert not exporters(service)
        assert service.download(model, "onnx")
        family = service.family()
        service.process.kill()
        until(lambda: not any(map(is_alive, family)))
