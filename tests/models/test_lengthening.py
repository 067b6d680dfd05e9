"""Training in rounds: a short one, and longer ones while the learning curve promises a gain."""

import numpy as np
import pytest

from bolddriver_models.core.errors import SpecError
from bolddriver_models.recipes import resolve
from bolddriver_models.search.tuner import Tuner
from bolddriver_models.spec import JobRequest
from bolddriver_models.spec.sweep import SweepRequest
from tests.models.data import context_of, resolved
from tests.models.support import Done, assert_same_run, start, train, train_in_pieces

FIRST = 4
SHORT = {"first_epochs": FIRST}


def table(noise, rows=500, seed=0):
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, rows))
    return {"a": a, "b": b, "c": c, "y": np.sin(2 * a) * b + a * c + noise * random.normal(size=rows)}


CLEAN, NOISY, FRESH = table(0.02), table(8), table(0, rows=2000, seed=1)


def codes(done):
    return {finding.code for finding in done.report.findings}


def fresh_error(done):
    return np.sqrt(np.mean((done.predict(FRESH)[:, 0] - FRESH["y"]) ** 2))


def rounds_of(done):
    """Each round's epochs, told by the learning rate, which falls within a round once it has warmed up."""
    rates = done.column("learning_rate")
    is_lowest = (rates[1:-1] < rates[:-2]) & (rates[1:-1] < rates[2:])
    return np.diff([0, *np.flatnonzero(is_lowest) + 2, len(rates)]).tolist()


@pytest.fixture(scope="module")
def lengthened():
    return train(CLEAN, **SHORT)


def test_a_noisy_table_ends_after_the_first_round():
    done = train(NOISY)
    spec = done.trainer.spec
    assert 0 < len(done.history) <= spec.first_epochs < spec.epochs
    assert "trained_longer" not in codes(done)


def test_a_clean_table_gets_longer_rounds_that_do_better_on_fresh_rows(lengthened):
    first, second, third = rounds_of(lengthened)
    assert (first, second) == (FIRST, 3 * FIRST)
    assert second < third <= 9 * FIRST
    assert "trained_longer" in codes(lengthened)
    assert lengthened.report.result.best_epoch > first + second
    assert fresh_error(lengthened) < 0.7 * fresh_error(train(CLEAN, **SHORT, epochs=FIRST))


def test_the_score_is_near_that_on_fresh_rows(lengthened):
    assert 0.8 < lengthened.report.result.metrics.validation.rmse / fresh_error(lengthened) < 1.5


def test_a_resumed_job_and_a_spec_that_is_posted_again_give_the_same_weights(lengthened):
    assert_same_run(lengthened, train_in_pieces(CLEAN, 37, **SHORT))
    assert_same_run(lengthened, train(CLEAN, **lengthened.trainer.spec.model_dump(mode="json")))


@pytest.mark.parametrize(("epochs", "rounds"), [(3, [3]), (8, [4]), (10, [4, 6]), (20, [4, 12])])
def test_epochs_bound_all_rounds_together(epochs, rounds):
    assert rounds_of(train(CLEAN, **SHORT, epochs=epochs)) == rounds


def test_a_longer_round_is_the_job_with_its_epochs_and_the_persons_weight_decay():
    settings = {"optimizer": {"weight_decay": 0.05}}
    done = train(CLEAN, **SHORT, epochs=4 * FIRST, **settings)
    alone = done.trainer.spec.model_dump(mode="json") | {"first_epochs": 0, "epochs": 3 * FIRST}
    np.testing.assert_array_equal(done.networks.weights, train(CLEAN, **alone).networks.weights)


def test_the_recipes_weight_decay_falls_from_round_to_round(lengthened):
    share = lengthened.trainer.search.best_spec.optimizer.weight_decay
    share /= lengthened.trainer.spec.optimizer.weight_decay
    assert 0.3**2 - 1e-9 <= share <= 0.6**2 + 1e-9


