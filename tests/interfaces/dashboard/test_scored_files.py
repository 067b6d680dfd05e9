"""The dashboard gives back the kind of file that was dropped, and its owner's spreadsheet opens it."""

import csv
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect
from python_calamine import CalamineWorkbook

from tests.harness import succeeded
from tests.interfaces.dashboard.pages import button, field, refusals, visit
from tests.interfaces.samples import LINEAR
from tests.service.servers import program

pytestmark = pytest.mark.slow

CASES = Path(__file__).parents[2] / "tables" / "cases"
# LibreOffice's options for reading CSV: the separator's code, the quote's, UTF-8, the first line, the
# columns' formats, and the language by which numbers are read.
SETTINGS = {"kept_cells.csv": "44,34,76,1,,1033", "kept_cells_german.csv": "59,34,76,1,,1031"}


@pytest.fixture(scope="module")
def model(service):
    """It predicts a price of ten times the `size`."""
    dataset = service.upload(CASES / "size_train.csv")["id"]
    return service.train(dataset_id=dataset, target="price", **LINEAR)["model_id"]


def scored(page, service, model, upload):
    """Gives the page a file, and saves its download in the current folder."""
    visit(page, service, f"models/{model}")
    page.locator(".dropzone input").set_input_files(upload)
    expect(page.get_by_role("article", name=upload.name)).to_be_visible()
    with page.expect_download() as download:
        button(page, "Download the predictions").click()
    download.value.save_as(path := Path(download.value.suggested_filename).absolute())
    return path


def opened(paths, settings=None):
    """The rows of each file, with the values that LibreOffice has made of its cells."""
    command = [
        program("soffice"),
        f"-env:UserInstallation={Path('profile').absolute().as_uri()}",
        "--headless",
    ]
    command += [f"--infilter=CSV:{settings}"] if settings else []
    subprocess.run([*command, "--convert-to", "ods", "--outdir", "opened", *paths], check=True, timeout=300)
    workbooks = (CalamineWorkbook.from_path(f"opened/{path.stem}.ods") for path in paths)
    return [workbook.get_sheet_by_index(0, load_merged_cells=False).to_python() for workbook in workbooks]


def assert_scored(download, upload):
    header, *rows = download
    width = len(upload[0])
    assert [row[:width] for row in download] == upload
    assert header[width:] == ["value", "lower", "upper"]
    for row in rows:
        assert [type(cell) for cell in row[width:]] == [float] * 3
        assert row[width] == pytest.approx(10 * row[header.index("size")], abs=2)


@pytest.mark.parametrize("name", SETTINGS)
def test_libreoffice_opens_the_download_with_the_uploads_settings(page, service, model, name):
    upload = CASES / name
    download = scored(page, service, model, upload)
    assert download.name == f"{upload.stem}-predictions.csv"
    assert_scored(*opened([download, upload], SETTINGS[name]))

    # A spreadsheet reads `5.10` as 5.1 in both files, so the characters are compared too.
    delimiter = chr(int(SETTINGS[name].split(",")[0]))
    saved, written = (
        list(csv.reader(path.read_text("utf-8-sig").splitlines(), delimiter=delimiter))
        for path in (download, upload)
    )
    assert [row[:-3] for row in saved] == written


def test_a_workbook_and_a_parquet_file_come_back_as_such(page, service, model):
    frame = pd.DataFrame({"id": ["007", "5.10", "-"], "size": [2.5, 3.5, 4.5]})
    frame["day"] = pd.date_range("2024-02-28 08:45", periods=3, unit="us")

    frame.to_excel(upload := Path("sizes.xlsx").absolute(), index=False, engine="openpyxl")
    download = scored(page, service, model, upload)
    assert download.name == "sizes-predictions.xlsx"
    assert_scored(*opened([download, upload]))

    frame.to_parquet(upload := Path("sizes.parquet").absolute())
    download = scored(page, service, model, upload)
    assert download.name == "sizes-predictions.parquet"
    pd.testing.assert_frame_equal(pd.read_parquet(download)[list(frame)], frame)


def test_a_jobs_page_gives_a_workbook_back_with_its_predictions(page, service, model):
    frame = pd.DataFrame({"id": ["007", "008"], "size": [2.5, 3.5], "note": ["Größe", "ok"]})
    frame.to_excel(upload := Path("new sizes.xlsx").absolute(), index=False, engine="openpyxl")
    visit(page, service, f"jobs/{service.get(f'/v1/models/{model}')['job_id']}")
    page.locator(".dropzone input").set_input_files(upload)
    with page.expect_download() as download:
        button(page, "Download the predictions").click()
    assert download.value.suggested_filename == "new-sizes-predictions.xlsx"
    download.value.save_as("scored.xlsx")
    workbooks = map(CalamineWorkbook.from_path, ("scored.xlsx", upload))
    assert_scored(*(each.get_sheet_by_index(0, load_merged_cells=False).to_python() for each in workbooks))


