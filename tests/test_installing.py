"""The package works when installed, from a folder whose own `models.py` could shadow it."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.harness import PENGUINS, environment

ROOT = Path(__file__).parents[1]


def uv(*arguments):
    subprocess.run(["uv", "--quiet", *map(str, arguments)], check=True)


@pytest.mark.skipif(
    not os.environ.get("CI") and not (shutil.which("uv") and (ROOT / ".git").exists()),
    reason="needs uv and git",
)
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_train_works_once_installed(source, tmp_path):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    venv = tmp_path / "venv"
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, "--no-deps", requirement)
    # The dependencies are borrowed. A path's own .pth files are not read, so the checkout stays out of sight.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    for name in ("models", "tables", "api"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    command = [venv / "bin" / "bolddriver", "train", PENGUINS, "--target", "species", "--json"]
    trained = subprocess.run(
        command, cwd=tmp_path, env=environment(tmp_path / "data"), capture_output=True, text=True
    )
    assert trained.returncode == 0, trained.stderr
    assert json.loads(trained.stdout)["result"]["metrics"]["validation"]["accuracy"] >= 0.95
    assert (tmp_path / "model.keras").exists()
