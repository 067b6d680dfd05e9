"""Cascade correlation, the evidence, and going on from a stored model."""

import numpy as np
import pytest

from bolddriver_models.core.errors import SpecError
from bolddriver_models.serving.predictor import Predictor
from bolddriver_models.spec.surface import SurfaceRequest
from bolddriver_models.training.surface import error_surface
from examples.problems import noisy_curve, two_spirals
from tests.models import oracle
from tests.models.data import blobs, curve, resolved, table_of
from tests.models.support import PLAIN, assert_same_run, start, train, train_in_pieces

CASCADE = {"network": {"type": "cascade"}, "validation": None}
BAYESIAN = {"network": {"hidden": [30]}, "regularization": {"bayesian": True}, "validation": None}


def test_a_cascade_untangles_two_spirals():
    done = train(two_spirals(), **CASCADE)
    trained = done.report
    assert (trained.stop_reason, trained.result.metrics.train.accuracy) == ("all_correct", 1)
    assert 8 <= trained.result.hidden_units <= 22
    assert [epoch.epoch for epoch in done.history] == list(range(1, trained.result.epochs_run + 1))
    assert done.column("train_loss").min() > 0


@pytest.mark.slow
def test_installed_units_stay_frozen_and_a_cascade_resumes():
    def spec(units):
        return {
            "network": {"type": "cascade", "max_units": units},
            "optimizer": {"type": "quickprop"},
            "validation": None,
        }

    small = train(curve(), **spec(3))
    assert small.report.stop_reason == "max_units"
    assert_same_run(small, train_in_pieces(curve(), 40, **spec(3)))
    grown = train(curve(), **spec(5), parent=small.stored(), init_from="mdl")
    for name in ("kernel_0", "bias_1", "kernel_2"):
        np.testing.assert_array_equal(grown.variables[name], small.variables[name])
    assert grown.variables["kernel_5"].shape == (8, 1)
    assert grown.history[-1].train_loss < small.history[-1].train_loss


def test_a_validated_cascade_keeps_its_best_epoch():
    done = train(curve(120, noise=0.5), network={"type": "cascade"}, scaling={"target": "none"})
    trained, losses = done.report, done.column("validation_loss")
    assert trained.stop_reason == "early_stopping"
    assert trained.result.best_epoch == np.argmin(losses) + 1
    assert trained.result.metrics.validation.rmse**2 / 2 == pytest.approx(losses.min(), rel=1e-4)


@pytest.mark.slow
def test_the_evidence_finds_the_noise_and_covers_new_points():
    errors = []
    coverages = []
    for seed in range(3):
        model, new = (
            train(noisy_curve(150, seed), **BAYESIAN, seed=seed).stored(),
            noisy_curve(2000, 100 + seed),
        )
        predicted = Predictor(model).predict(table_of(new))
        misses = predicted.values[:, 0] - new["y"]
        errors.append(np.sqrt(np.mean(misses**2)))
        coverages.append(np.mean(np.abs(misses) < 1.96 * predicted.beside["std"][:, 0]))
    assert np.mean(errors) < 1.2 * 0.1
    assert 0.9 < np.mean(coverages) < 0.99


def test_the_evidence_is_exact_for_a_linear_model():
    data = curve(noise=0.5)
    spec = {**PLAIN, "network": {"hidden": []}, "regularization": {"bayesian": True}}
    done = train(data, **spec)
    design, prior = np.column_stack([data["x"], np.ones(40)]).astype(float), np.diag([1.0, 1, 1, 0])
    alpha = beta = 1.0
    for _ in range(500):
        covariance = np.linalg.inv(beta * design.T @ design + alpha * prior)
        w = beta * covariance @ design.T @ data["y"]
        gamma = 3 - alpha * np.trace(prior @ covariance)
        alpha, beta = gamma / (w @ prior @ w), (40 - gamma - 1) / np.sum((design @ w - data["y"]) ** 2)
    result = done.report.result
    assert (result.l2, result.gamma) == pytest.approx((alpha / beta, gamma), rel=0.02)
    std = np.sqrt(1 / beta + np.sum(design @ covariance * design, axis=1))
    np.testing.assert_allclose(
        Predictor(done.stored()).predict(table_of(data)).beside["std"][:, 0], std, rtol=0.01
    )
    assert_same_run(done, train_in_pieces(data, 1, **spec))


