"""What the form shows is what trains."""

import pytest
from playwright.sync_api import expect

from tests.interfaces.dashboard.pages import button, drop, field, held, panel, refusals, shown_id, visit
from tests.interfaces.samples import LINEAR

pytestmark = pytest.mark.slow


def open_form(page, service, dataset_id, target="churned"):
    visit(page, service, f"data/{dataset_id}")
    field(page, "Column to predict").select_option(target)
    expect(page.locator(".facts")).to_be_visible()


def untrained(page):
    """Makes the job short and linear, so that it compiles little."""
    page.get_by_text("Advanced").click()
    field(page, "network type").select_option("mlp")
    field(page, "network hidden").fill("[]")
    field(page, "epochs").fill("0")


def posted(page, service):
    """Presses Train, and gives the job without letting it train."""
    button(page, "Train").click()
    id = shown_id(page, "jobs")
    service.http.post(f"/v1/jobs/{id}/cancel")
    return service.job(id)


def jobs_on(service, dataset_id):
    return [job for job in service.all("/v1/jobs") if job["spec"]["dataset_id"] == dataset_id]


def test_train_waits_for_a_type_that_is_still_being_read(page, service, own_table):
    open_form(page, service, own_table)
    untrained(page)
    with held(page, "PATCH", f"**/datasets/{own_table}?*") as arrived:
        field(page, "Type of months").select_option("category")
        arrived()
        button(page, "Train").click()
        expect(page.get_by_text("Reading the table again")).to_be_visible()
        assert jobs_on(service, own_table) == []
    model = service.get(f"/v1/models/{service.wait(shown_id(page, 'jobs'))['model_id']}")
    assert {each["column"]: each["type"] for each in model["inputs"]}["months"] == "category"


def test_nothing_trains_if_the_type_that_was_shown_is_refused(page, service, own_table):
    open_form(page, service, own_table)
    with held(page, "PATCH", f"**/datasets/{own_table}?*") as arrived:
        field(page, "Type of plan").select_option("number")
        arrived()
        button(page, "Train").click()
    expect(page.get_by_role("row").filter(has=field(page, "Type of plan"))).to_contain_text("hold numbers")
    expect(field(page, "Type of plan")).to_have_value("category")
    expect(button(page, "Train")).not_to_have_attribute("aria-busy", "true")
    assert jobs_on(service, own_table) == []
    assert refusals(page) == {"422"}


def test_an_id_is_unticked_until_it_is_made_an_input(page, service, table):
    visit(page, service, f"data/{table}")
    expect(field(page, "Use customer_id")).not_to_be_checked()
    field(page, "Column to predict").select_option("churned")
    expect(page.locator(".facts")).to_contain_text("3 columns")
    expect(field(page, "Use customer_id")).not_to_be_checked()
    field(page, "Use plan").uncheck()
    field(page, "Use customer_id").check()
    chosen = ["customer_id", "months", "spent"]
    assert posted(page, service)["spec"]["inputs"] == chosen

    page.get_by_text("Edit and rerun").click()
    expect(field(page, "Use customer_id")).to_be_checked()
    assert posted(page, service)["request"] == {"dataset_id": table, "target": "churned", "inputs": chosen}


def test_a_rerun_carries_only_what_was_chosen_so_a_new_target_gets_its_own_task(page, service, table):
    first = service.submit(dataset_id=table, target="churned", ignore=["plan"], epochs=7)
    service.http.post(f"/v1/jobs/{first['id']}/cancel")
    visit(page, service, f"jobs/{first['id']}")
    page.get_by_text("Edit and rerun").click()
    field(page, "Column to predict").select_option("months")
    job = posted(page, service)
    assert job["request"] == first["request"] | {"target": "months"}
    assert (job["spec"]["task"], job["spec"]["inputs"]) == ("regression", ["spent", "churned"])


def test_back_finds_the_form_as_it_was_left(page, service, table):
    open_form(page, service, table)
    field(page, "Use months").uncheck()
    field(page, "Name").fill("second try")
    job = posted(page, service)
    expect(page.locator("h1")).to_have_text("second try")
    page.go_back()
    expect(field(page, "Column to predict")).to_have_value("churned")
    expect(field(page, "Use months")).not_to_be_checked()
    assert posted(page, service)["request"] == job["request"]


@pytest.mark.parametrize("typed", ["10.000", "10,000"])
def test_enter_only_checks_a_field_and_whole_numbers_may_have_thousands(page, service, own_table, typed):
    open_form(page, service, own_table)
    page.get_by_text("Advanced").click()
    field(page, "epochs").fill(typed)
    page.keyboard.press("Enter")
    expect(page.locator(".facts")).to_contain_text("up to 10,000 epochs")
    assert jobs_on(service, own_table) == []


def test_null_is_offered_only_for_validation_where_it_differs_from_the_default(page, service, table):
    open_form(page, service, table)
    untrained(page)
    none = page.get_by_label("None (null)")
    expect(none).to_have_count(1)
    none.check()
    assert posted(page, service)["spec"]["validation"] is None


