"""A model's page shows what is true, whatever has become of its table and its job."""

import pytest
from playwright.sync_api import expect

from tests.harness import PENGUINS
from tests.interfaces.dashboard.figures import number, percent
from tests.interfaces.dashboard.pages import (
    button,
    drawn_canvas,
    drop,
    expect_drawn,
    field,
    panel,
    refusals,
    saved_predictions,
    tile,
    visit,
)
from tests.interfaces.dashboard.tables import customers
from tests.interfaces.samples import LINEAR

pytestmark = pytest.mark.slow


@pytest.fixture
def own_job(service, own_table):
    return service.train(dataset_id=own_table, target="months", **LINEAR)


@pytest.fixture(scope="module")
def german_job(service):
    text = customers().replace(";yes", ";ja").replace(";no", ";nein").replace("Plus", "Groß")
    return service.train(dataset_id=service.upload(text, "customers.csv")["id"], target="churned", **LINEAR)


def ask(page, **typed):
    for column, text in typed.items():
        control = field(panel(page, "Try a prediction"), column)
        (control.fill if column == "spent" else control.select_option)(text)
    button(page, "Predict").click()


def expect_value(page, prediction):
    expect(page.locator(".verdict b")).to_have_text(number(prediction["value"]))


def test_typing_takes_the_answer_away_and_is_read_as_the_table_writes(page, service, table, months_job):
    model = months_job["model_id"]
    visit(page, service, f"models/{model}")
    [first] = service.get(f"/v1/datasets/{table}/preview", limit=1)["rows"]
    expect(field(page, "spent")).to_have_value(str(first["spent"]).replace(".", ","))
    expect_value(page, service.predict(model, rows=[first])[0])

    field(page, "spent").fill("7.019")
    expect(page.locator(".verdict")).to_have_count(0)
    ask(page)
    [expected] = service.predict(model, rows=[first | {"spent": 7019}], interval=0.9)
    expect_value(page, expected)
    expect(page.locator(".range")).to_contain_text(
        f"Between {number(expected['lower'])} and {number(expected['upper'])}, for 90%"
    )
    field(page, "Interval").select_option("50%")
    expect(page.locator(".range")).to_contain_text("for 50%")

    ask(page, spent="a lot")
    expect(field(page, "spent").locator("+ .fault")).to_contain_text("a number belongs")
    assert refusals(page) == {"422"}


def test_charts_are_the_same_after_the_columns_types_have_changed(page, service):
    table = service.upload(PENGUINS)["id"]
    job = service.train(dataset_id=table, target="body_mass_g", **LINEAR)

    def pictures():
        visit(page, service, f"models/{job['model_id']}")
        expect_drawn(page, "Predicted against actual", "series-0")
        charts = [
            drawn_canvas(page, name) for name in ("Predicted against actual", "Predictions over two inputs")
        ]
        return [chart.evaluate("(canvas) => canvas.toDataURL()") for chart in charts]

    before = pictures()
    types = dict.fromkeys(["body_mass_g", "flipper_length_mm", "bill_depth_mm", "bill_length_mm"], "category")
    assert service.http.patch(f"/v1/datasets/{table}", json={"types": types}).is_success
    assert pictures() == before


def test_without_its_table_and_job_a_model_keeps_its_chart_and_choices(page, service, own_table, own_job):
    assert service.http.delete(f"/v1/datasets/{own_table}").is_success
    visit(page, service, f"jobs/{own_job['id']}")
    expect(page.locator(".page-head")).to_contain_text("Its table has been deleted")
    expect(page.get_by_text("Edit and rerun")).to_have_count(0)
    button(page, "Delete").click()
    expect(page.locator("h1")).to_have_text("Jobs")

    visit(page, service, f"models/{own_job['model_id']}")
    expect(page.get_by_text("Its job")).to_have_count(0)
    rows = own_job["result"]["metrics"]["validation"]["rows"]
    expect(
        page.get_by_role("img", name=f"Predicted values against actual ones, for {rows} rows")
    ).to_be_visible()
    expect(field(page, "plan").locator("option")).to_have_text(["", "basic", "plus", "pro"])
    row = {"plan": "pro", "spent": "5000", "churned": "no"}
    ask(page, **row)
    expect_value(page, service.predict(own_job["model_id"], rows=[row])[0])
    assert refusals(page) == {"404"}


def test_a_file_that_lacks_an_input_is_told_which(page, service, churn_job):
    visit(page, service, f"models/{churn_job['model_id']}")
    drop(page, {"few.csv": "plan,months\nBasic,3\nPro,40\n"})
    expect(page.get_by_label("few.csv").get_by_role("alert")).to_have_text(
        "It lacks 1 column that the model needs: spent."
    )


