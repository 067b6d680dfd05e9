"""The examples in the docstrings of what users import, run against the shared service."""

import doctest
import importlib
import pkgutil
import shutil

import pytest

import bolddriver
from tests.harness import PENGUINS

pytestmark = pytest.mark.slow


def examples_in(*packages):
    for package in map(importlib.import_module, packages):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            found = doctest.DocTestFinder().find(importlib.import_module(module.name))
            yield from (docstring for docstring in found if docstring.examples)


@pytest.fixture(scope="module")
def shared_names(service):
    """What `client.py` says that its examples may use."""
    with bolddriver.Client(service.url) as client:
        species, mass = (client.train(PENGUINS, each, progress=False) for each in ("species", "body_mass_g"))
        yield {"client": client, "species": species, "mass": mass}
        for alias in [each.name for each in client.aliases if each.name.startswith("penguin-")]:
            client.aliases.delete(alias)


@pytest.mark.parametrize("package", ["bolddriver.client", "bolddriver.sklearn", "bolddriver_server.keras"])
def test_the_examples_print_what_they_show(package, shared_names, service, monkeypatch):
    monkeypatch.setenv("BOLDDRIVER_URL", service.url)
    shutil.copytree(PENGUINS.parent, "examples")
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for docstring in examples_in(package):
        docstring.globs |= shared_names
        runner.run(docstring)
    assert runner.tries and not runner.failures
