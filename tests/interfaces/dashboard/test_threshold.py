"""A threshold that a person has picked is the one that the whole page uses, also on their next visit."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.interfaces.dashboard.figures import number, percent
from tests.interfaces.dashboard.pages import button, field, panel, saved_predictions, tile, visit

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("flagged", ["yes", "no"])
def test_a_threshold_is_remembered_and_used_everywhere(own_page, service, own_table, churn_job, flagged):
    page, table, model = own_page, own_table, churn_job["model_id"]
    visit(page, service, f"jobs/{churn_job['id']}")
    field(page, "Class to flag").select_option(flagged)
    trade_off = panel(page, "Threshold")
    expect(trade_off).to_contain_text(f"churned = {flagged} is at least 50%")
    reminder = page.get_by_text("The scores above are at the usual threshold of 50%")
    expect(reminder).to_be_hidden()
    page.get_by_role("slider", name="Threshold").fill("3")
    sent = json.loads(f"{{{trade_off.locator('code').inner_text()}}}")
    chance = sent["threshold"] if flagged == "yes" else 1 - sent["threshold"]
    shown = f"{number(100 * chance, 3)}%"

    visit(page, service, f"models/{model}")
    page.reload()
    expect(trade_off).to_contain_text(f"churned = {flagged} is at least {shown}")
    expect(reminder).to_be_visible()
    expect(panel(page, "Confusion matrix")).to_contain_text("at a threshold of 50%")
    held_out = service.get(f"/v1/models/{model}/held_out")["predictions"]
    right = [
        (row["probabilities"]["yes"] >= sent["threshold"]) == (row["actual"] == "yes") for row in held_out
    ]
    said = re.search(r"is then ([\d.]+)%", trade_off.inner_text())[1]
    assert float(said) == pytest.approx(100 * sum(right) / len(right), abs=0.06)

    labels = [row["label"] for row in service.predict(model, dataset_id=table, **sent)]
    usual = [row["label"] for row in service.predict(model, dataset_id=table)]
    assert labels.count(flagged) > usual.count(flagged)
    field(page, "A table from before").select_option(table)
    saved = saved_predictions(page, threshold=f"-{flagged}-from-{shown}")
    assert [row["label"] for row in saved] == labels
    accuracy = sum(row["label"] == row["churned"] for row in saved) / len(saved)
    expect(tile(panel(page, "Score"), "Accuracy")).to_have_text(percent(accuracy))

    row = next(row for row, label in zip(saved, usual, strict=True) if row["label"] != label)
    trying = panel(page, "Try a prediction")
    field(trying, "plan").select_option(row["plan"])
    field(trying, "months").fill(row["months"])
    field(trying, "spent").fill(row["spent"].removesuffix(" €")[:-3])
    button(trying, "Predict").click()
    expect(trying.locator(".verdict b")).to_have_text(flagged)
    expect(trying).to_contain_text(f"churned = {flagged} from a chance of {shown}")

    button(page, "Back to 50%").click()
    expect(tile(panel(page, "Score"), "Accuracy")).to_have_text(
        percent(service.evaluate(model, table)["accuracy"])
    )
    assert [row["label"] for row in saved_predictions(page)] == usual
