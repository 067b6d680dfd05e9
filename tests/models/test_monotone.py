"""`monotone` holds for any row, although every table here would rather have it the other way."""

import numpy as np
import pytest
from sklearn.isotonic import IsotonicRegression

from bolddriver_models.core.errors import SpecError
from bolddriver_models.serving.predictor import Predictor
from bolddriver_tables.table import Cells
from tests.models.data import customers, resolved, table_of
from tests.models.standalone import Downloads, predict_with_numpy
from tests.models.support import Done, assert_same_run, start, train, train_in_pieces
from tests.models.test_budget import spend
from tests.models.test_downloads import raw

DAY = 86_400.0
MONOTONE = {"level": "increasing", "income": "decreasing", "when": "increasing"}
STEPS = 24
"""Each random row is predicted at so many values of one column."""
ROUNDING = 1e-5
"""Sums in float32 may go the wrong way by this share of their size, where a curve is flat."""


def worded(values, is_refused):
    words = Cells("category", is_refused.astype(np.int32), ("", "refused"))
    return Cells("number", np.where(is_refused, np.nan, values), words=words)


def with_gaps(values, random):
    return np.where(random.random(len(values)) < 0.1, np.nan, values)


def unruly(rows=600, seed=0):
    """Gives a table whose target follows the constraints on the whole, but zigzags, and has seasons."""
    random = np.random.default_rng(seed)
    level, shop = random.integers(8, size=rows), random.integers(60, size=rows)
    income, free = random.normal(size=(2, rows))
    days = random.integers(1500, size=rows)
    y = level / 2 + 2 * (level % 2) - income + 2 * np.sin(3 * income) + free * (level - 4) / 2
    y += days / 500 + 2 * (days % 7 < 2) + shop / 30 + random.normal(0, 0.3, rows)
    return {
        "level": with_gaps(level, random),
        "income": worded(income, random.random(rows) < 0.1),
        "when": Cells("date", with_gaps(1.6e9 + DAY * days, random)),
        "free": with_gaps(free, random),
        "shop": np.char.add("s", shop.astype(str)),
        "y": y,
    }


TABLE = unruly()
AMOUNTS = TABLE | {"y": np.exp(TABLE["y"] / 4)}
CLASSES = TABLE | {"y": np.where(TABLE["y"] > np.median(TABLE["y"]), "yes", "no")}


def paths(column, rows=40, seed=1):
    """Gives random rows, each repeated with rising values of the column, near the training rows and far."""
    random = np.random.default_rng(seed)

    def numbers(centre, spread, shape):
        sizes = np.where(random.random(shape) < 0.7, 1, 10 ** random.uniform(0, 6, shape))
        values = random.normal(size=shape) * sizes * spread + centre
        return np.where(random.random(shape) < 0.5, values.round(), values)

    def draw(name, centre, spread):
        if name == column:
            return np.sort(numbers(centre, spread, (rows, STEPS))).ravel()
        return with_gaps(numbers(centre, spread, rows), random).repeat(STEPS)

    is_refused = (random.random(rows) < 0.2).repeat(STEPS) & (column != "income")
    return {
        "level": draw("level", 4, 3),
        "income": worded(draw("income", 0, 1), is_refused),
        "when": Cells("date", draw("when", 1.66e9, 400 * DAY)),
        "free": draw("free", 0, 1),
        "shop": np.char.add("s", random.integers(70, size=rows).astype(str)).repeat(STEPS),
    }


def worst_violation(predicted, direction):
    """Gives the largest step the wrong way, relative to the size of that row's predictions."""
    curves = np.asarray(predicted, float).reshape(-1, STEPS)
    assert np.isfinite(curves).all()
    steps = np.diff(curves) * (1 if direction == "increasing" else -1)
    return np.max(-steps / (1 + np.abs(curves).max(axis=1, keepdims=True)))


def served(done):
    predictor = Predictor(done.stored())
    return lambda columns: predictor.predict(table_of(columns)).values


def assert_monotone(predict, monotone=MONOTONE, outputs=(-1,)):
    moves = []
    for column, direction in monotone.items():
        predicted = predict(paths(column))
        for output in outputs:
            assert worst_violation(predicted[:, output], direction) < ROUNDING, column
        moves.append(np.ptp(predicted[:, -1].reshape(-1, STEPS), axis=1).max())
    assert max(moves) > 0.01, "A constant is monotone too"


@pytest.fixture(scope="module")
def default():
    return train(TABLE, monotone=MONOTONE, epochs=20)


@pytest.mark.slow
def test_without_the_constraint_each_column_goes_both_ways():
    predict = served(train(TABLE, epochs=20))
    for column, direction in MONOTONE.items():
        assert worst_violation(predict(paths(column))[:, 0], direction) > 100 * ROUNDING


def test_the_default_model_is_monotone_and_its_free_inputs_are_not(default):
    assert_monotone(served(default))
    along_free = served(default)(paths("free"))[:, 0]
    assert min(worst_violation(along_free, way) for way in ("increasing", "decreasing")) > 0.01
    assert default.report.result.metrics.validation.r2 > 0.3