def test_an_error_stands_at_its_field_in_words(page, service, table):
    open_form(page, service, table)
    page.get_by_text("Advanced").click()
    dropout = field(page, "regularization dropout")
    dropout.fill("7")
    page.get_by_text("Advanced").click()
    summary = panel(page, "Train a model").get_by_role("alert")
    expect(summary).to_have_text("Regularization dropout: It should be less than 1.")
    button(page, "Train").click()
    expect(dropout).to_be_focused()
    expect(dropout).to_be_in_viewport()
    expect(dropout.locator("+ .fault")).to_have_text("It should be less than 1.")

    dropout.fill("0,25")
    assert posted(page, service)["spec"]["regularization"]["dropout"] == 0.25
    assert refusals(page) == {"422"}


def test_an_error_in_a_search_stands_at_its_setting(page, service, table):
    open_form(page, service, table)
    field(page, "Search for better settings").select_option("grid")
    expect(page.locator(".facts")).to_contain_text("optimizer.learning_rate, regularization.dropout")
    values = field(page, "values of regularization.dropout")
    values.fill("0.1, 7")
    button(page, "Start the sweep").click()
    expect(values.locator("+ .fault")).to_contain_text("less than 1")
    assert refusals(page) == {"422"}


def test_a_note_leads_to_the_reading_option_that_it_names(page, service):
    visit(page, service, "")
    drop(page, {"sizes.csv": "Sizes\n\nkind,size\n" + "a,1\n?,2\nb,3\n" * 9 + "b,large\n"})
    expect(page.get_by_label("Warnings")).to_contain_text("size")
    missing = page.get_by_role("row", name="kind").locator("td").nth(4)
    expect(missing).to_have_text("9")
    page.get_by_label("Notes").get_by_role("button", name="keep_gap_words").click()
    expect(field(page, "keep gap words")).to_be_focused()
    field(page, "keep gap words").select_option("true")
    expect(missing).to_have_text("0")

    page.reload()
    expect(field(page, "keep gap words")).to_have_value("true")
    assert service.get(f"/v1/datasets/{shown_id(page, 'data')}")["options"] == {"keep_gap_words": True}


def test_a_rate_can_be_set_without_leaving_the_default_recipe(page, service, penguins):
    visit(page, service, f"data/{penguins}")
    page.get_by_label("Column to predict").select_option("species")
    page.get_by_text("Advanced").click()
    page.get_by_label("optimizer learning rate", exact=True).fill("0.01")
    page.get_by_label("network hidden", exact=True).fill("32")
    page.get_by_label("network hidden", exact=True).blur()
    expect(page.locator(".facts")).to_contain_text("tabular 32 · muon")


def test_the_form_follows_the_schema_and_repeats_a_job(own_page, service, churn_job):
    page = own_page
    document = service.get("/openapi.json")
    novel = {"properties": {"type": {"const": "novel"}, "zest": {"type": "number"}}}
    document["components"]["schemas"]["JobRequest"]["properties"]["optimizer"]["anyOf"][0]["oneOf"].append(
        novel
    )
    page.route("**/openapi.json", lambda route: route.fulfill(json=document))
    visit(page, service, f"jobs/{churn_job['id']}")
    with page.expect_response("**/jobs?validate_only=true*") as checked:
        page.get_by_text("Edit and rerun").click()
    assert checked.value.json()["spec"] == churn_job["spec"]

    with page.expect_response(lambda response: "novel" in (response.request.post_data or "")):
        field(page, "optimizer type").select_option("novel")
    expect(field(page, "optimizer zest")).to_be_visible()
    page.goto("about:blank")
    assert refusals(page) == {"422"}


def test_a_warning_of_a_leak_leads_to_a_rerun_without_that_column(page, service):
    lines = (f"{row % 7},{row * 3 + row % 2},{row * 3}" for row in range(120))
    table = service.upload("\n".join(["day,invoiced,cost", *lines]))["id"]
    visit(page, service, f"jobs/{service.train(dataset_id=table, target='cost', **LINEAR)['id']}")
    page.get_by_text("Rerun without invoiced").click()
    assert posted(page, service)["spec"]["inputs"] == ["day"]


@pytest.mark.parametrize(
    ("search", "setting", "typed", "values"),
    [
        ("grid", "optimizer.weight_decay", "0,01; 0,1", [0.01, 0.1]),
        ("grid", "epochs", "10,20", [10, 20]),
        ("grid", "network.hidden", "64-64, 256", [[64, 64], [256]]),
        ("grid", "network.hidden", "64, 64; 256", [[64, 64], [256]]),
        ("random", "regularization.l2", "0.1 to 10 (log)", {"min": 0.1, "max": 10, "log": True}),
    ],
)
def test_a_searchs_values_are_read_as_people_write_them(page, service, table, search, setting, typed, values):
    visit(page, service, f"data/{table}")
    field(page, "Search for better settings").select_option(search)
    field(page, "Setting").first.select_option(setting)
    field(page, f"values of {setting}").fill(typed)
    with page.expect_response("**/sweeps?validate_only=true*") as checked:
        field(page, "Column to predict").select_option("churned")
    assert checked.value.request.post_data_json["search"]["space"][setting] == values


