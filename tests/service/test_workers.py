"""A worker's card and its memory. There is no GPU here, so the driver's program is an imitation."""

import os
import subprocess
import sys
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from unittest.mock import Mock

import pytest

from bolddriver_store.settings import Settings
from bolddriver_store.store import Store
from bolddriver_worker import gpus, memory
from tests.harness import PENGUINS, Service, is_alive, until
from tests.service.workloads import SMALL, wave

LISTING = "GPU 0: NVIDIA L4 (UUID: GPU-aa-1)\nGPU 1: NVIDIA L4 (UUID: GPU-bb-2)"
RESERVING = """
import os, pathlib, socket, sys
from bolddriver_worker import gpus

folder, gpus.WSL_PROGRAMS, host = sys.argv[1:]
socket.gethostname = lambda: host
gpus.reserve_gpu(pathlib.Path(folder))
print(os.environ.get("CUDA_VISIBLE_DEVICES"), flush=True)
input()
"""
# As TensorFlow logs it, with a driver and without the `gpu` extra.
COMPLAINTS = b"""I0000 00:00:17.1 23 dso_loader.cc:64] Successfully opened dynamic library libcuda.so.1
I0000 00:00:17.2 23 dso_loader.cc:73] Could not load dynamic library 'libcudnn.so.9'; dlerror: no such file
W0000 00:00:17.3 23 gpu_device.cc:2342] Cannot dlopen some GPU libraries.
"""


def driver(folder, listing=LISTING):
    folder.mkdir()
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listing}'\n")
    (folder / "nvidia-smi").chmod(0o755)
    return str(folder)


