"""The form asks what the model is for, and says truly how its score will be judged."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.interfaces.dashboard.pages import button, drop, expect_status, field, shown_id, visit
from tests.interfaces.dashboard.test_form import open_form, posted

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parents[2]
# Whether a customer left is a coin flip, and all of a customer's rows share it.
REPEATED_CUSTOMERS = TESTS / "service" / "cases" / "repeated_customers.csv"
SHUFFLED_DAYS = TESTS / "models" / "cases" / "shuffled_days.csv"
GROUPS, DATES = "New customers, known by", "Later dates, in"


def judging(page):
    return field(page, "How it is judged")


def test_a_newcomer_gets_an_honest_score_on_repeat_customers(page, service):
    visit(page, service, "")
    drop(page, {"visits.csv": REPEATED_CUSTOMERS.read_text()})
    field(page, "Column to predict").select_option("left")
    expect(judging(page)).to_contain_text("for a new customer: all the rows of one customer are held out")
    expect(judging(page)).to_contain_text("The service chose customer by itself")
    button(page, "Train").click()
    id = shown_id(page, "jobs")
    expect_status(page, "Succeeded")
    job = service.job(id)
    assert job["spec"]["validation"]["group_by"] == "customer"
    assert job["result"]["metrics"]["validation"]["accuracy"] < 0.7


def test_groups_are_chosen_from_a_list_that_never_has_the_target(page, service, table):
    open_form(page, service, table)
    expect(judging(page)).to_contain_text("held out at random")
    expect(field(page, GROUPS).locator("option")).to_have_text(
        ["Automatic (none)", "customer_id", "plan", "months", "spent"]
    )
    expect(field(page, DATES).locator("option")).to_have_count(3)
    field(page, GROUPS).select_option("months")
    expect(judging(page)).to_contain_text("for a new months")
    expect(judging(page)).not_to_contain_text("by itself")
    expect(field(page, "Use months")).not_to_be_checked()
    assert posted(page, service)["request"]["validation"] == {"group_by": "months"}

    page.get_by_text("Edit and rerun").click()
    expect(field(page, GROUPS)).to_have_value("months")
    field(page, "Column to predict").select_option("months")
    expect(field(page, GROUPS)).to_have_value("")
    assert "validation" not in posted(page, service)["request"]


def test_later_dates_are_found_or_chosen_with_a_horizon(page, service):
    open_form(page, service, service.upload(SHUFFLED_DAYS)["id"], "sales")
    expect(judging(page)).to_contain_text("for a later day")
    expect(judging(page)).to_contain_text("The service chose day by itself")
    field(page, DATES).select_option("day")
    field(page, "How far ahead").fill("4")
    field(page, "Unit of how far ahead").select_option("weeks")
    expect(judging(page)).to_contain_text("judged on the last 4 weeks")
    job = posted(page, service)
    assert job["request"]["validation"] == {"order_by": "day", "horizon": "P4W"}

    page.get_by_text("Edit and rerun").click()
    expect(field(page, "How far ahead")).to_have_value("4")
    assert posted(page, service)["request"] == job["request"]


def test_an_answer_is_not_dropped_when_no_rows_are_held_out(page, service, table):
    open_form(page, service, table)
    page.get_by_text("Advanced").click()
    page.get_by_label("None (null)").check()
    expect(judging(page)).to_contain_text("No rows are held out")
    field(page, GROUPS).select_option("plan")
    expect(field(page, GROUPS).locator("+ .fault")).to_contain_text("needs held-out rows")


def test_a_sweep_is_described_by_its_own_plan(page, service, table):
    open_form(page, service, table)
    expect(judging(page)).to_contain_text("folds")
    field(page, "Search for better settings").select_option("grid")
    expect(page.locator(".facts dt:text-is('Trials') + dd")).to_have_text("9")
    button(page, "Remove").last.click()
    field(page, "Setting").select_option("network.type")
    field(page, "values of network.type").fill("tabular, mlp")
    page.keyboard.press("Enter")
    expect(page.locator(".facts dt:text-is('Trials') + dd")).to_have_text("2")
    expect(judging(page)).to_contain_text("about 20% are held out at random")
