"""The objective, the batches and the noise, against NumPy."""

import numpy as np
import pytest
import scipy.ndimage
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st
from keras import ops

from bolddriver_models import backend
from bolddriver_models.core.errors import TrainingError
from bolddriver_models.encoding.encoding import Image
from bolddriver_models.engine import loop, objective
from bolddriver_models.engine.augment import distort
from bolddriver_models.engine.batches import Chunk
from bolddriver_models.engine.noise import NoiseSource
from bolddriver_models.methods import randomness
from bolddriver_models.methods.hyperparameters import Augment, Noise
from bolddriver_models.network.architecture import Architecture
from tests.models import oracle
from tests.models.data import blobs, curve
from tests.models.support import PLAIN, assert_same_run, initial_weights, train, train_in_pieces

SGD = {"type": "sgd", "learning_rate": 0.3}


def key(value=7):
    return ops.convert_to_tensor(np.array([[value]], np.uint32))


def tensors(**floats):
    return {name: ops.full((1, 1), value, "float32") for name, value in floats.items()}


@pytest.mark.parametrize(
    ("classes", "output", "loss", "activation", "hidden", "shortcuts"),
    [
        (3, "softmax", "log_likelihood", "relu", (4, 3), False),
        (3, "sigmoid", "cross_entropy", "sigmoid", (3, 2), True),
        (2, "sigmoid", "cross_entropy", "softsign", (3,), False),
        (3, "softmax", "squared_error", "tanh", (), False),
        pytest.param(2, "linear", "squared_error", "linear", (2,), True, marks=pytest.mark.slow),
    ],
)
def test_each_loss_and_network_matches_numpy(classes, output, loss, activation, hidden, shortcuts):
    data = blobs(classes=classes)
    network = {"hidden": hidden, "activation": activation, "output": output, "shortcuts": shortcuts}
    spec = {
        **PLAIN,
        "network": network,
        "loss": loss,
        "optimizer": SGD,
        "regularization": {"l2": 2, "l1": 0.5},
    }
    has_one_output = classes == 2 and output == "sigmoid"
    targets = data["y"][:, None] if has_one_output else np.eye(classes)[data["y"]]
    net = oracle.Net(data["x"], targets, hidden, activation, output, loss, shortcuts, l2=2, l1=0.5)
    first, done = initial_weights(data, **spec), train(data, **spec, epochs=5)
    np.testing.assert_allclose(done.weights, oracle.sgd(net, first, 5, 0.3), atol=1e-5)
    assert done.history[0].train_loss == pytest.approx(net.mean_loss(first), rel=1e-5)
    norms = [np.hypot(*map(np.linalg.norm, layer)) for layer in net.layers(net.gradient(first))]
    assert done.history[0].gradient_norms == pytest.approx(norms, rel=1e-4)


def test_chunks_add_up_to_the_whole_weighted_batch(monkeypatch):
    monkeypatch.setattr(objective, "CHUNK_CELLS", 1)
    data = blobs(rows=701) | {"w": np.arange(701) % 4}
    spec = {**PLAIN, "network": {"hidden": [2], "activation": "tanh"}, "optimizer": SGD}
    spec |= {"row_weights": "w", "class_weights": {"2": 5}}
    weights = data["w"] * np.where(data["y"] == 2, 5, 1)
    net = oracle.Net(
        data["x"], np.eye(3)[data["y"]], (2,), "tanh", "softmax", "log_likelihood", row_weights=weights
    )
    expected = oracle.sgd(net, initial_weights(data, **spec), 3, 0.3)
    np.testing.assert_allclose(train(data, **spec, epochs=3).weights, expected, atol=1e-5)


