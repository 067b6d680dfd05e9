"""No file that is dropped vanishes without a word."""

import re

import pytest
from playwright.sync_api import expect

from tests.interfaces.dashboard.pages import drop, held, refusals, visit

pytestmark = pytest.mark.slow


TABLE = "a,b\n1,2\n3,4\n"
NO_TABLE = "%PDF-1.4"


def test_files_that_are_dropped_together_each_get_a_line(page, service):
    visit(page, service, "sweeps")
    drop(page, {"first.csv": TABLE, "second.pdf": NO_TABLE})
    expect(page.get_by_text("first.csv is uploaded")).to_be_visible()
    expect(page.get_by_text("second.pdf was not uploaded")).to_be_visible()
    assert refusals(page) == {"422"}


def test_a_file_that_is_dropped_during_an_upload_gets_its_own_line(page, service):
    visit(page, service, "data")
    with held(page, "POST", "**/v1/datasets") as arrived:
        drop(page, {"first.csv": TABLE})
        arrived()
        drop(page, {"second.csv": TABLE})
        expect(page.get_by_text("second.csv is uploaded")).to_be_visible()
    page.get_by_text("first.csv is uploaded").get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("first.csv")


def test_an_upload_that_fails_after_leaving_the_page_says_so(page, service):
    visit(page, service, "data")
    with held(page, "POST", "**/v1/datasets") as arrived:
        drop(page, {"report.pdf": NO_TABLE})
        arrived()
        page.get_by_role("link", name="Sweeps").click()
        expect(page.locator("h1")).to_have_text("Sweeps")
    expect(page.locator("#toasts")).to_contain_text(re.compile("report.pdf was not uploaded.*not a table"))
    assert refusals(page) == {"422"}
