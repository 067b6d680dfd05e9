"""Useless columns: the test that finds them, and the twin that does without them."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.stats

from bolddriver_models.core.errors import SpecError
from bolddriver_models.encoding import relevance
from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.fitting.used_columns import columns_in_use
from bolddriver_models.search import screening
from bolddriver_models.search.ensemble_selection import Selector
from bolddriver_models.search.tuner import Tuner
from bolddriver_models.serving.predictor import Predictor
from bolddriver_models.spec.sweep import SweepRequest
from bolddriver_models.training.trainer import GroupTrainer
from tests.models.data import context_of, resolved, table_of
from tests.models.support import Done, assert_same_run, start, train, train_in_pieces

NEVER = {"network": {"screening": "never"}}
SHORT = {"epochs": 20}


def noisy(rows=300, seed=0, signal=lambda a, b: np.sin(2 * a) + b):
    """`x0` and `x1` matter, and 28 others do not."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(30, rows))
    y = signal(x[0], x[1]) + 0.1 * random.normal(size=rows)
    return {f"x{place}": values for place, values in enumerate(x)} | {"y": y}


DATA = noisy()
FRESH = noisy(2000, seed=1)


def fresh_error(done, rows=FRESH):
    return np.sqrt(np.mean((done.predict(rows)[:, 0] - rows["y"]) ** 2))


def in_use(done):
    return columns_in_use(done.networks)


def codes(done):
    return {finding.code for finding in done.report.findings}


@pytest.fixture(scope="module")
def screened():
    return train(DATA, **SHORT)


def test_the_scores_are_those_of_the_textbook_tests():
    random = np.random.default_rng(0)
    groups = random.integers(6, size=4000)
    classes = np.where(random.random(4000) < 0.04, groups % 3, random.integers(3, size=4000))
    table = scipy.stats.contingency.crosstab(groups, classes).count
    expected = scipy.stats.norm.isf(scipy.stats.chi2_contingency(table).pvalue)
    assert relevance.chi_squared_test(classes[:, None])(groups) == pytest.approx(expected, abs=0.05)

    values = random.random(4000) + 0.01 * groups
    pvalue = scipy.stats.f_oneway(*(values[groups == each] for each in range(6))).pvalue
    score = relevance.anova_test(values[:, None])(groups)
    assert score == pytest.approx(scipy.stats.norm.isf(pvalue), abs=0.1)


def test_bends_gaps_and_categories_pass_and_noise_does_not():
    random = np.random.default_rng(0)
    bend, noise = random.normal(size=(2, 1000))
    is_gap, is_red = random.random((2, 1000)) < 0.3
    columns = {
        "bend": bend,
        "gaps": np.where(is_gap, np.nan, random.normal(size=1000)),
        "colour": np.where(is_red, "red", "blue"),
        "noise": noise,
        "shape": random.choice(["round", "flat", "long"], 1000),
        "y": np.abs(bend) + is_gap + is_red,
    }
    passed = relevance.relevant_columns(start(columns).data)
    assert passed.tolist() == [[True, True, True, False, False]] * 5


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_noise_seldom_passes_beside_a_rare_target(task):
    random = np.random.default_rng(0)
    columns = {f"x{place}": values for place, values in enumerate(random.normal(size=(100, 2000)))}
    columns["y"] = random.permutation(2000) < 40
    data = prepare(resolved(columns, task=task).spec, table_of(columns))
    assert relevance.relevant_columns(data).mean() < 0.03


@pytest.mark.parametrize("common", [0, 1])
def test_a_number_that_is_nearly_always_one_value_passes_by_its_others(common):
    random = np.random.default_rng(0)
    is_rare = random.random(1000) < 0.05
    columns = {
        "flag": np.where(is_rare, 1 - common, common),
        "strong": (strong := random.normal(size=1000)),
        "y": strong + 3 * is_rare,
    }
    assert relevance.relevant_columns(prepare(resolved(columns).spec, table_of(columns))).all()


def test_a_fold_chooses_neither_its_columns_nor_its_networks_by_its_own_targets(screened):
    data = screened.trainer.data
    held_out = data.folds[0].validation
    changed = data.truth.copy()
    changed[held_out, 0] = 100 * DATA["x7"][held_out]
    other = replace(data, truth=changed, learned=changed)
    before, after = map(relevance.relevant_columns, (data, other))
    assert (before[0] == after[0]).all()
    assert after[1:, 7].any() and not before[:, 7].any()

    rivals = [replace(screened.networks, weights=0 * screened.networks.weights), screened.networks]
    changed[held_out] = -100 * data.truth[held_out]
    assert Selector(data).best_by_part(rivals) == [1] * 5
    assert Selector(other).best_by_part(rivals) == [1, 0, 0, 0, 0]


def test_the_twin_wins_among_noise_and_its_score_holds_on_fresh_rows(screened):
    assert fresh_error(screened) < 0.7 * fresh_error(train(DATA, **SHORT, **NEVER))
    assert screened.report.result.metrics.validation.rmse > 0.95 * fresh_error(screened)
    assert "screened" in codes(screened)
    assert in_use(screened)[:, :2].all()
    assert in_use(screened)[:, 2:].mean() < 0.05


