"""The searches and the groups, without the service."""

from contextlib import nullcontext
from unittest.mock import Mock

import numpy as np
import pytest
from sklearn.metrics import log_loss

from bolddriver_answers.outcomes import ErrorCode
from bolddriver_models import backend
from bolddriver_models.core.errors import SpecError, TrainingError
from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.engine import programs
from bolddriver_models.engine.loop import Loop
from bolddriver_models.engine.run import Run
from bolddriver_models.network.fitted import FittedNetworks
from bolddriver_models.search.capacity import fit_capacity
from bolddriver_models.search.trials import Group, Score
from bolddriver_models.search.tuner import Tuner
from bolddriver_models.spec import Spec
from bolddriver_models.spec.sweep import SweepRequest
from bolddriver_models.training.trainer import GroupTrainer, JobTrainer
from tests.models.data import context_of, curve, table_of
from tests.models.support import train

DATA = curve(200)
BASE = {
    "network": {"hidden": [8], "activation": "tanh"},
    "optimizer": {"type": "sgd"},
    "batch_size": 32,
    "epochs": 27,
}
RATES = {"type": "grid", "space": {"optimizer.learning_rate": [0.003, 1e5, 0.2], "regularization.l2": [0, 3]}}


def tuner(search, base=BASE, limits=None, data=DATA, **request):
    request = {"base": {"dataset_id": "ds", "target": "y", **base}, "search": search, **request}
    return Tuner(SweepRequest.model_validate(request), context_of(data, **limits or {}))


def train_group(group, *, resume=False, table=DATA):
    group = Group.model_validate_json(group.model_dump_json())
    data = prepare(group.trials[0].spec, table_of(table))
    trainer = GroupTrainer(group, data)
    while not trainer.finished:
        for _ in range(3):
            trainer.finished or trainer.advance()
        if resume:
            trainer = GroupTrainer(group, data, checkpoint=trainer.checkpoint())
    return trainer.result()


def search_with(plan, score):
    """Runs a search against a made-up score."""
    done = []
    while groups := plan.next_groups(done):
        trials = sorted((trial for group in groups for trial in group.trials), key=lambda trial: trial.number)
        done += [
            (trial, Score.of(score(trial.spec), rows=round(1000 * trial.spec.subset))) for trial in trials
        ]
    return plan.conclude(done), [trial for trial, _ in done]


def job_score(spec):
    return train(DATA, **spec.model_dump()).report.result.metrics.validation.rmse


def test_a_trial_scores_as_its_job_would_and_a_diverging_one_harms_no_other():
    (group,) = tuner(RATES).next_groups([])
    result = train_group(group)
    assert [score.status for score in result.scores] == ["succeeded"] * 2 + ["failed"] * 2 + ["succeeded"] * 2
    for place in (1, 4):
        assert result.scores[place].score == pytest.approx(job_score(group.trials[place].spec), rel=1e-3)

    spec = group.trials[result.best].spec
    winner = JobTrainer(spec, prepare(spec, table_of(DATA)), checkpoint=result.checkpoint)
    assert (winner.advance(), winner.finished, winner.stopwatch.compiling) == ([], True, 0)
    best = min(score.score for score in result.scores if score.score)
    assert winner.judge().result.metrics.validation.rmse == pytest.approx(best, rel=1e-5)
    assert train_group(group, resume=True).scores == result.scores


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
def test_two_halves_score_as_one_run_does_though_one_half_ends_sooner(monkeypatch, order):
    space = {"epochs": [3, 40][::order], "optimizer.learning_rate": [0.003, 0.01, 0.03, 0.1]}
    (group,) = tuner({"type": "grid", "space": space}).next_groups([])
    halves = Mock(wraps=programs.InHalves)
    monkeypatch.setattr(programs, "InHalves", halves)
    in_halves = train_group(group).scores
    assert halves.called
    assert train_group(group, resume=True).scores == in_halves

    monkeypatch.setattr(backend, "has_spare_core", lambda: False)
    for half, whole in zip(in_halves, train_group(group).scores, strict=True):
        assert half.score == pytest.approx(whole.score, rel=1e-5)
        assert half.model_copy(update={"score": whole.score}) == whole


