"""The figures and charts of a job's page say what the numbers are."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.interfaces.dashboard.conftest import lend
from tests.interfaces.dashboard.figures import number, percent
from tests.interfaces.dashboard.pages import button, drawn_canvas, field, panel, visit
from tests.interfaces.samples import LINEAR

pytestmark = pytest.mark.slow


def numbers_in(text):
    return [float(each.replace(",", "")) for each in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]


@pytest.mark.parametrize("fault", ["console.error('wrong')", "setTimeout(() => { throw Error('wrong') })"])
def test_the_fixtures_fail_on_an_error_in_the_console(desktop_tab, fault):
    lent = lend(desktop_tab)
    page = next(lent)
    with page.expect_event("console" if fault.startswith("console") else "pageerror"):
        page.evaluate(fault)
    with pytest.raises(AssertionError, match="wrong"):
        next(lent)


@pytest.fixture(scope="module")
def budget_job(service, penguins):
    spec = {"network": {"hidden": [8]}, "epochs": 5, "validation": {"folds": 2}, "time_budget": 6}
    return service.train(dataset_id=penguins, target="sex", **spec)


def test_a_budget_says_what_it_gained_and_in_which_metric(page, service, budget_job):
    result = budget_job["result"]
    score = result["metrics"]["validation"]["log_loss"]
    assert budget_job["progress"]["metric"] == "log_loss"
    visit(page, service, f"jobs/{budget_job['id']}")
    expect(page.locator(".gain")).to_be_in_viewport()
    expect(panel(page, "What the model is made of")).to_contain_text("Log loss alone")

    # What the search gains depends on the clock, so the page is also given each possible outcome.
    for default, words in {
        2 * score: f"50.0% lower than the default's {number(2 * score)}",
        score: "gained nothing",
        score / 1.1: f"{percent(0.1)} higher than the default's {number(score / 1.1)}",
    }.items():
        job = budget_job | {"result": result | {"default_score": default}}
        page.route(f"**/jobs/{job['id']}", lambda route, _, job=job: route.fulfill(json=job))
        visit(page, service, f"jobs/{job['id']}")
        expect(page.locator(".gain")).to_contain_text(f"Log loss: {number(score)}")
        expect(page.locator(".gain")).to_contain_text(words)


def test_a_blends_scores_fit_on_a_phone(phone, service, budget_job):
    visit(phone, service, f"jobs/{budget_job['id']}")
    table = panel(phone, "What the model is made of").locator(".scroll")
    assert table.evaluate("(table) => table.scrollWidth <= table.clientWidth")


def test_a_surfaces_legend_has_the_values_of_its_colours_and_its_radius_survives(page, service, months_job):
    visit(page, service, f"models/{months_job['model_id']}")
    field(page, "Radius").select_option("0.3")
    button(page, "Compute").click()
    expect(page.get_by_role("img", name="Contours of the objective")).to_be_visible()
    page.reload()
    expect(field(page, "Radius")).to_have_value("0.3")

    surface = service.get(f"/v1/models/{months_job['model_id']}/surfaces")["data"][0]["result"]
    heights = np.array(surface["objective"])
    legend = panel(page, "Error surface").locator(".legend")
    expect(legend.locator("span")).to_have_count(5)
    edges = numbers_in(" ".join(legend.locator("span").all_inner_texts()))
    assert [edges[0], edges[-1]] == pytest.approx([heights.min(), heights.max()], rel=1e-3)
    drawn_canvas(page, "Error surface")
    shares = panel(page, "Error surface").evaluate(SHARES_OF_BANDS)
    # The picture's area in the colours left of a label is the share of the surface that lies below its value.
    below = [np.mean(heights < edge) for edge in edges[1:-1]]
    assert np.cumsum(shares)[[2, 5, 8]] == pytest.approx(below, abs=0.05)


SHARES_OF_BANDS = """async (panel) => {
  const canvas = panel.querySelector("canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const counts = [...panel.querySelectorAll(".legend i")].map((band) => {
    const color = getComputedStyle(band).backgroundColor.match(/[\\d.]+/g);
    const matches = (n) => [...color, 255].every((value, c) => Math.abs(value - data[n + c]) < 3);
    let count = 0;
    for (let n = 0; n < data.length; n += 4) count += matches(n);
    return count;
  });
  return counts.map((count) => count / counts.reduce((sum, each) => sum + each));
}"""


def test_a_prediction_of_billions_has_its_digits_and_an_interval_with_two_ends(page, service):
    random = np.random.default_rng(0)
    size = random.normal(size=200)
    total = 2_501_792_776 + 1000 * size + random.normal(0, 100, 200)
    table = service.upload({"size": size, "total": total})["id"]
    model = service.train(dataset_id=table, target="total", **LINEAR)["model_id"]
    visit(page, service, f"models/{model}")
    expected = service.predict(model, dataset_id=table, interval=0.9)[0]
    value, lower, upper = (f"{expected[name]:,.0f}" for name in ("value", "lower", "upper"))
    assert value.startswith("2,501,79") and lower != upper
    expect(page.locator(".verdict b")).to_have_text(value)
    expect(page.locator(".range")).to_contain_text(f"Between {lower} and {upper}")
    field(page, "A table from before").select_option(table)
    expect(panel(page, "Predictions").locator("tbody tr").first).to_contain_text(f"{value}{lower} to {upper}")

    write = "async (ends) => (await import('./assets/lib/format.js')).range(...ends)"
    assert page.evaluate(write, [1013.21, 1013.38]) == "1,013.2 to 1,013.4"


def test_each_of_many_layers_has_its_own_colour(page, service, table):
    network = {"type": "mlp", "hidden": [2] * 9, "activation": "tanh"}
    job = service.train(dataset_id=table, target="months", **LINEAR | {"network": network, "epochs": 5})
    visit(page, service, f"jobs/{job['id']}")
    swatches = panel(page, "Gradient norms").locator(".key i")
    expect(swatches).to_have_count(10)
    assert (
        len(set(swatches.evaluate_all("(all) => all.map((i) => getComputedStyle(i).backgroundColor)"))) == 10
    )


TICKS_OF_CHANCES = """async (chances) => {
  const { scaleOf, extent } = await import("./assets/charts/scales.js");
  const { chanceExtent } = await import("./assets/charts/effect.js");
  const texts = (axis) => scaleOf({ ...axis, shares: true }, 0, 200, 40).ticks.map(([, text]) => text);
  return [texts(chanceExtent(chances)), texts(extent([chances]))];
}"""


def test_a_negligible_effect_looks_flat_and_no_two_ticks_read_alike(page, service):
    visit(page, service, "jobs")
    widened, narrow = page.evaluate(TICKS_OF_CHANCES, [0.450001, 0.450004])
    assert widened == ["43%", "44%", "45%", "46%", "47%"]
    assert len(set(narrow)) == len(narrow) > 2
