import fcntl
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

from bolddriver_server.run import private_service
from bolddriver_worker.launch import SHUTDOWN_GRACE_SECONDS
from tests.harness import PENGUINS, Api, Command, Service, is_alive, refused, run, until
from tests.service.workloads import ENDLESS, SMALL, reach, training

pytestmark = pytest.mark.slow

only_on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It relies on how Linux delivers signals.")
long_running = pytest.mark.parametrize(
    "arguments", [("worker",), ("serve", "--port", 0)], ids=lambda given: given[0]
)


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


@contextmanager
def hangups(action):
    """Sets what SIGHUP does to the commands that start in the block. `nohup` has it ignored."""
    before = signal.signal(signal.SIGHUP, action)
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, before)


@only_on_linux
@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@long_running
def test_a_signal_that_does_not_wake_the_main_thread_still_ends_the_command(tmp_path, arguments, stop_signal):
    with hangups(signal.SIG_DFL), Command(*arguments, data_dir=tmp_path) as command:
        until(lambda: "A worker is ready" in command.output)
        parent, *workers = command.family()
        # Given a thread's id, Linux hands the signal to that thread.
        os.kill(min(thread.id for thread in parent.threads() if thread.id != parent.pid), stop_signal)
        assert command.process.wait(60) == 0
        until(lambda: not any(map(is_alive, workers)))
        assert "Traceback" not in command.output


def test_a_command_under_nohup_outlives_its_terminal(tmp_path):
    with hangups(signal.SIG_IGN), Service(tmp_path, workers=0) as service:
        service.process.send_signal(signal.SIGHUP)
        with pytest.raises(subprocess.TimeoutExpired):
            service.process.wait(2)
        assert service.all("/v1/jobs") == []


def has_pending(process, sent):
    """Tells whether a suspended process has been sent this signal."""
    [mask] = re.findall(r"ShdPnd:\s+(\w+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(mask, 16) >> (sent - 1) & 1


@only_on_linux
@pytest.mark.parametrize(
    ("stop_signal", "is_patient"), [(signal.SIGINT, False), (signal.SIGTERM, True), (signal.SIGHUP, True)]
)
@long_running
def test_only_a_second_ctrl_c_cuts_short_the_wait_for_a_worker(tmp_path, arguments, stop_signal, is_patient):
    with hangups(signal.SIG_DFL), Command(*arguments, data_dir=tmp_path) as command:
        until(lambda: "A worker is ready" in command.output)
        [parent, *_] = command.family()
        worker = psutil.Process(next(entry["pid"] for entry in command.log if "worker_id" in entry))
        worker.suspend()
        until(lambda: worker.status() == psutil.STATUS_STOPPED)
        asked = time.monotonic()
        parent.send_signal(stop_signal)
        # Two signals in quick succession may merge, so wait until the command has acted on the first.
        until(lambda: has_pending(worker, signal.SIGTERM))
        parent.send_signal(stop_signal)
        until(lambda: not is_alive(worker))
        assert (time.monotonic() - asked > SHUTDOWN_GRACE_SECONDS + 2) == is_patient
        assert command.process.wait(60) == 0
        assert "Traceback" not in command.output


@pytest.mark.parametrize(
    ("arguments", "status"), [(("serve", "--port", 0), 0), (("train", PENGUINS, "--target=species"), 130)]
)
def test_ctrl_c_while_a_compiled_library_loads_ends_the_command_quietly(tmp_path, arguments, status):
    (tmp_path / "onnxruntime.py").write_text(INTERRUPTED_LIBRARY)
    done = run(*arguments, data_dir=tmp_path / "data", env={"PYTHONPATH": str(tmp_path)})
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr


# This stand-in gets a Ctrl-C while it loads, even in a test run that ignores SIGINT. If that raises, it fails
# as a compiled library does. Otherwise it makes way for the real library.
INTERRUPTED_LIBRARY = """
import os, signal, sys
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    signal.raise_signal(signal.SIGINT)
except BaseException as error:
    raise ImportError("initialization failed") from error
sys.path.remove(os.path.dirname(__file__))
del sys.modules["onnxruntime"]
import onnxruntime
"""


def test_ctrl_c_ends_a_command_that_still_waits_for_its_store(tmp_path):
    with (tmp_path / "setup.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with Command("worker", data_dir=tmp_path) as command:
            [parent] = command.family()
            until(lambda: lock.name in [file.path for file in parent.open_files()])
            until(lambda: parent.status() == psutil.STATUS_SLEEPING)
            assert (command.interrupt(), command.output) == (0, "")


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
