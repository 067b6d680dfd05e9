"""Splits, metrics, importance and leaks."""

from dataclasses import replace
from typing import get_args

import keras
import numpy as np
import onnxruntime
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st

from bolddriver_models.core.on_host import on_host
from bolddriver_models.core.tensors import using
from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.encoding.targets import TargetCode
from bolddriver_models.evaluation import scores
from bolddriver_models.evaluation.importance import importance
from bolddriver_models.evaluation.judged import JudgedRows
from bolddriver_models.evaluation.metrics import measure
from bolddriver_models.network import fitted
from bolddriver_models.network.layers import activate
from bolddriver_models.network.tracing import Graph
from bolddriver_models.spec.networks import Activation
from bolddriver_models.validation.splits import Fold
from bolddriver_tables.table import Cells
from tests.models.data import resolved, table_of
from tests.models.support import Done, start, train


def folds_of(columns, **spec):
    """Gives each fold's training and validation rows, by their numbers in the table."""
    data = prepare(resolved(columns, **spec).spec, table_of(columns))
    return [Fold(*(data.row_numbers[rows] for rows in fold)) for fold in data.folds]


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(60, 400), st.integers(2, 6), st.integers(0, 99))
def test_folds_cover_the_rows_once_and_share_out_each_class(rows, count, seed):
    y = np.sort(np.random.default_rng(seed).choice(3, rows, p=[0.6, 0.3, 0.1]))
    folds = folds_of({"x": np.arange(rows), "y": y}, validation={"folds": count}, seed=seed)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(rows))
    assert all(sorted([*train, *held]) == list(range(rows)) for train, held in folds)
    assert np.ptp([np.bincount(y[held], minlength=3) for _, held in folds], axis=0).max() <= 1


def test_a_table_sorted_by_its_target_gives_a_fair_sample():
    y = np.arange(1000) / 7
    ((_, held),) = folds_of({"x": y, "y": y}, validation={"fraction": 0.2})
    assert np.histogram(held, 10, (0, 1000))[0].tolist() == [20] * 10


@pytest.mark.parametrize("way", [{"fraction": 0.3}, {"folds": 4}])
def test_copies_and_groups_stay_on_one_side(way):
    unit = np.random.default_rng(0).integers(60, size=400)
    copies = folds_of({"x": unit / 7, "y": unit % 2}, validation=way)
    groups = folds_of(
        {"x": np.arange(400), "g": unit.astype(str), "y": np.arange(400) % 2},
        validation=way | {"group_by": "g"},
    )
    for rows, held in copies + groups:
        assert not set(unit[rows]) & set(unit[held])
        assert 70 < len(held) < 150


def test_few_distinct_rows_are_split_as_they_come():
    a, b = np.arange(400) % 2, np.arange(400) // 2 % 2
    ((rows, held),) = folds_of({"a": a, "b": b, "y": a ^ b}, validation={"fraction": 0.2})
    assert set(rows % 4) == set(held % 4) == {0, 1, 2, 3}