def test_after_a_ticked_id_a_rerun_with_another_target_takes_the_former_as_an_input(page, service, table):
    open_form(page, service, table)
    field(page, "Use customer_id").check()
    posted(page, service)
    page.get_by_text("Edit and rerun").click()
    field(page, "Column to predict").select_option("months")
    expect(field(page, "Use churned")).to_be_checked()
    assert posted(page, service)["spec"]["inputs"] == ["customer_id", "plan", "spent", "churned"]


def test_no_id_ticks_itself_once_every_input_is_unticked(page, service):
    lines = (f"{row + 1},{row * 7 % 11},{row * 3 % 5},{row * 5 % 13}" for row in range(60))
    table = service.upload("\n".join(["id,a,b,y", *lines]))["id"]
    open_form(page, service, table, "y")
    ticked = panel(page, "From which columns?").locator("input:checked")
    field(page, "Use a").uncheck()
    field(page, "Use b").uncheck()
    button(page, "Train").click()
    expect(page.locator(".fault")).to_contain_text("Tick at least one")
    expect(ticked).to_have_count(0)
    assert jobs_on(service, table) == []

    for tool, inputs in ("Tick all", 3), ("As suggested", 2), ("Untick all", 0):
        button(page, tool).click()
        expect(ticked).to_have_count(inputs)
    field(page, "Use b").check()
    assert posted(page, service)["spec"]["inputs"] == ["b"]


def test_layers_are_read_as_they_were_meant_or_refused(page, service, table):
    open_form(page, service, table)
    page.get_by_text("Advanced").click()
    hidden = field(page, "network hidden")
    for typed in "1,024", "2 500", "1.000":
        hidden.fill(typed)
        hidden.press("Enter")
        expect(hidden.locator("+ .fault")).to_contain_text("one number or two")
        hidden.fill("64 128")
        hidden.press("Enter")
        expect(page.locator(".facts")).to_contain_text("tabular 64-128")


@pytest.mark.parametrize(
    ("setting", "typed"),
    [
        ("network.hidden", "64, 64"),
        ("network.hidden", "64 128"),
        ("optimizer.weight_decay", "0,1"),
        ("epochs", "1,500"),
        ("optimizer.weight_decay", "0 to 1 to 2"),
    ],
)
def test_a_searchs_values_that_could_mean_two_things_are_refused(page, service, own_table, setting, typed):
    open_form(page, service, own_table)
    field(page, "Search for better settings").select_option("random")
    field(page, "Setting").first.select_option(setting)
    values = field(page, f"values of {setting}")
    values.fill(typed)
    button(page, "Start the sweep").click()
    expect(values.locator("+ .fault")).to_contain_text("two")
    page.reload()
    expect(values).to_have_value(typed)


def test_changing_the_kind_of_search_keeps_what_was_typed(page, service, table):
    open_form(page, service, table)
    kind, values = field(page, "Search for better settings"), field(page, "values of optimizer.learning_rate")
    kind.select_option("grid")
    values.fill("0.02, 0.2")
    kind.select_option("random")
    expect(values).to_have_value("0.02, 0.2")
    kind.select_option("decades")
    expect(page.locator(".facts")).to_contain_text("8 at first, and up to 40")
    kind.select_option("")
    kind.select_option("grid")
    expect(values).to_have_value("0.02, 0.2")


def test_any_time_budget_can_be_typed(page, service, table):
    open_form(page, service, table)
    field(page, "Time budget").fill("1,5")
    assert posted(page, service)["spec"]["time_budget"] == 90
    page.get_by_text("Edit and rerun").click()
    expect(field(page, "Time budget")).to_have_value("90")
    expect(field(page, "Unit of time budget")).to_have_value("seconds")


def test_a_new_callback_gets_its_type_and_each_type_keeps_its_fields(page, service, table):
    open_form(page, service, table)
    page.get_by_text("Advanced").click()
    page.get_by_label("Use my own list").check()
    button(page, "Add one").click()
    field(page, "callbacks 0 type").select_option("early_stopping")
    field(page, "callbacks 0 patience").fill("3")
    field(page, "callbacks 0 type").select_option("cosine_decay")
    field(page, "callbacks 0 type").select_option("early_stopping")
    assert posted(page, service)["request"]["callbacks"] == [{"type": "early_stopping", "patience": 3}]


def test_tags_are_set_and_a_rerun_keeps_them_as_they_are_now(page, service, table):
    open_form(page, service, table)
    page.get_by_text("Advanced").click()
    button(page, "Add tags").click()
    field(page, "tags key").fill("team")
    field(page, "tags text").fill("risk, north")
    job = posted(page, service)
    assert job["tags"] == {"team": "risk, north"}

    tags = job["tags"] | {"stage": "2"}
    service.http.patch(f"/v1/jobs/{job['id']}", json={"tags": tags}).raise_for_status()
    page.get_by_text("Edit and rerun").click()
    field(page, "Search for better settings").select_option("grid")
    button(page, "Start the sweep").click()
    assert service.post(f"/v1/sweeps/{shown_id(page, 'sweeps')}/cancel")["tags"] == tags
