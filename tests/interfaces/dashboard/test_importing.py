"""A model is imported and downloaded as a bundle, and its page needs neither its job nor its table."""

import hashlib

import pytest
from playwright.sync_api import expect

from tests.interfaces.dashboard.pages import refusals, visit
from tests.service.bundles import KEPT, as_csv, imported, members_of, sales, with_field

pytestmark = pytest.mark.slow


def choose(page, files):
    with page.expect_file_chooser() as choosing:
        page.get_by_role("button", name="Import a model").click()
    choosing.value.set_files(files)


def test_a_bundle_goes_in_and_comes_out_again(page, service, tmp_path):
    visit(page, service, "models")
    choose(page, {"name": "cut.bolddriver", "mimeType": "application/zip", "buffer": b"PK"})
    expect(page.get_by_text("not a whole bundle")).to_be_visible()
    assert refusals(page) == {"422"}

    bundle = KEPT / "shop_3.bolddriver"
    choose(page, bundle)
    expect(page.locator("h1")).to_contain_text("shop")
    expect(page.get_by_role("link", name="Its job")).to_have_count(0)
    page.locator("summary", has_text="Download").click()
    with page.expect_download() as saving:
        page.get_by_role("button", name="Bundle").click()
    assert saving.value.suggested_filename == "shop.bolddriver"
    saving.value.save_as(path := tmp_path / "again")
    assert members_of(path.read_bytes())["weights"] == members_of(bundle.read_bytes())["weights"]

    page.get_by_role("link", name="sales.csv").first.click()
    expect(page.get_by_text("This table is not stored here")).to_be_visible()
    assert refusals(page) == {"404"}


def test_segments_come_from_another_upload_of_the_training_file(page, service):
    # The blank line gives the file a checksum that no other test's upload has.
    content = as_csv(sales()) + "\n"
    checksum = hashlib.sha256(content.encode()).hexdigest()
    bundle = (KEPT / "customer_3.bolddriver").read_bytes()
    model = imported(service, with_field(bundle, "model.json", "card.training_file.sha256", checksum))
    visit(page, service, f"models/{model['id']}")
    expect(page.get_by_text("The held-out rows' table is not stored here")).to_be_visible()

    service.upload(content)
    page.reload()
    page.get_by_label("Segment by").select_option(label="late")
    expect(page.get_by_text("Under a figure is its 95% interval")).to_be_visible()
    assert refusals(page) == {"404"}
