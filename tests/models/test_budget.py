"""A `time_budget` in this process. Its clock counts epochs, so the machine's speed plays no part."""

from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
import pytest
from scipy import stats

from bolddriver_answers.outcomes import ErrorCode
from bolddriver_answers.paths import get, put
from bolddriver_models.core.errors import SpecError, TrainingError
from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.encoding.targets import TargetCode
from bolddriver_models.engine.run import Run
from bolddriver_models.evaluation.judged import JudgedRows
from bolddriver_models.fitting.parts import halves
from bolddriver_models.network.architecture import Architecture
from bolddriver_models.network.padding import padded
from bolddriver_models.search.budget.gain import is_really_better
from bolddriver_models.search.budget.schedule import Allowance
from bolddriver_models.search.budget.space import Space, larger_sizes
from bolddriver_models.search.ensemble_selection import Selector
from bolddriver_models.spec.job import VARIABLE
from bolddriver_models.training.trainer import JobTrainer
from tests.models.data import curve, resolved, table_of
from tests.models.support import Done, train

DATA = {**{f"x{place}": column for place, column in enumerate(curve(300)["x"].T)}, "y": curve(300)["y"]}
NUMBERS = ["optimizer.learning_rate", "regularization.dropout", "epochs"]
SMALL = {"network": {"hidden": [8]}, "optimizer": {"weight_decay": 0.01}, "epochs": 4, "vary": NUMBERS}


def begin(budget, clock, columns=DATA, *, seconds_before=0, **fields):
    """Gives a function that makes the job's trainer, afresh or from a checkpoint."""
    spec = resolved(columns, time_budget=budget, **fields).spec
    data = prepare(spec, table_of(columns))
    return partial(JobTrainer, spec, data, allowance=Allowance(clock, 10**6, seconds_before))


def spend(budget, columns=DATA, *, resume=False, until=lambda trainer: False, **fields):
    history, trainer = [], None
    open_trainer = begin(budget, lambda: trainer.epoch if trainer else len(history), columns, **fields)
    trainer = open_trainer()
    while not (trainer.finished or until(trainer)):
        for _ in range(6 if resume else 1):  # The first call after a checkpoint takes no step.
            history += [] if trainer.finished or until(trainer) else trainer.advance(16)
        if resume:
            saved, trainer = trainer.checkpoint(), None
            trainer = open_trainer(checkpoint=saved)
    trainer.stop()
    return Done(trainer, history)


def rounds(trainer):
    return trainer.search.progress.rounds


def blend_score(done):
    """The last that the history shows."""
    return [epoch.blend_score for epoch in done.history if epoch.blend_score][-1]


def codes(done):
    return [finding.code for finding in done.report.findings]


@pytest.mark.quick
def test_what_the_person_set_does_not_vary():
    assert resolved(DATA).spec.vary is None
    assert set(resolved(DATA, time_budget=9).spec.vary) == set(VARIABLE)
    given = {
        "network": {"hidden": [9], "frequent_values": 2},
        "optimizer": {"learning_rate": 0.02},
        "callbacks": [{"type": "early_stopping", "patience": 3}],
        "loss": "squared_error",
    }
    spec = resolved(DATA, time_budget=9, **given).spec
    free = {"network.screening", "optimizer.kernel_rate", "optimizer.weight_decay", "regularization.dropout"}
    assert set(spec.vary) == free | {"epochs"}
    assert resolved(DATA, **spec.model_dump()).spec == spec


@pytest.mark.quick
@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"validation": None}, "/time_budget"),
        ({"network": {"type": "cascade"}}, "/time_budget"),
        ({"regularization": {"bayesian": True}}, "/time_budget"),
        ({"callbacks": [{"type": "time_limit", "seconds": 3}]}, "/time_budget"),
        ({"epochs": 0}, "/time_budget"),
        ({"optimizer": {"type": "lbfgs"}, "vary": ["epochs", "optimizer.learning_rate"]}, "/vary/1"),
        ({"time_budget": None, "vary": []}, "/vary"),
    ],
)
def test_a_budget_is_refused_where_it_has_no_meaning(fields, pointer):
    with pytest.raises(SpecError) as refusal:
        resolved(DATA, **{"time_budget": 9} | fields)
    assert refusal.value.pointer == pointer


