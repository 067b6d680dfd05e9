"""Row weights and several targets, from an upload to a promotion."""

import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance, recall_score, root_mean_squared_error

from tests.harness import refused, said, succeeded
from tests.service.workloads import SMALL

pytestmark = pytest.mark.slow

CASES = Path(__file__).parents[1] / "tables" / "cases"


def upload(service, frame):
    return service.upload(frame.to_csv(index=False))["id"]


def values(service, model_id, dataset_id):
    return np.array([each["value"] for each in service.predict(model_id, dataset_id=dataset_id)])


def held_out(service, model_id):
    return pd.DataFrame(service.get(f"/v1/models/{model_id}/held_out")["predictions"])


def promote(service, name, model_id, **more):
    return service.http.put(f"/v1/aliases/{name}", json={"model_id": model_id, **more})


@pytest.fixture(scope="module")
def tariffs(service):
    """A model that knows each policy's exposure, and one that ignores it."""
    dataset_id = service.upload(CASES / "exposure_train.csv")["id"]
    spec = {"dataset_id": dataset_id, "target": "rate", "loss": "poisson"}
    return service.train(**spec, row_weights="exposure"), service.train(**spec, ignore=["exposure"])


@pytest.fixture(scope="module")
def policies():
    return pd.read_csv(CASES / "exposure_new.csv")


def test_a_tariff_that_overcharges_is_not_promoted(service, tariffs, policies):
    fair, dear = (job["model_id"] for job in tariffs)
    new = upload(service, policies)
    succeeded(promote(service, "tariff", fair))
    comparison = refused(promote(service, "tariff", dear, if_better_on=new), 409, "not_better")["comparison"]
    assert comparison["weighted_by"] == "exposure"
    assert comparison["lower"] > 0
    for side, model_id, balance in (("current", fair, 1.02), ("candidate", dear, 1.46)):
        predicted = values(service, model_id, new)
        expected = mean_poisson_deviance(policies.rate, predicted, sample_weight=policies.exposure)
        assert comparison[side]["score"] == pytest.approx(expected)
        claims = policies.exposure @ policies.rate
        assert policies.exposure @ predicted / claims == pytest.approx(balance, abs=0.08)

    evaluation, predicted = service.evaluate(fair, new), values(service, fair, new)
    assert evaluation["weighted_by"] == "exposure"
    assert evaluation["poisson_deviance"] == pytest.approx(comparison["current"]["score"])
    assert evaluation["balance"] == pytest.approx(policies.exposure @ predicted / claims)


def test_the_reported_score_is_that_of_the_weighted_held_out_rows(service, tariffs):
    rows = held_out(service, tariffs[0]["model_id"])
    exposure = pd.read_csv(CASES / "exposure_train.csv").exposure[rows.row]
    np.testing.assert_allclose(rows.weight, exposure / exposure.max())
    expected = mean_poisson_deviance(rows.actual, rows.value, sample_weight=exposure)
    assert tariffs[0]["result"]["metrics"]["validation"]["poisson_deviance"] == pytest.approx(expected)


def test_rows_without_the_column_are_said_to_be_unweighted(service, tariffs, policies):
    fair, dear = (job["model_id"] for job in tariffs)
    new = upload(service, policies.drop(columns="exposure"))
    evaluation = service.evaluate(fair, new)
    expected = mean_poisson_deviance(policies.rate, values(service, fair, new))
    assert evaluation["poisson_deviance"] == pytest.approx(expected)
    assert "weighted_by" not in evaluation
    assert "'exposure'" in said(evaluation, "unweighted")

    succeeded(promote(service, "plain-tariff", fair))
    answer = promote(service, "plain-tariff", dear, if_better_on=new).json()
    assert said(answer, "unweighted")
    assert "unweighted" in answer["comparison"]["detail"]


@pytest.mark.parametrize("weights", [[1, -1], [1, None], [1, "many"], [0, 0]])
def test_weights_that_cannot_weigh_are_refused_by_name(service, tariffs, weights):
    new = upload(service, pd.DataFrame({"risk": [0.5, 1.5], "rate": [0, 2], "exposure": weights}))
    answer = service.http.post(f"/v1/models/{tariffs[0]['model_id']}/evaluate", json={"dataset_id": new})
    assert "exposure" in refused(answer, 422)["detail"]


def result_of(job):
    """Leaves out `split_id`, which goes by the rows' numbers in their file."""
    result = copy.deepcopy(job["result"])
    del result["metrics"]["validation"]["split_id"]
    return result


