"""The client behind a proxy that loses and cuts answers."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bolddriver import Client, Epoch, Unreachable
from tests.harness import PENGUINS
from tests.interfaces.samples import LINEAR


class Relay(BaseHTTPRequestHandler):
    """Passes each request on, and does to its answer the next of `server.faults`."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.faults.pop(0) if self.server.faults else None
        self.server.requests.append(self.headers)
        if fault == "busy":
            return self.send_error(503)
        answer = self.server.service.http.request(
            self.command, self.path, content=body, headers=self.headers.items()
        )
        if fault == "lose":
            return None
        self.send_response(answer.status_code)
        self.send_header("Content-Type", answer.headers.get("Content-Type", ""))
        self.send_header("Content-Length", str(len(answer.content)))
        self.end_headers()
        return self.wfile.write(answer.content[: len(answer.content) // 3 if fault == "cut" else None])

    do_GET = do_POST = do_DELETE = relay

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(service):
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.service, server.faults, server.requests = service, [], []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        with Client(f"127.0.0.1:{server.server_port}", patience=5) as server.client:
            yield server
        server.shutdown()


def test_a_job_whose_answer_was_lost_is_queued_once(proxy, service, penguins):
    proxy.faults = ["lose", "busy", "cut"]
    job = proxy.client.jobs.submit(
        {"name": "posted once", "dataset_id": penguins, "target": "species", **LINEAR}
    )
    assert len(proxy.requests) == 4
    named = [each["id"] for each in service.all("/v1/jobs") if each["spec"]["name"] == "posted once"]
    assert named == [job.id]


def test_an_upload_is_repeated_only_if_it_cannot_have_arrived(proxy):
    proxy.faults = ["busy"]
    assert proxy.client.datasets.upload(PENGUINS).rows == 344
    proxy.faults, proxy.requests = ["lose"], []
    with pytest.raises(Unreachable, match="broke"):
        proxy.client.datasets.upload(PENGUINS)
    assert len(proxy.requests) == 1


def test_an_event_stream_is_picked_up_where_it_broke(proxy, service, penguins):
    job = service.train(name="two\u2028lines", dataset_id=penguins, target="species", **LINEAR)
    proxy.faults = ["cut", "lose", "cut"]
    *epochs, last = proxy.client.jobs.events(job["id"])
    assert epochs == [Epoch(**entry) for entry in service.history(job["id"])]
    assert (last.status, last.spec["name"]) == ("succeeded", "two\u2028lines")
    assert int(proxy.requests[-1]["Last-Event-ID"]) > int(proxy.requests[1]["Last-Event-ID"]) > 0


def test_a_download_that_breaks_off_leaves_the_old_file(proxy, penguin_job, tmp_path):
    (old := tmp_path / "model.keras").write_text("old")
    proxy.faults = ["cut"]
    with pytest.raises(Unreachable, match="broke off"):
        proxy.client.models.download(penguin_job["model_id"], old)
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "old")


def test_patience_has_an_end(proxy):
    proxy.faults = ["busy"] * 1000
    with Client(proxy.client.url, patience=0.3) as client, pytest.raises(Unreachable, match="503"):
        client.jobs.get("job_1")
    assert 1 < len(proxy.requests) < 10
