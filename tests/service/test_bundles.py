"""A model moves between servers as a bundle, and no bundle can do harm."""

import hashlib
import io
import json
import random
import zipfile
from collections import Counter
from typing import get_args

import numpy as np
import pytest

from bolddriver_answers.models import Download
from bolddriver_models.serving.stored import ERASABLE_FILES
from bolddriver_store.schema import FORMAT
from tests.harness import Service, refused, run, said, succeeded
from tests.released.test_released import assert_holds
from tests.service.bundles import (
    CUSTOMER,
    KEPT,
    SHOP,
    SMALL,
    answers,
    as_csv,
    damaged,
    imported,
    members_of,
    npy,
    sales,
    sealed,
    stored_array,
    tour,
    try_import,
    with_array,
    with_field,
    zipped,
)
from tests.service.servers import Redis

SHOP_BUNDLE = (KEPT / f"shop_{FORMAT}.bolddriver").read_bytes()
CUSTOMER_BUNDLE = (KEPT / f"customer_{FORMAT}.bolddriver").read_bytes()
NEW_ROWS = sales(4, seed=1)
NUMBERS = {"inputs": ["size", "length", "colour"]}
KINDS = {
    "weights, time, trend and text": SHOP,
    "groups and a lookup": CUSTOMER,
    "several targets, monotone": {
        "target": ["amount", "hours"],
        "monotone": {"length": "increasing"},
        **SMALL,
    },
    "labels": {"target": ["late", "large"], **SMALL},
    "a blend": {"target": "large", "time_budget": 5},
    "a cascade": {"target": "large", "network": {"type": "cascade", "max_units": 2}, "epochs": 5},
    "bayesian": {
        "target": "hours",
        "network": {"type": "mlp", "hidden": [2]},
        "regularization": {"bayesian": True},
        "validation": None,
        "epochs": 5,
    },
}


@pytest.fixture(scope="module")
def table(service):
    return service.upload(as_csv(sales()), "sales.csv")["id"]


def portable(model):
    """Leaves out what a model gets anew on each server."""
    return {name: value for name, value in model.items() if name not in ("id", "created_at", "downloads")}


def assert_moves_whole(service, model_id, table):
    model = service.get(f"/v1/models/{model_id}")
    bundle = service.download(model_id, "bundle")
    copy = imported(service, bundle)
    assert copy["id"] != model_id
    assert portable(copy) == portable(model)
    assert answers(service, copy, table, NEW_ROWS) == answers(service, model, table, NEW_ROWS)
    assert service.download(copy["id"], "bundle") == bundle


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_model_answers_as_before(service, table, kind):
    job = service.train(dataset_id=table, **NUMBERS | KINDS[kind])
    assert_moves_whole(service, job["model_id"], table)


@pytest.mark.slow
def test_a_sweeps_model_answers_as_before(service, table):
    search = {"type": "grid", "space": {"optimizer.learning_rate": [0.01, 0.1]}}
    sweep = service.post(
        "/v1/sweeps", {"name": "rates", "base": {"dataset_id": table, **CUSTOMER}, "search": search}
    )
    assert_moves_whole(service, service.wait(sweep["id"])["model_id"], table)


def test_an_array_model_answers_as_before(service):
    x = np.random.default_rng(0).normal(size=(40, 2, 3))
    table = service.upload({"x": x, "y": x[:, 0]})["id"]
    job = service.train(dataset_id=table, target="y", network={"type": "mlp", "hidden": []}, epochs=1)
    copy = imported(service, service.download(job["model_id"], "bundle"))
    asked = {"dataset_id": table, "interval": 0.5}
    assert service.predict(copy["id"], **asked) == service.predict(job["model_id"], **asked)


