"""What holds on every page."""

import json
import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.interfaces.dashboard.pages import (
    button,
    panel,
    visit,
)
from tests.interfaces.samples import HOSTILE

pytestmark = pytest.mark.slow


def test_names_are_text_on_every_page_and_none_overflows_a_phone(phone, service, hostile_job, churn_job):
    id, dataset = hostile_job["id"], hostile_job["spec"]["dataset_id"]
    paths = ["jobs", "models", "data", f"data/{dataset}?like={id}", f"compare/{id},{churn_job['id']}"]
    for path in [*paths, f"models/{hostile_job['model_id']}", f"jobs/{id}"]:
        visit(phone, service, path)
        if path.startswith(("jobs/", "models/")):
            button(phone, "Predict").click()
            expect(phone.locator(".verdict b")).to_contain_text(HOSTILE)
            expect(panel(phone, "Reasons")).to_contain_text(f"{HOSTILE} a")
            expect(panel(phone, "Confusion matrix")).to_contain_text(f"{HOSTILE} down")
            expect(panel(phone, "Decision regions").locator(".legend")).to_contain_text(f"{HOSTILE} up")
        expect(phone.locator("main")).to_contain_text(HOSTILE)
        assert phone.locator("main img").count() == 0
        assert phone.evaluate("document.documentElement.scrollWidth") == 390, path

    command = phone.locator("pre").text_content()
    posted = subprocess.run(
        ["sh", "-c", command], capture_output=True, check=True, env={"PATH": "/usr/bin:/bin"}
    )
    assert json.loads(posted.stdout)["spec"] == hostile_job["spec"]


def test_the_policy_stops_markup_even_if_a_script_tried(own_page, service):
    page = own_page
    policy = page.goto(service.url).headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert not re.search(r"unsafe|\*|http|data:", policy)
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>'")
    page.goto("about:blank")
    page.errors.clear()


def test_the_theme_follows_the_system_until_it_is_switched(own_page, service):
    page = own_page

    def brightness():
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])

    page.emulate_media(color_scheme="dark")
    visit(page, service, "data")
    assert brightness() < 50
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    assert brightness() > 200


def test_the_api_page_needs_no_other_site(own_page, service):
    page = own_page
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{service.url}/docs")
    expect(page.get_by_text("/v1/jobs/{job_id}/stop")).to_be_visible()
    assert [url for url in asked if not url.startswith((service.url, "data:"))] == []
