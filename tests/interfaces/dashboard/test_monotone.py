"""The form's menus for `monotone`."""

import pytest
from playwright.sync_api import expect

from tests.interfaces.dashboard.pages import field, refusals, visit
from tests.interfaces.dashboard.test_form import open_form, posted

pytestmark = pytest.mark.slow


def test_a_direction_is_shown_in_the_plan_posted_and_repeated(page, service, own_table):
    open_form(page, service, own_table)
    expect(field(page, "Effect of churned")).to_have_count(0)
    field(page, "Effect of months").select_option("decreasing")
    expect(page.locator(".facts")).to_contain_text("decreasing in months")
    job = posted(page, service)
    assert job["spec"]["monotone"] == {"months": "decreasing"}

    visit(page, service, f"data/{own_table}?like={job['id']}")
    expect(field(page, "Effect of months")).to_have_value("decreasing")
    field(page, "Use months").uncheck()
    expect(page.locator(".fault")).to_contain_text("not an input")
    field(page, "Effect of months").select_option("any")
    expect(page.locator(".fault")).to_have_count(0)
    assert refusals(page) == {"422"}
