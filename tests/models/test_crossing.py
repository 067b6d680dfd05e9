"""Scores stay true where features meet.

`CASES` crosses the `FACTORS` so that every two of their levels which may meet do so in some case. Each case
trains a job on a made-up table. Its reported scores must equal those that NumPy gives for its held-out
predictions, and be near the model's score on fresh rows: those of new customers, or of the next period.

The tables punish each mistake. Rows of little weight are far noisier than the others. A customer's rows share
a chance term that only memorising can predict. The target drifts with the day. The second target's unit is a
thousand times the first's.
"""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pytest

from bolddriver_models.core.errors import SpecError
from bolddriver_models.encoding.prepared import columns_to_read, prepare
from bolddriver_models.search.budget.schedule import Allowance
from bolddriver_models.serving.predictor import Predictor
from bolddriver_models.training.trainer import JobTrainer
from bolddriver_tables.table import Cells
from tests.models.data import resolved, table_of
from tests.models.support import Done

FACTORS = {
    "task": ("amount", "two classes", "three classes", "two amounts", "two labels"),
    "weights": ("unweighted", "weighted"),
    "groups": ("ungrouped", "given", "detected"),
    "time": ("timeless", "window", "backtest"),
    "training": ("plain", "budget", "init_from"),
}
"""A budget and `init_from` are levels of one factor, since they are refused together."""


class Case(NamedTuple):
    task: str
    weights: str
    groups: str
    time: str
    training: str

    @property
    def targets(self):
        return ["y", "z"] if self.task in ("two amounts", "two labels") else ["y"]


CASES = [
    Case("amount", "weighted", "ungrouped", "timeless", "plain"),
    Case("amount", "unweighted", "given", "backtest", "budget"),
    Case("amount", "weighted", "detected", "window", "init_from"),
    Case("two classes", "weighted", "ungrouped", "window", "budget"),
    Case("two classes", "weighted", "given", "timeless", "init_from"),
    Case("two classes", "unweighted", "detected", "backtest", "plain"),
    Case("three classes", "weighted", "ungrouped", "backtest", "init_from"),
    Case("three classes", "unweighted", "given", "window", "plain"),
    Case("three classes", "unweighted", "detected", "timeless", "budget"),
    Case("two amounts", "weighted", "ungrouped", "backtest", "plain"),
    Case("two amounts", "unweighted", "given", "window", "init_from"),
    Case("two amounts", "weighted", "detected", "timeless", "budget"),
    Case("two labels", "unweighted", "ungrouped", "timeless", "init_from"),
    Case("two labels", "weighted", "given", "backtest", "budget"),
    Case("two labels", "weighted", "detected", "window", "plain"),
]
CUSTOMERS = 900
ROWS_OF_A_CUSTOMER = 3
DAY = 86_400.0
EPOCHS = 6
NEAR = 0.2
"""The held-out score may differ from the fresh rows' by this share. A window holds out only 180 customers."""


def draw(case, first_day, days, customers, seed):
    """Gives a table whose customers are all new, with days from `first_day` on."""
    random = np.random.default_rng(seed)
    is_grouped = case.groups != "ungrouped"
    who = random.permutation(np.repeat(np.arange(customers), ROWS_OF_A_CUSTOMER))
    if not is_grouped:
        who = np.arange(len(who))
    count = who.max() + 1
    a, b = random.normal(size=(2, count))
    day = first_day + random.integers(days, size=count)
    weight = random.choice([0, 0.05, 1], count, p=[0.05, 0.3, 0.65])
    noise = 0.7 * random.normal(size=(2, count))
    if case.weights == "weighted":
        noise *= np.where(weight < 1, 4, 1)
    drift = 0 if case.time == "timeless" else day / 400
    y, z = (a + 0.5 * b + drift + noise[0])[who], (b + noise[1])[who]
    # A label hides much of a drift, so this one rises more steeply. It is true for half of the latest rows.
    rising = z if case.time == "timeless" else z + 2.5 * (drift[who] - 0.9)
    columns = {"a": a[who], "b": b[who], "calls": random.normal(size=len(who))}
    columns |= {
        "amount": {"y": y},
        "two classes": {"y": np.where(y > 0.5, "yes", "no")},
        "three classes": {"y": np.array(["ash", "elm", "oak"])[np.digitize(y, [0, 1.2])]},
        "two amounts": {"y": y, "z": 1000 * z},
        "two labels": {"y": np.where(y > 0.5, "yes", "no"), "z": np.where(rising > 0, "yes", "no")},
    }[case.task]
    if is_grouped:
        columns["customer"] = np.char.add(f"C{seed}-", who.astype(str))
    if case.weights == "weighted":
        columns["weight"] = weight[who]
    if case.time != "timeless":
        columns["day"] = Cells("date", DAY * (19_000 + day[who]))
    return columns


