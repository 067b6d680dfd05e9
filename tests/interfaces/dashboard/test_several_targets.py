"""Several targets may differ in their units, so summaries show each one's own scores."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.interfaces.dashboard.figures import number
from tests.interfaces.dashboard.pages import tile, visit
from tests.service.workloads import SMALL

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def job(service):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 200))
    table = {"a": a, "b": b, "days": np.arange(200) % 3 + 1.0, "price": 500 + 90 * a, "rate": 5 + b + noise}
    dataset_id = service.upload(table)["id"]
    return service.train(dataset_id=dataset_id, target=["price", "rate"], row_weights="days", **SMALL)


def test_on_the_command_line(cli, job):
    printed = cli("models", "show", job["model_id"]).stdout
    for words in (
        "scaled error",
        "price: RMSE",
        "rate: RMSE",
        "rate: predicted / actual",
        "weighted by days",
    ):
        assert words in printed


def test_in_the_dashboard(page, service, job):
    metrics = job["result"]["metrics"]["validation"]
    visit(page, service, f"models/{job['model_id']}")
    expect(tile(page, "Scaled error")).to_have_text(number(metrics["scaled_error"]))
    expect(tile(page, "RMSE")).to_have_text([number(own["rmse"]) for own in metrics["per_target"].values()])
    expect(page.locator("p.summary")).to_contain_text("weighted by days")