MLP = {"type": "mlp", "hidden": [7, 5]}
JOBS = {
    "calibrated classes": (CLASSES, {"calibrate": True}),
    "one sigmoid": (CLASSES, {"loss": "cross_entropy", "class_weights": "balanced"}),
    "linear classes": (CLASSES, {"network": MLP | {"output": "linear"}}),
    "log": (AMOUNTS, {"scaling": {"target": "log"}}),
    "poisson with weights": (AMOUNTS | {"w": np.arange(600) % 4}, {"loss": "poisson", "row_weights": "w"}),
    "tweedie": (AMOUNTS, {"loss": "tweedie"}),
    "screened": (TABLE, {"network": {"screening": "always"}}),
    "groups": (TABLE, {"validation": {"group_by": "shop", "folds": 5}}),
    "backtest and refit": (TABLE, {"validation": {"order_by": "when", "folds": 2}}),
    "vectors": (TABLE, {"network": {"large_categories": "vectors"}}),
    "shortcuts": (TABLE, {"network": MLP | {"shortcuts": True, "activation": "tanh"}}),
    "rprop": (TABLE, {"network": MLP, "optimizer": {"type": "rprop"}, "scaling": {"inputs": "standard"}}),
    "bold driver": (TABLE, {"optimizer": {"type": "sgd"}, "callbacks": [{"type": "bold_driver"}]}),
    "untrained": (TABLE, {"network": MLP | {"init": "standard_normal"}, "epochs": 0}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", JOBS)
def test_it_holds_with_other_settings(name):
    columns, fields = JOBS[name]
    assert_monotone(served(train(columns, **{"monotone": MONOTONE, "epochs": 10} | fields)))


@pytest.mark.slow
@pytest.mark.parametrize("task", ["regression", "multilabel"])
def test_it_holds_for_each_of_several_targets(task):
    y = TABLE["y"] > np.median(TABLE["y"]) if task == "multilabel" else TABLE["y"]
    done = train(TABLE | {"y": y, "z": 1 - y}, target=["z", "y"], task=task, monotone=MONOTONE, epochs=10)
    assert_monotone(served(done), outputs=(0, 1))


@pytest.mark.slow
def test_it_holds_in_every_download(default, tmp_path):
    model = default.stored()
    downloads = Downloads(model.read, tmp_path)
    for column, direction in MONOTONE.items():
        columns = {name: raw(cells) for name, cells in paths(column).items()}
        outputs = downloads.run(columns) | {
            "npz": predict_with_numpy(model.read("npz"), columns),
            "keras in float32": downloads.predict_from_tensors(columns),
        }
        for kind, predicted in outputs.items():
            assert worst_violation(predicted, direction) < ROUNDING, (column, kind)


@pytest.mark.slow
def test_it_holds_in_a_blend_of_unlike_shapes_which_can_be_continued():
    def has_unlike_shapes(trainer):
        members = trainer.search.progress.blend.members.values()
        return len({member.configuration.shape.hidden for member in members}) > 1

    fields = {"network": {"hidden": [8]}, "epochs": 4, "vary": ["network.hidden", "network.bins", "epochs"]}
    done = spend(1000, TABLE, until=has_unlike_shapes, monotone=MONOTONE, validation={"folds": 2}, **fields)
    assert has_unlike_shapes(done.trainer)
    assert_monotone(served(done))
    # The padded networks are within the larger one's bounds, so nothing of them is clipped.
    child = Done(start(TABLE, parent=done.stored(), init_from="model", epochs=0), [])
    np.testing.assert_allclose(child.networks.weights, done.networks.weights, atol=1e-6)


def test_init_from_keeps_the_constraints_or_drops_them_but_adds_none(default):
    parent = {"parent": default.stored(), "init_from": "model"}
    later = unruly(seed=2)
    assert_monotone(served(train(later, **parent, epochs=10)))
    fewer = {"income": "decreasing"}
    assert_monotone(served(train(later, **parent, epochs=10, monotone=fewer)), fewer)
    assert resolved(later, **parent, monotone={}).spec.monotone == {}
    for other in ({"free": "increasing"}, {"level": "decreasing"}):
        with pytest.raises(SpecError, match="init_from") as refusal:
            resolved(later, **parent, monotone=other)
        assert refusal.value.pointer == "/monotone"


def test_a_resumed_job_and_its_resolved_spec_give_the_same_weights():
    fields = {"monotone": MONOTONE, "epochs": 3}
    whole = train(TABLE, **fields)
    assert_same_run(whole, train_in_pieces(TABLE, 5, **fields))
    assert_same_run(whole, train(TABLE, **whole.trainer.spec.model_dump()))


@pytest.mark.slow
def test_it_comes_near_isotonic_regression_which_is_the_best_monotone_fit():
    x = np.random.default_rng(0).integers(10, size=1000)
    y = np.array([0, 3, 1, 1, 5, 4, 9, 6, 8, 12.0])[x]
    done = train({"x": x, "y": y}, task="regression", monotone={"x": "increasing"})
    levels = np.arange(10)
    best = IsotonicRegression().fit(x, y).predict(levels)
    np.testing.assert_allclose(done.predict({"x": levels})[:, 0], best, atol=0.3)


@pytest.mark.slow
def test_a_free_input_sets_how_steep_the_effect_is_and_a_gap_may_lie_anywhere():
    random = np.random.default_rng(0)
    x, kind = with_gaps(random.uniform(-1, 1, 1000), random), random.integers(2, size=1000)
    y = np.where(np.isnan(x), 4.5, x * np.array([0.5, 4])[kind])
    # Without the noise, the rows with a gap would be copies, and would all be held out together.
    done = train({"x": x, "kind": kind, "noise": random.random(1000), "y": y}, monotone={"x": "increasing"})
    predicted = done.predict(
        {"x": [-0.5, 0.5, -0.5, 0.5, np.nan], "kind": [0, 0, 1, 1, 0], "noise": [0.5] * 5}
    )
    np.testing.assert_allclose(predicted[:, 0], [-0.25, 0.25, -2, 2, 4.5], atol=0.25)


def test_copies_of_rows_are_not_looked_up():
    level = np.arange(400) % 40
    columns = {"level": level, "y": level + 10.0 * (level % 2) + 0.5}
    assert train(columns, epochs=5).stored().encoding.lookup
    predicted = served(train(columns, epochs=5, monotone={"level": "increasing"}))(
        {"level": np.arange(STEPS)}
    )
    assert worst_violation(predicted, "increasing") < ROUNDING


def test_a_child_does_not_look_up_rows_where_its_parent_had_no_id_to_look_up():
    level = np.arange(400) % 40
    columns = {
        "id": np.char.add("c", np.arange(400).astype(str)),
        "level": level,
        "y": level % 2 + level / 10,
    }
    fields = {"epochs": 5, "lookup": True, "validation": {"group_by": "id", "folds": 5}}
    parent = train(columns, **fields, monotone={"level": "increasing"}).stored()
    assert parent.card.spec.lookup
    assert not parent.encoding.lookup
    copies = columns | {"id": np.char.add("d", level.astype(str))}
    assert not train(copies, parent=parent, init_from="model", epochs=5).stored().encoding.lookup


def test_known_customers_are_still_looked_up():
    columns, who = customers(target="price")
    columns["level"] = np.random.default_rng(0).normal(size=len(who))
    done = train(columns, epochs=5, monotone={"level": "increasing"})
    assert done.stored().encoding.lookup
    first_rows = {name: np.asarray(cells)[:20].repeat(STEPS) for name, cells in columns.items()}
    predicted = served(done)(first_rows | {"level": np.tile(np.linspace(-5, 5, STEPS), 20)})
    assert worst_violation(predicted, "increasing") < ROUNDING
    assert not resolved(columns, monotone={"level": "increasing"}, ignore=["customer"]).spec.lookup


@pytest.mark.quick
def test_defaults_give_way():
    in_time = {"validation": {"order_by": "when"}}
    assert resolved(TABLE, **in_time, monotone={"level": "increasing"}).spec.trend
    assert not resolved(TABLE, **in_time, monotone=MONOTONE).spec.trend

    stars = TABLE | {"y": np.random.default_rng(0).choice(5, 600, p=[0.1, 0.1, 0.2, 0.3, 0.3]) + 1}
    assert resolved(stars).spec.task == "classification"
    assert resolved(stars, monotone=MONOTONE).spec.task == "regression"

    numbered = TABLE | {"id": np.arange(600)}
    assert "id" not in resolved(numbered).spec.inputs
    assert "id" in resolved(numbered, monotone={"id": "increasing"}).spec.inputs


@pytest.mark.quick
@pytest.mark.parametrize(
    ("fields", "pointer", "reason"),
    [
        ({"monotone": {"shop": "increasing"}}, "/monotone", "no order"),
        ({"monotone": {"absent": "increasing"}}, "/monotone", "absent"),
        ({"monotone": {"y": "increasing"}}, "/monotone", "the target"),
        ({"ignore": ["level"]}, "/monotone", "not an input"),
        ({"inputs": ["free"]}, "/monotone", "not an input"),
        ({"target": "shop"}, "/monotone", "60 classes"),
        ({"network": {"type": "cascade"}}, "/network/type", "bounds"),
        ({"network": {"activation": "gelu"}}, "/network/activation", "falls"),
        ({"optimizer": {"type": "lbfgs"}}, "/optimizer/type", "bounds"),
        ({"regularization": {"bayesian": True}}, "/regularization/bayesian", "Gaussian"),
        ({"lookup": True}, "/lookup", "known row"),
        ({"lookup": True, "validation": {"group_by": "level"}}, "/lookup", "known row"),
        ({"trend": True, "validation": {"order_by": "when"}}, "/trend", "either way"),
    ],
)
def test_what_cannot_hold_is_refused_with_the_reason(fields, pointer, reason):
    with pytest.raises(SpecError, match=reason) as refusal:
        resolved(TABLE, **{"monotone": MONOTONE} | fields)
    assert refusal.value.pointer == pointer
