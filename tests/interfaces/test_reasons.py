"""Explanations and drift through HTTP, the client and the command line."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from tests.harness import PENGUINS, refused, succeeded
from tests.service.workloads import SMALL, assert_adds_up


def orders(rows, seed):
    random = np.random.default_rng(seed)
    price = random.uniform(1e5, 9e5, rows)
    plan = random.choice(["Basic", "Plus"], rows)
    stars = np.clip(np.round(price / 2e5 + random.normal(0.5, 0.7, rows)), 1, 5)
    cost = 2 * price + 1e5 * (plan == "Plus")
    return pd.DataFrame(
        {"price": price, "plan": plan, "base": 1, "cost": cost, "tax": -price, "stars": stars}
    )


@pytest.fixture(scope="module")
def model(service):
    """It has two targets, and its data set is gone."""
    dataset = service.upload(orders(100, 0).to_csv(index=False))["id"]
    job = service.train(dataset_id=dataset, target=["cost", "tax"], inputs=["price", "plan"], **SMALL)
    succeeded(service.http.delete(f"/v1/datasets/{dataset}"))
    return job["model_id"]


def test_each_target_is_explained_in_json_csv_and_frames(service, client, cli, model):
    new = orders(3, 1)
    predictions = service.predict(model, rows=new.to_dict("records"), explain=True, keep=["base"])
    for prediction in predictions:
        assert list(prediction["contributions"]) == ["price", "plan"]
        assert prediction["kept_base"] == 1
        assert_adds_up(prediction)

    new.to_csv("new.csv", index=False)
    written = pd.read_csv(io.StringIO(cli("predict", model, "new.csv", "--explain").stdout))
    fields = ("value", "base", "contribution_price", "contribution_plan")
    assert list(written) == [f"{field}_{target}" for field in fields for target in ("cost", "tax")]
    assert written["contribution_plan_tax"].tolist() == pytest.approx(
        [each["contributions"]["plan"][1] for each in predictions]
    )
    pd.testing.assert_frame_equal(client.predict(model, new, explain=True), written)


def test_a_kept_column_that_is_named_like_an_answers_is_in_the_frame_too(client, cli, model):
    keep = ["value_cost", "base_tax", "contribution_plan_tax", "probabilities", "plan"]
    new = orders(2, 1).assign(**dict.fromkeys(keep[:-1], 7))
    frame = client.predict(model, new, explain=True, keep=[*keep, "plan"])
    assert frame["kept_value_cost"].tolist() == [7, 7]
    new.to_csv("new.csv", index=False)
    written = cli("predict", model, "new.csv", "--explain", *(f"--keep={name}" for name in keep)).stdout
    pd.testing.assert_frame_equal(frame, pd.read_csv(io.StringIO(written)), check_dtype=False)


def test_each_row_is_explained_for_its_own_label(service, penguins, penguin_job):
    rows = service.get(f"/v1/datasets/{penguins}/preview", limit=40, spread=True)["rows"]
    predictions = service.predict(penguin_job["model_id"], rows=rows, explain=True)
    assert len({each["label"] for each in predictions}) == 3
    for prediction in predictions:
        assert_adds_up(prediction)
        share = {"Adelie": 152, "Chinstrap": 68, "Gentoo": 124}[prediction["label"]] / 344
        assert prediction["base"] == pytest.approx(share, abs=0.04)
    assert service.predict(penguin_job["model_id"], rows=rows[-1:], explain=True) == predictions[-1:]


def test_too_many_rows_are_refused_with_the_number_that_fits(service, model):
    many = orders(1001, 1)
    for source in ({"rows": many.to_dict("records")}, {"dataset_id": service.upload(many.to_csv())["id"]}):
        answer = service.http.post(f"/v1/models/{model}/predict", json=source | {"explain": True})
        assert "up to 1,000 in a request" in refused(answer, 413, "too_large")["detail"]


def test_drift_outlives_the_training_data_set(service, client, cli, model):
    new = orders(200, 1)
    assert client.drift(model, new).drifted == []
    changed = new.assign(plan="Plus").drop(columns=["cost", "tax"])
    drift = client.drift(model, changed)
    assert (drift.model_id, drift.rows, drift.findings) == (model, 200, [])
    assert [(each.name, each.drifted) for each in drift.columns] == [("plan", True), ("price", False)]

    changed.to_csv("changed.csv", index=False)
    assert "100% of the values are 'Plus'" in cli("drift", model, "changed.csv").stdout
    printed = cli("drift", model, "changed.csv", "--json", "--fail-on-drift", code=5).stdout
    assert json.loads(printed) == drift.to_dict()
    assert [each.code for each in client.drift(model, new[:5]).findings] == ["few_rows_for_drift"]


def test_drift_needs_every_input(service, model):
    dataset = service.upload(orders(5, 1).drop(columns="plan").to_csv(index=False))["id"]
    answer = service.http.post(f"/v1/models/{model}/drift", json={"dataset_id": dataset})
    assert "'plan'" in refused(answer, 422)["detail"]


def unpacked(content):
    if not content.startswith(b"PK"):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b"".join(unpacked(archive.read(name)) for name in archive.namelist())


def prices_in(content):
    """How many of the training rows' prices it holds, as text or in binary."""
    content = unpacked(content)
    prices = orders(100, 0)["price"]
    forms = (
        [f"{price:.7f}"[:9].encode(), *(np.array(price, kind).tobytes() for kind in "fd")] for price in prices
    )
    return sum(any(form in content for form in each) for each in forms)


@pytest.mark.slow
def test_no_download_holds_the_rows_that_the_model_keeps(service, model):
    kept = [path.read_bytes() for path in service.data_dir.glob("blobs/models/*/background")]
    assert max(map(prices_in, kept)) == 80
    for format in service.get(f"/v1/models/{model}")["downloads"]:
        assert prices_in(service.download(model, format)) <= 2, format
    for name in ("background", "histograms"):
        refused(service.http.get(f"/v1/models/{model}/download", params={"format": name}), 422)


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec",
    [
        {"target": "stars", "validation": {"refit": True}, "epochs": 3},
        {"target": "plan", "network": {"type": "cascade", "max_units": 1}},
        {"target": "cost", "network": {"hidden": [2]}, "regularization": {"bayesian": True}, "epochs": 5},
    ],
    ids=["refitted rating", "cascade", "bayesian"],
)
def test_every_kind_of_model_and_its_child_has_both(service, spec):
    dataset = service.upload(orders(300, 0).drop(columns="tax").to_csv(index=False))["id"]
    parent = service.train(dataset_id=dataset, **spec)["model_id"]
    child = service.train(dataset_id=dataset, target=spec["target"], init_from=parent, epochs=0)["model_id"]
    for model in (parent, child):
        assert_adds_up(*service.predict(model, rows=orders(1, 1).to_dict("records"), explain=True))
        columns = service.post(f"/v1/models/{model}/drift", {"dataset_id": dataset})["columns"]
        assert [each["drifted"] for each in columns] == [False] * len(columns)


@pytest.mark.slow
def test_a_sweeps_winner_has_both(client, sweep):
    birds = pd.read_csv(PENGUINS)
    assert client.drift(sweep, birds).drifted == []
    frame = client.predict(sweep, birds[:2], explain=True)
    total = frame["base"] + frame.filter(like="contribution_").sum(axis=1)
    assert total.tolist() == pytest.approx(frame["value"].tolist())
