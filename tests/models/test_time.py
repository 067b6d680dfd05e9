"""A target that moves with the date: which rows judge, and the refit on all."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.search.tuner import Tuner
from bolddriver_models.spec.sweep import SweepRequest
from bolddriver_models.training.trainer import GroupTrainer, JobTrainer
from bolddriver_tables.table import Cells
from tests.models.data import context_of, resolved, table_of
from tests.models.support import Done, assert_same_run, start, train, train_in_pieces

DAYS = np.arange(200.0)
RANDOM = np.random.default_rng(0)
SMALL = {"network": {"type": "mlp", "hidden": [4]}, "epochs": 12}


def dated(days, **columns):
    x, noise = np.random.default_rng(0).normal(size=(2, len(days)))
    y = 2 * x + 0.5 * noise + np.sin(np.nan_to_num(days) / 3)
    return {"day": Cells("date", 1.6e9 + days * 86_400.0), "x": x, "y": y} | columns


def codes(findings):
    return [finding.code for finding in findings]


def finish(trainer):
    history = []
    while not trainer.finished:
        history += trainer.advance()
    return Done(trainer, history)


@pytest.mark.parametrize(
    "days",
    [
        DAYS,
        DAYS[::-1],
        DAYS // 24,
        np.where(DAYS % 50, DAYS, np.nan),
        DAYS + RANDOM.normal(0, 3, 200),
        DAYS % 50,
        DAYS % 12,
        RANDOM.permutation(DAYS),
    ],
    ids=["rising", "falling", "ties", "gaps", "jumbled", "four series", "series of 12", "shuffled"],
)
@pytest.mark.parametrize("wish", [{}, {"ignore": ["day"]}, {"network": {"type": "cascade"}}], ids=str)
def test_the_latest_rows_judge_and_the_spec_resolves_to_itself(days, wish):
    spec, findings, _ = resolved(dated(days), **wish)
    assert (spec.validation.order_by, spec.validation.fraction, spec.validation.refit) == ("day", 0.2, True)
    assert ("time_order", "info", "day") in [(each.code, each.level, each.column) for each in findings]
    assert resolved(dated(days), **spec.model_dump(mode="json")).spec == spec


@pytest.mark.parametrize("days", [0 * DAYS, DAYS // 100], ids=["one date", "two dates"])
def test_too_few_dates_get_folds(days):
    spec, findings, _ = resolved(dated(days, y=DAYS / 7))
    assert (spec.validation.order_by, spec.validation.folds, spec.validation.refit) == (None, 5, False)
    assert not findings


def test_a_random_split_in_time_is_given_when_asked_for_or_unavoidable_and_warned_of():
    mostly_on_the_last_day = dated(np.minimum(DAYS, 60), y=DAYS / 7)
    for columns, wish in [(dated(DAYS), {"validation": {"folds": 5}}), (mostly_on_the_last_day, {})]:
        spec, findings, _ = resolved(columns, **wish)
        assert (spec.validation.order_by, spec.validation.folds) == (None, 5)
        assert [(each.code, each.level) for each in findings] == [("random_split_in_time", "warning")]
    assert resolved(dated(DAYS), validation=None).spec.validation is None
    assert resolved(dated(DAYS[:10])).spec.validation is None
    assert resolved(dated(DAYS), target="day").spec.validation.order_by is None


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(2, 6), st.integers(7, 300), st.integers(0, 99))
def test_each_fold_of_a_backtest_trains_on_all_that_came_before_it(count, dates, seed):
    random = np.random.default_rng(seed)
    days = random.permutation(np.r_[np.arange(dates), random.geometric(3 / dates, 200) % dates])
    columns = dated(days)
    spec = resolved(columns, validation={"order_by": "day", "folds": count}, **SMALL).spec
    data = prepare(spec, table_of(columns))
    folds, days = data.folds, days[data.row_numbers]
    assert len(folds) == count
    for (rows, held), following in zip(folds, [*(each.train for each in folds[1:]), days], strict=True):
        assert rows.tolist() == np.flatnonzero(days < days[held].min()).tolist()
        assert len(rows) + len(held) == len(following)


def test_a_backtest_takes_neither_its_baseline_nor_its_scale_from_the_future():
    y = DAYS / 7
    done = train(dated(DAYS, y=y), validation={"order_by": "day", "folds": 2}, **SMALL | {"epochs": 0})
    misses = np.r_[y[120:160] - y[:120].mean(), y[160:] - y[:160].mean()]
    assert done.report.card.metrics.validation.baseline["rmse"] == pytest.approx(np.mean(misses**2) ** 0.5)
    centres = [done.trainer.data.encoding_of(fold).target.centre for fold in (0, 1)]
    assert centres == [[pytest.approx(y[:120].mean())], [pytest.approx(y[:160].mean())]]


@pytest.mark.slow
def test_a_refit_is_the_model_that_all_rows_give_and_the_score_is_the_judged_ones():
    columns = dated(DAYS, shop=np.where(DAYS < 180, "old", "new"))
    refitted = train(columns, **SMALL)
    judged = train(columns, **SMALL, validation={"refit": False})
    result = refitted.report.result
    on_all = train(columns, **SMALL | {"epochs": result.best_epoch}, validation=None)
    np.testing.assert_array_equal(refitted.weights, on_all.weights)
    assert refitted.networks.encoding == on_all.networks.encoding != judged.networks.encoding
    assert result.metrics.train == on_all.report.result.metrics.train
    assert result.metrics.validation == judged.report.result.metrics.validation
    assert (result.refit_epochs, result.epochs_run) == (result.best_epoch, len(refitted.history))
    marks = [(epoch.refit, epoch.validation_loss is None) for epoch in refitted.history]
    assert marks == [(None, False)] * 12 + [(True, True)] * result.refit_epochs
    assert codes(refitted.report.findings) == ["refitted"]
    assert_same_run(refitted, train_in_pieces(columns, 7, **SMALL))


@pytest.mark.slow
def test_a_stop_before_the_refit_has_ended_keeps_the_judged_networks():
    columns = dated(DAYS, shop=np.where(DAYS < 180, "old", "new"))
    judged = train(columns, **SMALL, validation={"refit": False})
    for refit_epochs in (0, 1):
        trainer = start(columns, **SMALL)
        while trainer.epoch < 12 + refit_epochs:
            trainer.advance(5)
        trainer = JobTrainer(trainer.spec, trainer.data, checkpoint=trainer.checkpoint())
        trainer.stop()
        report = trainer.judge()
        np.testing.assert_array_equal(trainer.networks().weights, judged.networks.weights)
        assert report.card.metrics == judged.report.card.metrics
        assert report.files == judged.report.files
        assert (report.stop_reason, codes(report.findings)) == ("stopped", ["not_refitted"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "wish",
    [
        {"network": {"type": "cascade", "max_units": 2}, "epochs": 300},
        {"network": {"type": "mlp", "hidden": [2]}, "regularization": {"bayesian": True}, "epochs": 5},
        {"network": {"type": "tabular", "hidden": [8]}, "validation": {"order_by": "day", "folds": 2}},
        SMALL | {"validation": {"folds": 2, "refit": True}, "callbacks": [{"type": "reduce_on_plateau"}]},
        SMALL | {"validation": {"dataset_id": "other", "refit": True}},
    ],
    ids=["cascade", "evidence", "backtest", "folds", "data set"],
)
def test_every_plan_and_kind_of_validation_can_refit(wish):
    other = dated(DAYS[:50] + 200, shop=np.resize(["c", "a"], 50)) if "other" in str(wish) else None
    done = train(dated(DAYS, shop=np.resize(["a", "b"], 200)), held_out=other, **wish)
    result = done.report.result
    assert result.metrics.train.rows == (250 if other else 200)
    assert result.metrics.train.r2 > 0.5
    assert result.refit_epochs == sum(bool(epoch.refit) for epoch in done.history) > 0
    assert len(done.networks.weights) == done.trainer.spec.network_count
    assert set(done.networks.encoding.inputs[2].category.ranks) == set("abc" if other else "ab")
    if result.hidden_units is not None:
        assert_same_run(done, train_in_pieces(dated(DAYS, shop=np.resize(["a", "b"], 200)), 60, **wish))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("space", "wish"),
    [
        ({"optimizer.learning_rate": [0.003, 0.03]}, SMALL),
        ({"network.type": ["mlp"]}, SMALL),
        ({"optimizer.learning_rate": [0.03, 0.1]}, {"epochs": 12}),
    ],
)
def test_a_sweeps_trials_are_judged_in_time_and_only_its_winner_is_refitted(space, wish):
    columns = dated(DAYS)
    base = {"dataset_id": "ds", "target": "y", **wish}
    request = SweepRequest.model_validate({"base": base, "search": {"type": "grid", "space": space}})
    tuner = Tuner(request, context_of(columns))
    assert "time_order" in codes(tuner.check())
    (group,) = tuner.next_groups([])
    data = prepare(group.trials[0].spec, table_of(columns))
    result = finish(GroupTrainer(group, data)).trainer.result()
    winner = finish(JobTrainer(group.trials[result.best].spec, data, checkpoint=result.checkpoint))
    assert all(epoch.refit for epoch in winner.history)
    metrics = winner.report.card.metrics
    assert (metrics.train.rows, metrics.validation.rows) == (200, 40)
    assert metrics.validation.rmse == pytest.approx(result.scores[result.best].score)


@pytest.mark.slow
def test_a_refit_goes_beyond_an_early_epoch_that_drift_made_the_best():
    x = np.random.default_rng(0).normal(size=200)
    columns = dated(DAYS, y=np.where(DAYS < 160, x, -x))
    result = train(columns, **SMALL, validation={"order_by": "day"}).report.result
    assert result.best_epoch < result.refit_epochs == 12


def test_the_time_of_a_smooth_series_is_no_leak():
    assert not start(dated(DAYS, y=DAYS / 7), **SMALL).findings


def test_a_class_that_only_the_latest_rows_have_is_named():
    trainer = start(dated(DAYS, y=np.where(DAYS < 190, np.resize(["a", "b"], 200), "late")), **SMALL)
    (finding,) = trainer.findings
    assert (finding.code, "10 of" in finding.detail, "'late'" in finding.detail) == (
        "late_classes",
        True,
        True,
    )


@pytest.mark.slow
def test_a_drifting_series_is_scored_fairly_and_far_dates_get_sane_answers():
    random = np.random.default_rng(1)
    x, noise = random.normal(size=(2, 1250))
    days = np.arange(1250.0)
    y = 0.02 * days + 5 * x + noise
    done = train(dated(days[:1000], x=x[:1000], y=y[:1000]))
    later = done.predict(dated(days[1000:], x=x[1000:]))[:, 0]
    error = np.mean((later - y[1000:]) ** 2) ** 0.5
    assert done.report.card.metrics.validation.rmse == pytest.approx(error, rel=0.35)
    assert error < 1.3, "The noise alone gives 1, and holding the last level would give 3.05."
    in_a_century = done.predict(dated(days[:100] + 36_500, x=np.zeros(100)))
    assert 30 < in_a_century.min() <= in_a_century.max() < 40