@pytest.fixture
def reserve(tmp_path):
    """Starts a process that holds a card, and gives it and its CUDA_VISIBLE_DEVICES."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with ExitStack() as stack:

        def start(*, host="host", wsl="", **environment):
            command = [sys.executable, "-c", RESERVING, tmp_path, wsl, host]
            process = subprocess.Popen(command, env={"PATH": ""} | environment, **pipes)
            return stack.enter_context(process), process.stdout.readline().strip()

        yield start


@pytest.mark.quick
def test_workers_on_one_machine_reserve_a_gpu_each(reserve):
    processes, cards = zip(*(reserve(CUDA_VISIBLE_DEVICES="3,5") for _ in range(3)), strict=True)
    assert cards == ("3", "5", "")
    processes[0].kill()
    processes[0].wait()
    assert reserve(CUDA_VISIBLE_DEVICES="3,5")[1] == "3"


@pytest.mark.quick
def test_containers_that_see_the_same_cards_take_one_each(reserve, tmp_path):
    path = driver(tmp_path / "bin")
    assert [reserve(host=host, PATH=path)[1] for host in "abc"] == ["0", "1", ""]


@pytest.mark.quick
def test_containers_that_were_given_a_card_each_both_call_it_0(reserve, tmp_path):
    paths = {host: driver(tmp_path / host, f"GPU 0: NVIDIA L4 (UUID: GPU-{host})") for host in "ab"}
    assert [reserve(host=host, PATH=path)[1] for host, path in paths.items()] == ["0", "0"]


@pytest.mark.quick
def test_wsl_has_its_driver_off_the_path_and_no_device_files(reserve, tmp_path):
    wsl = driver(tmp_path / "wsl")
    assert [reserve(wsl=wsl)[1] for _ in range(3)] == ["0", "1", ""]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (f"os.write(2, {COMPLAINTS!r}); os._exit(1)", "says: Could not load dynamic library 'libcudnn.so.9'"),
        ("os.write(2, b'No kernel image'); os.kill(os.getpid(), 9)", "says: No kernel image"),
        (
            "os.write(2, b'RuntimeError: Unable to load cuSPARSE.\\n'); raise RuntimeError('No GPU.')",
            "says: RuntimeError: Unable to load cuSPARSE. | RuntimeError: No GPU.",
        ),
        (
            "import jax; jax.jit(lambda each: each @ each.T[:1])(jax.numpy.eye(2))",
            "says: TypeError: dot_general",
        ),
        ("time.sleep(600)", "says: It gave no answer"),
    ],
    ids=["a missing library", "an abort", "a library that JAX misses", "an error within JAX", "a hang"],
)
def test_the_advice_says_why_a_card_cannot_compute(script, cause, monkeypatch, tmp_path):
    monkeypatch.setattr(gpus, "TRIAL", f"import os, time; {script}")
    monkeypatch.setattr(gpus, "TRIAL_SECONDS", 0.1 if "sleep" in script else 60)
    assert cause in gpus.find_fault(Settings(data_dir=tmp_path))


@pytest.mark.parametrize("error", [0, 0.01])
def test_a_card_must_get_a_compiled_product_right(error, monkeypatch):
    from bolddriver_models import backend
    from bolddriver_models.training import device

    jit = backend.jit
    monkeypatch.setattr(os, "environ", dict(os.environ, JAX_PLATFORMS="cuda"))
    monkeypatch.setattr(backend, "start", Mock())
    monkeypatch.setattr(backend, "use_gpu", Mock())
    monkeypatch.setattr(backend, "gpu_name", lambda: "L4")
    monkeypatch.setattr(backend, "jit", lambda formula: jit(lambda values: formula(values) + error))
    with pytest.raises(RuntimeError, match="wrong") if error else nullcontext():
        assert device.prepare(gpu=True) == "gpu (L4)"
    assert os.environ["JAX_PLATFORMS"] == "cuda,cpu", "Small jobs train on the CPU."


def test_a_worker_with_a_card_uses_it_only_for_work_that_repays_it(service, monkeypatch):
    from bolddriver_worker.placement import belongs_on_the_gpu

    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    store = Store(Settings(data_dir=service.data_dir))
    base = {"dataset_id": service.upload(wave(2000))["id"], "target": "y"}
    heavy = base | {"network": {"hidden": [2048, 2048]}, "batch_size": 1024, "epochs": 100_000}

    def goes_to_the_gpu(**spec):
        # It asks for a GPU so that it stays in the queue.
        job_id = service.submit(**spec, device="gpu")["id"]
        unit = store.work.get(1, "job", job_id)
        service.post(f"/v1/jobs/{job_id}/cancel")
        assert belongs_on_the_gpu(store, unit)
        return belongs_on_the_gpu(store, replace(unit, device="auto"))

    assert not goes_to_the_gpu(**base)
    assert goes_to_the_gpu(**heavy)
    assert [goes_to_the_gpu(**heavy, time_budget=seconds) for seconds in (10, 600)] == [False, True]
    assert not goes_to_the_gpu(**heavy | {"network": {"hidden": [8]}, "batch_size": 1})

    # The trials of a group repay a GPU together, though the sweep's winner alone does not.
    trial = base | {"network": {"type": "mlp", "hidden": [64, 64]}, "batch_size": "full", "epochs": 5000}
    search = {"type": "grid", "space": {"seed": list(range(100))}}
    sweep_id = service.post("/v1/sweeps", {"base": trial | {"device": "gpu"}, "search": search})["id"]
    units = [store.work.parts(sweep_id)[0], store.work.get(1, "sweep", sweep_id)]
    service.post(f"/v1/sweeps/{sweep_id}/cancel")
    assert [belongs_on_the_gpu(store, replace(unit, device="auto")) for unit in units] == [True, False]


@pytest.mark.quick
@pytest.mark.parametrize(("on_gpu", "expected"), [(False, [2500, 2600]), (True, [0, 100])])
def test_what_cuda_loads_in_the_first_job_is_no_growth(monkeypatch, on_gpu, expected):
    sizes = [500, 3000, 3100]
    monkeypatch.setattr(memory, "resident_bytes", lambda: sizes[0])
    growth = memory.Growth(on_gpu=on_gpu)
    assert [sizes.pop(0) and growth.after_work() for _ in expected] == expected


def test_what_a_warm_up_takes_is_no_growth(monkeypatch):
    monkeypatch.setattr(memory, "resident_bytes", resident := Mock(return_value=500))
    growth = memory.Growth(on_gpu=False)
    resident.return_value += 30
    with growth.excused():
        resident.return_value += 200
    assert growth.after_work() == 30


def test_a_device_that_runs_out_of_memory_outside_the_loop_is_no_fault_of_ours(monkeypatch):
    import tensorflow as tf  # The quick tests run without it.

    from bolddriver_worker import attempt

    monkeypatch.setitem(
        attempt.KINDS, "surface", Mock(side_effect=tf.errors.ResourceExhaustedError(None, None, "OOM"))
    )
    lease = Mock(commit=lambda change: change())
    lease.claim.kind = "surface"
    attempt.attempt(lease)
    _, code, _ = lease.store.lifecycle.fail.call_args.args
    assert code == "out_of_memory"


@pytest.mark.slow
def test_a_worker_says_why_cuda_failed_and_is_replaced_once_it_has_grown(tmp_path):
    env = {"PATH": driver(tmp_path / "bin") + os.pathsep + os.environ["PATH"], "CUDA_VISIBLE_DEVICES": "1"}
    with Service(tmp_path / "data", env=env, worker_restart_bytes=2**20) as service:

        def workers():
            return [entry for entry in service.log if entry["message"] == "A worker is ready"]

        if workers()[0]["device"] != "cpu":
            pytest.skip("CUDA works here")
        assert "TensorFlow says: " in service.output
        service.train(dataset_id=service.upload(PENGUINS)["id"], target="species", **SMALL)
        until(lambda: len(workers()) == 2)


@pytest.mark.slow
def test_a_worker_that_has_grown_hands_over_to_one_that_has_warmed_up(tmp_path):
    if not memory.has_room_for_a_successor():
        pytest.skip("Two workers do not fit")
    with Service(tmp_path, env={"CUDA_VISIBLE_DEVICES": ""}, worker_restart_bytes=2**20) as service:

        def workers(message):
            return [entry["worker_id"] for entry in service.log if entry["message"] == message]

        def processes():
            return service.running("bolddriver_worker")

        (old,) = processes()
        spec = {"dataset_id": service.upload(PENGUINS)["id"], "target": "species", **SMALL}
        service.train(**spec)
        (successor,) = until(lambda: [each for each in processes() if each != old])
        # While the successor is held, only the old worker can do a job.
        successor.suspend()
        service.train(**spec)
        assert is_alive(old)
        successor.resume()

        until(lambda: len(workers("A worker is ready")) == 2)
        assert not is_alive(old)
        assert workers("A worker is ready")[1] in workers("A worker has warmed up")
        assert service.train(**spec)["attempt"] == 1
        assert {entry["level"] for entry in service.log} == {"info"}
        family = service.family()
    assert not any(map(is_alive, family))


def test_a_successor_needs_room_in_the_container_too(tmp_path, monkeypatch):
    limit, used = tmp_path / "limit", tmp_path / "used"
    monkeypatch.setattr(memory, "CONTAINER_MEMORY_FILES", [(limit, used)])
    monkeypatch.setattr(memory, "resident_bytes", lambda: 1000)
    used.write_text("1000\n")
    for allowed, has_room in (("max", True), ("4000", True), ("2500", False)):
        limit.write_text(f"{allowed}\n")
        assert memory.has_room_for_a_successor() is has_room


@pytest.mark.slow
def test_an_idle_worker_warms_up_and_leaves_nothing_behind(tmp_path):
    with Service(tmp_path) as service:
        until(lambda: "has warmed up" in service.output)
        assert {entry["level"] for entry in service.log} == {"info"}
        assert service.all("/v1/jobs") == service.all("/v1/models") == []
