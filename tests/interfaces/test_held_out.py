"""Thresholds, curves and held-out predictions, through HTTP, the client and the command line."""

import csv
import io
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, precision_score, recall_score

from bolddriver import ApiError, BolddriverError, BolddriverWarning, Client
from tests.harness import refused

LINEAR = {"network": {"type": "mlp", "hidden": []}, "optimizer": {"type": "lbfgs"}, "epochs": 20}
STAYS, LEAVES = "=stays", "leaves"


def customers(rows, seed):
    x, noise = np.random.default_rng(seed).normal(size=(2, rows))
    return pd.DataFrame({"x": x, "y": np.where(x + noise > 1, LEAVES, STAYS)})


def houses(rows, seed):
    """The price's noise depends on the area alone, which does nothing to its mean."""
    random = np.random.default_rng(seed)
    size, noise = random.normal(size=(2, rows))
    area = random.choice(["calm", "wild"], rows)
    price = 3 * size + noise * np.where(area == "wild", 2, 0.2)
    return pd.DataFrame({"size": size, "area": area, "price": price, "age": random.exponential(size=rows)})


@pytest.fixture(scope="module")
def known():
    table = customers(3000, 0)
    table.loc[[0, 7], "y"] = None
    return table


@pytest.fixture(scope="module")
def churn(service, known):
    with Client(service.url) as client:
        spec = LINEAR | {"validation": {"folds": 3}, "class_weights": "balanced"}
        return client.model(client.train(known, "y", progress=False, **spec))


@pytest.fixture(scope="module")
def prices(service):
    with Client(service.url) as client:
        spec = LINEAR | {"validation": {"fraction": 0.5}}
        return client.model(client.train(houses(3000, 0), ["price", "age"], progress=False, **spec))


def test_a_threshold_for_a_recall_or_a_precision_holds_on_new_rows(client, churn):
    new = customers(40_000, 1)
    for goal, score in (("recall", recall_score), ("precision", precision_score)):
        labels = client.predict(churn, new, threshold=client.threshold(churn, **{goal: 0.8})).label
        assert 0.73 <= score(new.y, labels, pos_label=LEAVES) <= 0.87
    assert [finding.code for finding in client.curves(churn).findings] == ["weighted_training"]
    with pytest.raises(BolddriverError, match="Give either"):
        client.threshold(churn)


def test_either_class_can_be_the_one_to_flag(cli, client, churn):
    new = customers(5000, 1)
    threshold = client.threshold(churn, recall=0.8, positive=STAYS)
    labels = client.predict(churn, new, threshold=threshold).label
    assert 0.73 <= recall_score(new.y, labels, pos_label=STAYS) <= 0.87
    assert (
        float(cli("models", "threshold", churn.id, "--recall", 0.8, "--positive", STAYS).stdout) == threshold
    )
    assert f"Flagging {STAYS!r}" in cli("models", "curves", churn.id, "--positive", STAYS).stdout
    with pytest.raises(ApiError, match="'gone' is not one of the classes"):
        client.curves(churn, positive="gone")


def test_the_label_changes_at_the_threshold_itself(service, churn):
    rows = [{"x": -2}]
    (plain,) = service.predict(churn.id, rows=rows)
    chance = plain["probabilities"][LEAVES]
    for threshold, label in ((0, LEAVES), (chance, LEAVES), (np.nextafter(chance, 1), STAYS), (1, STAYS)):
        assert service.predict(churn.id, rows=rows, threshold=threshold) == [plain | {"label": label}]


def test_the_held_out_rows_are_those_behind_the_score_and_the_curves(client, churn, known):
    held_out = client.held_out(churn, frame="pandas")
    assert held_out.row.tolist() == known.dropna().index.tolist()
    assert held_out.actual.tolist() == known.y.dropna().tolist()
    assert set(held_out.fold) == {0, 1, 2}
    chances = held_out[f"probability_{LEAVES}"]
    assert log_loss(held_out.actual == LEAVES, chances) == pytest.approx(churn.metrics.validation.log_loss)

    curves = client.curves(churn)
    assert (curves.model_id, curves.positive_class) == (churn.id, LEAVES)
    for point in curves.thresholds[::100]:
        assert point.precision == pytest.approx(
            (held_out.actual[chances >= point.threshold] == LEAVES).mean()
        )
    sample = client.models.held_out(churn, sample=10)["predictions"]
    assert [each["row"] for each in sample] == held_out.row[np.arange(10) * len(held_out) // 10].tolist()


def test_several_targets_have_a_column_each(client, prices):
    held_out = client.held_out(prices, frame="pandas")
    assert list(held_out) == ["row", "fold", "value_price", "value_age", "actual_price", "actual_age"]
    assert held_out.actual_age.tolist() == houses(3000, 0).age[held_out.row].tolist()
    with client.models.held_out_csv(prices) as answer:
        pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(answer.read())), held_out)


