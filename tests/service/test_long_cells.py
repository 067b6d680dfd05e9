"""A huge cell, name or key gets an answer, and the answer does not repeat it."""

import pytest

from tests.harness import PENGUINS, refused, succeeded

PENGUIN = {
    "island": "Biscoe",
    "bill_length_mm": 46.1,
    "bill_depth_mm": 13.2,
    "flipper_length_mm": 211,
    "body_mass_g": 4500,
    "sex": "female",
    "year": 2007,
}
# Sorting these accents all at once would take hours.
ACCENTS = "e" + "\u0316\u0301" * 200_000
# Far below the cell's 800 kB, and above the longest pointer.
LARGEST_ANSWER_BYTES = 100_000


@pytest.fixture(scope="module")
def ask(service, penguin_job):
    def ask(action, **body):
        response = service.http.post(f"/v1/models/{penguin_job['model_id']}/{action}", json=body)
        assert len(response.content) < LARGEST_ANSWER_BYTES
        return response

    return ask


@pytest.mark.parametrize("explain", [False, True])
def test_a_huge_unseen_category_predicts_as_any_other(ask, explain):
    huge, short = (
        succeeded(ask("predict", rows=[PENGUIN | {"island": island}], explain=explain)).json()
        for island in (ACCENTS, "Atlantis")
    )
    assert huge["predictions"] == short["predictions"]
    assert [each["code"] for each in huge["findings"]] == ["unseen_categories"]
    assert len(huge["findings"][0]["detail"]) < 200


def test_a_data_set_with_a_huge_cell_is_predicted_evaluated_and_compared(service, ask):
    table = service.upload(PENGUINS.read_text().replace("Torgersen", ACCENTS, 1))
    assert len(succeeded(ask("predict", dataset_id=table["id"])).json()["predictions"]) == table["rows"]
    for action in ("evaluate", "drift"):
        assert succeeded(ask(action, dataset_id=table["id"])).json()["rows"] == table["rows"]


def test_a_refusal_does_not_repeat_a_huge_value(service, penguins, ask):
    refused(ask("predict", rows=[PENGUIN | {"year": ACCENTS}]), 422)
    refused(ask("predict", rows=[PENGUIN], keep=[ACCENTS]), 422)
    refused(ask("predict", dataset_id=penguins, keep=[ACCENTS]), 422)
    refused(ask("predict", rows=[PENGUIN], **{ACCENTS: 1}), 422)
    response = service.http.post("/v1/jobs", json={"dataset_id": penguins, "target": ACCENTS})
    assert refused(response, 422)["detail"].endswith("'year'.")
    assert len(response.content) < LARGEST_ANSWER_BYTES