def request(case):
    """Leaves to the defaults what they should find by themselves: detected groups, and a single window."""
    validation = {"group_by": "customer"} if case.groups == "given" else {}
    if case.time == "backtest":
        validation |= {"order_by": "day", "folds": 2}
    elif case.time == "window" and case.groups == "given":
        validation |= {"order_by": "day"}
    fields = {"target": case.targets if len(case.targets) > 1 else "y", "validation": validation}
    return fields | {"row_weights": "weight"} if case.weights == "weighted" else fields


def train(columns, parent=None, **fields):
    """Trains as a worker does, but a budget's clock counts epochs."""
    spec = resolved(columns, parent=parent, epochs=EPOCHS, **fields).spec
    wanted = columns_to_read(spec, parent, columns)
    data = prepare(spec, table_of({name: columns[name] for name in wanted}), None, parent)
    history = []
    trainer = JobTrainer(spec, data, parent, allowance=Allowance(history.__len__, 10**6, 0))
    while not trainer.finished:
        history += trainer.advance()
    return Done(trainer, history)


def run(case, seed):
    """Gives the case's last job, its table, and the day on which that ends."""
    columns, fields = draw(case, 0, 400, CUSTOMERS, seed), request(case)
    if case.training == "budget":
        fields |= {"time_budget": 9 * EPOCHS, "vary": ["optimizer.learning_rate"]}
    done = train(columns, **fields)
    if case.training != "init_from":
        return done, columns, 400
    # The second job names no column: it must take the weights, the groups and the time from its parent.
    columns = draw(case, 400, 400, CUSTOMERS, seed + 100)
    validation = {"folds": 2} if case.time == "backtest" else {}
    child = train(columns, done.stored(), init_from="mdl", target=fields["target"], validation=validation)
    return child, columns, 800


def scores(case, columns, rows, predicted):
    """Computes the metrics of these rows of the table, by their textbook definitions."""
    weights = columns["weight"][rows] if "weight" in columns else np.ones(len(rows))
    truth = np.column_stack([columns[name][rows] for name in case.targets])

    def mean(values):
        return np.average(values, axis=0, weights=weights)

    if case.task == "amount":
        errors = (predicted - truth)[:, 0]
        return {
            "rmse": mean(errors**2) ** 0.5,
            "mae": mean(np.abs(errors)),
            "r2": 1 - mean(errors**2) / mean((truth - mean(truth)) ** 2)[0],
            "balance": mean(predicted)[0] / mean(truth)[0],
        }
    if case.task == "two amounts":
        return {"rmse": mean((predicted - truth) ** 2) ** 0.5, "mae": mean(np.abs(predicted - truth))}
    if case.task == "two labels":
        of_truth = np.where(truth == "yes", predicted, 1 - predicted)
        return {"log_loss": mean(-np.log(of_truth)), "accuracy": mean(of_truth > 0.5)}
    classes = np.searchsorted(np.unique(columns["y"]), truth[:, 0])
    return {
        "log_loss": mean(-np.log(predicted[np.arange(len(rows)), classes])),
        "accuracy": mean(predicted.argmax(axis=1) == classes),
    }


def reported(case, metrics, name):
    if len(case.targets) == 1:
        return getattr(metrics, name)
    return np.array([getattr(metrics.per_target[target], name) for target in case.targets])


def deviations(case, columns):
    truth = np.column_stack([columns[name] for name in case.targets])
    return np.sqrt(np.diag(np.cov(truth.T, aweights=columns.get("weight"), ddof=0)))