def test_a_stop_early_in_a_longer_round_keeps_the_first():
    trainer = start(CLEAN, **SHORT)
    while trainer.epoch <= FIRST:
        trainer.advance(5)
    trainer.stop()
    first = train(CLEAN, **SHORT, epochs=FIRST)
    np.testing.assert_array_equal(trainer.networks().weights, first.networks.weights)
    assert Done(trainer, []).report.stop_reason == "stopped"


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"validation": {"order_by": "place"}},
        {"validation": {"group_by": "place"}},
        {"row_weights": "weight"},
        {"target": ["y", "weight"]},
    ],
    ids=lambda settings: str(settings),
)
def test_rounds_go_with_time_groups_weights_and_several_targets(settings):
    columns = CLEAN | {"place": np.arange(500) // 2, "weight": 1 + np.abs(CLEAN["a"])}
    done = train(columns, **SHORT, inputs=["a", "b", "c"], **settings)
    assert "trained_longer" in codes(done)
    assert fresh_error(done) < 0.5 * FRESH["y"].std()
    if done.trainer.spec.refits:
        assert done.report.result.refit_epochs > FIRST


@pytest.mark.parametrize(
    "settings",
    [
        {"epochs": 30},
        {"first_epochs": 0},
        {"callbacks": [{"type": "early_stopping", "patience": 3}]},
        {"validation": None},
        {"optimizer": {"type": "adam"}},
        {"network": {"hidden": []}},
    ],
    ids=lambda settings: str(settings),
)
def test_a_job_with_its_own_schedule_has_one_round(settings):
    spec = resolved(CLEAN, **settings).spec
    assert (spec.first_epochs, spec.adapt_weight_decay) == (0, False)


def test_a_time_limit_changes_nothing_else_about_the_default():
    default = resolved(CLEAN).spec
    limited = resolved(CLEAN, callbacks=[{"type": "time_limit", "seconds": 60}]).spec
    assert limited.model_copy(update={"callbacks": limited.callbacks[1:]}) == default


def test_one_field_turns_the_rounds_of_a_resolved_spec_off():
    spec = resolved(CLEAN, **resolved(CLEAN).spec.model_dump(mode="json") | {"first_epochs": 0}).spec
    assert (spec.first_epochs, spec.adapt_weight_decay) == (0, False)


@pytest.mark.parametrize("limit", [3, 100])
@pytest.mark.parametrize("settings", [{}, {"network": {"type": "mlp"}}], ids=["tabular", "mlp"])
def test_the_default_epochs_keep_to_the_servers_limit(limit, settings):
    request = JobRequest.model_validate({"dataset_id": "ds", "target": "y", **settings})
    context = context_of(CLEAN, max_epochs=limit)
    assert resolve(request, context).spec.epochs == limit
    with pytest.raises(SpecError) as refusal:
        resolve(request.model_copy(update={"epochs": limit + 1}), context)
    assert refusal.value.pointer == "/epochs"


@pytest.mark.slow
def test_twins_go_on_to_longer_rounds_and_resume_in_them():
    useless = np.random.default_rng(2).normal(size=(12, 500))
    columns = CLEAN | {f"x{place}": each for place, each in enumerate(useless)}
    columns["y"] = np.sin(2 * CLEAN["a"]) + CLEAN["b"] ** 2
    done = train(columns, **SHORT)
    assert {"screened", "trained_longer"} <= codes(done)
    assert_same_run(done, train_in_pieces(columns, 37, **SHORT))


def test_going_on_from_a_model_takes_one_round(lengthened):
    assert resolved(CLEAN, parent=lengthened.stored(), init_from="model").spec.first_epochs == 0


def test_trials_have_one_round_unless_the_sweep_asks_for_more():
    def groups(**base):
        search = {"type": "grid", "space": {"seed": [0, 1, 2]}}
        request = SweepRequest(base={"dataset_id": "ds", "target": "y", **base}, search=search)
        return Tuner(request, context_of(CLEAN)).next_groups([])

    (together,) = groups()
    assert [trial.spec.first_epochs for trial in together.trials] == [0, 0, 0]
    assert [group.trials[0].spec.first_epochs for group in groups(**SHORT)] == [FIRST] * 3


@pytest.mark.parametrize(
    ("settings", "pointer"),
    [
        (SHORT | {"validation": None}, "/first_epochs"),
        (SHORT | {"network": {"type": "cascade"}}, "/first_epochs"),
        ({"epochs": 9, "adapt_weight_decay": True}, "/adapt_weight_decay"),
    ],
)
def test_rounds_are_refused_where_they_cannot_work(settings, pointer):
    with pytest.raises(SpecError) as refusal:
        resolved(CLEAN, **settings)
    assert refusal.value.pointer == pointer
