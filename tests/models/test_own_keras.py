"""`bolddriver.keras` under `model.fit`, against the same oracles as the engine."""

import keras
import numpy as np
import pytest

from bolddriver.keras import BoldDriver, Langevin, LocalRates, Manhattan, Quickprop, RProp
from tests.models import oracle
from tests.models.data import curve

pytestmark = pytest.mark.slow

X, Y = curve()["x"], curve()["y"][:, None]
NET, FIRST = oracle.Net(X, Y), np.random.default_rng(0).normal(0, 0.5, 21).astype(np.float32).astype(float)


def compiled(optimizer, weights=FIRST):
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(4, "tanh"), keras.layers.Dense(1)])
    model.set_weights([each for layer in NET.layers(weights) for each in layer])
    model.compile(optimizer, "mse", loss_weights=0.5)
    return model


def fit(model, epochs, **options):
    history = model.fit(X, Y, batch_size=len(X), epochs=epochs, verbose=0, **options).history
    return flat_weights(model), history


def flat_weights(model):
    return np.concatenate([each.ravel() for each in model.get_weights()])


@pytest.mark.parametrize(
    ("kind", "settings", "expected"),
    [
        (RProp, {"variant": "irprop-", "max_step": 0.05}, oracle.rprop),
        pytest.param(RProp, {"variant": "rprop+", "max_step": 0.05}, oracle.rprop, marks=pytest.mark.slow),
        (Quickprop, {"learning_rate": 0.1, "max_growth": 1.5}, oracle.quickprop),
        (LocalRates, {"learning_rate": 0.4, "increase": 1.2}, oracle.local_rates),
        (Manhattan, {"learning_rate": 0.01}, oracle.manhattan),
    ],
)
def test_an_optimizer_matches_the_oracle_across_a_save(kind, settings, expected, tmp_path):
    fit(model := compiled(kind(**settings)), 6)
    model.save(tmp_path / "model.keras")
    weights, _ = fit(keras.saving.load_model(tmp_path / "model.keras"), 6)
    np.testing.assert_allclose(weights, expected(NET, FIRST, 12, **settings), atol=2e-4)


def test_langevin_adds_noise_that_fades_by_epoch():
    config = keras.optimizers.serialize(Langevin(0.1, noise=0.5, noise_decay=0.2, steps_per_epoch=2, seed=3))
    optimizer, variable = keras.optimizers.deserialize(config), keras.Variable(np.zeros(20_000, np.float32))
    path = [variable.numpy()]
    for _ in range(3):
        optimizer.apply([keras.ops.ones(20_000)], [variable])
        path.append(variable.numpy())
    steps = np.diff(path, axis=0)
    assert steps.mean(axis=1) == pytest.approx([-0.1] * 3, abs=0.02)
    assert steps.std(axis=1) == pytest.approx([0.5, 0.5, 0.1], rel=0.03)
    assert abs(np.corrcoef(steps)[0, 1]) < 0.03
    weights, _ = fit(compiled(Langevin(0.1, noise=0)), 5)
    np.testing.assert_allclose(weights, oracle.sgd(NET, FIRST, 5, 0.1), atol=1e-5)


def test_sparse_gradients_work():
    model = keras.Sequential([keras.Input((), dtype="int32"), keras.layers.Embedding(3, 1)])
    model.compile(RProp(), "mse")
    model.fit(np.array([0, 2]), np.array([[1.0], [-1.0]]), epochs=40, verbose=0)
    assert model.get_weights()[0][[0, 2], 0] == pytest.approx([1, -1], abs=0.02)


def test_the_bold_driver_matches_the_oracle():
    model = compiled(keras.optimizers.SGD(1.5, momentum=0.8))
    weights, history = fit(model, 15, callbacks=[BoldDriver(X, Y)])
    expected, lines = oracle.bold_driver(NET, FIRST, 15, 1.5, 0.8)
    assert lines[:, 2].sum() > 1
    np.testing.assert_allclose(weights, expected, atol=2e-4)
    np.testing.assert_allclose(
        [history[name] for name in ("learning_rate", "objective", "rejected")], lines.T, rtol=1e-3
    )


