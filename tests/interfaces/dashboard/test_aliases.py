"""Aliases move while pages are open, and no page acts on what is no longer true."""

import pytest
from playwright.sync_api import expect

from tests.interfaces.dashboard.pages import button, drop, field, held, panel, refusals, visit
from tests.interfaces.dashboard.tables import customers
from tests.interfaces.samples import LINEAR

pytestmark = pytest.mark.slow

ALIAS = "/v1/aliases/live"
POLL = "**/v1/aliases?*"


@pytest.fixture(scope="module")
def models(service, table):
    names = ("March", "April", "May")
    return [
        service.train(name=name, dataset_id=table, target="churned", **LINEAR)["model_id"] for name in names
    ]


@pytest.fixture(autouse=True)
def promote(service, models):
    """The alias has stood for March's model, and now stands for April's. This moves it."""

    def move(model):
        service.put(ALIAS, {"model_id": model, "force": True})

    move(models[0])
    move(models[1])
    yield move
    service.http.delete(ALIAS)


def test_a_rollback_from_a_stale_page_refreshes_it_and_names_both_models(page, service, models, promote):
    _, april, may = models
    visit(page, service, f"models/{april}")
    expect(button(page, "Roll back")).to_be_visible()
    with held(page, "GET", POLL) as arrived:
        arrived()
        promote(may)
        with page.expect_event("dialog") as asked:
            button(page, "Roll back").click()
    assert "has just been moved" in asked.value.message
    assert f"from “May” ({may}) to “April” ({april})" in asked.value.message
    expect(panel(page, "Name it")).to_contain_text("live stands for the model before again")
    assert service.get(ALIAS)["model_id"] == april


def test_a_move_after_the_question_refuses_the_rollback(page, service, models, promote):
    visit(page, service, f"models/{models[1]}")
    with held(page, "POST", "**/rollback?*") as arrived:
        button(page, "Roll back").click()
        arrived()
        promote(models[2])
    expect(page.locator("#toasts")).to_contain_text(f"but it points at {models[2]}")
    expect(button(page, "Roll back")).to_have_count(0)
    assert service.get(ALIAS)["model_id"] == models[2]
    assert refusals(page) == {"409"}


def test_a_promotion_replaces_only_the_model_that_the_page_showed(page, service, models, promote):
    march, april, may = models
    visit(page, service, f"models/{march}")
    field(page, "Name").fill("live")
    expect(panel(page, "Name it")).to_contain_text(april)
    with held(page, "PUT", "**/aliases/live") as arrived:
        button(page, "Promote this model").click()
        arrived()
        promote(may)
    expect(field(page, "Refusal")).to_contain_text("changed elsewhere")
    expect(panel(page, "Name it")).to_contain_text(may)
    assert refusals(page) == {"409"}

    button(page, "Promote this model").click()
    expect(panel(page, "Name it")).to_contain_text("live stands for this model")
    promote(april)
    expect(panel(page, "Name it")).not_to_contain_text("live stands for this model")


def test_a_rollback_at_the_aliass_address_shows_the_new_model_and_the_warnings(
    page, service, models, promote, months_job
):
    promote(months_job["model_id"])
    visit(page, service, "models/live")
    button(page, "Roll back").click()
    expect(page.locator("h1")).to_have_text("April")
    expect(field(page, "Warnings").first).to_contain_text(f"{models[1]} is a classification")
    with page.expect_request(f"**/models/{models[1]}/predict"):
        button(page, "Predict").click()

    field(page, "months").fill("7")
    promote(models[2])
    expect(page.get_by_text("The name live now stands for “May”")).to_be_visible()
    expect(field(page, "months")).to_have_value("7")
    button(page, "Show the new model").click()
    expect(page.locator("h1")).to_have_text("May")


def test_an_open_history_stays_open_as_it_grows(page, service, models, promote):
    visit(page, service, "models")
    row = page.get_by_role("row").filter(has=page.get_by_role("link", name="live", exact=True))
    history = row.locator("details")
    history.get_by_text("2 changes").click()
    promote(models[2])
    expect(history.get_by_role("listitem")).to_have_count(3)
    expect(history).to_have_attribute("open", "")


@pytest.mark.usefixtures("own_table")
def test_a_file_that_was_just_dropped_can_be_the_test(page, service, models):
    visit(page, service, f"models/{models[2]}")
    field(page, "Name").fill("live")
    options = field(page, "Only if it is better on").locator("option")
    expect(options.filter(has_text="customers.csv").first).to_be_attached()
    drop(page, {"just-now.csv": customers(seed=5)})
    expect(options.filter(has_text="just-now.csv")).to_have_count(1)


def test_a_name_that_cannot_be_one_is_told_why(page, service, models):
    visit(page, service, f"models/{models[2]}")
    for name, reason in {"a/b": "'a/b' cannot be an alias", "..": "starts with a letter"}.items():
        field(page, "Name").fill(name)
        button(page, "Name it").click()
        expect(panel(page, "Name it")).to_contain_text(reason)
    assert refusals(page) == {"422"}


def test_a_button_that_ignores_presses_says_so_and_keeps_the_focus(page, service, models):
    visit(page, service, f"models/{models[2]}")
    field(page, "Name").fill("a/b")
    with held(page, "PUT", "**/aliases/*") as arrived:
        button(page, "Name it").click()
        arrived()
        expect(button(page, "Name it")).to_be_disabled()
        expect(button(page, "Name it")).to_be_focused()
    expect(button(page, "Name it")).to_be_enabled()
    assert refusals(page) == {"422"}


def test_an_errors_toast_goes_with_its_page_or_its_cause(page, service, models):
    toasts = page.locator("#toasts")
    visit(page, service, f"models/{models[1]}")
    button(page, "Delete").click()
    expect(toasts).to_contain_text("points at this model")
    assert refusals(page) == {"409"}
    page.goto(f"{service.url}/#/models/{models[0]}")
    expect(page.locator("h1")).to_have_text("March")
    expect(toasts).to_be_empty()

    # An answer that is still on its way would take the toast back, whether a panel's or a poll's.
    expect(page.locator(".loading")).to_have_count(0)
    page.route("**/v1/**", lambda route: route.abort())
    expect(page.locator("#offline")).to_be_visible()
    button(page, "Delete").click()
    expect(toasts).to_contain_text("does not answer")
    page.unroute_all()
    expect(toasts).to_be_empty()
    page.errors[:] = [error for error in page.errors if "ERR_FAILED" not in error]
