"""The command for a machine with a card still works, with none of the libraries that such a machine lacks."""

import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from benchmarks import gpu
from benchmarks.gpu import JOBS
from bolddriver_models.recipes import resolve
from bolddriver_models.spec import JobRequest

LACKING = (
    "tensorflow polars chardet clevercsv nanoarrow python_calamine platformdirs pydantic_settings sqlalchemy"
)
PROGRAM = f"""
import runpy, sys
sys.modules.update(dict.fromkeys({LACKING.split()}))
runpy.run_module("benchmarks.gpu", run_name="__main__")
"""


@pytest.mark.quick
@pytest.mark.parametrize("name", JOBS)
def test_each_job_is_a_valid_request(name):
    job = JOBS[name].shortened()
    spec = resolve(JobRequest.model_validate(job.fields()), job.context(job.table())).spec
    assert spec.validation


@pytest.mark.quick
def test_the_full_sweep_is_one_group_of_512_networks():
    sweep = JOBS["sweep"]
    (group,) = sweep.groups(sweep.table())
    assert sum(trial.spec.network_count for trial in group.trials) == 512


@pytest.mark.quick
def test_a_gpu_takes_larger_groups_of_default_models():
    def count_groups(device):
        sweep = JOBS["sweep"]._replace(request={"device": device})
        return len(sweep.groups(sweep.table()))

    assert count_groups("gpu") <= count_groups("cpu") / 4


@pytest.mark.quick
def test_a_job_that_raises_fails_the_command_after_the_others_have_run(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["gpu", "rprop", "lbfgs", "sweep"])
    monkeypatch.setattr(gpu.device, "prepare", Mock())
    monkeypatch.setattr(gpu, "compare", Mock(side_effect=[RuntimeError, True, False]))
    with pytest.raises(SystemExit, match="Failed: rprop, sweep"):
        gpu.main()


@pytest.mark.slow
def test_a_job_and_a_sweep_pass_on_the_cpu():
    command = [sys.executable, "-c", PROGRAM, "--cpu", "--quick", "--no-peers", "rprop", "sweep"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("| passed |") == 2