def test_a_stopped_trial_is_kept_only_if_none_has_finished():
    plan = tuner({"type": "grid", "space": {"seed": [0, 1, 2]}})
    trials = [trial for group in plan.next_groups([]) for trial in group.trials]
    scores = [Score.of(error, rows=100) for error in (0.1, 0.3, 0.2)]
    stopped = [score.stopped() for score in scores]
    for ended, kept in (([stopped[0], *scores[1:]], (2, None)), (stopped, (0, True))):
        best = plan.conclude(list(zip(trials, ended, strict=True)), is_stopped=True).best
        assert (best.number, best.unfinished) == kept


def test_a_trial_fails_where_its_job_would():
    base = {**BASE, "callbacks": [{"type": "early_stopping"}], "epochs": 3}
    (group,) = tuner(
        {"type": "grid", "space": {"optimizer.learning_rate": [0.1, 1.2, 1.6, 3]}}, base
    ).next_groups([])
    statuses = [score.status for score in train_group(group).scores]
    assert {"succeeded", "failed"} == set(statuses)
    for trial, status in zip(group.trials, statuses, strict=True):
        with pytest.raises(TrainingError) if status == "failed" else nullcontext():
            job_score(trial.spec)


def test_a_sweep_is_checked_as_a_job_is():
    search = {"type": "grid", "space": {"seed": [1, 2]}}
    with pytest.raises(SpecError, match="Regression has no classes") as refusal:
        tuner(search, {"class_weights": {"7": 2}}).check()
    assert refusal.value.pointer == "/base/class_weights"


def test_weights_that_would_leave_trials_with_different_rows_are_not_searched():
    search = {"type": "grid", "space": {"row_weights": [None, "w"]}}
    tuner(search, BASE | {"inputs": ["x"]}, data=DATA | {"w": np.arange(1, 201)}).check()
    with pytest.raises(SpecError, match="different rows"):
        tuner(search, BASE | {"inputs": ["x"]}, data=DATA | {"w": np.arange(200)}).check()


def test_repeats_average_seeds_over_the_same_folds():
    base = BASE | {"validation": {"folds": 2}, "epochs": 5}
    (group,) = tuner({"type": "grid", "space": {"seed": [4, 9]}}, base, repeats=2).next_groups([])
    assert {spec.validation.seed for spec in group.specs} == {4}
    expected = np.mean([job_score(spec) for spec in group.specs[2:]])
    assert train_group(group).scores[1].score == pytest.approx(expected, rel=1e-3)


def test_halving_drops_the_hopeless_and_leaves_the_winner_as_it_was():
    (whole,), (halved,) = (tuner(RATES, halving=each).next_groups([]) for each in (False, True))
    full, result = train_group(whole), train_group(halved, resume=True)
    assert sorted(score.status for score in result.scores) == ["failed"] * 2 + ["pruned"] * 3 + ["succeeded"]
    assert result.scores[result.best].score == pytest.approx(full.scores[result.best].score, rel=1e-3)
    assert result.best in (4, 5)


def test_cascades_train_one_by_one():
    base = {"network": {"type": "cascade"}}
    groups = tuner({"type": "grid", "space": {"network.max_units": [1, 2]}}, base).next_groups([])
    assert [len(group.trials) for group in groups] == [1, 1]
    score = train_group(groups[1], resume=False).scores[0].score
    assert score == pytest.approx(job_score(groups[1].trials[0].spec))


def leave_room_for_one_network(monkeypatch):
    advance = Run.advance

    def room_for_one(run, *arguments):
        if run.state.weights.shape[0] > 1:
            raise TrainingError(ErrorCode.OUT_OF_MEMORY, "")
        return advance(run, *arguments)

    monkeypatch.setattr(Run, "advance", room_for_one)


@pytest.mark.parametrize("repeats", [1, 2])
def test_halving_still_prunes_in_a_group_that_runs_out_of_memory(monkeypatch, repeats):
    search = {"type": "grid", "space": {"optimizer.learning_rate": [0.01, 0.2, 1e5, 0.001, 0.003]}}
    (group,) = tuner(search, halving=True, repeats=repeats).next_groups([])
    leave_room_for_one_network(monkeypatch)
    result = train_group(group, resume=True)
    # The first trial has no rival yet, and the second is the best so far.
    assert [each.status for each in result.scores] == ["succeeded"] * 2 + ["failed"] + ["pruned"] * 2
    assert result.best == 1
    if repeats == 1:
        assert result.scores[1].score == pytest.approx(job_score(group.trials[1].spec), rel=1e-3)
        # The first rung is after 3 of the 27 epochs.
        at_rung = group.trials[3].spec.model_copy(update={"epochs": 3})
        assert result.scores[3].score == pytest.approx(job_score(at_rung), rel=1e-3)


