"""The dashboard in Chromium. The `page` fixture fails any test that logs a console error."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.harness import PENGUINS, Service, run, until
from tests.interfaces.samples import DIVERGING, ENDLESS, HOSTILE, LINEAR

pytestmark = pytest.mark.slow

DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
# The share of a canvas's pixel columns in which one of the style sheet's colours is drawn.
COVERED = """async (canvas, color) => {
  const wanted = (await import("./assets/charts/colors.js")).channels(`var(--${color})`);
  await new Promise(requestAnimationFrame);
  const { width, height } = canvas;
  const copy = new OffscreenCanvas(width, height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const { data } = copy.getImageData(0, 0, width, height);
  const columns = new Set();
  for (let n = 0; n < data.length; n += 4) {
    const matches = wanted.every((value, channel) => Math.abs(value - data[n + channel]) < 6);
    if (matches && data[n + 3] > 100) columns.add((n / 4) % width);
  }
  return columns.size / width;
}"""


def panel(page, name):
    return page.get_by_role("region", name=name, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def covered(page, name, color):
    return panel(page, name).locator("canvas").evaluate(COVERED, color)


def expect_status(page, status):
    expect(page.locator(".page-head .status")).to_have_text(status)


def visit(page, service, path):
    page.goto("about:blank")
    page.goto(f"{service.url}/#/{path}")
    expect(page.locator("h1")).to_be_attached()
    expect(page.locator(".loading")).to_have_count(0)


def refusals(page):
    """Chromium logs each 4xx, and this takes those out of the errors."""
    statuses = [found[1] for error in page.errors if (found := re.search(r"status of (4\d\d)", error))]
    page.errors[:] = [error for error in page.errors if "status of 4" not in error]
    return set(statuses)


def test_from_a_dropped_file_to_a_live_curve_a_prediction_and_a_download(page, service):
    visit(page, service, "")
    page.evaluate(DROP, ["penguins.csv", PENGUINS.read_text()])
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
    for field, text in typed.items():
        page.get_by_label(field, exact=True).fill(text)
    button(page, "Train").dblclick()

    expect_status(page, "Running")
    id = page.url.split("/")[-1]
    try:
        assert [job["id"] for job in service.get("/v1/jobs", status="running")["data"]] == [id]
        assert service.get("/v1/jobs", status="queued")["data"] == []
        curves = page.locator("[data-epochs]")
        expect(curves).not_to_have_attribute("data-epochs", re.compile(r"^\d$"))
        expect(curves).not_to_have_attribute("data-epochs", curves.get_attribute("data-epochs"))
        assert covered(page, "Loss", "series-1") > 0.7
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
        panel(page, "Try a prediction").get_by_label(column).fill(str(value or ""))
    page.keyboard.press("Enter")
    [expected] = service.predict(job["model_id"], rows=[row])
    expect(page.locator(".verdict b")).to_have_text(expected["label"])
    expect(page.locator(".answer dd").first).to_have_text(f"{max(expected['probabilities'].values()):.1%}")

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
    assert covered(page, "Learning rate", "bad") > 0.05
    assert covered(page, "Gradient norms", "series-3") > 0.7
    assert covered(page, "Predicted against actual", "series-0") > 0.3

    panel(page, "Loss").locator("plot-area").press("End")
    tip = panel(page, "Loss").locator(".tip")
    expect(tip).to_contain_text(f"Epoch {len(history):,}")
    expect(tip).to_contain_text(f"validation{history[-1]['validation_loss']:.4g}")

    button(page, "Compute").click()
    expect(page.get_by_role("img", name="Contours of the objective")).to_be_visible()
    [surface] = service.get(f"/v1/models/{bold_job['model_id']}/surfaces")["data"]
    lowest = min(map(min, surface["result"]["objective"]))
    expect(panel(page, "Error surface").locator(".legend")).to_contain_text(f"{lowest:.4g}")


def test_a_warning_stands_apart_from_the_notes(page, service):
    visit(page, service, "")
    table = "Penguins of the Palmer Archipelago\n\n" + PENGUINS.read_text().replace("39.1", "long", 1)
    page.evaluate(DROP, ["titled.csv", table])
    expect(page.get_by_label("Warnings")).to_contain_text("bill_length_mm")
    expect(page.get_by_label("Notes")).to_contain_text("header_line")


def test_jobs_are_compared_by_keyboard(page, service, bold_job):
    jobs = {"longer": 400, "shorter": 200}
    for name, epochs in jobs.items():
        service.train(**bold_job["spec"] | {"name": name, "epochs": epochs})
    visit(page, service, "jobs")
    for name in jobs:
        page.get_by_label(f"Compare {name}", exact=True).press("Space")
    button(page, "Compare 2").press("Enter")
    expect(page.get_by_role("row", name="epochs 400 200")).to_be_visible()
    expect(page.locator("h1")).to_be_focused()
    expect(page.get_by_role("row", name="optimizer")).to_have_count(0)
    until(lambda: 0.4 < covered(page, "Curves", "series-1") < 0.55, 30)


def test_a_rate_can_be_set_without_leaving_the_default_recipe(page, service, penguins):
    visit(page, service, f"data/{penguins}")
    page.get_by_label("Column to predict").select_option("species")
    page.get_by_text("Advanced").click()
    page.get_by_label("optimizer learning rate", exact=True).fill("0.01")
    page.get_by_label("network hidden", exact=True).fill("32")
    page.get_by_label("network hidden", exact=True).blur()
    expect(page.locator(".facts")).to_contain_text("tabular 32 · muon")


def test_the_form_follows_the_schema_and_repeats_a_job(page, service, bold_job):
    document = service.get("/openapi.json")
    novel = {"properties": {"type": {"const": "novel"}, "zest": {"type": "number"}}}
    document["components"]["schemas"]["JobRequest"]["properties"]["optimizer"]["anyOf"][0]["oneOf"].append(
        novel
    )
    page.route("**/openapi.json", lambda route: route.fulfill(json=document))
    visit(page, service, f"jobs/{bold_job['id']}")
    with page.expect_response("**/jobs?validate_only=true") as checked:
        page.get_by_text("Edit and rerun").click()
    assert checked.value.json()["spec"] == bold_job["spec"]

    page.get_by_label("optimizer momentum").fill("7")
    button(page, "Train").click()
    expect(page.get_by_label("optimizer momentum")).to_have_attribute("aria-invalid", "true")
    expect(panel(page, "Train a model").get_by_role("alert")).to_contain_text("less than 1")
    with page.expect_response(lambda response: "novel" in (response.request.post_data or "")):
        page.get_by_label("optimizer type").select_option("novel")
    expect(page.get_by_label("optimizer zest")).to_be_visible()
    page.goto("about:blank")
    assert refusals(page) == {"422"}


def test_names_are_text_on_every_page_and_none_overflows_a_phone(page, service, hostile_job, penguin_job):
    page.set_viewport_size({"width": 360, "height": 700})
    id, dataset = hostile_job["id"], hostile_job["spec"]["dataset_id"]
    paths = ["jobs", "models", "data", f"data/{dataset}?like={id}", f"compare/{id},{penguin_job['id']}"]
    for path in [*paths, f"models/{hostile_job['model_id']}", f"jobs/{id}"]:
        visit(page, service, path)
        if path.startswith(("jobs/", "models/")):
            button(page, "Predict").click()
            expect(page.locator(".verdict b")).to_contain_text(HOSTILE)
            expect(panel(page, "Confusion matrix")).to_contain_text(f"{HOSTILE} down")
            expect(panel(page, "Decision regions").locator(".legend")).to_contain_text(f"{HOSTILE} up")
        expect(page.locator("main")).to_contain_text(HOSTILE)
        assert page.locator("main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path

    command = page.locator("pre").text_content()
    posted = subprocess.run(
        ["sh", "-c", command], capture_output=True, check=True, env={"PATH": "/usr/bin:/bin"}
    )
    assert json.loads(posted.stdout)["spec"] == hostile_job["spec"]


def test_the_policy_stops_markup_even_if_a_script_tried(page, service):
    policy = page.goto(service.url).headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert not re.search(r"unsafe|\*|http|data:", policy)
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>'")
    page.goto("about:blank")
    page.errors.clear()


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

    page.evaluate(DROP, ["report.pdf", "%PDF-1.4"])
    expect(page.locator(".callout.bad")).to_contain_text("not a table")
    assert refusals(page) == {"404", "422"}


def test_the_theme_follows_the_system_until_it_is_switched(page, service):
    def brightness():
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])

    page.emulate_media(color_scheme="dark")
    visit(page, service, "data")
    assert brightness() < 50
    page.get_by_label("Switch between light and dark").click()
    visit(page, service, "data")
    assert brightness() > 200


def test_it_asks_for_a_key_and_outlasts_a_restart(page, tmp_path):
    key = run("keys", "create", "ada", data_dir=tmp_path).stdout.strip()
    with Service(tmp_path, workers=0, key=key) as service:
        page.goto(service.url)
        for attempt in ("wrong", key):
            page.get_by_role("textbox", name="API key").fill(attempt)
            page.keyboard.press("Enter")
            expect(
                page.get_by_text("not valid" if attempt == "wrong" else "Train your first model")
            ).to_be_visible()
        assert page.evaluate("localStorage.length") == 0
    expect(page.locator("#offline")).to_be_visible()
    with Service(tmp_path, workers=0, key=key, port=service.port) as service:
        service.submit(name="after the restart", dataset_id=service.upload(PENGUINS)["id"], target="species")
        page.get_by_role("link", name="after the restart").click()
        expect_status(page, "Queued")
        expect(page.locator("#offline")).to_be_hidden()
        assert key not in page.content()
        page.goto("about:blank")
    assert refusals(page) == {"401"}
    page.errors[:] = [error for error in page.errors if "net::ERR_" not in error]


def test_a_sweep_has_a_plot_and_a_table_that_sorts(page, service, sweep):
    visit(page, service, "sweeps")
    page.get_by_role("link", name=HOSTILE).first.click()
    expect_status(page, "Succeeded")
    expect(page.locator("h1")).to_have_text(HOSTILE)
    assert covered(page, "Scores", "series-0") > 0

    rates = panel(page, "Trials").locator("td:nth-child(2)")
    expect(rates).to_have_text(["0.1", "0.01", "0.0001", "1,000,000"])
    page.get_by_role("button", name="optimizer.learning_rate").press("Enter")
    expect(rates).to_have_text(["0.0001", "0.01", "0.1", "1,000,000"])
    page.keyboard.press("Enter")
    expect(rates).to_have_text(["1,000,000", "0.1", "0.01", "0.0001"])

    page.get_by_text("Best model").click()
    expect(page.locator(".tile b").first).to_have_text(f"{sweep.best.score:.4g}")
    page.get_by_text("Its sweep").click()
    expect(page.locator("h1")).to_have_text(HOSTILE)