def test_a_header_in_capitals_comes_back_so_with_rows_or_without(page, service, model):
    Path("none.csv").write_text("SIZE,other\n")
    for upload, rows in ((CASES / "header_in_capitals.csv", 2), (Path("none.csv").absolute(), 0)):
        header, *lines = scored(page, service, model, upload).read_text("utf-8-sig").splitlines()
        assert header.startswith("SIZE,other,value")
        assert len(lines) == rows
        expect(page.get_by_role("article", name=upload.name).get_by_role("alert")).to_have_count(0)


def test_a_job_says_how_many_rows_it_used(page, service):
    dataset = service.upload((CASES / "size_train.csv").read_text() + "1.5,\n2.5,\n")
    job = service.train(dataset_id=dataset["id"], target="price", **LINEAR)
    visit(page, service, f"jobs/{job['id']}")
    said = f"Read {dataset['rows']} rows and used {dataset['rows'] - 2}, leaving out 2 without a target."
    expect(page.get_by_text(said)).to_be_visible()


def months(name):
    """Saves a workbook with a sheet for each month, and gives its path and each month's sizes."""
    sizes = {"May": [2.5, 3.5], "June": [1.5, 4.5, 5.5]}
    with pd.ExcelWriter(upload := Path(name).absolute(), engine="openpyxl") as workbook:
        for month, size in sizes.items():
            pd.DataFrame({"month": month, "size": size}).to_excel(workbook, sheet_name=month, index=False)
    return upload, sizes


def switch_elsewhere(page, service, name, sheet):
    # A request that is still under way would notice the change before the test's own step does.
    expect(page.locator(".loading")).to_have_count(0)
    dataset = next(each for each in service.all("/v1/datasets") if each["name"] == name)
    succeeded(service.http.patch(f"/v1/datasets/{dataset['id']}", json={"sheet": sheet}))


def test_a_sheet_that_was_chosen_elsewhere_is_shown_before_it_is_downloaded(page, service, model):
    upload, sizes = months("shared.xlsx")
    scored(page, service, model, upload)
    downloads = []
    page.on("download", lambda download: downloads.append(download))
    switch_elsewhere(page, service, upload.name, "June")

    button(page, "Download the predictions").click()
    expect(page.get_by_text("Nothing was downloaded")).to_be_in_viewport()
    report = page.get_by_role("article", name=upload.name)
    expect(report).to_contain_text("Read sheet “June”")
    expect(report).to_be_focused()
    expect(page.get_by_label("A table from before")).to_contain_text("shared.xlsx (3 rows")
    assert refusals(page) == {"409"}
    with page.expect_download():
        button(page, "Download the predictions").click()
    (download,) = downloads
    assert pd.read_excel(download.path(), engine="openpyxl")["size"].tolist() == sizes["June"]


def test_each_control_of_a_report_follows_a_sheet_that_was_chosen_elsewhere(page, service, model):
    with pd.ExcelWriter(upload := Path("sales.xlsx").absolute(), engine="openpyxl") as workbook:
        for shop, rows in ("north", 30), ("south", 40):
            sales = pd.DataFrame({"shop": shop, "size": range(rows), "price": range(0, 10 * rows, 10)})
            sales.to_excel(workbook, sheet_name=shop, index=False)
        pd.DataFrame({"age": [31, 45], "hours": [20, 40]}).to_excel(workbook, sheet_name="staff", index=False)
    scored(page, service, model, upload)
    report = page.get_by_role("article", name=upload.name)

    switch_elsewhere(page, service, upload.name, "south")
    report.get_by_label("Segment by").select_option("shop")
    expect(report.get_by_role("region", name="By segment")).to_contain_text("south")

    switch_elsewhere(page, service, upload.name, "staff")
    field(report, "Another sheet").fill("north")
    button(report, "Read it").click()
    expect(report).to_contain_text("It lacks 1 column")
    assert refusals(page) == {"409"}

    menu = page.get_by_label("A table from before")
    listed = menu.get_by_role("option", name="sales.xlsx (2 rows").get_attribute("value")
    switch_elsewhere(page, service, upload.name, "north")
    menu.select_option(listed)
    expect(report).to_contain_text("predictions for all 30 rows")


def test_of_several_sheets_it_names_the_one_that_it_read_and_reads_another(page, service, model):
    upload, sizes = months("months.xlsx")
    first = pd.read_excel(scored(page, service, model, upload), engine="openpyxl")
    assert first["size"].tolist() == sizes["May"]
    report = page.get_by_role("article", name=upload.name)
    expect(report.get_by_label("Notes").first).to_have_text(re.compile("Read sheet .May.+June"))
    expect(report).to_contain_text("Only this part of your file")

    field(report, "Another sheet").fill("July")
    button(report, "Read it").click()
    expect(report.get_by_role("alert")).to_contain_text("There is no sheet")
    assert refusals(page) == {"422"}
    field(report, "Another sheet").fill("June")
    button(report, "Read it").click()
    expect(report).to_contain_text("Read sheet “June”")
    with page.expect_download() as download:
        button(page, "Download the predictions").click()
    assert pd.read_excel(download.value.path(), engine="openpyxl")["size"].tolist() == sizes["June"]
