import signal

import pytest

from tests.harness import PENGUINS, Service

QUICK = (
    "tests/tables/",
    "tests/models/test_resolve.py",
    "tests/models/test_metrics.py",
    "tests/models/test_curves.py",
    "tests/models/test_intervals.py",
    "tests/service/test_store.py",
    "tests/test_docs.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(QUICK) and not item.get_closest_marker("slow"):
            item.add_marker("quick")


def pytest_make_parametrize_id(val, argname):
    """An archive's bytes hold the time, and every process must give a test the same name."""
    return argname if isinstance(val, bytes) else None


def pytest_configure():
    # So that fixtures still stop their servers when a time limit ends the run.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One service with one worker, for all tests that neither change its settings nor harm its processes."""
    # A worker that is replaced for its growth would have to compile everything again.
    settings = {"checkpoint_seconds": 2, "worker_restart_bytes": 4 * 2**30}
    with Service(tmp_path_factory.mktemp("service"), **settings) as running:
        yield running
        assert [entry for entry in running.log if entry["level"] != "info"] == []


@pytest.fixture(scope="session")
def penguins(service):
    """The id of the example table in the shared service."""
    return service.upload(PENGUINS)["id"]


@pytest.fixture(scope="session")
def penguin_job(service, penguins):
    """A finished job that tells the species, with a small textbook network."""
    return service.train(dataset_id=penguins, target="species", network={"type": "mlp", "hidden": [8]})