@pytest.mark.parametrize("batch_size", [pytest.param(1, marks=pytest.mark.slow), 7])
def test_an_epoch_trains_on_every_row_once_and_on_the_short_batch_in_full(batch_size):
    """Each row has an input of its own, so its weight moves by its share of its batch."""
    data = {"x": np.eye(24), "y": np.full(24, 1e4) + np.arange(24) / 1000}
    spec = {**PLAIN, "task": "regression", "network": {"hidden": []}, "batch_size": batch_size}
    spec["optimizer"] = {"type": "sgd", "learning_rate": 1e-4}
    moved = (train(data, **spec, epochs=1).weights - initial_weights(data, **spec))[:24]
    assert sorted(np.rint(1 / moved)) == ([1] * 24 if batch_size == 1 else [3] * 3 + [7] * 21)


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 3000), st.integers(0, 2**32 - 1))
def test_the_shuffle_is_a_permutation(count, seed):
    order = ops.convert_to_numpy(randomness.shuffled(key(seed), ops.arange(count, dtype="int32"), count))[0]
    assert sorted(order) == list(range(count))


def test_the_shuffle_favours_no_place_and_parts_neighbours():
    keys = ops.convert_to_tensor(np.arange(4000, dtype=np.uint32)[:, None])
    orders = ops.convert_to_numpy(randomness.shuffled(keys, ops.arange(50, dtype="int32"), 50))
    assert scipy.stats.chisquare(np.bincount(orders[:, 0])).pvalue > 0.001
    assert scipy.stats.chisquare(np.bincount((orders[:, 1] - orders[:, 0]) % 50)[1:]).pvalue > 0.001


def test_dropout_and_input_noise_have_the_stated_strength():
    noise = NoiseSource(
        Noise(**tensors(dropout=0.25, inputs=0.5)), Architecture(20, (100, 100), 1), None, key()
    )
    features, masks = noise.apply(Chunk(ops.zeros((1, 200, 20)), None, None, 0))
    assert scipy.stats.kstest(np.ravel(features), "norm", (0, 0.5)).pvalue > 0.001
    for mask in masks:
        assert np.unique(mask) == pytest.approx([0, 1 / 0.75])
        assert np.mean(mask) == pytest.approx(1, abs=0.015)
    assert abs(np.corrcoef(np.ravel(masks[0]), np.ravel(masks[1]))[0, 1]) < 0.03


def distorted(picture, copies, **augment):
    features = ops.convert_to_tensor(np.tile(picture.ravel(), (1, copies, 1)).astype(np.float32))
    pixels = distort(features, Image(0, 21, 21, 2), Augment.model_construct(**tensors(**augment)), key())
    return ops.convert_to_numpy(pixels).reshape(copies, 21, 21, 2)


COORDINATES = np.stack(np.mgrid[-10:11, -10:11], axis=2).astype(float)
"""A picture whose pixels tell where they were taken from."""


def test_shifts_and_elastic_distortion_have_the_stated_size():
    shifts = distorted(COORDINATES, 500, shift=2)[:, 10, 10]
    assert scipy.stats.kstest(shifts.ravel(), "uniform", (-2, 4)).pvalue > 0.001
    fields = distorted(COORDINATES, 500, elastic=1.5) - COORDINATES
    assert fields[:, 8:13, 8:13].std() == pytest.approx(1.5, rel=0.1)
    assert np.abs(np.diff(fields, axis=1)).mean() < 0.4


def test_rotation_matches_scipy():
    picture = np.random.default_rng(0).random((21, 21, 2))
    sources, turned = distorted(COORDINATES, 20, rotate=30), distorted(picture, 20, rotate=30)
    angles = np.degrees(np.arctan2(sources[:, 10, 15, 0], sources[:, 10, 15, 1]))
    assert 20 < np.abs(angles).max() <= 30
    for angle, result in zip(angles, turned, strict=True):
        expected = scipy.ndimage.rotate(picture, angle, reshape=False, order=1, mode="nearest")
        np.testing.assert_allclose(result, expected, atol=1e-3)


def test_a_noisy_ensemble_resumes_mid_epoch():
    random = np.random.default_rng(0)
    data = {
        "x": random.random((50, 6, 6)),
        "kind": random.choice(["a", "b"], 50),
        "y": random.integers(3, size=50),
    }
    spec = {
        "network": {"type": "mlp", "hidden": [5]},
        "validation": {"folds": 3},
        "regularization": {
            "dropout": 0.2,
            "input_noise": 0.1,
            "augment": {"shift": 1, "rotate": 5, "elastic": 1},
        },
        "callbacks": [{"type": "bold_driver"}, {"type": "early_stopping"}],
        "batch_size": 8,
        "epochs": 4,
    }
    assert_same_run(train(data, **spec), train_in_pieces(data, 7, **spec))