@pytest.mark.quick
@pytest.mark.parametrize("fields", [{}, SMALL, {"optimizer": {"type": "lbfgs"}}, {"network": {"bins": 5}}])
def test_candidates_differ_in_all_that_may_vary_and_in_nothing_else(fields):
    spec = resolved(DATA, time_budget=9, **fields).spec
    may_screen = "network.screening" in spec.vary
    space = Space(spec, [spec.network.hidden, *larger_sizes(spec)], True, may_screen)
    random = np.random.default_rng(0)
    own = spec.model_dump(mode="json")
    candidate = space.own(is_screened=False)
    changed = set()
    for number in range(1, 200):
        candidate = space.offspring(candidate, number % 2 * 10**6, number, random)
        found = space.spec_of(candidate).model_dump(mode="json")
        changed |= {path for path in spec.vary if get(found, path) != get(own, path)}
        changed |= {"network.bins"} if candidate.code_strength != 1 else set()
        for path in (*spec.vary, "seed"):
            put(found, path, get(own, path), {})
        assert found == own
    assert changed == set(spec.vary)


@pytest.mark.quick
@pytest.mark.parametrize("rescaled", [True, False])
@pytest.mark.parametrize("hidden", [(3, 4), (6, 8), (6, 8, 8)])
def test_a_padded_network_computes_the_same(hidden, rescaled):
    def outputs(architecture, weights):
        values = architecture.unflatten(weights)
        signal = features
        for layer in range(len(architecture.hidden) + 1):
            signal = np.maximum(signal, 0) if layer else signal
            signal = signal @ values[f"kernel_{layer}"] + values[f"bias_{layer}"].reshape(2, 1, -1)
        return signal

    random = np.random.default_rng(0)
    own = Architecture(5, (3, 4), 2, "relu", rescaled=rescaled, dtype="float64")
    larger = replace(own, hidden=hidden)
    features, weights = random.normal(size=(20, 5)), random.normal(size=(2, own.size))
    np.testing.assert_allclose(outputs(larger, padded(weights, own, larger)), outputs(own, weights))


def test_choosing_among_many_lucky_guesses_does_not_flatter_the_score():
    """Each guess is noise, so no blend can truly beat the mean. The rows that choose think that one does."""
    random = np.random.default_rng(0)
    columns = {"x": random.normal(size=100), "y": random.normal(size=100)}
    data = prepare(resolved(columns).spec, table_of(columns))
    selector = Selector(data)
    guesses = dict(enumerate(0.6 * random.normal(size=(400, 100, 1))))
    blends = []
    for part in range(5):
        ensemble = [0] * 8
        for key in guesses:
            ensemble = selector.improved(ensemble, key, guesses, guesses[0], part)
        blends.append(np.mean([guesses[key] for key in ensemble], axis=0))
    floor = columns["y"].std()
    assert max(selector.score(blend, part) for part, blend in enumerate(blends)) < 0.95 * floor
    assert selector.honest_score(blends) > 0.99 * floor


@pytest.fixture(scope="module")
def spent():
    return spend(60, **SMALL)


@pytest.fixture(scope="module")
def plain():
    return train(DATA, **SMALL | {"vary": None})


def test_a_budget_is_used_and_beats_the_spec_alone(spent, plain):
    result = spent.report.result
    assert (spent.report.stop_reason, codes(spent)) == ("time_budget", ["blended"])
    assert 54 <= result.epochs_run <= 66
    assert [epoch.epoch for epoch in spent.history] == list(range(1, result.epochs_run + 1))
    assert result.candidates_tried > len(result.candidates) > 1
    assert sum(candidate.share for candidate in result.candidates) == pytest.approx(1)
    assert {path for candidate in result.candidates for path in candidate.params} == set(NUMBERS)

    scores = [epoch.blend_score for epoch in spent.history if epoch.blend_score]
    assert scores[0] == pytest.approx(plain.report.result.metrics.validation.rmse, rel=1e-5)
    assert blend_score(spent) == pytest.approx(result.metrics.validation.rmse, rel=1e-5)
    assert result.default_score == pytest.approx(plain.report.result.metrics.validation.rmse, rel=1e-5)
    later = curve(2000, seed=1)
    rows = {f"x{place}": column for place, column in enumerate(later["x"].T)}
    errors = [np.std(done.predict(rows)[:, 0] - later["y"]) for done in (spent, plain)]
    assert errors[0] < 0.9 * errors[1]


