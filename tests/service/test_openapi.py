import json
import os
from collections import Counter

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.harness import PENGUINS, Service, succeeded, until
from tests.service.examples import bodies_of
from tests.service.workloads import SMALL

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 15))
FUZZ = settings(
    deadline=None,
    derandomize=True,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


def test_every_request_body_has_an_example(service):
    assert len(list(bodies_of(service.get("/openapi.json")))) > 10


@pytest.mark.slow
def test_every_example_works_once_it_has_real_ids(service):
    """The routes come in the order of a first visit, so earlier examples make what later ones name."""
    ids = {"name": "example"}
    files = {
        "penguins.csv": PENGUINS.read_bytes,
        "penguins.bolddriver": lambda: service.download(ids["model_id"], "bundle"),
    }
    for body in bodies_of(service.get("/openapi.json")):
        for example in body.examples:
            text = json.dumps(example, ensure_ascii=False)
            for blank, name in {"ds_…": "dataset_id", "mdl_…": "model_id"}.items():
                text = text.replace(blank, ids.get(name, blank))
            fields = json.loads(text)
            sent = {"json": fields}
            if body.is_form:
                file = fields.pop("file")
                sent = {"files": {"file": (file, files[file]())}, "data": fields}
            response = succeeded(service.http.request(body.method, body.path.format(**ids), **sent))
            if response.status_code in (201, 202) and body.method == "post":
                made = response.json()
                ids.setdefault(body.path.rpartition("/")[2].removesuffix("s") + "_id", made["id"])
            if response.status_code == 202:
                ended = until(lambda at=response.headers["location"]: _ended(service, at), 600)
                assert ended["status"] == "succeeded", ended["error"]
                ids.setdefault("model_id", ended.get("model_id"))


def _ended(service, location):
    work = service.get(location, wait=30)
    return work["finished_at"] and work


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    """An API with one of each thing and no worker, so that the jobs that are made up never run."""
    folder = tmp_path_factory.mktemp("fuzzed")
    with Service(folder) as service:
        dataset = service.upload(PENGUINS)["id"]
        job = service.train(dataset_id=dataset, target="species", **SMALL)
        surface = service.post(f"/v1/models/{job['model_id']}/surfaces", {"points": 3})["id"]
        service.get(f"/v1/models/{job['model_id']}/surfaces/{surface}", wait=60)
    with Service(folder, workers=0) as service:
        sweep = {"base": job["spec"], "search": {"type": "grid", "space": {"seed": [0, 1]}}}
        service.put("/v1/aliases/birds", {"model_id": job["model_id"]})
        # Left queued, it would rightly keep a request with `wait` waiting.
        cancelled = service.post(f"/v1/sweeps/{service.post('/v1/sweeps', sweep)['id']}/cancel")
        yield (
            service,
            {
                "dataset_id": dataset,
                "job_id": job["id"],
                "model_id": job["model_id"],
                "name": "birds",
                "surface_id": surface,
                "sweep_id": cancelled["id"],
            },
        )


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(target):
    service, ids = target
    known = {
        "dataset_id": ids["dataset_id"],
        "target": "species",
        "init_from": None,
        "model_id": ids["model_id"],
    }
    answers = Counter()

    def with_known(body):
        if not isinstance(body, dict):
            return body
        return {name: known.get(name, with_known(value)) for name, value in body.items()}

    def check(case, real):
        # With made-up ids alone, nothing would get past the 404.
        if real and case.method != "DELETE":
            case.path_parameters = {name: ids.get(name, "none") for name in case.path_parameters or {}}
            case.body = with_known(case.body)
        # The first download of a format loads TensorFlow, which can outlast the default 10 s.
        response = case.call_and_validate(
            checks=[not_a_server_error, response_schema_conformance], timeout=180
        )
        answers[response.status_code] += 1

    for operation in schemathesis.openapi.from_url(f"{service.url}/openapi.json").get_all_operations():
        cases = st.one_of([operation.ok().as_strategy(mode) for mode in schemathesis.GenerationMode])
        examples = EXAMPLES * (4 if operation.ok().body else 1)
        settings(FUZZ, max_examples=examples)(given(cases, st.sampled_from([True, True, False]))(check))()
    assert {200, 202, 404, 409, 422} <= answers.keys()
