"""Finding the best among many jobs: lists, filters, ticks, names and a table's rankings."""

import re
import secrets

import pytest
from playwright.sync_api import expect

from tests.harness import succeeded
from tests.interfaces.dashboard.pages import button, panel, refusals, visit
from tests.interfaces.dashboard.tables import customers
from tests.interfaces.samples import LINEAR

pytestmark = pytest.mark.slow

HELD_OUT = LINEAR | {"target": "months", "validation": {"fraction": 0.2}}


def new_table(service, name):
    """A table whose bytes are those of no other upload, so that it is ranked alone."""
    return service.upload(customers().replace("March", f"March {secrets.token_hex(4)}"), name)["id"]


@pytest.fixture(scope="module")
def shop(service):
    """A table's id, with three jobs without names and a sweep, which the same rows judge."""
    table = new_table(service, "shop.csv")
    jobs = [service.train(**HELD_OUT | {"dataset_id": table, "epochs": epochs}) for epochs in (2, 60, 5)]
    search = {"type": "grid", "space": {"optimizer.learning_rate": [0.001, 0.01]}}
    request = {"name": "steps", "base": HELD_OUT | {"dataset_id": table, "epochs": 3}, "search": search}
    return table, jobs, service.wait(service.post("/v1/sweeps", request)["id"])


def row_of(within, thing_id):
    return within.locator(f"tr:has(a.name[href$={thing_id}])")


def listed(page):
    return page.locator("tbody a.name")


def test_the_best_is_one_click_from_the_jobs_and_is_compared_with_a_sweep(page, service, shop):
    table, jobs, sweep = shop
    visit(page, service, "jobs")
    page.locator(".rankings").get_by_role("link", name="shop.csv").click()
    ranking = panel(page, "Predicting months")
    expect(ranking.locator("tbody tr")).to_have_count(4)
    best = min(jobs, key=lambda job: job["result"]["metrics"]["validation"]["rmse"])
    expect(ranking.locator("tbody tr").first).to_contain_text(re.compile(rf"best.*{best['id']}"))
    for thing in (best, sweep):
        row_of(ranking, thing["id"]).get_by_role("checkbox").check()
    button(page, "Compare 2").click()
    expect(page.get_by_role("row", name="Table shop.csv shop.csv")).to_be_visible()
    expect(page.get_by_role("link", name="steps").first).to_have_attribute(
        "href", f"#/models/{sweep['model_id']}"
    )
    expect(page.get_by_role("row", name="RMSE lower").locator("td").nth(1)).to_contain_text("best")

    page.go_back()
    service.train(**HELD_OUT | {"dataset_id": table, "validation": {"fraction": 0.3}})
    expect(ranking).to_have_count(2)
    expect(page.get_by_label("Notes")).to_contain_text("several rankings")


def test_lists_and_pages_name_the_table_and_the_id_even_once_the_table_is_deleted(page, phone, service):
    table = new_table(service, "gone.csv")
    base = HELD_OUT | {"dataset_id": table, "epochs": 1}
    job = service.train(**base)
    request = {"name": "rates", "base": base, "search": {"type": "grid", "space": {"seed": [1]}}}
    sweep = service.wait(service.post("/v1/sweeps", request)["id"])
    succeeded(service.http.delete(f"/v1/datasets/{table}"))
    for section, id in (("jobs", job["id"]), ("sweeps", sweep["id"]), ("models", job["model_id"])):
        for each in (phone, page):
            visit(each, service, section)
            expect(row_of(each, id).get_by_role("link", name="gone.csv")).to_be_visible()
        expect(row_of(page, id).get_by_text(id)).to_be_visible()
        page.get_by_role("searchbox").fill(id)
        expect(page.locator(".identity")).to_contain_text(f"Predicts months from gone.csv{id}")
    expect(row_of(phone, job["model_id"]).get_by_text(job["model_id"])).to_be_visible()
    expect(row_of(phone, sweep["model_id"])).to_contain_text("rates")
    assert phone.evaluate("document.documentElement.scrollWidth") == 390
    page.locator(".identity").get_by_role("link", name="gone.csv").click()
    expect(page.locator("h1")).to_have_text("gone.csv")
    expect(panel(page, "Predicting months").locator("tbody tr")).to_have_count(2)
    assert refusals(page) == {"404"}


