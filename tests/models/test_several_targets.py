"""Each of several targets is scored by itself, and nothing that is decided depends on their units."""

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error, r2_score

from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.evaluation.judged import JudgedRows
from bolddriver_models.evaluation.leaks import leak_findings
from bolddriver_models.evaluation.scores import score_held_out
from bolddriver_models.search.ensemble_selection import Selector
from bolddriver_models.training.trainer import GroupTrainer
from tests.models.data import resolved, table_of
from tests.models.support import train
from tests.models.test_sweeps import tuner

TARGETS = ["price", "rate"]


def table(unit=1.0, rows=300):
    """`price` follows `a`, and `rate` follows `b`. `unit` multiplies the price."""
    random = np.random.default_rng(0)
    a, b, first, second = random.normal(size=(4, rows))
    price, rate = np.exp(a / 2 + first / 5), np.exp(b / 2 + second / 5)
    return {"a": a, "b": b, "w": random.uniform(1, 5, rows), "price": unit * price, "rate": rate}


def prepared(columns, **fields):
    return prepare(resolved(columns, target=TARGETS, row_weights="w", **fields).spec, table_of(columns))


def test_each_targets_metrics_are_those_that_it_would_have_alone():
    columns = table(1e6)
    data = prepared(columns, validation={"folds": 3})
    rows = np.concatenate([fold.validation for fold in data.folds])
    truth, weights = data.truth[rows], columns["w"][rows]
    predicted = truth * np.random.default_rng(1).uniform(0.9, 1.3, truth.shape)
    metrics = score_held_out(data, JudgedRows.held_out(data, predicted))
    assert (list(metrics.per_target), metrics.balance) == (TARGETS, None)
    for own, actual, guessed in zip(metrics.per_target.values(), truth.T, predicted.T, strict=True):
        assert own.mae == pytest.approx(mean_absolute_error(actual, guessed, sample_weight=weights))
        assert own.r2 == pytest.approx(r2_score(actual, guessed, sample_weight=weights))
        assert own.balance == pytest.approx(weights @ guessed / (weights @ actual))
        # Each fold's guess is the mean of other rows, and so is a little worse than that of all rows.
        assert 1 < own.baseline["rmse"] / np.sqrt(np.cov(actual, aweights=weights, bias=True)) < 1.05
    assert metrics.scaled_error**2 == pytest.approx(1 - metrics.r2)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"loss": "absolute_error"},
        {"loss": "poisson"},
        {"loss": "tweedie"},
        {"scaling": {"target": "log"}},
        {"scaling": {"target": "none"}},
    ],
)
def test_the_main_metric_and_a_budgets_choice_ignore_units(fields):
    def scores(unit):
        data = prepared(table(unit), validation={"folds": 3}, **fields)
        truth = data.truth[np.concatenate([fold.validation for fold in data.folds])]
        predicted = truth * [1.1, 1.5]
        metrics = score_held_out(data, JudgedRows.held_out(data, predicted))
        name = metrics.main_name
        return getattr(metrics, name), metrics.baseline[name], Selector(data).score(predicted)

    reported, baseline, chosen_by = scores(1)
    assert chosen_by == pytest.approx(reported)
    assert scores(1e6) == pytest.approx((reported, baseline, reported))


@pytest.mark.slow
def test_a_job_stops_ranks_and_warns_alike_in_any_units():
    def job(unit):
        columns = table(unit) | {"rate": np.random.default_rng(2).normal(size=300)}
        return train(columns, target=TARGETS, ignore=["w"], epochs=20).report

    plain, scaled = job(1), job(1e6)
    assert plain.result.best_epoch == scaled.result.best_epoch
    ranked = [
        {each.column: each.importance for each in report.result.importance} for report in (plain, scaled)
    ]
    assert ranked[1] == pytest.approx(ranked[0], abs=1e-3)
    for report in (plain, scaled):
        warned = [each.column for each in report.findings if each.code == "no_better_than_guessing"]
        assert warned == ["rate"]


def test_a_column_that_gives_the_small_target_away_is_a_leak():
    columns = table(1e6, rows=2000)
    (finding,) = leak_findings(prepared(columns | {"rate": columns["b"]}))
    assert finding.column == "b"


@pytest.mark.slow
@pytest.mark.parametrize("space", [{"regularization.l2": [0, 30]}, {"row_weights": ["w"]}])
def test_a_sweeps_scores_ignore_units(space):
    def scores(unit):
        columns = table(unit)
        base = {"target": TARGETS, "network": {"hidden": []}, "optimizer": {"type": "sgd"}, "epochs": 5}
        (group,) = tuner({"type": "grid", "space": space}, base, data=columns).next_groups([])
        assert group.scoring.scaled
        trainer = GroupTrainer(group, prepare(group.trials[0].spec, table_of(columns)))
        while not trainer.finished:
            trainer.advance()
        return [each.score for each in trainer.result().scores]

    assert scores(1e6) == pytest.approx(scores(1), rel=1e-4)