def test_with_class_weights_trials_have_a_jobs_score_and_are_ranked_by_the_weighted_one():
    table = DATA | {"y": (DATA["y"] > 0.8).astype(int)}
    search = {"type": "grid", "space": {"optimizer.learning_rate": [0.2]}}
    plan = tuner(search, BASE | {"class_weights": {"1": 9}}, data=table)
    (group,) = plan.next_groups([])
    (trial,), (score,) = group.trials, train_group(group, table=table).scores

    job = train(table, **trial.spec.model_dump(mode="json"))
    assert score.score == pytest.approx(job.report.result.metrics.validation.log_loss, rel=1e-3)
    rows = job.trainer.data.folds[0][1]
    truth, predicted = table["y"][rows], job.predict(table)[rows]
    weighted = log_loss(truth, predicted, sample_weight=np.where(truth, 9, 1))
    assert score.weighted_score == pytest.approx(weighted, rel=1e-3)

    rival = Score.of(score.score / 2, score.rows, weighted_score=2 * weighted)
    best = plan.conclude([(trial.model_copy(update={"number": 1}), rival), (trial, score)]).best
    assert (best.number, best.score) == (0, score.score)


def test_a_group_that_runs_out_of_memory_shrinks(monkeypatch):
    (group,) = tuner(RATES).next_groups([])
    expected = train_group(group)
    leave_room_for_one_network(monkeypatch)
    shrunk = train_group(group, resume=True)
    scores = [[each.score or np.nan for each in result.scores] for result in (shrunk, expected)]
    np.testing.assert_allclose(*scores, rtol=1e-3)

    spec = group.trials[shrunk.best].spec
    winner = JobTrainer(spec, prepare(spec, table_of(DATA)), checkpoint=shrunk.checkpoint)
    assert winner.finished
    assert winner.judge().result.metrics.validation.rmse == pytest.approx(np.nanmin(scores[0]), rel=1e-5)


def test_a_group_that_has_no_room_to_begin_goes_one_by_one(monkeypatch):
    (group,) = tuner(RATES).next_groups([])
    start = Loop.start

    def room_for_one(loop, weights):
        if weights.shape[0] > 1:
            raise MemoryError
        return start(loop, weights)

    monkeypatch.setattr(Loop, "start", room_for_one)
    assert len(train_group(group).scores) == len(group.trials)


def test_a_group_that_has_no_room_to_be_scored_forgets_its_round(monkeypatch):
    (group,) = tuner(RATES).next_groups([])
    predict = FittedNetworks.predict_held_out

    def room_for_one(networks, data, models=1):
        if models > 1:
            raise MemoryError
        return predict(networks, data, models=models)

    monkeypatch.setattr(FittedNetworks, "predict_held_out", room_for_one)
    shrunk = train_group(group)
    spec = group.trials[shrunk.best].spec
    winner = JobTrainer(spec, prepare(spec, table_of(DATA)), checkpoint=shrunk.checkpoint)
    assert winner.judge().result.epochs_run == BASE["epochs"]


def test_groups_share_a_shape_and_fit_the_budget():
    space = {"network.hidden.0": [4, 300], "callbacks.early_stopping.patience": list(range(1, 21))}
    groups = tuner({"type": "grid", "space": space}, limits={"max_memory_bytes": 10**7}).next_groups([])
    assert all(len({trial.spec.network for trial in group.trials}) == 1 for group in groups)
    assert [len(group.trials) for group in groups] == [20, 7, 7, 6]
    assert sorted(trial.spec.callbacks[0].patience for trial in groups[0].trials) == list(range(1, 21))


def test_random_draws_log_ranges_evenly_and_whole_numbers_whole():
    space = {"optimizer.learning_rate": {"min": 1e-4, "max": 1, "log": True}, "epochs": {"min": 1, "max": 9}}
    plan = tuner(
        {"type": "random", "space": space | {"regularization.l2": {"min": 0, "max": 1}}, "trials": 200}
    )
    plan.check()
    specs = [trial.spec for trial in search_with(plan, lambda spec: 1.0)[1]]
    assert np.histogram(np.log10([spec.optimizer.learning_rate for spec in specs]), 4, (-4, 0))[0].min() > 30
    assert {spec.epochs for spec in specs} == set(range(1, 10))
    assert len({spec.regularization.l2 for spec in specs}) > 150