def test_the_training_file_dropped_again_is_said_to_flatter(page, service, churn_job):
    visit(page, service, f"models/{churn_job['model_id']}")
    drop(page, {"again.csv": customers(), "new.csv": customers(300, seed=1)})
    expect(field(page, "again.csv")).to_contain_text("flatters")
    expect(field(page, "new.csv")).to_contain_text("It is right for")
    expect(field(page, "new.csv")).not_to_contain_text("flatters")


def test_the_threshold_starts_at_the_models_own_rule(page, service, churn_job):
    visit(page, service, f"models/{churn_job['model_id']}")
    points = service.get(f"/v1/models/{churn_job['model_id']}/curves")["thresholds"]
    alike = next(point for point in points if point["threshold"] >= 0.5)
    figures = [percent(alike[name]) for name in ("flagged", "precision", "recall")]
    expect(panel(page, "Threshold").locator("b")).to_have_text(
        ["churned = yes", "50%", *figures, f"{number(alike['lift'], 3)}×"]
    )


def test_a_menu_has_each_category_once_as_the_table_spells_it(page, service, german_job):
    visit(page, service, f"models/{german_job['model_id']}")
    expect(field(page, "plan").locator("option")).to_have_text(["", "Basic", "Groß", "Pro"])


def test_a_rare_first_class_is_the_one_that_is_flagged(own_page, service, german_job):
    page = own_page
    model = german_job["model_id"]
    visit(page, service, f"models/{model}")
    trade_off = panel(page, "Threshold")
    expect(trade_off).to_contain_text("churned = ja is at least 50%")

    points = service.get(f"/v1/models/{model}/curves", positive="ja")["thresholds"][::-1]
    position, chosen = [each for each in enumerate(points) if each[1]["recall"] >= 0.9][-1]
    page.get_by_role("slider", name="Threshold").fill(str(position))
    expect(trade_off).to_contain_text(f"at least {number(100 * (1 - chosen['threshold']), 3)}%")
    expect(tile(trade_off, "Recall")).to_have_text(percent(chosen["recall"]))
    field(page, "A table from before").select_option(german_job["spec"]["dataset_id"])
    expect(panel(page, "Predictions")).to_contain_text("Chance of ja")
    for row in saved_predictions(page, threshold=f"-ja-from-{number(100 * (1 - chosen['threshold']), 3)}%"):
        assert (row["label"] == "ja") == (float(row["probability_nein"]) < chosen["threshold"])

    field(page, "Class to flag").select_option("nein")
    expect(trade_off).to_contain_text("churned = nein is at least 50%")
    expect(panel(page, "Predictions")).to_contain_text("Chance of nein")


def test_a_regressions_file_has_the_interval_that_the_page_shows(page, service, own_table, months_job):
    model = months_job["model_id"]
    visit(page, service, f"models/{model}")
    field(page, "A table from before").select_option(own_table)
    expect(panel(page, "Score")).to_contain_text("flatters")
    field(page, "Interval").select_option("80%")
    first = service.predict(model, dataset_id=own_table, interval=0.8)[0]
    shown = ["C-1000", number(first["value"]), f"{number(first['lower'])} to {number(first['upper'])}"]
    expect(panel(page, "Predictions").locator("tbody tr").first.locator("td")).to_have_text(shown)
    assert float(saved_predictions(page)[0]["upper"]) == pytest.approx(first["upper"])


def test_a_breaking_promotion_needs_a_second_click_and_each_rollback_shows_its_warnings(
    page, service, churn_job, months_job
):
    churn, months = churn_job["model_id"], months_job["model_id"]
    service.put("/v1/aliases/mixed", {"model_id": churn})
    visit(page, service, f"models/{months}")
    naming = panel(page, "Name it")
    field(naming, "Name").fill("mixed")
    button(naming, "Promote this model").click()
    expect(field(naming, "Refusal")).to_contain_text("would break")
    assert refusals(page) == {"409"}
    assert service.get("/v1/aliases/mixed")["model_id"] == churn

    button(naming, "Promote it anyway").click()
    button(naming, "Roll back").click()
    # The promotion's warnings name both models too, so they do not show that the rollback is done.
    expect(naming).to_contain_text("mixed stands for the model before again.")
    expect(field(naming, "Warnings")).to_contain_text(f"{churn} is a classification")

    service.put("/v1/aliases/mixed", {"model_id": months, "force": True})
    visit(page, service, "models")
    button(page.get_by_role("row").filter(has_text="mixed"), "Roll back").click()
    expect(field(page, "Warnings")).to_contain_text(f"{churn} is a classification")
    service.http.delete("/v1/aliases/mixed")