def test_order_by_holds_out_the_latest_rows():
    day = np.random.default_rng(0).permutation(np.arange(200) // 4) * 86400.0
    ((rows, held),) = folds_of(
        {"day": Cells("date", day), "y": np.arange(200) / 7}, validation={"order_by": "day"}
    )
    assert (len(held), day[rows].max() < day[held].min()) == (40, True)


def test_the_encoding_is_not_fitted_on_rows_that_no_network_trains_on():
    columns = {
        "x": np.r_[np.arange(80), np.full(20, 1e6)],
        "kind": ["a"] * 80 + ["b"] * 20,
        "y": np.arange(100) / 7,
    }
    settings = {"validation": {"order_by": "x"}, "scaling": {"inputs": "standard"}, "trend": False}
    encoding = start(columns, **settings).data.encoding
    assert (encoding.inputs[0].numbers[0].centre, encoding.inputs[1].category.ranks) == (39.5, {"a": 1})
    assert encoding.target.centre == [pytest.approx(39.5 / 7)]


def test_a_subset_shrinks_only_the_training_rows():
    columns = {"x": np.arange(500), "y": np.arange(500) % 2}
    (whole,), (part,) = (folds_of(columns, network={"type": "mlp"}, subset=each) for each in (1, 0.25))
    assert (len(part.train), set(part.train) <= set(whole.train)) == (100, True)
    np.testing.assert_array_equal(part.validation, whole.validation)


def test_classification_metrics_match_their_definitions():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=300)
    predicted = np.round(random.dirichlet([1, 1, 1], 300) + 0.3 * np.eye(3)[truth], 1) + 0.01
    predicted /= predicted.sum(axis=1, keepdims=True)
    target = TargetCode(columns=["y"], outputs=3, classes=["a", "b", "c"], guess=[0.2, 0.5, 0.3])
    metrics, named = (
        measure(JudgedRows.of(target, truth[:, None].astype(float), predicted)),
        predicted.argmax(axis=1),
    )
    tests = [scipy.stats.mannwhitneyu(predicted[truth == c, c], predicted[truth != c, c]) for c in range(3)]
    areas = [test.statistic / np.sum(truth == c) / np.sum(truth != c) for c, test in enumerate(tests)]
    assert metrics.roc_auc == pytest.approx(np.mean(areas))
    assert metrics.log_loss == pytest.approx(-np.log(predicted[np.arange(300), truth]).mean())
    assert metrics.confusion_matrix[0][2] == np.sum((truth == 0) & (named == 2))
    assert metrics.per_class[1].precision == pytest.approx(np.mean(truth[named == 1] == 1))
    assert metrics.per_class[1].recall == pytest.approx(np.mean(named[truth == 1] == 1))
    assert metrics.baseline == pytest.approx(
        {"accuracy": np.mean(truth == 1), "log_loss": -np.log(target.guess)[truth].mean()}
    )


def test_importance_is_the_rise_in_error_and_a_leak_is_named():
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, 3000))
    columns = {"noise": noise, "b": b, "a": a, "y": 3 * a + b}
    spec = {"network": {"hidden": []}, "optimizer": {"type": "lbfgs"}, "scaling": {"inputs": "standard"}}
    trained = train(columns, **spec).report
    found = {each.column: each.importance for each in trained.result.importance}
    assert list(found) == ["a", "b", "noise"]
    assert list(found.values()) == pytest.approx([3 * 2**0.5, 2**0.5, 0], rel=0.1, abs=0.01)
    assert not trained.findings
    findings = start(columns | {"refund": np.exp(columns["y"] / 5)}, **spec).findings
    assert [each.column for each in findings if each.code == "leak"] == ["refund"]
    labels = {"a": a, "code": np.where(b > 0, "x", "z"), "y": np.where(b > 0, "yes", "no")}
    assert [each.column for each in start(labels, **spec).findings if each.code == "leak"] == ["code"]


def test_a_model_that_only_guesses_says_so():
    x, y = np.random.default_rng(0).normal(size=(2, 2000))
    findings = train({"x": x, "y": y}, network={"hidden": []}, optimizer={"type": "lbfgs"}).report.findings
    assert "no_better_than_guessing" in [each.code for each in findings]


@pytest.mark.slow
# A shop's mean over its ten rows keeps 0.9 / √10 of the weekends' effect, which a learned vector need not.
@pytest.mark.parametrize(("large_categories", "error"), [("vectors", 0.2), ("means", 0.35)])
def test_dates_and_rare_categories_are_learned_from(large_categories, error):
    random = np.random.default_rng(0)
    day, shop = random.integers(19_000, 20_000, 4000), random.integers(300, size=4000)
    y = 2.0 * ((day + 3) % 7 >= 5) + random.normal(size=300)[shop] + 0.1 * random.normal(size=4000)
    columns = {"day": Cells("date", day * 86400.0), "shop": shop.astype(str), "y": y}
    network = {"type": "tabular", "members": 1, "large_categories": large_categories}
    trained = train(columns, validation={"fraction": 0.2}, network=network).report
    assert trained.result.metrics.validation.rmse < error


