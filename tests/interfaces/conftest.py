import os

import pytest
from typer.testing import CliRunner

from bolddriver import Client
from bolddriver.cli.commands import app
from tests.interfaces.samples import HOSTILE, LINEAR, hostile_table


@pytest.fixture(autouse=True)
def own_surroundings(monkeypatch, tmp_path):
    """No test sees the developer's settings or data, or writes in the checkout."""
    for name in [name for name in os.environ if name.startswith("BOLDDRIVER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("BOLDDRIVER_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def client(service):
    with Client(service.url) as connected:
        yield connected


@pytest.fixture
def cli(service, monkeypatch):
    """Runs a command in this process, against the shared service."""
    monkeypatch.setenv("BOLDDRIVER_URL", service.url)

    def run(*arguments, code=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


# These two are looked for on a list's first page, so each file gets new ones.
@pytest.fixture(scope="module")
def hostile_job(service):
    """Its name, its table, its columns and its classes all try to be markup."""
    dataset = service.upload(hostile_table(), name=HOSTILE)
    return service.train(name=HOSTILE, dataset_id=dataset["id"], target=f"{HOSTILE} kind", **LINEAR)


@pytest.fixture(scope="module")
def sweep(service, penguins):
    """Four rates, of which 0.1 is the best and the largest diverges."""
    search = {"type": "grid", "space": {"optimizer.learning_rate": [1e6, 0.01, 0.1, 0.0001]}}
    with Client(service.url) as client:
        return client.sweep(penguins, "body_mass_g", search, base=LINEAR, name=HOSTILE, progress=False)