def test_the_default_is_kept_where_there_is_nothing_to_gain():
    noise = DATA | {"y": np.random.default_rng(0).normal(size=300)}
    settings = SMALL | {"network": {"hidden": [8], "bins": 0}, "epochs": 12}
    done, default = spend(70, noise, resume=True, **settings), train(noise, **settings | {"vary": None})
    result = done.report.result
    assert result.candidates_tried > len(result.candidates) == 1
    np.testing.assert_array_equal(done.networks.weights, default.networks.weights)
    assert result.best_epoch == default.report.result.best_epoch
    assert result.default_score == pytest.approx(result.metrics.validation.rmse, rel=1e-9)


def two_classes(of_true_class):
    target = TargetCode(columns=["y"], outputs=1, classes=[0, 1], guess=[0.5, 0.5])
    predicted = np.column_stack([of_true_class, 1 - of_true_class])
    rows = np.arange(len(predicted))
    return JudgedRows.of(target, rows=rows, folds=0 * rows, truth=0.0 * rows[:, None], predicted=predicted)


@pytest.mark.quick
def test_a_gain_counts_where_scipys_paired_test_finds_it():
    random, verdicts = np.random.default_rng(0), []
    for gain in np.linspace(-0.01, 0.03, 40):
        default = random.uniform(0.3, 0.8, 400)
        blend = default + gain + random.uniform(-0.1, 0.1, 400)
        expected = stats.ttest_rel(np.log(blend), np.log(default), alternative="greater").pvalue < 0.05
        verdicts.append(is_really_better(two_classes(blend), two_classes(default)))
        assert verdicts[-1] == expected
    assert 0 < sum(verdicts) < len(verdicts)


@pytest.mark.quick
@pytest.mark.parametrize(("rows", "counts"), [(250, False), (25_000, True)])
def test_being_surer_of_easy_rows_is_a_gain_only_if_they_are_many(rows, counts):
    doubt = np.random.default_rng(0).uniform(0.001, 0.02, rows)
    assert is_really_better(two_classes(1 - doubt**3), two_classes(1 - doubt)) == counts


def test_a_round_that_runs_out_of_memory_costs_only_itself(monkeypatch):
    advance, failures = Run.advance, []

    def fails_once(run, *arguments):
        if failures == ["due"]:
            failures.append("done")
            raise TrainingError(ErrorCode.OUT_OF_MEMORY, "")
        return advance(run, *arguments)

    def has_gone_on(trainer):
        if rounds(trainer) and not failures:
            failures.append("due")
        return rounds(trainer) == 3

    monkeypatch.setattr(Run, "advance", fails_once)
    done = spend(60, until=has_gone_on, **SMALL)
    assert {epoch.round for epoch in done.history} == {0, 2}
    assert done.report.result.candidates_tried == 2


def test_stopping_after_the_first_round_gives_the_specs_own_model(plain):
    stopped = spend(60, until=rounds, **SMALL)
    assert stopped.report.stop_reason == "stopped"
    np.testing.assert_array_equal(stopped.networks.weights, plain.networks.weights)


def test_a_budget_that_is_too_short_gives_a_model_and_says_so():
    done = spend(0.5, **SMALL)
    assert (done.report.stop_reason, codes(done)) == ("time_budget", ["short_budget"])
    assert 1 <= done.report.result.epochs_run < SMALL["epochs"]


@pytest.mark.slow
def test_pauses_do_not_add_to_the_time_that_is_kept_for_compiling():
    open_trainer = begin(1000, count().__next__, **SMALL)
    saved, kept = None, set()
    for _ in range(3):
        trainer = open_trainer(checkpoint=saved)
        trainer.advance()
        saved = trainer.checkpoint()
        kept.add(trainer.search.progress.timings.round_compiling)
    assert len(kept) == 1 and min(kept) > 0


def test_an_attempt_that_was_lost_does_not_count_as_preparing():
    trainer = begin(100, lambda: 32, seconds_before=30, **SMALL)()
    assert trainer.search.progress.timings.preparing == 2


def test_time_is_kept_for_judging_by_what_a_dry_run_took(monkeypatch):
    judge, judged = JobTrainer.judge, []
    monkeypatch.setattr(JobTrainer, "judge", lambda trainer: judged.append(judge(trainer)))
    trainer = None
    trainer = begin(60, lambda: (trainer.epoch if trainer else 0) + 8 * len(judged), **SMALL)()
    while not trainer.finished:
        trainer.advance(16)
    assert len(judged) == 1
    assert 54 <= trainer.epoch + 2 * 8 <= 60