@pytest.mark.quick
def test_the_cases_hold_every_pair_of_levels():
    for first, second in combinations(FACTORS, 2):
        met = {(getattr(case, first), getattr(case, second)) for case in CASES}
        assert met == set(product(FACTORS[first], FACTORS[second]))


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_the_reported_scores_are_those_of_the_held_out_rows_and_near_those_of_fresh_ones(case):
    seed = CASES.index(case)
    done, columns, end = run(case, seed)
    model, result = done.stored(), done.report.result
    spec, held_out, metrics = model.card.spec, model.held_out, result.metrics.validation
    # A backtest names its own split, so no groups are added to it. Here no customer spans its cuts.
    is_detected = case.groups == "detected" and case.time != "backtest"
    assert spec.validation.group_by == ("customer" if is_detected or case.groups == "given" else None)
    assert "split_entities" not in {each.code for each in resolved(columns, **request(case)).findings}
    assert spec.validation.order_by == ("day" if "day" in columns else None)
    assert metrics.weighted_by == ("weight" if "weight" in columns else None)
    assert (model.encoding.lookup is not None) == is_detected

    expected = scores(case, columns, held_out.rows, held_out.predicted)
    for name, value in expected.items():
        assert reported(case, metrics, name) == pytest.approx(value, rel=1e-6), name
    error = next(iter(expected))
    for fold, of_fold in enumerate(metrics.per_fold):
        own = held_out.take(held_out.folds == fold)
        assert of_fold.rows == len(own)
        by_hand = scores(case, columns, own.rows, own.predicted)[error]
        assert reported(case, of_fold, error) == pytest.approx(by_hand, rel=1e-6)
    main = np.mean(expected[error])
    if case.task == "two amounts":
        main = np.mean((expected["rmse"] / deviations(case, columns)) ** 2) ** 0.5
    assert getattr(metrics, metrics.main_name) == pytest.approx(main, rel=1e-6)
    if case.training == "budget":
        assert result.candidates_tried > 1
        assert main <= result.default_score * (1 + 1e-6)
        without_budget = train(columns, **request(case)).report.result.metrics.validation
        assert result.default_score == pytest.approx(getattr(without_budget, metrics.main_name), rel=1e-4)

    fresh = draw(case, end, 80, CUSTOMERS, seed + 200)
    predicted = Predictor(model).predict(table_of(fresh)).values
    on_fresh_rows = scores(case, fresh, np.arange(len(predicted)), predicted)[error]
    # One label's log loss on a window is too noisy to compare, so several targets count by their mean.
    assert np.mean(expected[error] / on_fresh_rows) == pytest.approx(1, abs=NEAR)


@pytest.mark.quick
def test_a_named_split_by_time_warns_of_customers_on_both_sides():
    columns = draw(Case("two classes", "unweighted", "detected", "timeless", "plain"), 0, 400, 200, seed=0)
    columns["day"] = np.arange(len(columns["y"]))
    spec, findings, _ = resolved(columns, validation={"order_by": "day"})
    assert spec.validation.group_by is None
    assert "split_entities" in {each.code for each in findings}
    assert resolved(columns, **spec.model_dump(mode="json")).spec == spec


@pytest.mark.slow
def test_a_model_that_goes_on_keeps_its_weights_unless_it_is_told_otherwise():
    case = Case("amount", "weighted", "ungrouped", "timeless", "plain")
    columns = draw(case, 0, 400, 100, seed=0)
    going_on = {"parent": train(columns, **request(case)).stored(), "init_from": "mdl"}
    assert resolved(columns, **going_on).spec.row_weights == "weight"
    for fields in ({"row_weights": None}, {"ignore": ["weight"]}):
        spec = resolved(columns, **going_on, **fields).spec
        assert spec.row_weights is None
        assert resolved(columns, **going_on | spec.model_dump(mode="json", exclude_none=True)).spec == spec
    del columns["weight"]
    assert "unweighted" in {each.code for each in resolved(columns, **going_on).findings}


@pytest.mark.slow
def test_what_cannot_be_crossed_is_refused_with_its_cause():
    case = Case("two amounts", "weighted", "given", "window", "plain")
    columns = draw(case, 0, 400, 40, seed=0)
    parent = train(columns, **request(case)).stored()
    refusals = [
        ("/time_budget", "init_from", {"parent": parent, "init_from": "mdl", "time_budget": 60}),
        ("/time_budget", "validation", {"validation": None, "time_budget": 60}),
        ("/class_weights", "row_weights", {"class_weights": "balanced"}),
        ("/validation/horizon", "order_by", {"validation": {"horizon": "P28D"}}),
        ("/task", "one", {"task": "classification"}),
    ]
    for pointer, word, fields in refusals:
        with pytest.raises(SpecError, match=word) as refusal:
            resolved(columns, **request(case) | fields)
        assert refusal.value.pointer == pointer