def test_a_category_that_decides_the_target_is_not_hidden_from_random_folds():
    product = np.arange(900) % 30
    columns = {"product": product.astype(str), "weight": product / 7, "y": product * 7 % 3}
    assert all(len(set(product[rows])) == 30 for rows, _ in folds_of(columns, validation={"folds": 5}))


def test_a_column_of_labels_with_an_axis_of_its_own_holds_classes():
    x = np.random.default_rng(0).normal(size=400)
    columns = {"x": x, "y": (x + np.random.default_rng(1).normal(size=400) > 2.3).astype(np.uint8)[:, None]}
    trained = train(columns, network={"type": "mlp", "hidden": []}, class_weights="balanced").report
    assert trained.card.classes == [0, 1]
    assert not trained.findings, "A reweighted model loses on log loss by design, which is not guessing."


@pytest.mark.parametrize(
    "network",
    [
        {"type": "mlp", "hidden": []},
        {"type": "mlp", "hidden": [5, 3], "shortcuts": True, "activation": "tanh"},
        {"type": "tabular", "hidden": [4], "members": 1, "large_categories": "vectors"},
    ],
)
def test_importance_is_the_rise_in_error_when_the_table_itself_is_shuffled(network):
    random = np.random.default_rng(0)
    columns = {
        "x": np.where(random.random(400) < 0.1, np.nan, random.normal(size=400)),
        "shop": np.char.add("s", random.integers(0, 70, 400).astype(str)),
        "pair": random.normal(size=(400, 2)),
    }
    y = random.normal(size=400)
    trainer = start(columns | {"y": y}, network=network, validation=None, epochs=0)
    untrained = trainer.networks()
    done = Done(trainer, [])
    done.networks = replace(untrained, weights=random.normal(size=untrained.weights.shape).astype(np.float32))
    rows = np.random.default_rng(0).permutation(400)

    def rmse(shuffled):
        table = {name: each[np.roll(rows, 1) if name == shuffled else rows] for name, each in columns.items()}
        return np.sqrt(np.mean((done.predict(table)[:, 0] - y[rows]) ** 2))

    found = {each.column: each.importance for each in importance(trainer.data, done.networks)}
    assert found == pytest.approx({name: rmse(name) - rmse(None) for name in columns}, abs=1e-4)
    assert all(found.values())


@pytest.mark.parametrize("activation", get_args(Activation))
def test_numpy_and_onnx_have_each_activation_as_keras_layers_do(activation):
    values = np.linspace(-30, 30, 241, dtype=np.float32)[:, None]
    expected = np.array(keras.layers.Activation(activation)(values))
    with on_host():
        np.testing.assert_allclose(activate(values, activation), expected, atol=1e-5)
    graph = Graph()
    with using(graph):
        model = graph.model({"y": activate(graph.input("x", "float32", [1]), activation)}, 1)
    (traced,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": values})
    np.testing.assert_allclose(traced, expected, atol=1e-5)


def test_a_large_tables_training_score_is_of_all_its_rows_too(monkeypatch):
    random = np.random.default_rng(0)
    columns = {
        "x": random.normal(size=900),
        "shop": np.char.add("s", random.integers(0, 70, 900).astype(str)),
    }
    trainer = start(columns | {"y": random.normal(size=900)}, validation={"fraction": 0.2}, epochs=0)
    untrained = trainer.networks()
    networks = replace(untrained, weights=random.normal(0, 0.3, untrained.weights.shape).astype(np.float32))
    small = measure(scores.judge_training_rows(trainer.data, networks))
    monkeypatch.setattr(type(trainer.data), "is_large", True)
    monkeypatch.setattr(scores, "FEATURES_IN_A_BATCH", 1)
    monkeypatch.setattr(fitted, "ACTIVATIONS_AT_ONCE", 1)
    large = measure(scores.judge_training_rows(trainer.data, networks))
    assert (large.rows, large.rmse) == (720, pytest.approx(small.rmse, rel=1e-5))
