"""One request does not hurt the others, even with as many classes as there may be."""

import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import pytest

from tests.harness import Api, Service, refused, run, succeeded, until
from tests.service.workloads import SMALL

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not psutil.LINUX, reason="It reads the peak from /proc.")]

CLASSES = 1000


def codes(rows):
    y = np.arange(rows) % CLASSES
    return {"x": (y + np.random.default_rng(0).normal(size=rows)).astype(np.float32), "y": y}


def peak_mib(service):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def train(api):
    return api.train(
        dataset_id=api.upload(codes(5000))["id"],
        target="y",
        task="classification",
        class_weights=dict.fromkeys(map(str, range(CLASSES)), 1.5),
        **SMALL,
    )


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """A service with two owners, the first one's job, and her table of a million rows."""
    data_dir = tmp_path_factory.mktemp("crowded")
    ada, bob = (run("keys", "create", name, data_dir=data_dir).stdout.strip() for name in ("ada", "bob"))
    with Service(data_dir, key=ada) as service:
        yield service, Api(service.url, bob), train(service), service.upload(codes(1_000_000))["id"]


def test_the_api_stays_under_500_mib(crowded):
    service, _, job, million = crowded
    assert service.evaluate(job["model_id"], million)["rows"] == 1_000_000
    path = f"/v1/models/{job['model_id']}/predict"
    for request in ({"dataset_id": service.upload(codes(10_000))["id"]}, {"rows": [{"x": 1}] * 10_000}):
        with service.http.stream("POST", path, json=request) as answer:
            assert answer.read().count(b'"label"') == 10_000
    assert peak_mib(service) < 500


def test_a_file_that_is_larger_than_that_comes_back_whole_within_it(tmp_path):
    line = {"x": np.arange(200.0), "y": 2 * np.arange(200.0)}
    content = b"x,note\n" + (b"1.5," + b"a" * 1000 + b"\n") * 550_000
    request = {"files": {"file": content}, "data": {"keep_all": True}, "headers": {"Accept": "text/csv"}}
    with Service(tmp_path) as service:
        model = service.train(dataset_id=service.upload(line)["id"], target="y", **SMALL)["model_id"]
        with service.http.stream("POST", f"/v1/models/{model}/predict/upload", **request) as answer:
            assert sum(piece.count(b"\n") for piece in answer.iter_bytes()) == 550_001
        assert peak_mib(service) < 500


def test_the_largest_bodies_that_the_limits_allow_keep_it_there_too(crowded):
    service, _, job, _ = crowded
    swollen = [{}] * 260_000 + [1.5] * 780_000
    requests = [
        {"rows": [{"x": 1.5, "b": 2}] * 1_000_000},
        {"rows": [{"x": 1.5, "b": 2}] * 260_000},
        {"rows": [{"x": 1, "id": swollen}], "keep": ["id"]},
        {"rows": [{"x": swollen}]},
        {"rows": [dict.fromkeys(map(str, range(1_000_000)), 0) | {"x": 1}]},
        {"rows": [{"x": 1, "other": dict.fromkeys(map(str, range(1_000_000)), 0)}]},
    ]

    def send(request):
        body = json.dumps(request, separators=(",", ":"))
        path, headers = f"/v1/models/{job['model_id']}/predict", {"Content-Type": "application/json"}
        return service.http.post(path, content=body, headers=headers).status_code

    with ThreadPoolExecutor(len(requests)) as pool:
        assert list(pool.map(send, requests)) == [413, 413, 200, 422, 422, 200]
    assert peak_mib(service) < 500


def test_a_list_leaves_out_the_long_arrays_and_says_so(crowded):
    service, _, job, _ = crowded
    for kind, id in (("jobs", job["id"]), ("models", job["model_id"])):
        page = succeeded(service.http.get(f"/v1/{kind}"))
        (listed,) = page.json()["data"]
        assert len(page.content) < 10_000
        assert listed["abridged"]
        assert listed["spec"]["network"]["hidden"] == [4]
        whole = service.get(f"/v1/{kind}/{id}")
        assert not whole["abridged"]
        listed, whole = (each.get("result", each)["metrics"]["train"] for each in (listed, whole))
        assert listed["log_loss"] == whole["log_loss"]
        assert len(whole["confusion_matrix"]) == CLASSES


def test_evaluations_keep_no_other_owner_waiting_and_end_when_their_clients_leave(crowded):
    service, bob, job, million = crowded
    own = train(bob)
    body = json.dumps({"dataset_id": million})
    request = (
        f"POST /v1/models/{job['model_id']}/evaluate HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: {service.http.headers['authorization']}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    )

    def ended(status):
        counter = f'bolddriver_request_seconds_count{{route="evaluate",status="{status}"}} '
        lines = succeeded(bob.http.get("/metrics")).text.splitlines()
        return sum(float(line.removeprefix(counter)) for line in lines if line.startswith(counter))

    answered = ended(200)
    with ExitStack() as clients:
        for _ in range(12):
            connection = clients.enter_context(socket.create_connection(("127.0.0.1", service.port)))
            connection.sendall(request.encode())
        assert len(bob.predict(own["model_id"], dataset_id=bob.upload(codes(200))["id"])) == 200
    until(lambda: ended(408) == 12)
    assert ended(200) == answered


def test_a_body_with_countless_faults_is_told_the_first_few(crowded):
    service, _, job, _ = crowded
    spec = {"dataset_id": job["spec"]["dataset_id"], "target": "y"}
    for faults in ({"ignore": [1] * 300_000}, dict.fromkeys(map(str, range(80_000)), 0)):
        assert len(refused(service.http.post("/v1/jobs", json=spec | faults), 422)["errors"]) <= 10
