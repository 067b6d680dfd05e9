"""One table over every optimizer: it learns, it matches an oracle, and it resumes."""

import keras
import numpy as np
import pytest
import scipy.optimize
import scipy.stats

from bolddriver_models.methods.optimizers import OPTIMIZERS
from bolddriver_models.methods.optimizers.muon import QUINTICS, orthogonalize
from bolddriver_models.methods.optimizers.sgd import SGD
from bolddriver_models.methods.optimizers.wrappers import Averaging, WeightDecay
from bolddriver_models.methods.state import Point
from tests.models import oracle
from tests.models.data import blobs, curve
from tests.models.support import PLAIN, assert_same_run, initial_weights, start, train, train_in_pieces

DATA = curve()
SPEC = {
    **PLAIN,
    "network": {"type": "mlp", "hidden": [4], "activation": "tanh"},
    "regularization": {"l2": 0.1},
}
NET = oracle.Net(DATA["x"], DATA["y"][:, None], l2=0.1)
EPOCHS = 12


def stock_keras(optimizer_class):
    def run(net, w, epochs, **settings):
        variable, optimizer = keras.Variable(w, dtype="float64"), optimizer_class(**settings)
        for _ in range(epochs):
            optimizer.apply([keras.ops.convert_to_tensor(net.gradient(variable.numpy()))], [variable])
        return variable.numpy()

    return run


def averaged_adam(net, w, epochs, ema_momentum, **settings):
    path = [stock_keras(keras.optimizers.Adam)(net, w, epoch, **settings) for epoch in range(1, epochs + 1)]
    return oracle.running_mean(path, ema_momentum)


def muon(net, w, epochs, learning_rate, kernel_rate, weight_decay, iterations=4):
    """The polynomial is applied to the singular values themselves."""
    mean = square = 0 * w
    for step in range(1, epochs + 1):
        gradient = net.gradient(w)
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.999 * square + 0.001 * gradient**2
        direction = np.sqrt(1 - 0.999**step) / (1 - 0.9**step) * mean / (np.sqrt(square) + 1e-7)
        *hidden, _ = zip(net.layers(0.9 * mean + 0.1 * gradient), net.layers(direction), strict=True)
        for (momentum, _), (kernel, _) in hidden:
            left, values, right = np.linalg.svd(momentum, full_matrices=False)
            values /= np.linalg.norm(values, 4)
            for linear, cubic, quintic in QUINTICS[-iterations:]:
                values = linear * values + cubic * values**3 + quintic * values**5
            kernel[:] = kernel_rate * max(kernel.shape) ** 0.5 * (left * values) @ right
        w = w - learning_rate * (direction + weight_decay * w)
    return w


def noiseless(net, w, epochs, learning_rate, noise):
    return oracle.sgd(net, w, epochs, learning_rate)


LOCAL_MINIMUM = None
"""A line search's path depends on its details, so SciPy checks where it ends."""

TABLE = [
    ("sgd", {"learning_rate": 0.1}, oracle.sgd),
    ("sgd", {"learning_rate": 0.1, "momentum": 0.8}, oracle.sgd),
    ("sgd", {"learning_rate": 0.1, "momentum": 0.8, "nesterov": True}, oracle.sgd),
    ("adam", {"learning_rate": 0.02, "weight_decay": 0.1}, stock_keras(keras.optimizers.Adam)),
    ("adam", {"learning_rate": 0.03, "ema_momentum": 0.8}, averaged_adam),
    ("muon", {"learning_rate": 0.03, "kernel_rate": 0.3, "weight_decay": 0.1}, muon),
    ("rmsprop", {"learning_rate": 0.01}, stock_keras(keras.optimizers.RMSprop)),
    (
        "rmsprop",
        {"learning_rate": 0.01, "momentum": 0.5, "centered": True, "weight_decay": 0.1},
        stock_keras(keras.optimizers.RMSprop),
    ),
    ("langevin", {"learning_rate": 0.1, "noise": 1e-9}, noiseless),
    ("manhattan", {"learning_rate": 0.01}, oracle.manhattan),
    ("local_rates", {"learning_rate": 0.6}, oracle.local_rates),
    *(
        ("rprop", {"variant": variant, "max_step": 0.05}, oracle.rprop)
        for variant in ("irprop-", "rprop-", "irprop+", "rprop+")
    ),
    ("quickprop", {"learning_rate": 0.1}, oracle.quickprop),
    ("newton", {"damping": 2.0}, oracle.damped(oracle.Net.hessian)),
    ("levenberg_marquardt", {"damping": 0.5}, oracle.damped(oracle.Net.gauss_newton)),
    ("bfgs", {}, LOCAL_MINIMUM),
    ("lbfgs", {}, LOCAL_MINIMUM),
    ("conjugate_gradient", {}, LOCAL_MINIMUM),
]


def test_the_table_holds_every_optimizer():
    assert {kind for kind, _, _ in TABLE} == set(OPTIMIZERS)


@pytest.mark.parametrize(("kind", "settings", "expected"), TABLE, ids=[row[0] for row in TABLE])
def test_matches_its_oracle_learns_and_resumes(kind, settings, expected):
    spec = {**SPEC, "optimizer": {"type": kind, **settings}}
    first, short = initial_weights(DATA, **spec), train(DATA, **spec, epochs=EPOCHS)
    if expected is LOCAL_MINIMUM:
        done = train(DATA, **spec, epochs=5000)
        polished = scipy.optimize.minimize(NET.value, done.weights, jac=NET.gradient, tol=1e-12)
        np.testing.assert_allclose(done.weights, polished.x, atol=1e-4)
        assert done.report.stop_reason in ("converged", "stalled")
        assert done.trainer.epoch < 2000
    else:
        np.testing.assert_allclose(short.weights, expected(NET, first, EPOCHS, **settings), atol=2e-4)
    assert_same_run(short, train_in_pieces(DATA, 3, **spec, epochs=EPOCHS))

    defaults = {"type": kind} if kind not in ("adam", "rprop") else spec["optimizer"]
    learned = train(DATA, **{**spec, "optimizer": defaults}, epochs=1500)
    assert NET.mean_loss(learned.weights) < 0.2 * np.var(DATA["y"]) / 2


