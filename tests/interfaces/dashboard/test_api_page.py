"""The page at `/docs` sends its examples and its forms as they stand."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.harness import PENGUINS
from tests.service.examples import bodies_of

pytestmark = pytest.mark.slow


def try_out(page, operation):
    """Opens an operation, and gives its part of the page."""
    block = page.locator(f".opblock[id$='-{operation}']")
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    return block


def execute(page, block):
    with page.expect_response(re.compile("/v1/")) as sent:
        block.get_by_role("button", name="Execute").click()
    assert sent.value.ok, sent.value.text()
    answer = sent.value.json()
    block.locator(".opblock-summary-control").click()
    return answer


def test_a_file_is_uploaded_trained_on_and_scored_through_the_page(own_page, service):
    page = own_page
    page.goto(f"{service.url}/docs")
    block = try_out(page, "upload_dataset")
    block.locator("input[type=file]").set_input_files(PENGUINS)
    dataset = execute(page, block)
    assert (dataset["name"], dataset["rows"], dataset["options"]) == ("penguins.csv", 344, {})

    block = try_out(page, "create_job")
    body = block.locator("textarea")
    body.fill(body.input_value().replace("ds_…", dataset["id"]))
    job = service.wait(execute(page, block)["id"])
    assert job["status"] == "succeeded"

    block = try_out(page, "predict_upload")
    block.get_by_placeholder("model_id").fill(job["model_id"])
    block.locator("input[type=file]").set_input_files(PENGUINS)
    block.locator("[data-property-name=keep] input[type=text]").fill("species")
    predictions = execute(page, block)["predictions"]
    assert sum(each["label"] == each["species"] for each in predictions) > 330


def test_each_body_begins_as_its_example_and_each_form_begins_blank(own_page, service):
    page = own_page
    page.goto(f"{service.url}/docs")
    for body in bodies_of(service.get("/openapi.json")):
        block = try_out(page, body.operation)
        if body.is_form:
            expect(block.locator("[data-property-name]").first).to_have_attribute(
                "data-property-name", "file"
            )
            fields = block.locator("[data-property-name] :is(input[type=text], textarea, select)")
            assert not any(fields.evaluate_all("fields => fields.map(each => each.value)")), body.operation
        else:
            assert json.loads(block.locator("textarea").input_value()) == body.examples[0]
        block.locator(".opblock-summary-control").click()
