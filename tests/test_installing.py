"""The package works when installed, from a folder whose own `models.py` could shadow it."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from bolddriver.client.installed import VERSION
from tests.harness import PENGUINS, environment

ROOT = Path(__file__).parents[1]

needs_uv_and_git = pytest.mark.skipif(
    not os.environ.get("CI") and not (shutil.which("uv") and (ROOT / ".git").exists()),
    reason="needs uv and git",
)


def uv(*arguments):
    subprocess.run(["uv", "--quiet", *map(str, arguments)], check=True)


def venv_with(requirement, folder):
    venv = folder / "venv"
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, "--no-deps", requirement)
    # The dependencies are borrowed. A path's own .pth files are not read, so the checkout stays out of sight.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(str(Path(pytest.__file__).parents[1]))
    return venv


@needs_uv_and_git
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_train_works_once_installed(source, tmp_path):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    venv = venv_with(requirement, tmp_path)

    for name in ("models", "tables", "api"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    command = [venv / "bin" / "bolddriver", "train", PENGUINS, "--target", "species", "--json"]
    trained = subprocess.run(
        command, cwd=tmp_path, env=environment(tmp_path / "data"), capture_output=True, text=True
    )
    assert trained.returncode == 0, trained.stderr
    assert json.loads(trained.stdout)["result"]["metrics"]["validation"]["accuracy"] >= 0.95
    assert (tmp_path / "model.keras").exists()


@needs_uv_and_git
@pytest.mark.slow
def test_installing_the_client_over_the_whole_keeps_the_server(tmp_path):
    venv = venv_with(ROOT, tmp_path)
    uv("pip", "install", "--python", venv, "--no-deps", ROOT / "client")

    def list_keys():
        command = [venv / "bin" / "bolddriver", "keys", "list"]
        return subprocess.run(command, env=environment(tmp_path / "data"), capture_output=True, text=True)

    assert list_keys().returncode == 0

    (metadata,) = venv.glob("lib/*/site-packages/bolddriver-*.dist-info/METADATA")
    older = metadata.read_text().replace(f"Version: {VERSION}", "Version: 0.0.1")
    metadata.unlink()  # It may be a hard link into uv's cache.
    metadata.write_text(older)
    assert "installed over server 0.0.1" in " ".join(list_keys().stderr.split())


@pytest.mark.quick
def test_the_light_client_is_a_part_of_the_whole():
    whole, light = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "client")
    )
    assert light["version"] == whole["version"] == VERSION
    assert set(light["dependencies"]) < set(whole["dependencies"])
    assert light["scripts"] == whole["scripts"]


@needs_uv_and_git
@pytest.mark.slow
def test_every_library_is_pinned_to_its_tested_version(tmp_path):
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["uv"]
    pinned = {pin.partition(" ;")[0] for pin in settings["constraint-dependencies"]}
    (tmp_path / "pyproject.toml").write_text((ROOT / "pyproject.toml").read_text())
    uv("lock", "--project", tmp_path)
    locked = tomllib.loads((tmp_path / "uv.lock").read_text())["package"]
    needed = {f"{each['name']}=={each['version']}" for each in locked if each["name"] != "bolddriver"}
    assert needed == pinned, "Run `.ci/pin`."


LACKING_FRAMES = """
import sys, bolddriver
client = bolddriver.Client()
row = dict(island="Dream", bill_length_mm=40)
print(client.models.predict(sys.argv[1], [row])["predictions"][0]["label"])
for call in (lambda: client.predict(sys.argv[1], [row]), lambda: __import__("bolddriver.sklearn")):
    try:
        call()
    except bolddriver.NotInstalled as error:
        print(error)
"""
WITH_SKLEARN_ALONE = """
from sklearn.datasets import load_iris
from bolddriver.sklearn import BoldDriverClassifier
X, y = load_iris(return_X_y=True)
print(BoldDriverClassifier().fit(X, y).score(X, y))
"""
WITH_PANDAS_ALONE = f"""
import sys, bolddriver, pandas
birds = pandas.read_csv({str(PENGUINS)!r})
print((bolddriver.Client().predict(sys.argv[1], birds)["label"] == birds["species"]).mean())
"""


@needs_uv_and_git
@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.slow
def test_the_light_client_talks_to_a_service(installer, service, penguins, tmp_path):
    requirement = f"git+{ROOT.as_uri()}#subdirectory=client"
    venv = tmp_path / "venv"
    uv("venv", "--seed", "--python", sys.executable, venv)
    if installer == "pip":
        subprocess.run([venv / "bin" / "pip", "install", "--quiet", requirement], check=True)
    else:
        uv("pip", "install", "--python", venv, requirement)
    assert sum(path.lstat().st_size for path in venv.rglob("*")) < 100e6

    def run(program, *arguments, url=service.url, code=0):
        settings = environment(tmp_path / "data") | {"BOLDDRIVER_URL": url}
        command = [venv / "bin" / program, *arguments]
        ended = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
        assert ended.returncode == code, ended.stderr
        return ended.stderr if code else ended.stdout

    model = service.train(dataset_id=penguins, target="species", inputs=["island", "bill_length_mm"])[
        "model_id"
    ]
    assert run("bolddriver", "predict", model, PENGUINS).startswith("label,")
    for command in (["serve"], ["worker"], ["keys", "list"], ["train", PENGUINS, "--target", "species"]):
        assert "without `#subdirectory=client`" in " ".join(
            run("bolddriver", *command, url="", code=2).split()
        )
    label, frames, estimators = run("python", "-c", LACKING_FRAMES, model).splitlines()
    assert label == "Adelie"
    assert "pip install pandas" in frames
    assert "pip install scikit-learn" in estimators

    library, script = (
        ("scikit-learn", WITH_SKLEARN_ALONE) if installer == "pip" else ("pandas", WITH_PANDAS_ALONE)
    )
    uv("pip", "install", "--python", venv, library)
    assert float(run("python", "-c", script, model)) > 0.9