@pytest.mark.parametrize(
    ("init", "kernel", "bias"),
    [
        ({"init": "scaled"}, 0.1, 0),
        ({"init": "standard_normal"}, 1, 1),
        ({"init": "he"}, 0.02**0.5, 0),
        ({"init": "glorot"}, (2 / 500) ** 0.5, 0),
        ({"init": "uniform", "init_scale": 0.3}, 0.3 / 3**0.5, 0.3 / 3**0.5),
    ],
)
def test_initial_weights_have_the_stated_spread(init, kernel, bias):
    data = {"x": np.random.default_rng(0).random((30, 100)), "y": np.linspace(0, 1, 30)}
    variables = train(data, network={"type": "mlp", "hidden": [400], **init}, epochs=0).variables
    assert variables["kernel_0"].std() == pytest.approx(kernel, rel=0.02)
    assert variables["bias_0"].std() == pytest.approx(bias, rel=0.1)


def test_initial_weights_depend_only_on_the_seed_and_the_network():
    network = {"type": "mlp", "hidden": [3], "activation": "tanh"}
    first = initial_weights(curve(), network=network, seed=5)
    other_data = initial_weights(curve(90, seed=3), network=network, seed=5, optimizer={"type": "lbfgs"})
    np.testing.assert_allclose(first, other_data, rtol=1e-6)
    assert not np.allclose(first, initial_weights(curve(), network=network, seed=6))


@pytest.mark.parametrize(("activation", "rate"), [("relu", 1e6), ("tanh", 3.0)])
def test_a_rate_far_too_high_fails_and_is_named(activation, rate):
    optimizer = {"type": "sgd", "learning_rate": rate}
    done = train(curve(), network={"hidden": [4], "activation": activation}, optimizer=optimizer, epochs=8)
    with pytest.raises(TrainingError, match=f"`learning_rate` of {rate:g}".replace("+", ".")) as failure:
        done.trainer.judge()
    assert failure.value.code == "diverged"


def test_a_run_that_blows_up_after_a_good_epoch_keeps_it():
    """The warm-up passes through good rates on its way to a hopeless one."""
    x = np.random.default_rng(0).normal(size=200)
    data = {"x": x, "y": 5 * x}
    spec = {**PLAIN, "validation": {"fraction": 0.2}, "network": {"hidden": []}, "epochs": 400}
    spec |= {"optimizer": {"type": "sgd", "learning_rate": 30}}
    spec["callbacks"] = [{"type": "cosine_decay", "warmup": 0.9}, {"type": "early_stopping", "patience": 400}]
    trained = train(data, **spec).report
    assert trained.stop_reason == "diverged"
    assert trained.result.metrics.validation.r2 > 0.999


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec", [{"batch_size": 16, "callbacks": [{"type": "bold_driver"}]}, {"optimizer": {"type": "lbfgs"}}]
)
def test_data_too_large_for_the_device_is_fed_in_chunks(spec, monkeypatch):
    data = curve(1500)
    spec = spec | {"network": {"type": "mlp", "hidden": [3]}, "epochs": 2}
    resident = train(data, **spec)
    place = backend.place
    fed = []

    def small_device(array):
        holds_examples = array.ndim > 1 and array.shape[-1] <= data["x"].shape[1]
        if holds_examples and array.size > 1000:
            raise MemoryError
        if holds_examples:
            fed.append(array.size)
        return place(array)

    monkeypatch.setattr(backend, "place", small_device)
    monkeypatch.setattr(objective, "CHUNK_CELLS", 1)
    monkeypatch.setattr(loop, "SHUFFLED_AT_ONCE", 200)
    streamed = train(data, **spec)
    assert sum(fed) >= 2 * (data["x"].size + data["y"].size), "Every row is sent anew in each epoch."
    np.testing.assert_allclose(streamed.weights, resident.weights, atol=1e-5)
    np.testing.assert_allclose(
        streamed.column("validation_loss"), resident.column("validation_loss"), rtol=1e-5
    )
