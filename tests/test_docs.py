"""The manual keeps up with the code."""

import json
import re
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from bolddriver_models.core.errors import SpecError
from bolddriver_models.methods.callbacks import CALLBACKS
from bolddriver_models.methods.optimizers import OPTIMIZERS
from bolddriver_tables.table import Cells
from docs import generate
from docs.generate.actual_defaults import left_out
from docs.generate.markdown import NOTICE
from tests.models.data import curve, resolved
from tests.models.test_resolve import SINGLE_WISHES, TABLE

ROOT = Path(__file__).parents[1]
METHODS = (ROOT / "docs" / "methods.md").read_text()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", generate.PAGES, ids=lambda page: page.name)
def test_a_generated_page_is_current(page):
    assert page.read_text() == generate.PAGES[page](), "Run `python -m docs.generate`."


def test_no_page_is_partly_generated():
    notice = NOTICE.partition(". Edit")[0]
    assert {page for page in PAGES if notice in page.read_text()} == set(generate.PAGES)


def test_the_hand_written_manual_is_short_enough_to_read():
    """Words are counted as `wc -w` counts them. The benchmark's tables are written from a saved run."""
    pages = set(generate.DOCS.rglob("*.md")) - {*generate.PAGES, generate.DOCS / "benchmark-tables.md"}
    assert sum(len(page.read_text().split()) for page in pages) <= 25_000


@pytest.mark.slow
def test_each_default_on_the_specs_page_is_what_a_job_gets():
    """These are other tables and requests than those that the page was written from."""
    page = (ROOT / "docs" / "spec.md").read_text()
    shown = {
        (section.split()[0], field, "mlp" if for_mlp else "any"): value
        for section in page.split("\n## ")
        for field, for_mlp, value in re.findall(
            r"^\| `(\w+)` \|[^|]*\| (recipe \(`mlp`: )?`([^`]*)`", section, re.MULTILINE
        )
    }
    checked = set()
    large = curve(12_000) | {"day": Cells("date", 3600.0 * np.arange(12_000))}
    for table, network, wish in product((TABLE, large, curve(12)), ("tabular", "mlp"), SINGLE_WISHES):
        asked = {"dataset_id": "ds", "target": "y", "network": {"type": network}} | wish
        with suppress(SpecError):
            spec = resolved(table, **asked).spec
            for part, field, value in left_out(spec, asked):
                for key in shown.keys() & {(part, field, "any"), (part, field, spec.network.type)}:
                    # The page says so beside these two: a scale brings `uniform`, and the other way round.
                    assert value == shown[key] or "init_scale" in asked["network"], (key, asked)
                    checked.add(key)
    assert len(checked) > 0.7 * len(shown) > 50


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