@pytest.mark.parametrize("start", [3e-10, 3e-5, 30, 3e6])
def test_decades_walk_to_the_best_of_each_field(start):
    def score(spec):
        rate = np.log10(spec.optimizer.learning_rate / 0.02) ** 2
        return (
            np.nan
            if spec.optimizer.learning_rate > 1
            else rate + np.log10(spec.optimizer.momentum / 0.6) ** 2
        )

    plan = tuner(
        {"type": "decades", "space": {"optimizer.learning_rate": start, "optimizer.momentum": 0.01}},
        subset=0.5,
    )
    conclusion, trials = search_with(plan, score)
    assert conclusion.best.params == pytest.approx(
        {"optimizer.learning_rate": 0.02, "optimizer.momentum": 0.6}, rel=0.25
    )
    assert ({trial.spec.subset for trial in trials}, conclusion.best.spec["subset"], conclusion.retrain) == (
        {0.5},
        1,
        True,
    )


def test_capacity_recovers_planted_coefficients():
    planted = {"00": 0.2, "10": 30, "01": 0.4, "20": 900, "11": -20, "02": 0.5}

    def score(spec):
        rows, units = 1000 * spec.subset, spec.network.hidden[0]
        return sum(gamma / rows ** int(i) / units ** int(j) for (i, j), gamma in planted.items())

    conclusion, _ = search_with(tuner({"type": "capacity", "tolerance": 0.1}), score)
    assert conclusion.capacity.coefficients == pytest.approx(planted)
    assert (conclusion.capacity.hidden_units, conclusion.best.spec["network"]["hidden"]) == (16, [16])
    assert conclusion.capacity.r2 == pytest.approx(1)
    twice = Spec.model_validate(conclusion.best.spec).model_copy(update={"subset": 2})
    assert conclusion.capacity.error_with_twice_the_rows == pytest.approx(score(twice))


def test_capacity_names_no_size_that_measured_badly():
    rows, units = np.repeat([100, 200, 400], 4), np.tile([2, 4, 8, 16], 3)
    assert fit_capacity(rows, units, [1.0] * 8 + [1.02, 1.02, 0.9, 1.02], 0.05).hidden_units == 8


@pytest.mark.parametrize(
    ("search", "request_", "pointer", "words"),
    [
        ({"space": {"optimizer.speed": [1]}}, {}, "/search/space/optimizer.speed", "no such field"),
        ({"space": {"nothing.at.all": [1]}}, {}, "/search/space/nothing.at.all", "no such field"),
        ({"space": {"epochs.0": [1]}}, {}, "/search/space/epochs.0", "nothing there"),
        ({"space": {"callbacks.3.rate": [1]}}, {}, "/search/space/callbacks.3.rate", "nothing there"),
        ({"space": {"optimizer.momentum": [0.5, 2]}}, {}, "/search/space/optimizer.momentum", "less than 1"),
        ({"space": {"optimizer.type": ["sgd", "rprop"]}}, {}, "/base/batch_size", "whole batch"),
        ({"space": {"validation.fraction": [0.1]}}, {}, "/search/space/validation.fraction", "same rows"),
        ({"space": {"seed": list(range(999)), "epochs": [1, 2, 3]}}, {}, "/search/space", "limit"),
        ({"space": {"seed": [1]}}, {"base": {"validation": None}}, "/base/validation", "there are none"),
        ({"space": {"batch_size": [1, 2, 3]}}, {"halving": True}, "/halving", "one shape"),
        ({"type": "decades", "space": {"epochs": 10}}, {}, "/search/space/epochs", "grid"),
        (
            {"type": "random", "space": {"optimizer.momentum": {"min": -1, "max": 0.5}}},
            {},
            "/search/space/optimizer.momentum",
            "at least 0",
        ),
        ({"type": "capacity", "space": {"subset": [0.5, 1]}}, {}, "/search/space/subset", "three"),
    ],
)
def test_a_search_that_cannot_run_is_refused(search, request_, pointer, words):
    with pytest.raises(SpecError, match=words) as refusal:
        tuner({"type": "grid", **search}, **request_).check()
    assert refusal.value.pointer == pointer