def test_intervals_follow_the_noise_in_every_kind_of_answer(cli, client, prices):
    new = houses(4000, 1)
    found = client.predict(prices, new, interval=0.9)
    for area in ("calm", "wild"):
        for target in ("price", "age"):
            is_within = new[target].between(found[f"lower_{target}"], found[f"upper_{target}"])
            assert 0.85 < is_within[new.area == area].mean() < 0.95
    widths = (found.upper_price - found.lower_price).groupby(new.area).median()
    assert widths.tolist() == pytest.approx([3.29 * 0.2, 3.29 * 2], rel=0.2)
    assert found.lower_age.min() >= 0

    by_rows = client.predict(prices, new[:5].to_dict("records"), interval=0.9, frame="pandas")
    pd.testing.assert_frame_equal(by_rows, found[:5], rtol=1e-4)
    new[:5].to_csv("new.csv", index=False)
    as_csv = pd.read_csv(io.StringIO(cli("predict", prices.id, "new.csv", "--interval", 0.9).stdout))
    pd.testing.assert_frame_equal(as_csv, found[:5], rtol=1e-4)


def test_on_the_command_line(cli, client, churn, tmp_path):
    picked = cli("models", "threshold", churn.id, "--recall", 0.8)
    assert float(picked.stdout) == client.threshold(churn, recall=0.8)
    assert "a recall of 80." in picked.stderr
    assert "Give either" in cli("models", "threshold", churn.id, code=2).stderr
    assert "Flagging 'leaves'" in cli("models", "curves", churn.id).stdout
    assert json.loads(cli("models", "curves", churn.id, "--json").stdout) == client.curves(churn).to_dict()

    table = csv.DictReader(io.StringIO(cli("models", "held-out", churn.id).stdout))
    assert {row["actual"] for row in table} == {f"'{STAYS}", LEAVES}
    (tmp_path / "new.csv").write_text("x\n-2\n0\n")
    table = csv.DictReader(io.StringIO(cli("predict", churn.id, "new.csv", "--threshold", 0).stdout))
    assert [row["label"] for row in table] == [LEAVES, LEAVES]


def test_what_has_no_meaning_is_refused(service, client, churn, prices, penguin_job):
    species = penguin_job["model_id"]
    assert client.curves(species).thresholds is None
    for model, kind in ((species, "has 3"), (prices, "is a regression")):
        with pytest.raises(ApiError, match=f"for a model of two classes, and this one {kind}"):
            client.predict(model, [{}], threshold=0.5)
    for threshold in (-0.1, 30, True, "0.3"):
        request = {"rows": [{"x": 0}], "threshold": threshold}
        refused(service.http.post(f"/v1/models/{churn.id}/predict", json=request), 422)
    for model, level, why in (
        (churn, 0.9, "is for a regression"),
        (prices, 0.9999, "up to 0.9986"),
        (prices, 90, "less than 1"),
    ):
        with pytest.raises(ApiError, match=why):
            client.predict(model, [{}], interval=level)
    for query in ("recall=0", "recall=80", "recall=nan", "recall=0.8&precision=0.5"):
        refused(service.http.get(f"/v1/models/{churn.id}/curves?{query}"), 422)
    refused(service.http.get(f"/v1/models/{species}/curves?recall=0.8"), 422)
    refused(service.http.get(f"/v1/models/{species}/curves?positive=Adelie"), 422)
    refused(service.http.get(f"/v1/models/{prices.id}/curves"), 409)


def test_without_held_out_rows_the_cause_is_named(service, client):
    model = client.train(houses(100, 0), "price", progress=False, validation=None, **LINEAR).model_id
    assert "with `validation`" in refused(service.http.get(f"/v1/models/{model}/held_out"), 409)["detail"]
    with pytest.raises(ApiError, match="with `validation`"):
        client.predict(model, [{}], interval=0.9)


def visits(rows, seed):
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, rows)
    return pd.DataFrame(
        {"x": x, "week": random.integers(50, size=rows), "y": random.poisson(np.exp(2 + 2 * x))}
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["poisson", "log", "refit", "data set", "init_from", "sweep"])
def test_every_kind_of_regression_has_intervals(client, kind):
    known = visits(2000, 0)
    known.loc[:99, "y"] = None
    spec = LINEAR | {"task": "regression", "validation": {"fraction": 0.5}}
    match kind:
        case "poisson":
            spec["loss"] = "poisson"
        case "log":
            spec["scaling"] = {"target": "log"}
        case "refit":
            spec["validation"] = {"order_by": "week", "fraction": 0.5}
        case "data set":
            spec["validation"] = {"dataset_id": client.datasets.upload(visits(1000, 2)).id}
        case "init_from":
            spec["init_from"] = client.train(visits(500, 3), "y", progress=False, **spec).model_id
    with warnings.catch_warnings(action="ignore", category=BolddriverWarning):
        if kind == "sweep":
            search = {"type": "grid", "space": {"regularization.l2": [0.1, 1000]}}
            model = client.sweep(known, "y", search, base=spec, progress=False)
        else:
            model = client.train(known, "y", progress=False, **spec)
    new = visits(4000, 1)
    found = client.predict(model, new, interval=0.9)
    assert 0.87 < new.y.between(found.lower, found.upper).mean() < 0.95
    assert found.lower.min() == 0
    widths = found.upper - found.lower
    assert widths[new.x > 0.5].mean() > 1.5 * widths[new.x < 0].mean()
