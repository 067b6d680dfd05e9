"""A service that needs a key."""

import re

import pytest
from playwright.sync_api import expect

from tests.harness import PENGUINS, Service
from tests.interfaces.dashboard.owners import keys, sign_in
from tests.interfaces.dashboard.pages import button, expect_status, refusals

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
