"""The manual keeps up with the code."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from bolddriver_models.methods.callbacks import CALLBACKS
from bolddriver_models.methods.optimizers import OPTIMIZERS
from docs import generate
from tests.models.data import resolved

ROOT = Path(__file__).parents[1]
METHODS = (ROOT / "docs" / "methods.md").read_text()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", generate.PAGES, ids=lambda page: page.name)
def test_a_generated_page_is_current(page):
    assert page.read_text() == generate.PAGES[page](), "Run `python -m docs.generate`."


def test_every_method_has_a_spec_to_paste_that_is_accepted():
    table = {"x": np.random.default_rng(0).random((100, 3, 3)), "y": np.arange(100) / 7}
    specs = [resolved(table, **json.loads(each)).spec for each in re.findall(r"`(\{\".*?\})`", METHODS)]
    shown = {type(part) for spec in specs for part in (spec.optimizer, *spec.callbacks)}
    assert shown == {*OPTIMIZERS.values(), *CALLBACKS.values()}


@pytest.mark.slow
def test_the_keras_example_learns():
    exec(re.search(r"```python\n(.*?)```", METHODS, re.DOTALL)[1], names := {})
    objectives = names["model"].history.history["objective"]
    assert objectives[-1] < objectives[0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