@pytest.mark.slow
def test_a_model_moves_from_an_embedded_server_to_postgres_and_s3(service, table, postgres, s3, tmp_path):
    model = service.get(f"/v1/models/{service.train(dataset_id=table, **SHOP)['model_id']}")
    here = answers(service, model, table, NEW_ROWS)
    assert {here[name][0] for name in ("predictions", "with an option", "reasons")} == {200}
    with Redis() as redis:
        urls = {"database_url": postgres.new_database(), "broker_url": redis.url}
        with Service(tmp_path, workers=0, env=s3.env, storage_url="s3://bolddriver/moved", **urls) as there:
            copy = imported(there, service.download(model["id"], "bundle"))
            assert portable(copy) == portable(model)
            assert answers(there, copy, there.upload(as_csv(sales()))["id"], NEW_ROWS) == here
            odd = with_field(SHOP_BUNDLE, "model.json", "card.spec.name", "a\0b")
            assert try_import(there, odd).status_code in (201, 422)


@pytest.mark.parametrize("path", sorted(KEPT.glob("*.bolddriver")), ids=lambda path: path.name)
def test_a_released_bundle_opens_and_needs_neither_its_job_nor_its_table(service, table, path):
    response = try_import(service, path.read_bytes())
    model = succeeded(response).json()
    assert response.status_code == 201
    assert service.get(response.headers["location"]) == model
    refused(service.http.get(f"/v1/jobs/{model['job_id']}"), 404)
    refused(service.http.get(f"/v1/datasets/{model['dataset_id']}"), 404)

    expected = json.loads(path.with_suffix(".json").read_text())
    assert_holds(service.predict(model["id"], **expected["request"]), expected["predictions"], 1e-4)
    toured = tour(service, model, table, NEW_ROWS)
    unsuited = {"curves", "effect of note"} if model["task"] == "regression" else {"with an option"}
    assert {name for name, response in toured.items() if not response.is_success} == unsuited
    assert said(toured["evaluation"].json(), "evaluated_on_training_rows")
    assert "sales.csv" in service.download(model["id"], "report").decode()
    alias = f"/v1/aliases/{path.stem.replace('_', '-')}"
    service.put(alias, {"model_id": model["id"]})
    twin = imported(service, path.read_bytes())
    refused(service.http.put(alias, json={"model_id": twin["id"], "if_better_on": table}), 409, "not_better")


def test_an_imported_model_keeps_its_labels_and_is_found_by_them(service):
    first = imported(service, SHOP_BUNDLE)
    assert (first["name"], first["tags"], first["dataset_name"]) == ("shop", {"team": "sales"}, "sales.csv")
    succeeded(service.http.patch(f"/v1/models/{first['id']}", json={"name": "Moved", "tags": {"to": "live"}}))
    second = imported(service, service.download(first["id"], "bundle"))
    found = service.all("/v1/models", search="moved", tag="to:live", target="amount")
    assert [model["id"] for model in found] == [second["id"], first["id"]]


def test_held_out_segments_come_from_any_upload_of_the_training_file(service, table):
    model = imported(service, CUSTOMER_BUNDLE)
    segments = service.get(f"/v1/models/{model['id']}/segments", by="late")["segments"]
    assert {each["value"]: each["rows"] for each in segments} == Counter(row["late"] for row in sales())
    elsewhere = imported(
        service, with_field(CUSTOMER_BUNDLE, "model.json", "card.training_file.sha256", "0" * 64)
    )
    problem = refused(service.http.get(f"/v1/models/{elsewhere['id']}/segments?by=late"), 409)
    assert "sales.csv" in problem["detail"]