def test_the_bold_driver_without_data_undoes_each_rise_one_epoch_late():
    config = keras.saving.serialize_keras_object(BoldDriver(tolerance=0))
    callback = keras.saving.deserialize_keras_object(config)
    model = compiled(Quickprop(20.0))
    path = [FIRST]
    watch = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: path.append(flat_weights(model)))
    fit(model, 40, callbacks=[callback, watch])

    values = np.array([NET.value(weights) for weights in path])
    rises = np.flatnonzero(np.diff(values[:-1]) > 1e-6) + 1
    assert len(rises) > 1
    for epoch in rises:
        np.testing.assert_array_equal(path[epoch + 1], path[epoch - 1])
    assert values[-2:].min() < 0.5 * values[0]
    assert callback.settings.tolerance == 0


def last_rate_and_loss(driver, x, y, *layers, loss="mse", rate=0.1, batch_size=16):
    keras.utils.set_random_seed(0)
    dense = keras.layers.Dense
    last = dense(1, "exponential" if loss == "poisson" else None)
    model = keras.Sequential([keras.Input((3,)), dense(16, "tanh"), *layers, last])
    model.compile(keras.optimizers.SGD(rate), loss)
    logs = model.fit(x, y, batch_size=batch_size, epochs=40, callbacks=[driver], verbose=0).history
    return logs["learning_rate"][-1], logs["objective"][-1]


def test_the_bold_drivers_rate_does_not_collapse_with_mini_batches_unless_its_tolerance_is_set_low():
    x, y = curve(rows=200).values()
    # A callback that has been through its config must still choose for itself.
    chosen = BoldDriver(x, y, **BoldDriver().get_config())
    (rate, loss), (strict_rate, strict_loss) = (
        last_rate_and_loss(driver, x, y, keras.layers.Dropout(0.1))
        for driver in (chosen, BoldDriver(x, y, tolerance=1e-4))
    )
    assert rate > 0.03 > 3 * strict_rate
    assert loss < strict_loss


@pytest.mark.parametrize(
    ("layer", "optimizer", "tolerance"),
    [
        (lambda: keras.layers.Dropout(0.0), lambda: Langevin(noise=0), 1e-4),
        (lambda: keras.layers.Dropout(0.0), Langevin, 0.2),
        (lambda: keras.layers.Dropout(0.2), keras.optimizers.SGD, 0.2),
        (keras.layers.BatchNormalization, keras.optimizers.SGD, 0.2),
    ],
    ids=["none", "langevin", "dropout", "batch normalisation"],
)
def test_the_bold_driver_sees_noise_in_full_batches(layer, optimizer, tolerance):
    model = keras.Sequential([keras.Input((3,)), layer(), keras.layers.Dense(1)])
    model.compile(optimizer(), "mse", run_eagerly=True)
    fit(model, 1, callbacks=[driver := BoldDriver()])
    assert driver.settings.tolerance == tolerance


def test_the_bold_driver_puts_up_with_the_wandering_of_a_negative_loss():
    x = curve(rows=200)["x"]
    counts = np.random.default_rng(0).poisson(np.exp(2 + 0.3 * x[:, 0])).astype(np.float32)
    rate, loss = last_rate_and_loss(BoldDriver(x, counts), x, counts, loss="poisson", rate=0.003)
    assert loss < 0
    assert rate > 0.001


@pytest.mark.parametrize(
    "make", [lambda: RProp(variant="irprop+"), lambda: Quickprop(growth=2), lambda: BoldDriver(decrease=2)]
)
def test_a_setting_that_cannot_be_honoured_is_refused(make):
    with pytest.raises(ValueError, match=r"irprop|growth|decrease"):
        make()