@pytest.mark.parametrize("large_categories", ["means", "vectors"])
@pytest.mark.slow
def test_the_whole_networks_are_the_narrow_ones_that_trained(large_categories):
    towns = np.arange(300) % 60
    rows = DATA | {"town": np.char.add("town", towns.astype(str)), "y": DATA["y"] + towns % 3}
    done = train(rows, **SHORT, network={"screening": "always", "large_categories": large_categories})
    assert not in_use(done).all()
    result = done.report.result
    rmse = np.sqrt(2 * done.history[result.best_epoch - 1].validation_loss)
    (spread,) = done.networks.encoding.target.spread
    assert result.metrics.validation.rmse == pytest.approx(rmse * spread, rel=1e-4)


@pytest.mark.slow
def test_the_service_predicts_what_the_networks_do(screened):
    predicted = Predictor(screened.stored()).predict(table_of(FRESH))
    np.testing.assert_allclose(predicted.values, screened.predict(FRESH), atol=1e-4)


@pytest.mark.slow
def test_columns_that_matter_only_together_stay():
    rows = noisy(1500, signal=lambda a, b: np.sign(a * b))
    rows = {name: rows[name] for name in [*list(rows)[:10], "y"]}
    done = train(rows, **SHORT, network={"bins": 0})
    assert done.trainer.epoch > SHORT["epochs"]
    assert in_use(done).all()
    assert "screened" not in codes(done)
    assert done.report.result.metrics.validation.rmse < 0.7


@pytest.mark.parametrize("strength", [3, 6])
@pytest.mark.slow
def test_a_pair_of_columns_is_still_learned_beside_a_strong_one(strength):
    x = np.random.default_rng(1).normal(size=(12, 1000))
    rows = {f"x{place}": values for place, values in enumerate(x)} | {"y": strength * x[2] + x[0] * x[1]}
    done = train(rows)
    assert done.trainer.search.best().epochs_before > 0
    assert done.report.result.metrics.validation.rmse < 0.4  # Without the pair it is 1.


def test_it_resumes_in_either_stage(screened):
    assert_same_run(screened, train_in_pieces(DATA, 30, **SHORT))


@pytest.mark.slow
def test_networks_that_have_learned_the_noise_give_up_and_lose_nothing_by_it(monkeypatch):
    done = train(DATA)
    assert_same_run(done, train_in_pieces(DATA, 70))
    monkeypatch.setattr(screening, "FAR_BEHIND", np.inf)
    patient = train(DATA)
    assert done.trainer.epoch < patient.trainer.epoch - 10
    np.testing.assert_array_equal(done.networks.weights, patient.networks.weights)


@pytest.mark.slow
def test_without_early_stopping_both_kinds_take_all_their_epochs():
    assert train(DATA, epochs=60, callbacks=[]).trainer.epoch == 120


def test_a_stop_as_the_second_stage_begins_keeps_the_twins():
    first = train(DATA, **SHORT, network={"screening": "always"})
    trainer = start(DATA, **SHORT)
    while trainer.epoch < first.trainer.epoch:
        trainer.advance()
    trainer.stop()
    stopped = Done(trainer, [])
    np.testing.assert_array_equal(stopped.networks.weights, first.networks.weights)
    assert stopped.report.stop_reason == "stopped"


@pytest.mark.slow
def test_a_refit_trains_the_winner_alone(screened):
    done = train(DATA, **SHORT, validation={"folds": 5, "refit": True})
    result = done.report.result
    assert result.refit_epochs == screened.trainer.search.best().networks.epoch
    assert in_use(done)[:, 2:].mean() < 0.05
    assert fresh_error(done) < 1.2 * fresh_error(screened)


@pytest.mark.slow
def test_a_model_that_goes_on_keeps_its_columns(screened):
    going_on = {"parent": screened.stored(), "init_from": "model", "validation": None}
    unchanged = train(noisy(seed=2), **going_on, epochs=0)
    np.testing.assert_allclose(unchanged.predict(FRESH), screened.predict(FRESH), atol=1e-5)
    done = train(noisy(seed=2), **going_on, **SHORT)
    np.testing.assert_array_equal(in_use(done), in_use(screened))
    assert fresh_error(done) < fresh_error(screened)


def tuner(base, **request):
    default_rate = resolved(DATA).spec.optimizer.learning_rate
    search = {"type": "grid", "space": {"optimizer.learning_rate": [default_rate, 0.01, 0.001]}}
    request = {"base": {"dataset_id": "ds", "target": "y", **SHORT, **base}, "search": search, **request}
    return Tuner(SweepRequest.model_validate(request), context_of(DATA))


@pytest.mark.slow
def test_a_trial_scores_as_its_job_would(screened):
    (group,) = tuner({}).next_groups([])
    trainer = GroupTrainer(group, prepare(group.trials[0].spec, table_of(DATA)))
    while not trainer.finished:
        trainer.advance()
    assert trainer.result().scores[0].score == pytest.approx(screened.report.result.metrics.validation.rmse)


def test_halving_does_without_it_and_refuses_it():
    (group,) = tuner({}, halving=True).next_groups([])
    assert {trial.spec.network.screening for trial in group.trials} == {"never"}
    with pytest.raises(SpecError, match="keep step"):
        tuner({"network": {"screening": "auto"}}, halving=True).check()


def test_an_optimizer_with_a_dense_matrix_refuses_it():
    with pytest.raises(SpecError, match="cannot screen"):
        resolved(DATA, network={"screening": "always"}, optimizer={"type": "newton"})


def test_a_time_limit_that_ends_the_twins_makes_them_the_model():
    done = train(DATA, **SHORT, callbacks=[{"type": "time_limit", "seconds": 1e-9}])
    assert done.report.stop_reason == "time_limit"
    assert done.trainer.epoch < SHORT["epochs"]
    assert not in_use(done).all(axis=1).any()
