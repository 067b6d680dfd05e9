"""A row counts by its weight in all that a job reports, and a row of weight 0 is as if absent."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, mean_absolute_error, root_mean_squared_error

from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.evaluation.intervals import Intervals
from bolddriver_models.evaluation.judged import JudgedRows
from bolddriver_models.evaluation.leaks import leak_findings
from bolddriver_models.evaluation.row_errors import RowErrors
from bolddriver_models.evaluation.scores import score_held_out
from bolddriver_models.serving.stored import StoredModel, pack_arrays, unpack_arrays
from bolddriver_models.validation.holdout import LabelledRows
from tests.models.data import blobs, cells_of, resolved, table_of
from tests.models.support import train
from tests.models.test_calibration import OVERFITTED

QUICK = {
    "network": {"type": "mlp", "hidden": []},
    "optimizer": {"type": "rprop"},
    "batch_size": "full",
    "callbacks": [],
    "epochs": 60,
    "row_weights": "w",
}


def prepared(columns, **fields):
    return prepare(resolved(columns, row_weights="w", **fields).spec, table_of(columns))


def codes(findings):
    return {finding.code for finding in findings}


def with_junk(task, rows=400):
    """A third of the rows have weight 0, and wild numbers, categories and targets of their own."""
    random = np.random.default_rng(0)
    is_junk = random.random(rows) < 1 / 3
    x, shop = random.normal(size=rows), random.integers(60, size=rows)
    y = x + shop % 3 + random.normal(size=rows) / 3
    targets = {
        "values": np.where(is_junk, 99_999, y),
        "classes": np.where(is_junk, "junk", np.where(y > 1, "high", "low")),
        "two numbers": np.where(is_junk, random.normal(size=rows), y > 1),
    }
    return {
        "x": np.where(is_junk, 1e6, x),
        "shop": np.char.add(np.where(is_junk, "junk ", "shop "), shop.astype(str)),
        "colour": np.where(is_junk, "black", random.choice(["red", "green"], rows)),
        "w": np.where(is_junk, 0, random.uniform(1, 3, rows)),
        "y": targets[task],
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "fields"),
    [
        ("values", {"epochs": 2}),
        ("classes", {"epochs": 2, "class_weights": "balanced"}),
        ("two numbers", {"epochs": 2, "validation": {"group_by": "shop", "folds": 3}}),
        ("classes", {"epochs": 20, "network": {"type": "cascade", "max_units": 1}}),
    ],
    ids=["values", "classes", "groups", "cascade"],
)
def test_a_job_equals_the_one_without_its_rows_of_weight_0(task, fields):
    columns = with_junk(task)
    kept = np.flatnonzero(columns["w"])
    tables = columns, {name: cells_of(values[kept]).compacted() for name, values in columns.items()}
    whole, cut = (train(table, row_weights="w", **fields) for table in tables)
    # `split_id` goes by the rows' numbers, which differ between the two files.
    cards = [
        each.report.card.model_dump(exclude={"metrics": {"validation": {"split_id"}}})
        for each in (whole, cut)
    ]
    assert cards[0] == cards[1]
    np.testing.assert_array_equal(whole.column("validation_accuracy"), cut.column("validation_accuracy"))
    np.testing.assert_array_equal(whole.stored().held_out.rows, kept[cut.stored().held_out.rows])
    np.testing.assert_array_equal(whole.stored().weights, cut.stored().weights)
    np.testing.assert_allclose(whole.stored().background.weights, cut.stored().background.weights, 1e-5)
    for name in ("encoding", "histograms"):
        assert whole.report.files[name] == cut.report.files[name]


def two_kinds(rows=600):
    """The heavy rows follow `a`. The light ones, twice as many, follow `b`, and `a` is wild in them."""
    a, b, noise = np.random.default_rng(0).normal(size=(3, rows))
    is_heavy = np.arange(rows) % 3 == 0
    y = np.where(is_heavy, a, 5 + 10 * b) + noise / 10
    return {"a": np.where(is_heavy, a, 30 * a), "b": b, "w": np.where(is_heavy, 1, 1e-8), "y": y}


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_light_rows_hardly_count_whatever_the_weights_unit(unit):
    columns = two_kinds()
    done = train(columns | {"w": unit * columns["w"]}, **QUICK, validation={"folds": 3})
    result, held_out = done.report.result, done.stored().held_out
    weights = columns["w"][held_out.rows]
    expected = root_mean_squared_error(held_out.truth, held_out.predicted, sample_weight=weights)
    assert result.metrics.validation.rmse == pytest.approx(expected) == pytest.approx(0.1, abs=0.02)
    assert result.metrics.train.baseline["rmse"] == pytest.approx(1, abs=0.1)
    # Shuffling `a` among the heavy rows alone leaves an error of about √2 times its deviation.
    importance = {each.column: each.importance for each in result.importance}
    assert importance == pytest.approx({"a": 1.3, "b": 0}, abs=0.15)
    assert "no_better_than_guessing" not in codes(done.report.findings)
    (margins,) = done.stored().intervals.margins(0.9)
    bounds = done.stored().intervals.bounds(
        done.stored().encoding, table_of({"a": [0.0], "b": [0.0]}), np.zeros((1, 1)), [margins]
    )
    assert np.ravel(bounds) == pytest.approx([-0.165, 0.165], abs=0.05)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "log_likelihood"])
def test_each_folds_baseline_is_the_best_constant_for_copies_of_its_rows(loss):
    random = np.random.default_rng(0)
    y = random.exponential(size=90)
    classifies = loss == "log_likelihood"
    columns = {"x": random.normal(size=90), "w": 1 + (3 * y).astype(int), "y": y > 1 if classifies else y}
    data = prepared(columns, loss=loss, validation={"folds": 3})
    best = np.median if loss == "absolute_error" else np.mean
    guesses = np.empty(90)
    for fold in data.folds:
        guesses[fold.validation] = best(np.repeat(columns["y"][fold.train], columns["w"][fold.train]))
    metric, score = {
        "squared_error": ("rmse", root_mean_squared_error),
        "absolute_error": ("mae", mean_absolute_error),
        "log_likelihood": ("log_loss", log_loss),
    }[loss]
    metrics = score_held_out(data, JudgedRows.held_out(data, np.full((90, 1 + classifies), 0.5)))
    assert metrics.baseline[metric] == pytest.approx(score(columns["y"], guesses, sample_weight=columns["w"]))


def test_a_leak_is_judged_on_the_rows_that_count():
    columns = two_kinds()
    assert [finding.column for finding in leak_findings(prepared(columns | {"y": columns["a"]}))] == ["a"]
    is_heavy = columns["w"] == 1
    for leaks_in, expected in ((is_heavy, ["b"]), (~is_heavy, [])):
        y = np.where(leaks_in, 100 * columns["b"], np.random.default_rng(1).normal(size=600))
        assert [finding.column for finding in leak_findings(prepared(columns | {"y": y}))] == expected


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_an_interval_holds_its_share_of_the_new_rows_weight(level):
    def draw(seed, rows):
        """As with rates, the less exposure a row has the noisier it is, which its inputs do not show."""
        random = np.random.default_rng(seed)
        x, w = random.normal(size=rows), random.choice([0.05, 1], rows)
        return {"x": x, "w": w, "y": x + random.normal(size=rows) / np.sqrt(w)}

    known, new = draw(0, 6000), draw(1, 40_000)
    encoding, truth = prepared(known).encoding, known["y"][:, None]
    held_out = JudgedRows.of(encoding.target, truth, known["x"][:, None], weights=known["w"])
    intervals = Intervals.fit(encoding, LabelledRows(table_of(known), truth, held_out.rows), held_out, None)
    lower, upper = intervals.bounds(encoding, table_of(new), new["x"][:, None], intervals.margins(level))
    is_within = (lower[:, 0] <= new["y"]) & (new["y"] <= upper[:, 0])
    assert np.average(is_within, weights=new["w"]) == pytest.approx(level, abs=0.015)


def test_the_standard_error_is_the_spread_of_the_weighted_mean():
    random = np.random.default_rng(0)
    weights = random.choice([0.05, 1], 400)
    errors = RowErrors("mae", random.normal(size=(2000, 400)) / np.sqrt(weights), weights)
    assert errors.standard_error.mean() == pytest.approx(errors.mean.std(), rel=0.05)


@pytest.mark.slow
def test_a_temperature_is_fitted_to_the_rows_that_count():
    columns = blobs(1800)
    is_light = np.arange(1800) % 2 == 0
    # The light rows' labels are wrong, and would call for a far higher temperature.
    columns |= {"w": np.where(is_light, 1e-6, 1), "y": (columns["y"] + is_light) % 3}
    done = train(columns, **OVERFITTED, row_weights="w")
    new = blobs(3000, seed=1)
    raw = done.predict(new)
    temperatures = np.geomspace(0.5, 20, 40)
    tempered = [raw ** (1 / each) / (raw ** (1 / each)).sum(axis=1, keepdims=True) for each in temperatures]
    best = temperatures[np.argmin([log_loss(new["y"], each) for each in tempered])]
    assert done.report.result.temperature == pytest.approx(best, rel=0.25)


def test_class_weights_shape_the_training_and_not_the_scores():
    columns = blobs(300) | {"w": np.arange(300) % 4 + 1.0}
    done = train(columns, **QUICK, class_weights={"0": 20, "7": 3})
    held_out = done.stored().held_out
    assert np.mean(held_out.predicted[:, 0]) > 0.5
    expected = log_loss(held_out.true_classes, held_out.predicted, sample_weight=columns["w"][held_out.rows])
    assert done.report.result.metrics.validation.log_loss == pytest.approx(expected)


def test_balanced_classes_have_equal_totals_of_weight():
    columns = blobs(90) | {"w": np.arange(90) % 3 + 1.0}
    data = prepared(columns, class_weights="balanced", validation=None)
    assert np.bincount(columns["y"], data.loss_weights) == pytest.approx([1, 1, 1])


def test_a_model_that_kept_no_weights_counts_each_row_once():
    report = train(two_kinds(), **QUICK).report
    files = dict(report.files)
    for name in ("held_out", "intervals"):
        files[name] = pack_arrays({k: v for k, v in unpack_arrays(files[name]).items() if k != "weights"})
    model = StoredModel(report.card, files.__getitem__, files.keys())
    assert (model.held_out.weighted_by, set(model.held_out.weights)) == (None, {1})
    (margins,) = model.intervals.margins(0.9)
    assert margins.above.min() > 0
