"""A sweep's page."""

import pytest
from playwright.sync_api import expect

from tests.harness import until
from tests.interfaces.dashboard.figures import number, percent
from tests.interfaces.dashboard.pages import button, expect_drawn, expect_status, panel, tile, visit
from tests.interfaces.samples import HOSTILE, LINEAR

pytestmark = pytest.mark.slow


def test_a_sweep_has_a_plot_and_a_table_that_sorts(page, service, sweep):
    visit(page, service, "sweeps")
    expect(page.get_by_role("row").filter(has_text=HOSTILE).first).to_contain_text("RMSE")
    page.get_by_role("link", name=HOSTILE).first.click()
    expect_status(page, "Succeeded")
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect_drawn(page, "RMSE by setting", "series-0", 0)

    rates = panel(page, "Trials").locator("td:nth-child(2)")
    expect(rates).to_have_text(["0.1", "0.01", "0.0001", "1,000,000"])
    page.get_by_role("button", name="optimizer.learning_rate").press("Enter")
    expect(rates).to_have_text(["0.0001", "0.01", "0.1", "1,000,000"])
    page.keyboard.press("Enter")
    expect(rates).to_have_text(["1,000,000", "0.1", "0.01", "0.0001"])

    page.get_by_text("Use its model").click()
    expect(tile(page, "RMSE")).to_have_text(number(sweep.best.score))
    page.get_by_text("Its sweep").click()
    expect(page.locator("h1")).to_have_text(HOSTILE)


def test_a_legend_lists_numbers_by_size(page, service, table):
    space = {"optimizer.learning_rate": [0.1], "regularization.l2": [0.3, 0.15]}
    base = LINEAR | {"dataset_id": table, "target": "churned"}
    posted = service.post("/v1/sweeps", {"base": base, "search": {"type": "grid", "space": space}})
    visit(page, service, f"sweeps/{posted['id']}")
    expect(panel(page, "Log loss by setting").locator(".key")).to_have_text(
        ["regularization.l2 0.15", "regularization.l2 0.3"]
    )


def test_a_sweep_is_repeated_as_it_was_posted(page, service, sweep):
    visit(page, service, f"sweeps/{sweep.id}")
    with page.expect_request("**/sweeps?validate_only=true*") as checked:
        page.get_by_text("Edit and rerun").click()
    assert checked.value.post_data_json == sweep.request


def test_a_capacity_search_shows_its_fit_and_names_one_trial(page, service, table):
    # So wide a tolerance that the smallest network will do, though a larger one scores better.
    search = {"type": "capacity", "space": {"network.hidden": [[1], [2], [4]]}, "tolerance": 1}
    base = LINEAR | {"dataset_id": table, "target": "churned", "network": {"type": "mlp"}}
    sweep = service.wait(service.post("/v1/sweeps", {"base": base, "search": search})["id"])
    trials = service.all(f"/v1/sweeps/{sweep['id']}/trials")
    assert min(trial["score"] for trial in trials) < sweep["best"]["score"]

    visit(page, service, f"sweeps/{sweep['id']}")
    score = number(sweep["best"]["score"])
    expect(tile(page, "Log loss · chosen")).to_have_text(score)
    expect(panel(page, "Trials").locator("td:has(.tag)")).to_have_text([f"{score}chosen"])
    expect(panel(page, "Size and rows")).to_contain_text("1 hidden unit will do")
    expect(panel(page, "Size and rows")).to_contain_text(percent(sweep["capacity"]["r2"]))
    expect_drawn(page, "Size and rows", "series-2", 0.5)


def test_with_class_weights_the_trials_show_what_ranks_them_and_the_tile_a_jobs_score(
    page, service, table, client
):
    base = LINEAR | {"dataset_id": table, "target": "churned", "class_weights": "balanced"}
    search = {"type": "grid", "space": {"epochs": [1, 20]}}
    sweep = service.wait(service.post("/v1/sweeps", {"base": base, "search": search})["id"])
    first, second = client.sweeps.trials(sweep["id"])
    assert first.weighted_score < second.weighted_score
    reported = service.get(f"/v1/models/{sweep['model_id']}")["metrics"]["validation"]["log_loss"]
    assert first.score == sweep["best"]["score"] == pytest.approx(reported, rel=1e-4)

    visit(page, service, f"sweeps/{sweep['id']}")
    expect(tile(page, "Log loss · best")).to_have_text(number(first.score))
    trials = panel(page, "Trials")
    expect(trials).to_contain_text("Log loss with class weights")
    expect(trials.locator("td:has(.tag.good)")).to_have_text([f"{number(first.weighted_score)}best"])


def test_a_stopped_trial_looks_unfinished_and_is_not_the_best(page, service, table):
    base = LINEAR | {"dataset_id": table, "target": "churned"}
    search = {"type": "grid", "space": {"epochs": [1, 10_000_000]}}
    path = f"sweeps/{service.post('/v1/sweeps', {'base': base, 'search': search})['id']}"
    until(lambda: service.get(f"/v1/{path}")["timings"]["train"] > 0.2)
    visit(page, service, path)
    button(page, "Stop and keep").click()
    expect_status(page, "Succeeded")

    stopped, finished = service.all(f"/v1/{path}/trials")
    assert (stopped["status"], finished["status"]) == ("stopped", "succeeded")
    assert stopped["score"] < finished["score"]
    sweep = service.get(f"/v1/{path}")
    assert sweep["best"]["number"] == finished["number"]
    judged = service.get(f"/v1/models/{sweep['model_id']}")["metrics"]["validation"]
    assert judged["log_loss"] == pytest.approx(finished["score"], rel=1e-4)
    expect(panel(page, "Trials").locator("td:first-child")).to_have_text(
        [f"{number(finished['score'])}best", f"{number(stopped['score'])}unfinished"]
    )
    expect(tile(page, "Trials")).to_have_text("1 / 2")
    expect(panel(page, "Log loss by setting")).to_contain_text("Not plotted: 1 trial")
