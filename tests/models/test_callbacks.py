"""One table over every callback: it does what its formula says, the run learns, and it resumes."""

import keras
import numpy as np
import pytest

from bolddriver_models.methods.callbacks import CALLBACKS
from tests.models import oracle
from tests.models.data import curve
from tests.models.support import PLAIN, assert_same_run, initial_weights, start, train, train_in_pieces

DATA, HELD_OUT = curve(rows=24, noise=0.4), curve(seed=1)
NET, JUDGE = (oracle.Net(data["x"], data["y"][:, None]) for data in (DATA, HELD_OUT))
SPEC = {
    "scaling": PLAIN["scaling"],
    "batch_size": "full",
    "validation": {"dataset_id": "other"},
    "held_out": HELD_OUT,
    "network": {"type": "mlp", "hidden": [4], "activation": "tanh"},
    "optimizer": {"type": "sgd", "learning_rate": 0.2, "momentum": 0.8},
    "epochs": 60,
}


def follows(done, first, rates):
    np.testing.assert_allclose(done.column("learning_rate"), rates, rtol=1e-4, atol=1e-7)
    expected = oracle.sgd(NET, first, len(rates), 1.0, 0.8, factor=rates.__getitem__)
    np.testing.assert_allclose(done.weights, expected, atol=1e-4)


def plain_path(first, epochs):
    return [oracle.sgd(NET, first, epoch, 0.2, 0.8) for epoch in range(1, epochs + 1)]


def bold_driver(done, first):
    weights, history = oracle.bold_driver(NET, first, 60, 0.2, 0.8)
    assert 0 < history[:, 2].sum() < 30
    np.testing.assert_allclose(done.weights, weights, atol=5e-4)
    for field, expected in zip(("learning_rate", "objective", "rejected"), history.T, strict=True):
        np.testing.assert_allclose(done.column(field), expected, rtol=1e-3)
    assert done.history[-1].validation_loss == pytest.approx(JUDGE.mean_loss(weights), rel=1e-3)


def early_stopping(done, first):
    path = plain_path(first, len(done.history))
    losses = [JUDGE.mean_loss(weights) for weights in path]
    np.testing.assert_allclose(done.column("validation_loss"), losses, rtol=1e-4)
    np.testing.assert_allclose(done.weights, path[np.argmin(losses)], atol=1e-4)
    trained = done.report
    assert (trained.stop_reason, trained.result.best_epoch) == ("early_stopping", np.argmin(losses) + 1)
    assert trained.result.epochs_run == trained.result.best_epoch + 4


def exponential_decay(done, first):
    follows(done, first, 0.2 * 0.9 ** np.arange(60))


def cosine_decay(done, first):
    stock = keras.optimizers.schedules.CosineDecay(0.2, 54)
    follows(done, first, [*np.linspace(0, 0.2, 7)[1:], *(float(stock(epoch)) for epoch in range(54))])


def reduce_on_plateau(done, first):
    rates, rate, best, waited = [], 0.2, np.inf, 0
    while rate > 0.2 / 8:
        rates.append(rate)
        loss = JUDGE.mean_loss(oracle.sgd(NET, first, len(rates), 1.0, 0.8, factor=rates.__getitem__))
        best, waited = min(best, loss), 0 if loss < best else waited + 1
        if waited == 2:
            rate, waited = rate / 2, 0
    follows(done, first, rates)
    assert done.report.stop_reason == "min_rate"


def time_limit(done, first):
    follows(done, first, [0.2] * 60)
    hurried = train(DATA, **{**SPEC, "epochs": 10**7}, callbacks=[{"type": "time_limit", "seconds": 0.05}])
    trained, losses = hurried.report, hurried.column("validation_loss")
    assert (trained.stop_reason, trained.result.best_epoch) == ("time_limit", np.argmin(losses) + 1)
    assert JUDGE.mean_loss(hurried.weights) == pytest.approx(losses.min(), rel=1e-4)


TABLE = [
    (bold_driver, {}),
    (early_stopping, {"patience": 4}),
    (exponential_decay, {"rate": 0.9}),
    (cosine_decay, {"warmup": 0.1}),
    (reduce_on_plateau, {"patience": 2, "min_factor": 1 / 8}),
    (time_limit, {"seconds": 1000}),
]


def test_the_table_holds_every_callback():
    assert {check.__name__ for check, _ in TABLE} == set(CALLBACKS)


@pytest.mark.parametrize(("check", "settings"), TABLE, ids=[check.__name__ for check, _ in TABLE])
def test_matches_its_oracle_learns_and_resumes(check, settings):
    spec = {**SPEC, "callbacks": [{"type": check.__name__, **settings}]}
    first, done = initial_weights(DATA, **spec), train(DATA, **spec)
    check(done, first)
    assert NET.mean_loss(done.weights) < 0.7 * NET.mean_loss(first)
    assert_same_run(done, train_in_pieces(DATA, 9, **spec))


def test_the_best_epoch_is_kept_when_the_epochs_run_out():
    done = train(DATA, **SPEC, callbacks=[{"type": "early_stopping", "patience": 1000}])
    trained = done.report
    assert trained.stop_reason == "max_epochs"
    assert trained.result.best_epoch == np.argmin(done.column("validation_loss")) + 1 < 60


def test_a_stopped_run_keeps_its_best_epoch_without_early_stopping():
    trainer = start(DATA, **{**SPEC, "epochs": 10**6}, callbacks=[])
    history = []
    assert not trainer.has_learned
    while len(history) < 100:
        history += trainer.advance(50)
    assert trainer.has_learned
    trainer.stop()
    trained = trainer.judge()
    assert trained.stop_reason == "stopped"
    assert trained.result.best_epoch == min(history, key=lambda epoch: epoch.validation_loss).epoch


def test_the_bold_driver_recovers_from_a_rate_that_overflows():
    spec = {**SPEC, "optimizer": {"type": "sgd", "learning_rate": 1e12, "momentum": 0.8}, "epochs": 200}
    done = train(DATA, **spec, callbacks=[{"type": "bold_driver"}])
    assert done.history[0].rejected
    assert done.history[-1].objective < done.history[0].objective / 2
    assert done.report.stop_reason == "max_epochs"


def test_an_epoch_that_was_undone_teaches_nothing():
    spec = {**SPEC, "optimizer": {"type": "sgd", "learning_rate": 1e12, "momentum": 0.8}, "epochs": 2}
    done = train(DATA, **spec, callbacks=[{"type": "bold_driver"}])
    assert done.column("rejected").all()
    assert not done.trainer.has_learned


@pytest.mark.slow
def test_the_bold_driver_under_noise_ends_no_worse_than_a_good_fixed_rate():
    data = curve(rows=1000)
    spec = {
        **PLAIN,
        "network": {"type": "mlp", "hidden": [32]},
        "regularization": {"dropout": 0.1},
        "batch_size": 16,
        "epochs": 100,
    }
    net = oracle.Net(data["x"], data["y"][:, None], (32,), "relu")

    def loss(rate, callbacks):
        changes = {"optimizer": {"type": "sgd", "learning_rate": rate}, "callbacks": callbacks}
        return np.mean([net.mean_loss(train(data, **spec | changes, seed=seed).weights) for seed in range(3)])

    assert loss(0.2, [{"type": "bold_driver"}]) <= min(loss(rate, []) for rate in (0.02, 0.06, 0.2, 0.6))
