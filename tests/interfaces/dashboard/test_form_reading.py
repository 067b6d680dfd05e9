"""The form never trains on another reading of the table than the person has seen."""

import subprocess

import pytest
from playwright.sync_api import expect

from tests.interfaces.dashboard.pages import button, field, panel, refusals, visit
from tests.interfaces.dashboard.test_form import jobs_on, open_form, posted
from tests.interfaces.samples import LINEAR
from tests.service.servers import program
from tests.service.workbooks import SHEETS, regions

pytestmark = pytest.mark.slow


@pytest.fixture
def workbook(service):
    return service.upload(regions(), "regions.xlsx", sheet="north")["id"]


def change(service, dataset_id, **options):
    service.http.patch(f"/v1/datasets/{dataset_id}", json=options).raise_for_status()


def switch_sheet(page, sheet):
    page.get_by_text("How to read it").click()
    field(page, "sheet").fill(sheet)
    page.keyboard.press("Enter")
    expect(page.locator(".page-head")).to_contain_text(f"{SHEETS[sheet]} rows")


@pytest.mark.parametrize(
    ("answer", "sheet"), [("Read it as before", "north"), ("Use it as it is now", "south")]
)
def test_a_rerun_asks_which_sheet_once_the_table_has_been_switched(page, service, workbook, answer, sheet):
    open_form(page, service, workbook, "sales")
    first = posted(page, service)
    change(service, workbook, sheet="south")
    page.get_by_text("Edit and rerun").click()
    expect(page.locator(".changed-reading")).to_contain_text("The sheet was north, and is now south.")
    expect(button(page, "Train")).to_have_count(0)
    button(page, answer).click()
    job = posted(page, service)
    assert (job["request"], job["rows"]["used"]) == (first["request"], SHEETS[sheet])


def test_a_sweeps_rerun_asks_about_a_changed_type(page, service, workbook):
    search = {"type": "grid", "space": {"seed": [0, 1]}}
    sweep = service.post(
        "/v1/sweeps", {"base": {"dataset_id": workbook, "target": "sales"}, "search": search}
    )
    service.http.post(f"/v1/sweeps/{sweep['id']}/cancel")
    change(service, workbook, types={"price": "category"})
    visit(page, service, f"data/{workbook}?like={sweep['id']}")
    expect(page.locator(".changed-reading")).to_contain_text(
        "type of price was left to the reader, and is now category"
    )
    button(page, "Read it as before").click()
    expect(field(page, "Type of price")).to_have_value("number")


def test_a_form_in_a_second_tab_asks_before_it_trains_and_keeps_what_was_typed(page, service, workbook):
    open_form(page, service, workbook, "sales")
    with page.expect_response("**/jobs?validate_only=true*"):
        field(page, "Name").fill("mine")
        page.keyboard.press("Enter")
    change(service, workbook, sheet="south")
    button(page, "Train").click()
    expect(page.locator(".changed-reading")).to_contain_text("The sheet was north, and is now south.")
    assert jobs_on(service, workbook) == []
    button(page, "Use it as it is now").click()
    expect(field(page, "sheet")).to_have_value("south")
    job = posted(page, service)
    assert (job["spec"]["name"], job["rows"]["used"]) == ("mine", SHEETS["south"])
    assert refusals(page) == {"409"}


def test_sheets_can_be_switched_after_a_changed_type_and_a_ticked_id(page, service, workbook):
    open_form(page, service, workbook, "sales")
    field(page, "Use order_id").check()
    field(page, "Type of price").select_option("category")
    switch_sheet(page, "staff")
    assert posted(page, service)["spec"]["inputs"] == ["age", "hours"]


def test_a_column_of_years_becomes_those_years_and_its_menu_keeps_the_focus(page, service):
    lines = (f"{2007 + row % 3},{30 + row % 7},{row % 5}" for row in range(30))
    table = service.upload("\n".join(["year,age,y", *lines]))["id"]
    visit(page, service, f"data/{table}")
    menu = field(page, "Type of year")
    menu.focus()
    page.keyboard.press("d")
    expect(page.get_by_role("row").filter(has=menu)).to_contain_text("2007-01-01")
    expect(menu).to_be_focused()

    field(page, "Type of age").select_option("date")
    expect(page.locator(".refusal")).to_contain_text("should hold dates")
    expect(field(page, "Type of age")).to_have_value("number")
    assert refusals(page) == {"422"}


def test_a_jobs_charts_and_its_curl_command_never_use_another_sheet(page, service):
    table = service.upload(regions(), "regions.xlsx", sheet="staff")["id"]
    job = service.train(dataset_id=table, target="sales", **LINEAR)
    visit(page, service, f"jobs/{job['id']}")
    expect(panel(page, "Predictions over two inputs")).to_be_visible()
    expect(panel(page, "Try a prediction").locator(".verdict")).to_be_visible()
    assert refusals(page) == {"422"}, "It has too few rows for an interval"

    change(service, table, sheet="south")
    visit(page, service, f"jobs/{job['id']}")
    expect(page.locator("main")).to_contain_text("Its table is now read in another way")
    expect(panel(page, "Predictions over two inputs")).to_have_count(0)
    command = page.locator("details", has_text="The same job with curl").locator("pre").text_content()
    command = command.replace("curl", program("curl"), 1)
    assert "reading_changed" in subprocess.check_output(command, shell=True, text=True)
