"""The estimators, used as scikit-learn uses any other."""

import importlib
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from bolddriver import ApiError, NotInstalled, WorkFailed
from bolddriver.client.resources import Jobs
from bolddriver.sklearn import BoldDriverClassifier, BoldDriverRegressor
from bolddriver_models.spec.request import JobRequest
from tests.harness import PENGUINS

pytestmark = pytest.mark.filterwarnings("ignore::bolddriver.BolddriverWarning")

EXACT = {
    "network": {"type": "mlp", "hidden": []},
    "optimizer": {"type": "lbfgs"},
    "validation": None,
    "epochs": 50,
}
X = np.random.default_rng(0).normal(size=(120, 3))
Y = X @ [2, -1, 0] + np.random.default_rng(1).normal(size=120)


@pytest.fixture(autouse=True)
def leaves_no_uploads(request):
    if "service" not in request.fixturenames:
        yield
        return
    client = request.getfixturevalue("client")
    before = [dataset.id for dataset in client.datasets]
    yield
    assert [dataset.id for dataset in client.datasets] == before


@pytest.mark.quick
def test_the_parameters_are_the_fields_of_the_spec():
    set_by_fit = {"dataset_id", "target", "task"}
    assert BoldDriverClassifier().get_params().keys() == JobRequest.model_fields.keys() - set_by_fit | {"url"}


@pytest.mark.quick
def test_a_nested_parameter_changes_only_its_own_copy():
    optimizer = {"type": "sgd"}
    estimator = BoldDriverRegressor(optimizer=optimizer)
    estimator.set_params(optimizer__learning_rate=0.5, validation__folds=3)
    assert clone(estimator).optimizer == {"type": "sgd", "learning_rate": 0.5}
    assert estimator.validation == {"folds": 3}
    assert optimizer == {"type": "sgd"}
    with pytest.raises(ValueError, match="optimiser"):
        estimator.set_params(optimiser__learning_rate=1)
    with pytest.raises(ValueError, match="network__hidden__5"):
        BoldDriverRegressor(network={"hidden": [8]}).set_params(network__hidden__5=1)
    with pytest.raises(NotFittedError):
        BoldDriverClassifier().predict(X)


def test_a_linear_regressor_cross_validates_as_least_squares_does(service):
    ours = cross_val_score(
        make_pipeline(StandardScaler(), BoldDriverRegressor(service.url, **EXACT)), X, Y, cv=2
    )
    np.testing.assert_allclose(ours, cross_val_score(LinearRegression(), X, Y, cv=2), atol=1e-3)


@pytest.mark.slow
def test_several_targets_and_sample_weights_match_least_squares(service):
    targets = np.column_stack([Y, X[:, 2] + X[:, 0] ** 2])
    weights = np.where(X[:, 0] > 0, 9.0, 1.0)
    ours = BoldDriverRegressor(service.url, **EXACT).fit(X, targets, sample_weight=weights)
    theirs = LinearRegression().fit(X, targets, sample_weight=weights)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-2)


@pytest.mark.slow
def test_a_grid_search_finds_the_better_setting(service):
    grid = {"regularization__l2": [1e4, 1e-3]}
    search = GridSearchCV(BoldDriverRegressor(service.url, **EXACT), grid, cv=2, error_score="raise").fit(
        X, Y
    )
    assert search.best_params_ == {"regularization__l2": 1e-3}
    assert search.best_estimator_.model_.spec["regularization"]["l2"] == 1e-3


def test_a_classifier_takes_a_raw_frame_and_survives_a_pickle(service):
    birds = pd.read_csv(PENGUINS)
    species = birds.pop("species")
    fitted = BoldDriverClassifier(service.url, **EXACT).fit(birds, species)
    restored = pickle.loads(pickle.dumps(fitted))
    assert restored.score(birds, species) > 0.97
    assert restored.model_.classes == list(restored.classes_) == ["Adelie", "Chinstrap", "Gentoo"]

    with_an_empty_row = birds.reindex([0, -1, 200])
    probabilities = restored.predict_proba(with_an_empty_row)
    assert probabilities[[0, 2]].argmax(axis=1).tolist() == [0, 2]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert restored.predict(pl.read_csv(PENGUINS, null_values="NA").drop("species"))[0] == "Adelie"


@pytest.mark.parametrize(
    "labels", [(True, False), (10.0, -2.0), ("Yes", "no"), ("null", "NaN"), ("a", "A"), ("1", "01")], ids=str
)
@pytest.mark.slow
def test_labels_come_back_as_they_were_given(service, labels):
    y = np.where(X[:, 0] > 0, *labels)
    fitted = BoldDriverClassifier(service.url, class_weights={labels[0]: 2}, **EXACT).fit(X, y)
    predicted = fitted.predict(X)
    assert predicted.dtype == y.dtype
    assert (predicted == y).mean() > 0.97