def test_a_rename_and_tags_are_found_by_filters_that_live_in_the_address(page, service, shop):
    table, _, _ = shop
    job = service.train(**HELD_OUT | {"dataset_id": table, "target": "churned", "epochs": 1})
    visit(page, service, f"jobs/{job['id']}")
    button(page, "Rename or tag").click()
    page.get_by_role("textbox", name="Name", exact=True).fill("Été 100%")
    tags = page.get_by_role("textbox", name="Tags")
    tags.fill("no colon")
    button(page, "Save").click()
    expect(page.get_by_role("form").get_by_role("alert")).to_contain_text("key:text")
    tags.fill("team: a&b\nat:9:30")
    button(page, "Save").click()
    expect(page.locator("h1")).to_have_text("Été 100%")
    assert service.get(f"/v1/models/{job['model_id']}")["tags"] == {"team": "a&b", "at": "9:30"}
    button(page, "Rename or tag").click()
    expect(tags).to_have_value("team:a&b\nat:9:30")

    page.get_by_role("link", name="team:a&b").click()
    expect(listed(page)).to_have_text(["Été 100%"])
    button(page, "team:a&b ×").click()
    page.get_by_role("combobox", name="Table").select_option(table)
    page.get_by_role("searchbox").fill("éTÉ")
    expect(page).to_have_url(re.compile(rf"#/jobs\?dataset_id={table}&search="))
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("éTÉ")
    expect(listed(page)).to_have_text(["Été 100%"])
    page.get_by_text("More filters").click()
    page.get_by_label("Created before").fill("2020-01-01")
    button(page, "Clear the filters").click()
    expect(page).to_have_url(re.compile("#/jobs$"))
    expect(listed(page).nth(3)).to_be_visible()


def test_ticks_typing_and_the_place_outlast_a_refresh_and_back(page, service, own_table):
    def cancelled(name):
        # No worker here has a GPU, so nothing is trained.
        job = service.submit(**HELD_OUT, dataset_id=own_table, name=name, device="gpu")
        return service.post(f"/v1/jobs/{job['id']}/cancel")["id"]

    ids = [cancelled(f"try {number}") for number in range(55)]
    visit(page, service, f"jobs?dataset_id={own_table}")
    button(page, "Show more").click()
    boxes = [row_of(page, id).get_by_role("checkbox") for id in (ids[0], ids[30])]
    for box in boxes:
        box.check()
    target = page.get_by_role("combobox", name="Target")
    target.press_sequentially("mon")
    expect(row_of(page, cancelled("newer"))).to_be_attached()
    expect(target).to_have_value("mon")
    expect(target).to_be_focused()
    target.clear()

    boxes[0].scroll_into_view_if_needed()
    expect(button(page, "Compare 2")).to_be_in_viewport()
    boxes[1].scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    assert place > 800
    button(page, "Compare 2").click()
    expect(page.locator("h1")).to_have_text("Compare")
    page.go_back()
    for box in boxes:
        expect(box).to_be_checked()
    assert page.evaluate("scrollY") == place


def test_jobs_that_differ_in_one_unticked_column_share_their_rows_or_get_a_warning(page, service, shop):
    _, (_, whole, _), _ = shop
    fewer = service.train(**whole["request"] | {"ignore": whole["spec"]["inputs"][:1]})
    address = f"compare/{whole['id']},{fewer['id']}"
    assert len({job["result"]["metrics"]["validation"]["split_id"] for job in (whole, fewer)}) == 1
    visit(page, service, address)
    expect(page.get_by_role("row", name="RMSE lower").locator(".tag")).to_have_count(1)
    expect(page.get_by_label("Warnings")).to_have_count(0)

    # Release 0.2.0 drew other rows for such jobs, and its results have no `split_id` to show it.
    for job in (whole, fewer):
        stored = service.job(job["id"])
        del stored["result"]["metrics"]["validation"]["split_id"]
        page.route(f"**/v1/jobs/{job['id']}", lambda route, _, stored=stored: route.fulfill(json=stored))
        page.route(f"**/v1/jobs/{job['id']}?*", lambda route, _, stored=stored: route.fulfill(json=stored))
    visit(page, service, address)
    expect(page.get_by_label("Warnings")).to_contain_text("no record of the rows")
    expect(page.locator("td .tag")).to_have_count(0)


def test_long_names_that_differ_at_their_ends_are_shown_whole(phone, service):
    stem = "how_satisfied_were_you_with_the_service_of_our_branch_in_"
    rows = (f"{n % 7},{n % 5},{stem}{['spring', 'autumn'][n % 7 > 3]}" for n in range(100))
    table = service.upload("\n".join([f"{stem}2025,{stem}2026,season", *rows]), f"{stem}all.csv")["id"]
    job = service.train(dataset_id=table, target="season", name=f"{stem}one", **LINEAR)
    cut = """(main, stem) => [...main.querySelectorAll("dt, th, td, h1, label > span, a")]
      .filter((each) => each.innerText.includes(stem))
      .filter((each) => each.clientWidth && each.scrollWidth > each.clientWidth + 1)
      .map((each) => each.outerHTML)"""
    for address in ("jobs", f"tables/{table}", f"models/{job['model_id']}"):
        visit(phone, service, address)
        expect(phone.locator("main")).to_contain_text(f"{stem}one")
        assert phone.locator("main").evaluate(cut, stem) == []
        assert phone.evaluate("document.documentElement.scrollWidth") == 390
    expect(phone.locator(".bars dt", has_text=f"{stem}2026").first).to_be_visible()