@pytest.mark.slow
def test_the_evidence_regularises_a_classifier():
    trained = train(
        blobs(90),
        network={"hidden": [5]},
        regularization={"bayesian": True},
        validation={"dataset_id": "other"},
        held_out=blobs(600, seed=1),
    ).report
    assert 2 < trained.result.gamma < 20
    assert trained.result.metrics.validation.log_loss < 0.7


@pytest.fixture(scope="module")
def parent():
    return train(blobs(), network={"type": "mlp", "hidden": [4]}, epochs=30).stored()


def test_init_from_takes_over_the_weights_and_the_encoding(parent):
    shifted = blobs(seed=1) | {"extra": np.arange(60)}
    shifted["x"] += 1
    child = {"parent": parent, "init_from": "mdl", "validation": None}
    unchanged = train(shifted, **child, epochs=0)
    np.testing.assert_array_equal(unchanged.networks.weights, parent.weights)
    assert unchanged.networks.encoding == parent.encoding.with_profiles_of(table_of(shifted))
    adapted = train(shifted, **child, epochs=100)
    before, after = (each.report.result.metrics.train.log_loss for each in (unchanged, adapted))
    assert after < 0.9 * before


def test_a_penalty_on_a_perfect_model_is_no_divergence():
    data = {"x": np.arange(30) / 30, "y": np.arange(30) / 10}
    linear = {**PLAIN, "optimizer": {"type": "newton"}}
    perfect = train(data, **linear, network={"hidden": []}, regularization={"l2": 1e-12}).stored()
    penalised = train(data, **linear, parent=perfect, init_from="mdl", regularization={"l2": 1}).report
    assert penalised.card.metrics.train.rmse > 100 * perfect.card.metrics.train.rmse


def test_init_from_refuses_what_the_weights_do_not_fit(parent):
    with pytest.raises(SpecError, match=r"\(4,\)") as refusal:
        resolved(blobs(), parent=parent, init_from="mdl", network={"hidden": [5]})
    assert refusal.value.pointer == "/network/hidden"
    with pytest.raises(SpecError, match="init_from") as refusal:
        resolved(blobs() | {"other": np.arange(60)}, parent=parent, init_from="mdl", inputs=["other"])
    assert refusal.value.pointer == "/inputs"
    with pytest.raises(SpecError, match="class 3"):
        resolved(blobs() | {"y": np.arange(60) % 4}, parent=parent, init_from="mdl")


def test_an_error_surface_is_the_objective_on_a_grid():
    data = curve()
    done = train(
        data,
        **PLAIN,
        network={"type": "mlp", "hidden": [4], "activation": "tanh"},
        regularization={"l2": 0.5},
        epochs=20,
    )
    net, model = oracle.Net(data["x"], data["y"][:, None], l2=0.5), done.stored()
    surface = error_surface(model, table_of(data), SurfaceRequest(weights=(1, 17), radius=2, points=5))
    assert surface.centre == pytest.approx(net.value(done.weights), rel=1e-4)
    for row, y in zip(surface.objective, surface.y, strict=True):
        for value, x in zip(row, surface.x, strict=True):
            weights = done.weights
            weights[[1, 17]] = x, y
            assert value == pytest.approx(net.value(weights), rel=1e-4)
    directions = error_surface(model, table_of(data), SurfaceRequest(points=5))
    assert directions.objective[2][2] == pytest.approx(surface.centre) != directions.objective[0][0]


def test_what_init_from_inherits_gives_way():
    data = blobs(600) | {"shop": np.resize(["a", "b"], 600)}
    ensemble = train(data, network={"type": "tabular", "hidden": [2], "members": 4}, epochs=0).stored()
    child = {"parent": ensemble, "init_from": "mdl"}
    few = {name: values[:8] for name, values in data.items()}
    assert resolved(few, **child).spec.network.members == 20
    assert resolved(data, **child, network={"members": 8}).spec.network_count == 40
    findings = start(data | {"shop": np.resize(["a", "c"], 600)}, **child).findings
    (unseen,) = (each for each in findings if each.code == "many_unseen_categories")
    assert "never saw 'c'" in unseen.detail
