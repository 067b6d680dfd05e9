"""The commands with no service running."""

import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from bolddriver import Client
from tests.harness import PENGUINS, Command, Service, environment, is_alive, run, until
from tests.interfaces.samples import ENDLESS, LINEAR


def on_a_terminal(*arguments, data_dir):
    """All that the installed command writes there, without colours and cursor moves."""
    ours, theirs = pty.openpty()
    command = [Path(sys.executable).with_name("bolddriver"), *arguments]
    env = environment(data_dir, {"TERM": "xterm", "COLUMNS": "100"})
    with (
        subprocess.Popen(command, stdout=theirs, stderr=theirs, env=env) as process,
        os.fdopen(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        written = b""
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := screen.read(4096):
                written += chunk
    assert process.returncode == 0, written
    return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", written.decode())


@pytest.mark.slow
def test_a_model_trained_without_a_server_is_there_later(tmp_path):
    for module in ("models", "keras", "tables", "celery"):
        Path(f"{module}.py").write_text("raise SystemExit('The folder has shadowed an import')")
    Path("spec.json").write_text(json.dumps(LINEAR))
    data_dir = tmp_path / "data"

    screen = on_a_terminal("train", PENGUINS, "--target=species", "--spec=spec.json", data_dir=data_dir)
    assert re.search(r"━ epoch 60/60  loss [\d.]+  validation [\d.]+", screen)
    assert screen.rstrip().endswith("Saved the model as model.keras")
    assert not re.search(r"tensorflow|cuda|oneDNN|absl|warning", screen, re.IGNORECASE)
    assert Path("model.keras").read_bytes().startswith(b"PK")

    predicted = on_a_terminal("predict", "latest", PENGUINS, data_dir=data_dir)
    assert len(re.findall(r"^(Adelie|Chinstrap|Gentoo),", predicted, re.MULTILINE)) == 344
    os.chdir(data_dir)  # The harness runs `python -m`, which does import from the current folder.
    with Service(data_dir, workers=0) as later:
        [job] = later.all("/v1/jobs")
    assert re.search(f"accuracy +{job['result']['metrics']['validation']['accuracy']:.1%}", screen)


@pytest.mark.slow
def test_ctrl_c_cancels_the_job_and_leaves_nothing_running(tmp_path):
    Path("spec.json").write_text(json.dumps(ENDLESS))
    with Command(
        "train", PENGUINS, "--target=species", "--spec=spec.json", data_dir=tmp_path / "data"
    ) as command:
        until(lambda: "Training" in command.output)
        family = command.family()
        assert command.interrupt() == 130
        last_line = command.output.splitlines()[-1]
    assert len(family) > 1
    until(lambda: not any(map(is_alive, family)), 10)
    with Client.private(trains=False) as client:
        [job] = client.jobs
    assert (job.status, last_line) == ("cancelled", f"{job.id} is cancelled, and no model was saved.")
    assert not list(tmp_path.glob("*.keras"))


def test_a_wrong_key_exits_with_4(tmp_path):
    result = run("jobs", "list", data_dir=tmp_path, api_key="wrong")
    assert (result.returncode, result.stdout) == (4, "")
    [line] = result.stderr.splitlines()
    assert "set BOLDDRIVER_API_KEY" in line