def test_a_bundle_made_after_erasing_lacks_the_rows_and_says_so(service):
    # The checksum is its own, so that erasing touches no other test's model.
    own = service.upload(as_csv(sales(seed=3)))["id"]
    model = imported(service, of_file(SHOP_BUNDLE, as_csv(sales(seed=3))))
    before = members_of(service.download(model["id"], "bundle"))
    succeeded(service.http.delete(f"/v1/datasets/{own}", params={"erase": True}))
    bundle = service.download(model["id"], "bundle")
    assert before.keys() >= set(ERASABLE_FILES)
    assert members_of(bundle).keys().isdisjoint(ERASABLE_FILES)

    copy = imported(service, bundle)
    assert service.predict(copy["id"], rows=NEW_ROWS) == service.predict(model["id"], rows=NEW_ROWS)
    explained = service.http.post(
        f"/v1/models/{copy['id']}/predict", json={"rows": NEW_ROWS, "explain": True}
    )
    assert "erased" in refused(explained, 409)["detail"]
    claims_to_be = with_field(SHOP_BUNDLE, "model.json", "card.rows_erased", True)
    assert "erased" in refused(try_import(service, claims_to_be), 422)["detail"]


def of_file(bundle, content):
    """Makes a bundle say that it was trained on a file that no other test has."""
    checksum = hashlib.sha256(content.encode()).hexdigest()
    bundle = with_field(bundle, "model.json", "card.spec.dataset_id", f"ds_{checksum[:20]}")
    return with_field(bundle, "model.json", "card.training_file.sha256", checksum)


def test_an_imported_model_is_ranked_on_an_upload_of_its_training_file(service):
    content = as_csv(sales(seed=4))
    own = service.upload(content)["id"]
    model = imported(service, of_file(CUSTOMER_BUNDLE, content))
    (ranking,) = service.get(f"/v1/datasets/{own}/rankings")["rankings"]
    assert [each["id"] for each in ranking["entries"]] == [model["id"]]
    listed = service.all("/v1/datasets", sha256=model["training_file"]["sha256"])
    assert [each["id"] for each in listed] == [own]


def test_promoting_an_erased_model_would_break_callers_that_ask_for_reasons(service):
    content = as_csv(sales(seed=5))
    whole, erased = (
        imported(service, each)["id"] for each in (CUSTOMER_BUNDLE, of_file(CUSTOMER_BUNDLE, content))
    )
    succeeded(service.http.delete(f"/v1/datasets/{service.upload(content)['id']}?erase=true"))
    path = "/v1/aliases/explained"
    service.put(path, {"model_id": whole})
    assert (
        "`explain`"
        in refused(service.http.put(path, json={"model_id": erased}), 409, "breaks_callers")["detail"]
    )
    service.put(path, {"model_id": erased, "force": True})
    assert service.put(path, {"model_id": whole})["findings"] == []
    assert [each["code"] for each in service.post(f"{path}/rollback")["findings"]] == ["other_answers"]
    succeeded(service.http.delete(path))


@pytest.mark.slow
def test_erasing_reaches_an_imported_model_whose_ancestor_stayed_behind(service, table):
    content = as_csv(sales(seed=6))
    parent = imported(service, of_file(CUSTOMER_BUNDLE, content))["id"]
    child = service.train(dataset_id=table, target="kind", init_from=parent, epochs=0)["model_id"]
    bundle = service.download(child, "bundle")
    for model in (parent, child):
        succeeded(service.http.delete(f"/v1/models/{model}"))

    moved = imported(service, bundle)["id"]
    assert service.download(moved, "bundle") == bundle
    erased = succeeded(service.http.delete(f"/v1/datasets/{service.upload(content)['id']}?erase=true")).json()
    assert [each["id"] for each in erased["models"]] == [moved]
    assert members_of(service.download(moved, "bundle")).keys().isdisjoint(ERASABLE_FILES)


@pytest.mark.slow
def test_a_model_that_was_grouped_by_its_target_opens_and_can_be_continued(service, table):
    model = imported(
        service, with_field(SHOP_BUNDLE, "model.json", "card.spec.validation.group_by", "amount")
    )
    continued = {"dataset_id": table, "target": "amount", "init_from": model["id"]}
    assert service.post("/v1/jobs?validate_only=true", continued)["spec"]["validation"]["group_by"] is None


