"""Accuracy says little where one class is rare, so summaries show its precision and recall."""

import numpy as np
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def job(service):
    x, noise = np.random.default_rng(0).normal(size=(2, 600))
    labels = np.where(x + noise / 3 > 1.5, "fraud", "fine")
    dataset = service.upload("x,y\n" + "".join(f"{a},{b}\n" for a, b in zip(x, labels, strict=True)))
    linear = {"network": {"type": "mlp", "hidden": []}, "optimizer": {"type": "lbfgs"}, "epochs": 20}
    return service.train(dataset_id=dataset["id"], target="y", **linear)


def recall_of(job):
    fine, fraud = job["result"]["metrics"]["validation"]["per_class"]
    assert fraud["recall"] < fine["recall"]
    return f"{fraud['recall']:.1%}"


def test_on_the_command_line(cli, job):
    lines = cli("models", "show", job["model_id"]).stdout.splitlines()
    assert any("precision for fraud" in line for line in lines)
    assert any("recall for fraud" in line and recall_of(job) in line for line in lines)


def test_in_the_dashboard(page, service, job):
    page.goto(f"{service.url}/#/models/{job['model_id']}")
    expect(page.locator(".tile", has_text="Recall for fraud")).to_contain_text(recall_of(job))
    page.goto(f"{service.url}/#/jobs")
    expect(page.get_by_text(f"recall {recall_of(job)}").first).to_be_visible()
