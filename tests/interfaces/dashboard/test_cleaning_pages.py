"""The pages that prune and erase delete only what they have shown."""

import pytest
from playwright.sync_api import expect

from tests.harness import Service
from tests.interfaces.dashboard.pages import button, field
from tests.interfaces.dashboard.tables import customers
from tests.interfaces.samples import LINEAR

pytestmark = pytest.mark.slow


def test_a_listing_that_is_out_of_date_is_shown_again_and_nothing_goes(own_page, tmp_path):
    page = own_page
    with Service(tmp_path) as service:
        table = service.upload(customers(), "customers.csv")["id"]
        model = service.train(name="churn", dataset_id=table, target="churned", **LINEAR)["model_id"]
        service.upload("a,b\n1,2\n3,4\n", "scrap.csv")
        page.goto(f"{service.url}/#/data")
        page.get_by_role("link", name="Clean up").click()
        expect(page.get_by_text("Nothing is that old")).to_be_visible()
        field(page, "Older than").select_option("Any age")
        expect(page.get_by_text("Deleting 1 model, 1 job, 2 tables would")).to_be_visible()
        service.put("/v1/aliases/live", {"model_id": model})
        button(page, "Delete these").click()
        expect(page.get_by_text("Deleting 1 table would")).to_be_visible()
        assert len(service.all("/v1/datasets")) == 2
        button(page, "Delete these").click()
        expect(page.get_by_text("Deleted 1 table,")).to_be_visible()

        page.goto(f"{service.url}/#/data/{table}")
        page.get_by_role("link", name="Erase its rows").click()
        expect(page.get_by_text("give no reasons: live")).to_be_visible()
        service.upload(customers(), "again.csv")
        button(page, "Erase for good").click()
        expect(page.get_by_role("link", name="again.csv")).to_be_visible()
        assert len(service.all("/v1/datasets")) == 2
        button(page, "Erase for good").click()
        page.wait_for_url("**/#/data")
        assert service.all("/v1/datasets") == []

        page.goto(f"{service.url}/#/models/{model}")
        expect(page.get_by_text("training rows was erased").first).to_be_visible()
        page.goto("about:blank")
    assert all("409" in error or "404" in error for error in page.errors), page.errors
    page.errors.clear()
