import signal
import threading
from contextlib import ExitStack

import psutil
import pytest

from bolddriver_server.run import private_service
from tests.harness import PENGUINS, Api, Service, is_alive, refused, run, until
from tests.service.workloads import ENDLESS, SMALL, reach, training

pytestmark = pytest.mark.slow


def test_ctrl_c_saves_the_job_leaves_no_process_and_has_printed_only_its_log(tmp_path):
    with Service(tmp_path) as service:
        job_id = service.submit(dataset_id=service.upload(PENGUINS)["id"], target="species", **ENDLESS)["id"]
        epoch = reach(service, job_id, training)["progress"]["epoch"]
        family = service.family()
        with service.http.stream("GET", f"/v1/jobs/{job_id}/events") as stream:
            reader = threading.Thread(target=stream.read)
            reader.start()
            assert service.interrupt() == 0
            reader.join()
        assert not any(map(is_alive, family))
        assert len(service.log) == len(service.output.splitlines())
        assert {entry["level"] for entry in service.log} == {"info"}
    with Service(tmp_path, workers=0) as service:
        job = service.job(job_id)
        assert job["status"] == "queued"
        assert job["checkpoint_epoch"] >= epoch


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_workers_that_are_still_starting_end_with_the_command(new_setup, stop_signal):
    with new_setup().start("worker") as command:
        family = until(lambda: len(command.family()) > 1 and command.family())
        command.process.send_signal(stop_signal)
        until(lambda: not any(map(is_alive, family)))
        assert "Traceback" not in command.output


def test_many_processes_can_start_on_an_empty_database_at_once(new_setup):
    setup = new_setup()
    with ExitStack() as stack:
        commands = [stack.enter_context(setup.start("keys", "create", f"owner {n % 2}")) for n in range(4)]
        service = stack.enter_context(setup.serve(workers=0))
        assert [command.process.wait() for command in commands] == [0] * 4
        for command in commands:
            assert Api(service.url, command.output.strip()).all("/v1/jobs") == []


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"database_url": "mysql://127.0.0.1/x"}, "BOLDDRIVER_DATABASE_URL"),
        ({"database_url": "sqlite://"}, "BOLDDRIVER_DATABASE_URL"),
        ({"broker_url": "127.0.0.1:6379"}, "BOLDDRIVER_BROKER_URL"),
        ({"broker_url": "redis://127.0.0.1:port/0"}, "BOLDDRIVER_BROKER_URL"),
        ({"storage_url": "floppy://a"}, "BOLDDRIVER_STORAGE_URL"),
        ({"databse_url": "sqlite:///x"}, "Did you mean BOLDDRIVER_DATABASE_URL?"),
        ({"max_rows": "many"}, "BOLDDRIVER_MAX_ROWS"),
        ({"first_key": "secret"}, "BOLDDRIVER_FIRST_KEY"),
    ],
)
def test_a_wrong_setting_gets_one_sentence(tmp_path, settings, named):
    done = run("serve", "--port", 0, data_dir=tmp_path, **settings)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    assert named in done.stderr


def test_a_port_in_use_gets_one_sentence(service, tmp_path):
    done = run("serve", "--port", service.port, data_dir=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    assert "--port" in done.stderr


def test_private_services_share_a_directory_with_keys_and_train_only_their_own_jobs(tmp_path, capfd):
    key = run("keys", "create", "ada", data_dir=tmp_path).stdout.strip()
    before = set(psutil.Process().children(recursive=True))
    with Service(tmp_path, workers=0, key=key) as shared:
        spec = {"dataset_id": shared.upload(PENGUINS)["id"], "target": "species", **SMALL}
        waiting = shared.submit(**spec)["id"]
        with private_service(tmp_path) as first, private_service(tmp_path, trains=False) as second:
            refused(Api(first.url).http.get("/v1/jobs"), 401)
            refused(Api(first.url, second.api_key).http.get("/v1/jobs"), 401)
            refused(Api(second.url, second.api_key).http.post("/v1/jobs", json=spec), 404, "unknown_id")
            others = Api(second.url, key).submit(**spec)["id"]
            job = Api(first.url, key).train(**spec)
        assert [shared.job(each)["attempt"] for each in (waiting, others)] == [0, 0]
        assert shared.evaluate(job["model_id"], spec["dataset_id"])["accuracy"] > 0.9
    assert set(filter(is_alive, psutil.Process().children(recursive=True))) <= before
    assert capfd.readouterr() == ("", "")


def test_a_private_job_fails_when_its_worker_cannot_start(tmp_path, monkeypatch):
    (tmp_path / "tensorflow.py").write_text("raise ImportError('a broken installation')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with private_service(tmp_path / "data") as private:
        api = Api(private.url, private.api_key)
        job = api.wait(api.submit(dataset_id=api.upload(PENGUINS)["id"], target="species")["id"], 120)
    assert job["status"] == "failed"
    assert "a broken installation" in job["error"]["detail"]