def test_muon_finds_tall_and_wide_kernels_in_each_of_several_networks():
    settings = {"learning_rate": 0.03, "kernel_rate": 0.2, "weight_decay": 0.0, "iterations": 2}
    network = {"hidden": [5, 3], "activation": "tanh", "shortcuts": True, "members": 2}
    spec = {**PLAIN, "network": network, "optimizer": {"type": "muon", **settings}}
    net = oracle.Net(DATA["x"], DATA["y"][:, None], (5, 3), shortcuts=True)
    expected = [muon(net, first, 5, **settings) for first in start(DATA, **spec).networks().weights]
    np.testing.assert_allclose(train(DATA, **spec, epochs=5).networks.weights, expected, atol=2e-4)


@pytest.mark.parametrize(("iterations", "weakest"), [(1, 0.17), (2, 0.04), (3, 0.0095), (4, 0.0023)])
@pytest.mark.parametrize("size", [1e-8, 1, 1e12])
def test_muon_steps_about_equally_far_in_all_directions_that_it_reaches(iterations, weakest, size):
    random = np.random.default_rng(iterations)
    left, _, right = np.linalg.svd(random.normal(size=(30, 12)), full_matrices=False)
    values = np.append(1, np.geomspace(0.5, 1.05 * weakest, 11))
    momentum = keras.ops.cast((left * values * size) @ right, "float32")
    step = orthogonalize(momentum[None], keras.ops.ones((1, 1)), iterations)[0]
    np.testing.assert_allclose(left.T @ np.asarray(step) @ right.T, np.eye(12), atol=0.3)


def test_weight_decay_and_averaging_wrap_any_rule():
    rule = Averaging(WeightDecay(SGD(), strength=0.5), momentum=0.9)
    weights = keras.ops.ones((1, 1))
    memory = rule.init(weights)
    for _ in range(5):
        change, memory = rule.update(Point(weights, None, None, gradient=2 * weights), 0.1, memory, None)
        weights += change
    path = (1 - 0.1 * 2 - 0.1 * 0.5) ** np.arange(1, 6)
    assert float(weights[0, 0]) == pytest.approx(path[-1], rel=1e-5)
    assert float(rule.result(weights, memory)[0, 0]) == pytest.approx(
        oracle.running_mean(path, 0.9), rel=1e-5
    )


@pytest.mark.parametrize("kind", ["newton", "levenberg_marquardt"])
def test_an_undamped_step_solves_a_quadratic(kind):
    done = train(DATA, **PLAIN, network={"hidden": []}, optimizer={"type": kind, "damping": 0}, epochs=5)
    design = np.column_stack([DATA["x"], np.ones(40)])
    np.testing.assert_allclose(done.weights, np.linalg.lstsq(design, DATA["y"])[0], atol=1e-7)
    assert done.trainer.epoch == 1
    assert done.report.stop_reason == "converged"


@pytest.mark.slow
@pytest.mark.parametrize(("output", "loss"), [("softmax", "log_likelihood"), ("sigmoid", "cross_entropy")])
def test_the_gauss_newton_matrix_suits_each_loss(output, loss):
    data = blobs()
    network = {"hidden": [2], "activation": "softsign", "output": output}
    spec = {**PLAIN, "network": network, "optimizer": {"type": "levenberg_marquardt", "damping": 0.3}}
    net = oracle.Net(data["x"], np.eye(3)[data["y"]], (2,), "softsign", output, loss)
    expected = oracle.damped(oracle.Net.gauss_newton)(net, initial_weights(data, **spec), 3, 0.3)
    np.testing.assert_allclose(train(data, **spec, epochs=3).weights, expected, atol=1e-8)


def test_langevin_noise_is_gaussian_and_fades_by_epoch():
    spec = {
        **PLAIN,
        "network": {"hidden": [1000]},
        "optimizer": {"type": "langevin", "learning_rate": 1e-20, "noise": 0.1, "noise_decay": 0.5},
    }
    path = [initial_weights(DATA, **spec), *(train(DATA, **spec, epochs=each).weights for each in (1, 2))]
    first, second = np.diff(path, axis=0)
    assert scipy.stats.kstest(first, "norm", (0, 0.1)).pvalue > 0.001
    assert scipy.stats.kstest(second, "norm", (0, 0.05)).pvalue > 0.001
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param("newton", marks=pytest.mark.slow),
        pytest.param("levenberg_marquardt", marks=pytest.mark.slow),
        "lbfgs",
    ],
)
def test_each_fold_ends_at_its_own_minimum(kind):
    """Folds of unequal size share one array, and none may see another's rows."""
    done = train(
        DATA,
        **{**PLAIN, "validation": {"folds": 3}},
        network={"hidden": []},
        optimizer={"type": kind},
        regularization={"l2": 2.0},
    )
    folds = done.trainer.data.folds
    for weights, (rows, _) in zip(done.networks.weights, folds, strict=True):
        design = np.column_stack([DATA["x"][rows], np.ones(len(rows))])
        ridge = np.linalg.solve(design.T @ design + np.diag([2, 2, 2, 0]), design.T @ DATA["y"][rows])
        np.testing.assert_allclose(weights, ridge, atol=1e-6)
