"""A malformed request is refused in the words of JSON, and not in those of Python."""

import re

import pytest

from tests.harness import refused

PYTHON = re.compile(r"Tuple|List should|Input|ictionary|instance of|after validation|valid |String|tag ")


def faults(service, path, request):
    answer = service.http.post(f"{path}?validate_only=true", json=request)
    return {each["pointer"]: each["detail"] for each in refused(answer, 422)["errors"]}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"inputs": []}, {"/inputs": "It should not be empty."}),
        ({"inputs": [3]}, {"/inputs/0": "It should be text."}),
        ({"tags": {"a:b": ""}}, {"/tags/a:b": "It should have no colon, and no control character."}),
        ({"validation": 5}, {"/validation": "It should be an object, in braces."}),
        ({"batch_size": "all"}, {"/batch_size": "It should be a whole number, or be 'full'."}),
        ({"epochs": 3e9}, {"/epochs": "It should be at most 2,000,000,000."}),
        ({"optimizer": {"learning_rate": 0}}, {"/optimizer/learning_rate": "It should be at least 1e-20."}),
        (
            {"optimizer": {"type": "rprop", "min_step": 2, "max_step": 1}},
            {"/optimizer": "The steps must be in order: `min_step` ≤ `initial_step` ≤ `max_step`."},
        ),
    ],
)
def test_a_fault_is_one_plain_sentence(service, penguins, fields, expected):
    assert faults(service, "/v1/jobs", {"dataset_id": penguins, "target": "sex"} | fields) == expected


@pytest.mark.parametrize("wrong", [[], [[]], {"type": "x"}, {"x": []}, "x" * 300, -1.5, True])
def test_no_field_of_a_job_or_a_trial_is_refused_in_pythons_words(service, penguins, wrong):
    base = {"dataset_id": penguins, "target": "sex"}
    details = []
    for field in service.get("/openapi.json")["components"]["schemas"]["JobRequest"]["properties"]:
        sweep = {"base": base, "search": {"type": "grid", "space": {field: [wrong]}}}
        for path, request in ("/v1/jobs", base | {field: wrong}), ("/v1/sweeps", sweep):
            answer = service.http.post(f"{path}?validate_only=true", json=request)
            assert answer.status_code < 500, request
            details.append(answer.json().get("detail", ""))
    assert any(details)
    assert list(filter(PYTHON.search, details)) == []
