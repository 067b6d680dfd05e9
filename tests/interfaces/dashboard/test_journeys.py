"""Whole jobs, from an empty service, with only a browser."""

import pytest
from playwright.sync_api import expect

from tests.harness import Api, Service
from tests.interfaces.dashboard.figures import number, percent
from tests.interfaces.dashboard.owners import keys
from tests.interfaces.dashboard.pages import (
    button,
    drop,
    expect_drawn,
    expect_status,
    field,
    panel,
    refusals,
    saved_predictions,
    shown_id,
    tile,
    visit,
)
from tests.interfaces.dashboard.tables import customers

pytestmark = pytest.mark.slow


@pytest.fixture
def page(own_page):
    return own_page


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("journeys")) as running:
        yield running


@pytest.fixture
def service(installation, page, request):
    """As a new owner finds it, with nothing in it. The page has that owner's key."""
    key = keys(installation.data_dir, "create", request.node.name)
    page.add_init_script(f"if (location.host) sessionStorage.setItem('bolddriver.key', '{key}')")
    return Api(installation.url, key)


def open_form(page, service):
    visit(page, service, "")
    expect(page.get_by_text("Train your first model")).to_be_visible()
    drop(page, {"customers.csv": customers()})
    field(page, "Column to predict").select_option("churned")


def train(page, service):
    button(page, "Train").click()
    id = shown_id(page, "jobs")
    expect_status(page, "Succeeded")
    return service.job(id)["model_id"]


def test_from_a_messy_file_to_a_scored_file_and_a_named_model(page, service):
    open_form(page, service)
    first = train(page, service)

    curves = service.get(f"/v1/models/{first}/curves")
    position, chosen = [each for each in enumerate(curves["thresholds"]) if each[1]["recall"] >= 0.9][-1]
    assert chosen["threshold"] < 0.5
    page.get_by_role("slider", name="Threshold").fill(str(position))
    trade_off = panel(page, "Threshold")
    expect(tile(trade_off, "Precision")).to_have_text(percent(chosen["precision"]))
    expect(tile(trade_off, "Recall")).to_have_text(percent(chosen["recall"]))
    expect(tile(trade_off, "Lift")).to_have_text(f"{number(chosen['lift'], 3)}×")
    expect_drawn(page, "Calibration", "series-0", 0.3)

    row = {"plan": "Basic", "months": "2", "spent": "1.200"}
    field(page, "plan").select_option(row["plan"])
    field(page, "months").fill(row["months"])
    field(page, "spent").fill(row["spent"])
    page.keyboard.press("Enter")
    [explained] = service.predict(first, rows=[row], explain=True, threshold=chosen["threshold"])
    column, amount = max(explained["contributions"].items(), key=lambda each: abs(each[1]))
    expect(panel(page, "Reasons").locator("dt").first).to_have_text(column)
    expect(panel(page, "Reasons").locator("dd").first).to_have_text(f"+{100 * amount:.1f} pts")

    drop(page, {"april.csv": customers(seed=1, inflation=3, with_answers=False)})
    expect(panel(page, "Drift").locator(".name").first).to_have_text("spent")
    expect(panel(page, "Drift")).to_contain_text("in 1 of 3 columns")
    expect(panel(page, "Score")).to_have_count(0)
    scored = saved_predictions(page, "april", f"-yes-from-{number(100 * chosen['threshold'], 3)}%")
    assert [line["customer_id"] for line in scored] == [f"C-{2000 + row}" for row in range(400)]
    assert all(
        (line["label"] == "yes") == (float(line["probability_yes"]) >= chosen["threshold"]) for line in scored
    )

    drop(page, {"may.csv": customers(seed=2)})
    expect(page.get_by_label("may.csv").get_by_text("No column has drifted")).to_be_visible()
    may = service.get("/v1/datasets")["data"][0]["id"]
    score = service.post(
        f"/v1/models/{first}/evaluate", {"dataset_id": may, "threshold": chosen["threshold"]}
    )
    expect(tile(panel(page, "Score"), "Accuracy")).to_have_text(percent(score["accuracy"]))

    field(page, "Name").fill("churn")
    button(page, "Name it").click()
    expect(panel(page, "Name it")).to_contain_text("churn stands for this model")
    assert service.get("/v1/aliases/churn")["model_id"] == first

    page.get_by_text("Edit and rerun").click()
    page.get_by_text("Advanced").click()
    field(page, "optimizer learning rate").fill("1e-6")
    worse = train(page, service)
    field(page, "Name").fill("churn")
    field(page, "Only if it is better on").select_option(may)
    assert page.errors == []
    button(page, "Promote this model").click()
    expect(field(page, "Refusal")).to_contain_text("Not promoted")
    assert refusals(page) == {"409"}

    field(page, "Only if it is better on").select_option("")
    button(page, "Promote this model").click()
    expect(button(page, "Roll back")).to_be_visible()
    assert service.get("/v1/aliases/churn")["model_id"] == worse
    page.get_by_role("link", name="Models", exact=True).click()
    expect(page.locator("h1")).to_have_text("Models")
    button(page, "Roll back").click()
    expect(page.get_by_role("link", name="churn", exact=True)).to_have_attribute("href", f"#/models/{first}")
    service.http.delete("/v1/aliases/churn").raise_for_status()


def test_a_time_budget_and_a_sweep_are_started_followed_and_stopped(page, service):
    open_form(page, service)
    field(page, "Time budget").fill("1")
    field(page, "Unit of time budget").select_option("hours")
    expect(page.locator(".facts")).to_contain_text("for 1 h")
    button(page, "Train").click()
    budgeted = shown_id(page, "jobs")
    expect(tile(page, "Time")).to_contain_text("/ 1 h")
    expect(tile(page, "Log loss so far")).to_be_visible()
    button(page, "Stop and keep").click()
    expect_status(page, "Succeeded")
    job = service.job(budgeted)
    assert job["spec"]["time_budget"] == 3600
    shares = [percent(candidate["share"]) for candidate in job["result"]["candidates"]]
    expect(panel(page, "What the model is made of").locator("b")).to_have_text(shares)

    page.get_by_role("link", name="Sweeps").click()
    page.get_by_role("link", name="Start a sweep").first.click()
    page.get_by_role("link", name="customers.csv").click()
    field(page, "Column to predict").select_option("churned")
    button(page, "Remove").last.click()
    page.get_by_text("Advanced").click()
    field(page, "network type").select_option("mlp")
    field(page, "network hidden").fill("[]")
    field(page, "epochs").fill("10.000.000")
    page.get_by_label("Use my own list").check()
    # The first trial converges, and the second never ends.
    field(page, "Setting").select_option("optimizer.type")
    field(page, "values of optimizer.type").fill("lbfgs, sgd")
    button(page, "Start the sweep").click()
    sweep = shown_id(page, "sweeps")
    expect(tile(page, "best so far").first).to_be_visible()
    button(page, "Stop and keep").click()
    expect_status(page, "Succeeded")
    stopped = service.get(f"/v1/sweeps/{sweep}")
    assert stopped["stop_reason"] == "stopped"
    expect(tile(page, "Log loss · best")).to_have_text(number(stopped["best"]["score"]))
    page.get_by_text("Use its model").click()
    expect(page.locator(".summary")).to_contain_text("It is right for")
