import pytest

from tests.harness import PENGUINS, Service


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One service with one worker, for all tests that neither change its settings nor harm its processes."""
    with Service(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture(scope="session")
def penguins(service):
    """The id of the example table in the shared service."""
    return service.upload(PENGUINS)["id"]


@pytest.fixture(scope="session")
def penguin_job(service, penguins):
    """A finished job that tells the species, with a small textbook network."""
    return service.train(dataset_id=penguins, target="species", network={"type": "mlp", "hidden": [8]})