@pytest.mark.slow
def test_a_blend_of_unlike_shapes_is_an_ordinary_model():
    def has_unlike_shapes(trainer):
        members = trainer.search.progress.blend.members.values()
        return len({member.configuration.shape.hidden for member in members}) > 1

    shapes = SMALL | {"vary": ["network.hidden", "network.bins", "epochs"], "validation": {"folds": 2}}
    done = spend(1000, until=has_unlike_shapes, resume=True, **shapes)
    assert has_unlike_shapes(done.trainer)
    assert blend_score(done) == pytest.approx(done.report.result.metrics.validation.rmse, rel=1e-4)
    assert done.report.card.spec.network_count == len(done.networks.weights) <= 40

    child = train(DATA, parent=done.stored(), init_from="model", epochs=0)
    np.testing.assert_allclose(child.predict(DATA), done.predict(DATA), atol=1e-5)


@pytest.mark.slow
def test_rows_in_time_are_scored_by_halves_and_the_blend_is_refitted():
    columns = DATA | {"day": np.arange(300)}
    done = spend(80, columns, validation={"order_by": "day"}, ignore=["day"], resume=True, **SMALL)
    result = done.report.result
    assert {"blended", "refitted"} <= set(codes(done))
    assert (result.metrics.train.rows, result.metrics.validation.rows) == (300, 60)
    assert blend_score(done) == pytest.approx(result.metrics.validation.rmse, rel=1e-4)
    assert done.trainer.search.best().networks.parts.tolist() == [0] * 30 + [1] * 30
    assert sum(bool(epoch.refit) for epoch in done.history) == result.refit_epochs
    assert 64 <= result.epochs_run <= 88
    assert result.metrics.train.r2 > 0.7


@pytest.mark.slow
def test_the_finding_counts_only_the_members_that_were_refitted():
    def has_refitted_one(trainer):
        return len(trainer.stages[1].progress.fits) == 1

    columns = DATA | {"day": np.arange(300)}
    done = spend(80, columns, validation={"order_by": "day"}, ignore=["day"], until=has_refitted_one, **SMALL)
    (blended,) = (each for each in done.report.findings if each.code == "blended")
    assert len(done.trainer.search.progress.blend.members) > len(done.report.result.candidates) == 1
    assert f"1 of {done.report.result.candidates_tried}" in blended.detail


@pytest.mark.quick
@pytest.mark.parametrize("order", [{}, {"order_by": "day"}])
def test_a_group_never_chooses_the_networks_that_it_scores(order):
    columns = DATA | {"day": np.arange(300), "patient": np.arange(300) // 7}
    validation = {"fraction": 0.2, "group_by": "patient", **order}
    spec = resolved(columns, time_budget=9, validation=validation).spec
    data = prepare(spec, table_of(columns))
    patients, parts = columns["patient"][data.folds[0].validation], halves(spec, data)
    first, second = (set(patients[parts == half]) for half in (0, 1))
    assert first.isdisjoint(second)
    assert abs(len(first) - len(second)) <= 1


def lack_memory(*_):
    raise MemoryError


def test_a_round_that_does_not_fit_after_a_resume_keeps_its_epochs_in_the_count(monkeypatch):
    history = []
    start = begin(60, lambda: len(history), **SMALL)
    trainer = start()
    while not (rounds(trainer) == 1 and trainer.round and trainer.round.epoch):
        history += trainer.advance(16)
    monkeypatch.setattr(Run, "restore", lack_memory)
    assert start(checkpoint=trainer.checkpoint()).epoch == len(history)


def test_a_refit_that_runs_out_of_memory_leaves_the_judged_model(monkeypatch):
    history, dated = [], DATA | {"day": np.arange(300)}
    trainer = begin(30, lambda: len(history), dated, validation={"order_by": "day"}, **SMALL)()
    while not trainer.search.progress.is_over:
        history += trainer.advance(16)
    monkeypatch.setattr(Run, "advance", lack_memory)
    while not trainer.finished:
        trainer.advance()
    report = trainer.judge()
    assert "out of memory" in next(each.detail for each in report.findings if each.code == "not_refitted")
    assert report.result.metrics.train.rows == 240