@pytest.mark.slow
def test_every_download_can_be_made_of_an_imported_model(service):
    model = imported(service, SHOP_BUNDLE)
    assert all(service.download(model["id"], format) for format in get_args(Download))


@pytest.mark.slow
def test_training_goes_on_from_an_imported_model_and_knows_its_rows(service):
    model = imported(service, CUSTOMER_BUNDLE)
    strangers = [row | {"customer": f"new {row['customer']}"} for row in sales(100, seed=2)]
    grown = service.upload(as_csv(sales() + strangers))["id"]
    job = service.train(dataset_id=grown, target="kind", init_from=model["id"], epochs=2)
    held_out = service.get(f"/v1/models/{job['model_id']}/held_out")["predictions"]
    assert min(each["row"] for each in held_out) >= len(sales())
    assert_moves_whole(service, job["model_id"], grown)


def huge_header(_):
    header = {"descr": "<f4", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


def bad_bundles():
    members = members_of(SHOP_BUNDLE)
    manifest = json.loads(members["bundle.json"])
    newer = json.dumps({"type": manifest["type"], "format": FORMAT + 1})

    def field(member, path, value):
        return with_field(SHOP_BUNDLE, member, path, value)

    def weights(name, change):
        return with_array(SHOP_BUNDLE, "weights", name, change)

    yield "not a whole bundle", b""
    yield "not a whole bundle", SHOP_BUNDLE[:-30]
    yield "has no `bundle.json`", members["weights"]
    yield "newer bolddriver", zipped({"bundle.json": newer})
    yield "compressed", zipped(members | {"weights": bytes(2**24)}, zipfile.ZIP_DEFLATED)
    with pytest.warns(UserWarning, match="Duplicate"):
        twice = zipped([*members.items(), ("weights", b"")])
    yield "same name", twice
    yield "'../../x' does not belong", sealed(members | {"../../x": b""})
    yield "'graph' does not belong", sealed(members | {"graph": b""})
    yield "lacks 'seen'", zipped({name: each for name, each in members.items() if name != "seen"})
    yield "'seen' does not match", zipped(members | {"seen": members["seen_numbers"]})
    yield "claims 4,000,000,000,", weights("weights", huge_header)
    yield "type object", weights("weights", lambda _: np.array([print], object))
    yield "not finite", weights("weights", lambda each: each * np.nan)
    yield "shape", weights("weights", lambda each: each[:, 1:])
    yield "too many layers", weights("hidden", lambda _: np.ones(10**5, int))
    yield "shape", weights("hidden", lambda _: np.array([10**12]))
    yield "claims 4,000,000,000,", field("encoding", "statistics.text.table", stored_array(huge_header(0)))
    yield "claims", field("encoding", "statistics.text.table", stored_array(npy(np.zeros(1)) + bytes(2**24)))
    yield "one_hot", field("encoding", "inputs.1.category.one_hot", 10**12)
    yield "not finite", field("encoding", "inputs.2.numbers.0.fill", "NaN")
    yield "`name`", field("encoding", "inputs.0.name", "x=__import__('os')")
    yield "malformed id", field("model.json", "job_id", "../keys")
    yield "malformed id", field("model.json", "card.spec.dataset_id", "../keys")
    for cause, source in (
        ("malformed id", {"dataset_id": "../keys", "sha256": None}),
        ("malformed `sha256`", {"dataset_id": f"ds_{'0' * 20}", "sha256": "\0"}),
    ):
        yield cause, field("model.json", "inherited_sources", [source])
    yield "category", with_array(SHOP_BUNDLE, "background", "cells", lambda each: each + 1000)


def test_a_bad_bundle_is_refused_with_its_cause_and_leaves_nothing(service):
    def stored():
        return service.all("/v1/models"), sorted(service.data_dir.glob("blobs/models/*"))

    before = stored()
    for cause, bundle in bad_bundles():
        assert cause in refused(try_import(service, bundle), 422, "invalid_bundle")["detail"]
    too_large = with_field(SHOP_BUNDLE, "model.json", "card.weight_count", 10**9)
    assert "BOLDDRIVER_MAX_WEIGHTS" in refused(try_import(service, too_large), 413)["detail"]
    assert stored() == before


def test_a_bundles_words_are_escaped_in_its_report(service):
    script = "</script><script>alert(1)</script>"
    bundle = SHOP_BUNDLE
    for path in ("card.spec.name", "card.training_file.name", "card.versions.keras", "findings.0.detail"):
        bundle = with_field(bundle, "model.json", path, script)
    assert script not in service.download(imported(service, bundle)["id"], "report").decode()


@pytest.mark.parametrize("count", [30, pytest.param(250, marks=pytest.mark.slow)])
def test_seeded_damage_never_gives_a_500(service, table, count):
    statuses = Counter()
    for seed in range(count, 2 * count):
        bundle, damage = damaged((SHOP_BUNDLE, CUSTOMER_BUNDLE)[seed % 2], random.Random(seed))
        response = try_import(service, bundle)
        statuses[response.status_code] += 1
        assert response.status_code in (201, 413, 422), (seed, damage)
        if response.is_success:
            at = f"/v1/models/{response.json()['id']}"
            continued = {"dataset_id": table, "target": response.json()["spec"]["target"]}
            responses = tour(service, response.json(), table, NEW_ROWS) | {
                "report": service.http.get(f"{at}/download?format=report"),
                "segments": service.http.get(f"{at}/segments?by=late"),
                "list": service.http.get("/v1/models?limit=1"),
                "init_from": service.http.post(
                    "/v1/jobs?validate_only=true", json=continued | {"init_from": response.json()["id"]}
                ),
                "delete": service.http.delete(at),
            }
            assert [name for name, each in responses.items() if each.status_code >= 500] == [], (seed, damage)
    assert statuses[201]
    assert statuses[422]


def new_key(data_dir, scope):
    return run("keys", "create", "team", "--scope", scope, data_dir=data_dir).stdout.strip()


@pytest.mark.slow
def test_a_read_keys_upload_of_the_training_file_gives_segments_to_that_key_alone(tmp_path):
    uploader, colleague = ({"Authorization": f"Bearer {new_key(tmp_path, 'read')}"} for _ in range(2))
    with Service(tmp_path, workers=0, key=new_key(tmp_path, "full")) as api:
        path = f"/v1/models/{imported(api, CUSTOMER_BUNDLE)['id']}/segments?by=late"
        file = ("sales.csv", as_csv(sales()))
        succeeded(api.http.post("/v1/datasets", files={"file": file}, headers=uploader))
        segments = succeeded(api.http.get(path, headers=uploader)).json()["segments"]
        assert {each["value"]: each["rows"] for each in segments} == Counter(row["late"] for row in sales())
        refused(api.http.get(path, headers=colleague), 409)


@pytest.mark.slow
def test_only_a_full_key_moves_a_model_and_limits_hold(tmp_path):
    reader = {"Authorization": f"Bearer {new_key(tmp_path, 'read')}"}
    with Service(
        tmp_path, workers=0, key=new_key(tmp_path, "full"), max_columns=3, max_upload_bytes=10**6
    ) as api:
        assert "BOLDDRIVER_MAX_COLUMNS" in refused(try_import(api, SHOP_BUNDLE), 413)["detail"]
        refused(try_import(api, bytes(10**6)), 413)
        path = f"/v1/models/{imported(api, CUSTOMER_BUNDLE)['id']}/download"
        refused(api.http.get(path, params={"format": "bundle"}, headers=reader), 403)
        succeeded(api.http.get(path, params={"format": "keras"}, headers=reader))
        refused(api.http.post("/v1/models", files={"file": CUSTOMER_BUNDLE}, headers=reader), 403)