@pytest.mark.slow
def test_names_may_have_the_blanks_that_pandas_leaves_in_a_header(service):
    frame = pd.DataFrame({"price ": X[:, 0], " plan": pd.Categorical(X[:, 1] > 0)})
    fitted = BoldDriverRegressor(service.url, **EXACT).fit(frame, pd.Series(Y, name=" price"))
    assert [each.column for each in fitted.model_.inputs] == ["price", "plan"]
    assert fitted.score(frame, Y) > 0.5


def test_sparse_features_are_taken(service):
    letters = np.array(list("abc") * 40)[:, None]
    pipeline = make_pipeline(OneHotEncoder(), BoldDriverClassifier(service.url, **EXACT))
    assert pipeline.fit(letters, letters[:, 0] == "b").predict([["b"], ["c"]]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("parameters", "weights", "kind", "cause"),
    [
        ({"epochs": -1}, None, ApiError, "epochs"),
        ({"init_from": "mdl_missing"}, None, ApiError, "mdl_missing"),
        ({}, np.arange(len(X)) == 0, ApiError, "one class"),
    ],
)
def test_bad_input_is_a_value_error_and_the_clients_own_error(service, parameters, weights, kind, cause):
    with pytest.raises(ValueError, match=cause) as raised:
        BoldDriverClassifier(service.url, **parameters).fit(X, Y > 0, sample_weight=weights)
    # A parallel search pickles the error.
    restored = pickle.loads(pickle.dumps(raised.value))
    assert isinstance(restored, kind)
    assert str(restored) == str(raised.value)


def test_input_that_only_the_worker_finds_bad_is_a_value_error_too(service, client):
    frame = pd.DataFrame({"x": X[:, 0], "w": 1.0, "y": Y})
    weightless = service.upload(frame.assign(w=0.0).to_csv(index=False))["id"]
    estimator = BoldDriverRegressor(service.url, row_weights="w", validation={"dataset_id": weightless})
    with pytest.raises(ValueError, match="not all 0") as raised:
        estimator.fit(frame[["x", "w"]], frame.y)
    client.datasets.delete(weightless)
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), WorkFailed)


@pytest.mark.parametrize(
    ("odd_label", "dtype"),
    [(None, object), (np.nan, object), (pd.NA, "string"), (None, "category"), (1, object)],
)
def test_a_missing_label_or_one_of_another_type_is_a_value_error(service, odd_label, dtype):
    labels = pd.Series(["a", odd_label, "b", "b"], dtype=dtype)
    with pytest.raises(ValueError, match="labels in y"):
        BoldDriverClassifier(service.url).fit(X[:4], labels)


def test_a_deleted_model_is_not_bad_input_and_a_failed_fit_leaves_none(service, client):
    fitted = BoldDriverRegressor(service.url, **EXACT).fit(X, Y)
    client.models.delete(fitted.model_)
    with pytest.raises(ApiError) as raised:
        fitted.predict(X)
    assert not isinstance(raised.value, ValueError)

    with pytest.raises(ValueError, match="weights"):
        fitted.fit(X, Y, sample_weight=np.zeros(len(X)))
    with pytest.raises(NotFittedError):
        fitted.predict(X)


@pytest.mark.quick
def test_an_old_scikit_learn_is_refused_by_name(monkeypatch, tmp_path):
    installed = tmp_path / "scikit_learn-1.5.2.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: scikit-learn\nVersion: 1.5.2\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(NotInstalled, match=r"scikit-learn 1\.6 or later, and 1\.5\.2 is installed"):
        importlib.reload(importlib.import_module("bolddriver.sklearn"))


WEIGHTS_ARE_NOT_REPEATS = (
    "Inputs are scaled without the weights, and the check asks for a closer match than float32 can give."
)
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": WEIGHTS_ARE_NOT_REPEATS,
    "check_sample_weight_equivalence_on_sparse_data": WEIGHTS_ARE_NOT_REPEATS,
}


@pytest.mark.parametrize("kind", [BoldDriverClassifier, BoldDriverRegressor])
@pytest.mark.slow
def test_scikit_learns_own_checks_pass(service, kind):
    # The checks use tables of many widths. With Muon one program serves them all, so little is compiled.
    estimator = kind(
        service.url,
        network={"type": "mlp", "hidden": [16]},
        optimizer={"type": "muon", "learning_rate": 0.05},
        validation=None,
        epochs=30,
        seed=0,
    )
    results = check_estimator(estimator, expected_failed_checks=EXPECTED_FAILURES, on_skip=None, on_fail=None)
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}
    assert {each["check_name"] for each in results if each["status"] == "xfail"} == EXPECTED_FAILURES.keys()


@pytest.mark.slow
def test_an_interrupted_fit_cancels_its_job(service, client, monkeypatch):
    def interrupt(self, job):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(Jobs, "wait", interrupt)
    with pytest.raises(KeyboardInterrupt):
        BoldDriverRegressor(service.url, epochs=10_000_000, callbacks=[]).fit(X, Y)
    assert next(iter(client.jobs)).status == "cancelled"
