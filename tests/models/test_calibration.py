"""What held-out rows change in a finished model: a classifier's temperature, and a Bayesian one's noise."""

import numpy as np
import onnxruntime
import pytest
from scipy.special import softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from bolddriver_models.core.errors import SpecError
from bolddriver_models.serving.predictor import Predictor
from tests.models.data import blobs, curve, resolved, table_of
from tests.models.support import train

OVERFITTED = {
    "network": {"type": "mlp", "hidden": [32]},
    "optimizer": {"learning_rate": 0.1},
    "batch_size": "full",
    "validation": {"fraction": 0.8},
    "callbacks": [],
    "epochs": 300,
}


@pytest.fixture(scope="module")
def overfitted():
    return train(blobs(900), **OVERFITTED)


def test_the_temperature_is_scikit_learns_and_is_in_the_weights(overfitted):
    columns, new = blobs(900), blobs(3000, seed=1)
    model = overfitted.stored()
    held = {name: values[model.held_out.rows] for name, values in columns.items()}
    logits = np.log(overfitted.predict(held))
    identity = LogisticRegression().fit(logits, held["y"])
    identity.coef_, identity.intercept_ = np.eye(3), np.zeros(3)
    oracle = CalibratedClassifierCV(FrozenEstimator(identity), method="temperature").fit(logits, held["y"])

    raw = overfitted.predict(new)
    calibrated = Predictor(model).predict(table_of(new)).values
    temperature = overfitted.report.result.temperature
    np.testing.assert_allclose(calibrated, oracle.predict_proba(np.log(raw)), atol=1e-3)
    np.testing.assert_allclose(calibrated, softmax(np.log(raw) / temperature, axis=1), atol=1e-4)
    assert log_loss(new["y"], calibrated) < 0.6 * log_loss(new["y"], raw)
    assert "calibrated" in [finding.code for finding in overfitted.report.findings]

    # No row's own target helped to choose the temperature that it is scored at.
    flattering = log_loss(held["y"], oracle.predict_proba(logits))
    assert flattering < overfitted.report.result.metrics.validation.log_loss < 1.02 * flattering


@pytest.mark.parametrize(
    "fields",
    [{"calibrate": False}, {"validation": {"fraction": 0.3}, "callbacks": [{"type": "early_stopping"}]}],
    ids=["not wanted", "no gain"],
)
def test_otherwise_the_weights_stay(fields):
    done = train(blobs(900), **OVERFITTED | fields)
    assert done.report.result.temperature is None
    np.testing.assert_array_equal(done.stored().weights, done.networks.weights)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("fields", "by_default", "on_request"),
    [
        ({}, True, True),
        ({"network": {"type": "mlp"}}, True, True),
        ({"optimizer": {"type": "sgd"}}, False, True),
        ({"network": {"hidden": []}}, False, True),
        ({"network": {"type": "cascade"}}, False, True),
        ({"regularization": {"bayesian": True}}, False, True),
        ({"loss": "squared_error"}, False, True),
        ({"epochs": 0}, False, True),
        ({"class_weights": "balanced"}, False, False),
        ({"validation": None}, False, False),
        ({"network": {"output": "linear"}}, False, False),
        ({"task": "regression"}, False, False),
    ],
)
def test_where_it_applies(fields, by_default, on_request):
    assert resolved(blobs(), **fields).spec.calibrate == by_default
    if on_request:
        assert resolved(blobs(), calibrate=True, **fields).spec.calibrate
    else:
        with pytest.raises(SpecError, match="`calibrate`"):
            resolved(blobs(), calibrate=True, **fields)


@pytest.mark.slow
@pytest.mark.parametrize("refit", [False, True])
def test_a_bayesian_models_error_bars_follow_the_noise_in_the_download_too(refit):
    def fan(rows, seed):
        x = curve(rows, seed)["x"]
        noise = 0.05 + 0.5 * np.maximum(x[:, 1], 0)  # By a column that does nothing to the mean.
        return {"x": x, "y": np.random.default_rng(seed + 9).normal(2 * np.tanh(x[:, 0]), noise)}

    spec = {"network": {"hidden": [4]}, "regularization": {"bayesian": True}, "epochs": 40}
    model = train(fan(3000, 0), validation={"fraction": 0.4, "refit": refit}, **spec).stored()
    new = fan(6000, 1)
    predicted = Predictor(model).predict(table_of(new))
    std = predicted.beside["std"][:, 0]
    is_within = np.abs(predicted.values[:, 0] - new["y"]) < 1.96 * std
    assert 0.88 < is_within[new["x"][:, 1] > 1].mean() < 0.99
    assert np.median(std[new["x"][:, 1] < 0]) < 0.15

    _, downloaded = onnxruntime.InferenceSession(model.read("onnx")).run(None, {"x": new["x"].astype(float)})
    np.testing.assert_allclose(downloaded[:, 0], std, rtol=1e-4)
