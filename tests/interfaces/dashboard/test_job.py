"""A job's page, while it trains and after."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.harness import PENGUINS, until
from tests.interfaces.dashboard.figures import percent
from tests.interfaces.dashboard.pages import (
    button,
    drop,
    expect_drawn,
    expect_status,
    field,
    panel,
    refusals,
    visit,
)
from tests.interfaces.samples import DIVERGING, ENDLESS, LINEAR

pytestmark = pytest.mark.slow


def test_from_a_dropped_file_to_a_live_curve_a_prediction_and_a_download(page, service):
    visit(page, service, "")
    drop(page, {"penguins.csv": PENGUINS.read_text()})
    expect(page.get_by_text("344 rows · 8 columns")).to_be_visible()
    expect(page.get_by_label("Type of island")).to_have_value("category")
    expect(page.get_by_label("Warnings")).to_have_count(0)

    page.get_by_label("Column to predict").select_option("species")
    expect(page.locator(".facts")).to_contain_text("classification")
    page.get_by_text("Advanced").click()
    page.get_by_label("network type").select_option("mlp")
    page.get_by_label("optimizer type").select_option("sgd")
    page.get_by_label("Use my own list").check()
    typed = {
        "network hidden": "[]",
        "optimizer learning rate": "1e-3",
        "batch size": "1",
        "epochs": "10000000",
    }
    for name, text in typed.items():
        field(page, name).fill(text)
    button(page, "Train").dblclick()

    expect_status(page, "Running")
    id = page.url.split("/")[-1]
    try:
        assert [job["id"] for job in service.get("/v1/jobs", status="running")["data"]] == [id]
        assert service.get("/v1/jobs", status="queued")["data"] == []
        curves = page.locator("[data-epochs]")
        expect(curves).not_to_have_attribute("data-epochs", re.compile(r"^\d$"))
        expect(curves).not_to_have_attribute("data-epochs", curves.get_attribute("data-epochs"))
        expect_drawn(page, "Loss", "series-1", 0.7)
        button(page, "Pause").click()
        expect_status(page, "Paused")
        expect(curves).to_have_attribute("data-epochs", str(service.job(id)["progress"]["epoch"]))
        button(page, "Resume").click()
        expect_status(page, "Running")
        button(page, "Stop and keep").click()
        expect_status(page, "Succeeded")
    finally:
        service.http.post(f"/v1/jobs/{id}/cancel")
    job = service.job(id)
    assert (job["spec"]["optimizer"]["learning_rate"], job["spec"]["callbacks"]) == (0.001, [])

    cells = [
        str(count) for row in job["result"]["metrics"]["validation"]["confusion_matrix"] for count in row
    ]
    expect(panel(page, "Confusion matrix").locator("td[class]")).to_have_text(cells)
    row = {"island": "Biscoe", "bill_length_mm": 46.1, "bill_depth_mm": 13.2, "flipper_length_mm": 211}
    row |= {"body_mass_g": 4500, "sex": None, "year": 2007}
    for column, value in row.items():
        control = field(panel(page, "Try a prediction"), column)
        enter = control.select_option if column in ("island", "sex") else control.fill
        enter(str(value or ""))
    button(page, "Predict").click()
    [expected] = service.predict(job["model_id"], rows=[row])
    expect(page.locator(".verdict b")).to_have_text(expected["label"])
    expect(page.locator(".answer dd").first).to_have_text(percent(max(expected["probabilities"].values())))

    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Keras").click()
    assert download.value.suggested_filename == "species.keras"
    assert Path(download.value.path()).read_bytes() == service.download(job["model_id"])


@pytest.fixture(scope="module")
def bold_job(service, penguins):
    spec = LINEAR | {"callbacks": [{"type": "bold_driver"}], "epochs": 12_000}
    return service.train(name="bold", dataset_id=penguins, target="body_mass_g", **spec)


def test_a_long_regression_shows_every_epoch_its_undos_its_fit_and_its_surface(page, service, bold_job):
    history = service.history(bold_job["id"])
    assert len(history) > 10_000
    visit(page, service, f"jobs/{bold_job['id']}")
    undone = sum(entry["rejected"] for entry in history)
    expect(panel(page, "Learning rate")).to_contain_text(f"{undone:,} epochs undone")
    for chart in ("Learning rate", "Loss"):
        expect_drawn(page, chart, "bad", 0.02)
    expect_drawn(page, "Gradient norms", "series-3", 0.7)
    expect_drawn(page, "Predicted against actual", "series-0", 0.3)

    panel(page, "Loss").locator("plot-area").press("End")
    tip = panel(page, "Loss").locator(".tip")
    expect(tip).to_contain_text(f"Epoch {len(history):,}")
    expect(tip).to_contain_text(f"validation{history[-1]['validation_loss']:.4g}")

    button(page, "Compute").click()
    expect(page.get_by_role("img", name="Contours of the objective")).to_be_visible()
    [surface] = service.get(f"/v1/models/{bold_job['model_id']}/surfaces")["data"]
    lowest = min(map(min, surface["result"]["objective"]))
    expect(panel(page, "Error surface").locator(".legend")).to_contain_text(f"{lowest:.4g}")


def test_a_finished_job_leads_with_what_an_analyst_needs(page, service, churn_job):
    visit(page, service, f"jobs/{churn_job['id']}")
    judged = churn_job["result"]["metrics"]["validation"]
    expect(page.locator(".summary")).to_contain_text(
        f"right for {percent(judged['accuracy'])} of {judged['rows']} rows"
    )
    order = ["Use it on a file", "Threshold", "Try a prediction", "Loss", "Gradient norms", "Error surface"]
    tops = [panel(page, name).bounding_box()["y"] for name in order]
    assert tops == sorted(tops)
    expect(panel(page, "Use it on a file")).to_be_in_viewport()


def test_a_stop_that_waits_for_a_worker_says_so(page, service, penguins):
    ids = [service.submit(dataset_id=penguins, target="species", **ENDLESS)["id"]]
    try:
        until(lambda: service.job(ids[0])["checkpoint_epoch"])
        service.post(f"/v1/jobs/{ids[0]}/pause")
        ids.append(service.submit(dataset_id=penguins, target="species", **ENDLESS)["id"])
        until(lambda: service.job(ids[1])["status"] == "running")
        visit(page, service, f"jobs/{ids[0]}")
        button(page, "Stop and keep").click()
        expect_status(page, "Stopping")
        expect(page.get_by_label("State")).to_contain_text("waits for a worker")
        expect(button(page, "Pause")).to_have_count(0)
        service.post(f"/v1/jobs/{ids[1]}/cancel")
        expect_status(page, "Succeeded")
    finally:
        for id in ids:
            service.http.post(f"/v1/jobs/{id}/cancel")


def test_a_job_that_blew_up_at_once_has_no_empty_chart(page, service, penguins):
    failed = service.wait(service.submit(dataset_id=penguins, **DIVERGING | {"batch_size": 1})["id"])
    visit(page, service, f"jobs/{failed['id']}")
    expect(panel(page, "Learning rate")).to_be_visible()
    expect(panel(page, "Loss")).to_be_hidden()
    expect(panel(page, "Gradient norms")).to_be_hidden()


def test_failed_cancelled_and_missing_things_say_so(page, service, penguins):
    failed = service.wait(service.submit(dataset_id=penguins, **DIVERGING)["id"])
    visit(page, service, f"jobs/{failed['id']}")
    expect(page.locator(".callout.bad")).to_contain_text(failed["error"]["detail"].replace("`", ""))
    button(page, "Delete").click()
    expect(page.locator("h1")).to_have_text("Jobs")
    visit(page, service, f"jobs/{failed['id']}")
    expect(page.locator("main")).to_contain_text("There is no job")

    visit(page, service, f"jobs/{service.submit(dataset_id=penguins, target='species', **ENDLESS)['id']}")
    button(page, "Cancel").click()
    expect_status(page, "Cancelled")

    drop(page, {"report.pdf": "%PDF-1.4"})
    expect(page.locator(".callout.bad")).to_contain_text("not a table")
    assert refusals(page) == {"404", "422"}
