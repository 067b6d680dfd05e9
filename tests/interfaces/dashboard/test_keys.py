"""A service that needs a key."""

import re

import pytest
from playwright.sync_api import expect

from tests.harness import PENGUINS, Service
from tests.interfaces.dashboard.owners import keys, sign_in
from tests.interfaces.dashboard.pages import (
    button,
    drop,
    expect_status,
    panel,
    refusals,
    saved_predictions,
    visit,
)
from tests.interfaces.dashboard.tables import customers
from tests.interfaces.samples import LINEAR

pytestmark = pytest.mark.slow


@pytest.fixture
def page(own_page):
    return own_page


def test_it_asks_for_a_key_outlasts_a_restart_and_keeps_nothing_for_the_next_owner(page, tmp_path):
    ada, bob = (keys(tmp_path, "create", name) for name in ("ada", "bob"))
    with Service(tmp_path, workers=0, key=ada) as service:
        page.goto(service.url)
        sign_in(page, "wrong")
        expect(page.get_by_text("not valid")).to_be_visible()
        sign_in(page, ada)
        expect(page.get_by_text("Train your first model")).to_be_visible()
        assert page.evaluate("localStorage.length") == 0
    expect(page.locator("#offline")).to_be_visible()

    host = f"127.0.0.1:{service.port}"
    with Service(tmp_path, workers=0, key=ada, port=service.port, webhook_hosts=host) as service:
        spec = {"dataset_id": service.upload(PENGUINS)["id"], "target": "species"}
        service.submit(name="Ada's secret", webhook_url=f"http://{host}/healthz", **spec)
        page.get_by_role("link", name="Ada's secret").click()
        expect_status(page, "Queued")
        expect(page.get_by_text(f"Webhook to {host}: waiting")).to_be_visible()
        expect(page.locator("#offline")).to_be_hidden()
        assert ada not in page.content()

        [key_id] = re.findall(r"^(\S+).* ada$", keys(tmp_path, "list"), re.M)
        keys(tmp_path, "revoke", key_id)
        expect(page.get_by_role("dialog")).to_be_visible()
        assert "secret" not in page.content()
        page.get_by_label("Remember it").check()
        sign_in(page, bob)
        expect(page.locator("main")).to_contain_text("There is no job")

        other_tab = page.context.new_page()
        other_tab.goto(service.url)
        button(other_tab, "Forget key").click()
        expect(page.get_by_role("dialog")).to_be_visible()
        page.goto("about:blank")
    assert refusals(page) == {"401", "404"}
    page.errors[:] = [error for error in page.errors if "net::ERR_" not in error]


CHANGING = re.compile(
    r"Delete|Remove|Roll back|Name it|Compute|Cancel|Pause|Rename|Train|Start|[Rr]erun|Import|Clean"
)


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    secrets = {
        scope: keys(folder, "create", "ada", "--scope", scope, "--name", f"{scope} key")
        for scope in ("full", "read", "predict")
    }
    with Service(folder, key=secrets["full"]) as service:
        spec = {"dataset_id": service.upload(customers(), "customers.csv")["id"], **LINEAR}
        jobs = [service.train(name=target, target=target, **spec) for target in ("churned", "months")]
        service.put("/v1/aliases/churn", {"model_id": jobs[0]["model_id"]})
        waiting = spec | {"target": "months", "device": "gpu"}
        search = {"type": "grid", "space": {"seed": [0, 1]}}
        queued = [service.submit(**waiting), service.post("/v1/sweeps", {"base": waiting, "search": search})]
        yield service, secrets, jobs, queued


def enter(page, service, key):
    page.add_init_script(f"if (location.host) sessionStorage.setItem('bolddriver.key', '{key}')")
    page.goto(service.url)


def offered_changes(page):
    return page.locator("main :is(button, a.button):visible").filter(has_text=CHANGING).all_inner_texts()


def score_own_file(page):
    drop(page, {"customers.csv": customers()})
    expect(panel(page, "Drift")).to_contain_text("No column has drifted")
    expect(panel(page, "Score").locator(".tile").first).to_be_visible()
    assert saved_predictions(page)
    expect(page.locator(".loading, .callout.bad")).to_have_count(0)


def test_a_read_key_sees_every_page_and_is_offered_no_change(page, team):
    service, secrets, (job, _), (queued, sweep) = team
    enter(page, service, secrets["read"])
    table = job["spec"]["dataset_id"]
    pages = [f"jobs/{queued['id']}", f"sweeps/{sweep['id']}", f"data/{table}", f"jobs/{job['id']}"]
    for path in ("jobs", "sweeps", "data", "models", "keys", f"tables/{table}", *pages, "models/churn"):
        visit(page, service, path)
        expect(page.locator("main")).not_to_contain_text("This page cannot be shown")
        assert offered_changes(page) == [], path
        if path in pages[:2]:
            expect(page.locator("main")).to_contain_text("Posted with the key full key.")
    expect(page.locator(".history")).to_contain_text("by full key")
    score_own_file(page)


def test_a_predict_key_gets_predictions_and_nothing_else(page, team):
    service, secrets, jobs, _ = team
    enter(page, service, secrets["predict"])
    expect(page.locator(".masthead nav a:visible")).to_have_text(["Models", "API"])
    for job in jobs:
        visit(page, service, "models")
        expect(page.locator("main")).to_contain_text(job["model_id"])
        page.get_by_role("link", name=job["name"], exact=True).click()
        expect(page.locator(".page-head")).to_contain_text(job["model_id"])
        button(page, "Predict").click()
        expect(panel(page, "Reasons")).to_be_visible()
        score_own_file(page)
        assert offered_changes(page) == []
    visit(page, service, f"jobs/{jobs[0]['id']}")
    expect(page.locator("main")).to_contain_text("needs a key with the scope read")


def test_a_full_key_is_offered_changes_and_sees_its_owners_keys(page, team):
    service, secrets, (job, _), _ = team
    enter(page, service, secrets["full"])
    visit(page, service, f"jobs/{job['id']}")
    assert {"Delete", "Name it", "Compute"} <= {*offered_changes(page)}
    page.get_by_role("link", name="full key").click()
    expect(page.locator("main .name")).to_have_text(["predict key", "read key", "full key"])
    assert not any(secret in page.content() for secret in secrets.values())
