"""The losses and the log target for money and counts, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad
from scipy.optimize import minimize

from bolddriver_models.core.errors import SpecError
from bolddriver_models.encoding.targets import TargetCode
from bolddriver_models.evaluation.judged import JudgedRows
from bolddriver_models.evaluation.metrics import measure
from bolddriver_models.recipes import resolve
from bolddriver_models.recipes.context import JobContext
from bolddriver_models.search.tuner import Tuner
from bolddriver_models.spec import JobRequest
from bolddriver_models.spec.sweep import SweepRequest
from bolddriver_tables.table import Cells
from tests.models import oracle
from tests.models.data import context_of, resolved
from tests.models.support import PLAIN, initial_weights, start, train

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 2)).astype(np.float32)
COUNTS = {"x": X, "y": RANDOM.poisson(np.exp(0.5 * X[:, 0]))}
PRICES = {"x": X, "y": np.exp(10 + X @ [0.5, -0.2] + RANDOM.normal(0, 0.3, 80))}
LOG = {"scaling": {"target": "log"}}
WISHES = {
    "mae": {"loss": "absolute_error"},
    "poisson_deviance": {"loss": "poisson"},
    "tweedie_deviance": {"loss": "tweedie"},
    "log_rmse": LOG,
}
EXACT = {"network": {"hidden": []}, "optimizer": {"type": "levenberg_marquardt"}, "validation": None}


def oracle_for(loss, spec):
    output = "linear" if loss == "absolute_error" else "exponential"
    return oracle.Net(X, COUNTS["y"][:, None], (2,), "tanh", output, loss), initial_weights(COUNTS, **spec)


@pytest.mark.parametrize("loss", ["absolute_error", "poisson", "tweedie"])
def test_the_loss_and_its_gradient(loss):
    spec = PLAIN | {"loss": loss, "network": {"hidden": [2], "activation": "tanh"}}
    spec["optimizer"] = {"type": "sgd", "learning_rate": 0.1}
    net, first = oracle_for(loss, spec)
    done = train(COUNTS, **spec, epochs=5)
    assert done.history[0].train_loss == pytest.approx(net.mean_loss(first), rel=1e-5)
    np.testing.assert_allclose(done.weights, oracle.sgd(net, first, 5, 0.1), atol=1e-5)
    np.testing.assert_allclose(done.predict(COUNTS), np.maximum(net.outputs(done.weights), 0), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_the_gauss_newton_matrix_is_the_fisher_information(loss):
    spec = PLAIN | {"loss": loss, "network": {"hidden": [2], "activation": "tanh"}}
    spec["optimizer"] = {"type": "levenberg_marquardt", "damping": 0.3}
    net, first = oracle_for(loss, spec)
    expected = oracle.damped(oracle.Net.gauss_newton)(net, first, 3, 0.3)
    np.testing.assert_allclose(train(COUNTS, **spec, epochs=3).weights, expected, atol=1e-8)


@pytest.mark.slow
def test_without_hidden_layers_they_are_the_classic_models_in_the_targets_units():
    design = np.column_stack([X, np.ones(len(X))])
    counts = 10 * COUNTS["y"]
    best = minimize(lambda slopes: -stats.poisson.logpmf(counts, np.exp(design @ slopes)).mean(), np.zeros(3))
    predicted = train({"x": X, "y": counts}, **EXACT, loss="poisson").predict(COUNTS)[:, 0]
    np.testing.assert_allclose(predicted, np.exp(design @ best.x), rtol=1e-4)
    assert predicted.sum() == pytest.approx(counts.sum(), rel=1e-5)

    slopes = np.linalg.lstsq(design, np.log(PRICES["y"]))[0]
    predicted = train(PRICES, **EXACT, **LOG).predict(PRICES)[:, 0]
    np.testing.assert_allclose(predicted, np.exp(design @ slopes), rtol=1e-4)


def deviance(power):
    """By its definition from the variance."""
    return lambda t, y: 2 * quad(lambda mean: (t - mean) / mean**power, y, t)[0]


@pytest.mark.parametrize(
    ("metric", "term", "root"),
    [
        ("mae", lambda t, y: abs(t - y), 1),
        ("poisson_deviance", deviance(1), 1),
        ("tweedie_deviance", deviance(1.5), 1),
        ("log_rmse", lambda t, y: np.log(max(t, 0.5) / max(y, 0.5)) ** 2, 0.5),
    ],
)
def test_each_has_its_metric_and_is_compared_with_the_best_constant(metric, term, root):
    data = start(COUNTS, **WISHES[metric], validation=None).data
    target = data.encoding.target
    predicted = np.exp(X[:, :1].astype(float))
    terms = np.vectorize(term, otypes=[float])

    def expected(values, weights=None):
        return pytest.approx(np.average(terms(data.truth, values)[:, 0], weights=weights) ** root, rel=1e-6)

    metrics = measure(JudgedRows.of(target, data.truth, predicted))
    assert (metrics.main, getattr(metrics, metric)) == (metric, expected(predicted))
    assert metrics.rmse == pytest.approx(np.sqrt(np.mean((data.truth - predicted) ** 2)))
    weighted = JudgedRows.of(target, data.truth, predicted, weights=np.arange(80.0))
    assert weighted.errors().score == expected(predicted, np.arange(80.0))
    assert metrics.baseline[metric] == expected(target.guess[0])
    for factor in (0.95, 1.05):
        constant = JudgedRows.of(target, data.truth, 0 * predicted + factor * target.guess[0])
        assert constant.errors().score > metrics.baseline[metric]


@pytest.mark.parametrize("metric", WISHES)
def test_an_untrained_default_network_predicts_that_constant_in_any_units(metric):
    small, large = (start(COUNTS | {"y": unit * COUNTS["y"]}, **WISHES[metric]).data for unit in (1e-6, 1e9))
    np.testing.assert_allclose(small.targets("float64"), large.targets("float64"), atol=1e-9)
    target = large.encoding.target
    output = "exponential" if "deviance" in metric else "linear"
    np.testing.assert_allclose(target.decode(np.zeros((1, 1)), output)[0], target.guess)


def test_negative_rows_have_no_deviance():
    target = TargetCode(columns=["y"], outputs=1, guess=[1.0], metric="poisson_deviance")
    metrics = measure(JudgedRows.of(target, np.array([[-1.0], [3.0]]), np.ones((2, 1))))
    assert (metrics.poisson_deviance, metrics.mae) == (None, 2)


@pytest.mark.parametrize("metric", WISHES)
def test_each_makes_a_rating_a_regression_and_its_spec_resolves_to_itself(metric):
    table = {"x": X, "y": np.arange(80) % 5 + 1}
    spec = resolved(table, **WISHES[metric]).spec
    assert (spec.task, spec.network.type, spec.metric) == ("regression", "tabular", metric)
    assert resolved(table, **spec.model_dump(mode="json")).spec == spec


@pytest.mark.parametrize(
    ("values", "wish", "pointer", "words"),
    [
        (X[:, 0], {"loss": "poisson"}, "/loss", "no negative values, and 'y' goes down to -2"),
        (np.arange(80) - 2_501_792_776.5, {"loss": "poisson"}, "/loss", "goes down to -2,501,792,77"),
        (X, {"loss": "tweedie"}, "/loss", "no negative values"),
        (X[:, 0], LOG, "/scaling/target", "no negative values"),
        (
            X[:, 0],
            {"network": {"output": "exponential"}, "loss": "squared_error"},
            "/network/output",
            "negative",
        ),
        (np.zeros(80), {"loss": "poisson"}, "/loss", "above 0"),
        (Cells("date", np.arange(80.0)), LOG, "/scaling/target", "dates"),
        (["a", "b"] * 40, {"loss": "absolute_error"}, "/loss", "for regression"),
        (["a", "b"] * 40, {"network": {"output": "exponential"}}, "/network/output", "for regression"),
        (["a", "b"] * 40, LOG, "/scaling/target", "for regression"),
        (COUNTS["y"], {"loss": "poisson", "task": "classification"}, "/loss", "for regression"),
        (COUNTS["y"], {"loss": "poisson", **LOG}, "/scaling/target", "already"),
        (COUNTS["y"], {"loss": "poisson", "network": {"output": "linear"}}, "/loss", "`exponential`"),
        (COUNTS["y"], {"loss": "absolute_error", "optimizer": {"type": "lbfgs"}}, "/loss", "smooth"),
        (COUNTS["y"], {"regularization": {"bayesian": True}, **LOG}, "/regularization/bayesian", "`log`"),
    ],
)
def test_what_does_not_fit_the_target_is_refused(values, wish, pointer, words):
    with pytest.raises(SpecError, match=words) as refusal:
        resolved({"x": X, "y": values}, **wish)
    assert refusal.value.pointer == pointer


def test_a_validation_data_set_must_fit_too():
    own, other = context_of(COUNTS), context_of(COUNTS | {"y": COUNTS["y"] - 1})
    request = JobRequest(dataset_id="ds", target="y", loss="poisson", validation={"dataset_id": "other"})
    with pytest.raises(SpecError, match="-1 in the validation data set"):
        resolve(request, JobContext(own.data, own.read_column, validation=other.data))


@pytest.mark.parametrize(
    ("space", "metric"),
    [({"seed": [0, 1]}, "tweedie_deviance"), ({"loss": ["tweedie", "absolute_error"]}, "rmse")],
)
def test_all_trials_are_scored_by_one_metric(space, metric):
    base = {"dataset_id": "ds", "target": "y", "loss": "tweedie"}
    request = SweepRequest(base=base, search={"type": "grid", "space": space})
    assert {group.scoring.metric for group in Tuner(request, context_of(COUNTS)).next_groups([])} == {metric}