def test_rows_of_weight_0_are_as_if_absent(service):
    table = pd.read_csv(CASES / "zero_weights.csv")
    datasets = [upload(service, each) for each in (table, table[table.weight > 0])]
    whole, cut = (service.train(dataset_id=each, target="y", row_weights="weight") for each in datasets)
    assert result_of(whole) == result_of(cut)
    assert whole["result"]["metrics"]["validation"]["rmse"] == pytest.approx(0.3, abs=0.07)
    assert "30 rows" in said(whole, "rows_left_out")
    (prediction,) = service.predict(whole["model_id"], rows=[{"a": 1}], interval=0.9)
    assert 2 < prediction["lower"] < 2.8 < prediction["value"] < 3.2 < prediction["upper"] < 4
    on_whole, on_cut = (service.evaluate(whole["model_id"], each) for each in datasets)
    assert (on_whole["rows"], on_whole["rmse"]) == (270, pytest.approx(on_cut["rmse"]))


def test_a_category_that_only_rows_of_weight_0_have_is_unknown(service):
    random = np.random.default_rng(0)
    shops = random.permutation(np.repeat(list("abcdef"), 20))
    table = pd.DataFrame({"shop": shops, "w": np.arange(120) % 4, "y": random.normal(size=120)})
    table.loc[table.shop == "c", "w"] = 0
    datasets = [upload(service, each) for each in (table, table[table.w > 0])]
    whole, cut = (service.train(dataset_id=each, target="y", row_weights="w", **SMALL) for each in datasets)
    assert result_of(whole) == result_of(cut)
    answer = service.post(f"/v1/models/{whole['model_id']}/predict", {"rows": [{"shop": "c"}]})
    assert [finding["column"] for finding in answer["findings"]] == ["shop"]
    evaluation = service.evaluate(whole["model_id"], datasets[0])
    assert "shop" not in [finding["column"] for finding in evaluation["findings"]]


def test_a_threshold_reaches_its_recall_by_weight(service):
    random = np.random.default_rng(0)
    x = random.normal(size=600)
    # The heavy rows are those that the model finds hard, so counting rows would give too strict a threshold.
    table = pd.DataFrame({"x": x, "y": x + random.normal(size=600) > 0, "w": np.where(x < 0, 10, 1)})
    job = service.train(dataset_id=upload(service, table), target="y", row_weights="w", **SMALL)
    curves = service.get(f"/v1/models/{job['model_id']}/curves", recall=0.8)
    rows = held_out(service, job["model_id"])
    flagged = [each["true"] >= curves["chosen"]["threshold"] for each in rows.probabilities]
    recall = recall_score(rows.actual, flagged, sample_weight=table.w[rows.row])
    assert 0.8 <= recall == pytest.approx(curves["chosen"]["recall"])
    assert curves["weighted_by"] == "w"


def test_targets_of_two_scales_count_alike(service):
    table = pd.read_csv(CASES / "two_scales.csv")
    spec = {"dataset_id": upload(service, table), "target": ["price", "rate"]}
    job = service.train(**spec)
    importance = {each["column"]: each["importance"] for each in job["result"]["importance"]}
    assert importance["b"] == pytest.approx(importance["a"], rel=0.25)

    rows, metrics = held_out(service, job["model_id"]), job["result"]["metrics"]["validation"]
    own = root_mean_squared_error([*rows.actual], [*rows.value], multioutput="raw_values")
    assert [metrics["per_target"][name]["rmse"] for name in spec["target"]] == pytest.approx(own)
    scaled = own / table[spec["target"]].std(ddof=0)
    assert metrics["main"] == "scaled_error"
    assert metrics["scaled_error"] == pytest.approx(np.sqrt(np.mean(scaled**2)))

    # Without `b` a model knows nothing of `rate`, which the pooled RMSE would not notice.
    blind = service.train(**spec | SMALL | {"ignore": ["b"]})["model_id"]
    succeeded(promote(service, "scales", job["model_id"]))
    answer = refused(promote(service, "scales", blind, if_better_on=spec["dataset_id"]), 409, "not_better")
    evaluation = service.evaluate(blind, spec["dataset_id"])
    assert evaluation["per_target"]["rate"]["r2"] < 0.1 < 0.9 < evaluation["per_target"]["price"]["r2"]
    assert answer["comparison"]["metric"] == "scaled_error"
    assert answer["comparison"]["candidate"]["score"] == pytest.approx(evaluation["scaled_error"])
