"""The dashboard at 390 px, under a finger."""

import pytest
from playwright.sync_api import expect

from tests.interfaces.dashboard.pages import button, expect_drawn, field, panel, visit
from tests.interfaces.samples import LINEAR

pytestmark = pytest.mark.slow


def test_a_comparisons_labels_are_not_broken_up(phone, service, churn_job, months_job, hostile_job):
    visit(phone, service, f"compare/{churn_job['id']},{months_job['id']},{hostile_job['id']}")
    heights = phone.locator("td.label").evaluate_all("(cells) => cells.map((cell) => cell.offsetHeight)")
    assert len(heights) > 5
    assert max(heights) < 30
    assert phone.evaluate("document.documentElement.scrollWidth") == 390


def test_the_prediction_form_hides_no_field(phone, service):
    names = [f"measure {number}" for number in range(20)]
    rows = [[(row * 7 + column * row**2) % 23 for column in range(21)] for row in range(200)]
    text = "\n".join(",".join(map(str, line)) for line in [[*names, "y"], *rows])
    job = service.train(
        dataset_id=service.upload(text)["id"], target="y", task="regression", **LINEAR | {"epochs": 0}
    )
    visit(phone, service, f"models/{job['model_id']}")
    last = field(phone, names[-1]).bounding_box()
    assert last["y"] + last["height"] < button(phone, "Predict").bounding_box()["y"]


def test_a_touch_reads_a_curve_and_a_dot_until_the_next_touch(phone, service, months_job):
    visit(phone, service, f"jobs/{months_job['id']}")
    for name, text in {"Loss": "Epoch", "Predicted against actual": "actual"}.items():
        expect_drawn(phone, name, "series-0")
        panel(phone, name).locator("plot-area").tap()
        tip = panel(phone, name).locator(".tip")
        expect(tip).to_be_visible()
        expect(tip).to_contain_text(text)
        panel(phone, name).get_by_role("heading").tap()
        expect(tip).to_be_hidden()


def test_the_lists_leave_room_for_their_words(phone, service, table, churn_job):
    visit(phone, service, "jobs")
    assert phone.locator(".status[data-status=succeeded]").first.bounding_box()["width"] < 30
    visit(phone, service, f"cleanup/{table}")
    assert phone.get_by_role("cell", name="Will lose its reasons").first.bounding_box()["width"] > 110
