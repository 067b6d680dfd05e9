"""A person can ask for several labels in the form, and give each its own threshold on the model's page."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.interfaces.dashboard.figures import number
from tests.interfaces.dashboard.pages import drop, field, panel, visit
from tests.interfaces.test_labels import LINEAR, NAMES, tickets, upload

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def dataset_id(service):
    return upload(service, tickets(1000, 0))


def test_a_second_target_of_two_values_makes_labels(page, service, dataset_id):
    visit(page, service, f"data/{dataset_id}")
    field(page, "Column to predict").select_option("urgent")
    field(page, "Add a target").select_option("billing")
    expect(page.locator(".facts")).to_contain_text("several labels")
    expect(page.locator('[data-status="target"]')).to_have_count(2)


def test_each_label_has_its_scores_and_its_threshold(page, service, dataset_id):
    job = service.train(dataset_id=dataset_id, target=NAMES, validation={"folds": 3}, **LINEAR)
    visit(page, service, f"models/{job['model_id']}")
    for name, own in job["result"]["metrics"]["validation"]["per_target"].items():
        expect(panel(page, "Labels").locator("tr", has_text=name)).to_contain_text(number(own["roc_auc"]))

    trying = panel(page, "Try a prediction")
    field(trying, "a").fill("-2")
    field(trying, "b").fill("0")
    trying.get_by_role("button", name="Predict").click()
    expect(trying.locator(".verdict b")).to_have_text("none")
    expect(trying.locator(".reasons")).to_contain_text("chance of spam")
    field(page, "Label in the panels below").select_option("billing")
    expect(panel(page, "Threshold")).to_contain_text("billing = yes")
    page.get_by_role("slider", name="Threshold").fill("0")
    expect(trying.locator(".verdict b")).to_have_text("billing")

    drop(page, {"new.csv": tickets(100, 1).to_csv(index=False)})
    expect(panel(page, "Predictions")).to_contain_text("Chance of spam")
    expect(panel(page, "Score")).to_contain_text("of the labels of these 99 rows")


def test_the_usual_threshold_counts_rows_by_their_weights(page, service):
    table = tickets(600, 0)[1:]
    table["weight"] = np.where(table.a > 0.5, 1, 10)
    spec = LINEAR | {"target": "urgent", "row_weights": "weight", "validation": {"folds": 3}}
    model_id = service.train(dataset_id=upload(service, table), **spec)["model_id"]
    # The held-out rows' segments give the same figures by another way.
    segments = service.http.get(f"/v1/models/{model_id}/segments?by=urgent").json()["segments"]
    weights = table.groupby("urgent").weight.sum().to_numpy()
    flagged = [each["flagged"] for each in segments]
    visit(page, service, f"models/{model_id}")
    for name, share in {"Flagged": np.average(flagged, weights=weights), "Recall": flagged[1]}.items():
        tile = panel(page, "Threshold").locator(".tiles > *").filter(has_text=re.compile(f"^{name}"))
        expect(tile).to_contain_text(f"{share:.1%}")
