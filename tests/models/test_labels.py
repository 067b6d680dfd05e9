"""Several labels at once, and gaps in one of several targets, against scikit-learn on each target alone."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, log_loss, mean_absolute_error, r2_score, roc_auc_score

from bolddriver_models.core.errors import SpecError
from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.evaluation.intervals import Intervals
from bolddriver_models.evaluation.judged import JudgedRows
from bolddriver_models.evaluation.last_value import last_values
from bolddriver_models.evaluation.leaks import leak_findings
from bolddriver_models.evaluation.metrics import measure, measure_batches
from bolddriver_models.evaluation.temperature import calibrated_held_out
from bolddriver_models.serving.predictor import Predictor
from bolddriver_tables.table import Cells
from tests.models.data import resolved, table_of
from tests.models.standalone import Downloads, predict_with_numpy
from tests.models.support import PLAIN, train

TARGETS = ["p", "q", "r"]
DAY = 86_400.0


def table(rows=300, *, labels=True, gaps=(0.0, 0.3, 0.7), seed=0):
    """Each target follows `a` and `b` in its own way, and lacks its share of the cells."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows)).astype(np.float32)
    sums = np.column_stack([2 * a, a - b - 1, 1.5 * b])
    truth = random.random(sums.shape) < expit(sums) if labels else sums + random.normal(size=sums.shape) / 2
    truth = np.where(random.random(sums.shape) < gaps, np.nan, truth)
    return {"a": a, "b": b, "w": random.uniform(1, 3, rows), **dict(zip(TARGETS, truth.T, strict=True))}


def prepared(columns, **fields):
    return prepare(resolved(columns, **{"target": TARGETS, **fields}).spec, table_of(columns))


def pair(first, second):
    rows = np.arange(60)
    return {
        "x": np.sin(rows),
        "p": np.array(first)[rows % len(first)],
        "q": np.array(second)[rows % len(second)],
    }


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 0], [0, 1]),
        ([1, 0, np.nan], [0, 1]),
        (["true", "false"], [False, True]),
        (["Yes", "no", ""], ["no", "Yes"]),
        (["spam", "ham"], ["ham", "spam"]),
        ([0], [0, 1]),
        (["yes"], ["no", "yes"]),
    ],
)
def test_targets_of_two_values_are_labels_that_mean_the_second(values, expected):
    columns = pair([0, 1], values)
    spec = resolved(columns, target=["p", "q"]).spec
    assert (spec.task, spec.network.output, spec.loss) == ("multilabel", "sigmoid", "cross_entropy")
    data = prepare(spec, table_of(columns))
    assert data.encoding.target.labels == {"p": [0, 1], "q": expected}
    assert np.array_equal(
        data.truth[:, 1] == 1, np.isin(columns["q"], [expected[1], "true"][: 1 + (values[0] == "true")])
    )


@pytest.mark.parametrize(
    "fields",
    [
        {"task": "regression"},
        {"loss": "poisson"},
        {"network": {"output": "linear"}},
        {"scaling": {"target": "standard"}},
    ],
)
def test_a_setting_for_amounts_keeps_the_regression(fields):
    assert resolved(pair([0, 1], [1, 0, 0]), target=["p", "q"], **fields).spec.task == "regression"


@pytest.mark.parametrize(
    ("values", "fields", "pointer"),
    [
        ([0, 1, 2], {}, "/target"),
        ([7], {}, "/target"),
        ([0, 1], {"target": "p"}, "/task"),
        ([0, 1], {"loss": "log_likelihood"}, "/loss"),
        ([0, 1], {"loss": "absolute_error"}, "/loss"),
        ([0, 1], {"network": {"output": "linear"}}, "/network/output"),
        ([0, 1], {"class_weights": "balanced"}, "/class_weights"),
        ([0, 1], {"scaling": {"target": "standard"}}, "/scaling/target"),
    ],
)
def test_what_does_not_suit_labels_is_refused(values, fields, pointer):
    with pytest.raises(SpecError) as caught:
        resolved(pair([0, 1], values), **{"target": ["p", "q"], "task": "multilabel", **fields})
    assert caught.value.pointer == pointer


@pytest.mark.parametrize("labels", [True, False])
def test_each_target_is_scored_on_the_rows_that_have_it(labels):
    data = prepared(table(labels=labels, gaps=(0.3, 0.3, 0.7)), row_weights="w")
    known = ~np.isnan(data.truth)
    assert len(known) < 300
    assert known.any(axis=1).all()
    predicted = expit(np.nan_to_num(data.truth) + np.random.default_rng(1).normal(size=known.shape))
    judged = JudgedRows.of_job(data, np.arange(len(known)), predicted)
    # Batches of three rows often lack a target altogether.
    batches = [judged.take(slice(start, start + 3)) for start in range(0, len(judged), 3)]
    cell_weights = np.broadcast_to(judged.weights[:, None], known.shape)
    for metrics in (measure(judged), measure_batches(judged.target, lambda: batches)):
        assert metrics.rows == len(known)
        assert getattr(metrics, metrics.main_name) == pytest.approx(judged.errors().score)
        by_target = [(own, (known[:, place], place)) for place, own in enumerate(metrics.per_target.values())]
        for own, cells in [(metrics, known), *by_target]:
            truth, given, weighted = (
                data.truth[cells],
                predicted[cells],
                {"sample_weight": cell_weights[cells]},
            )
            if labels:
                assert own.log_loss == pytest.approx(log_loss(truth, given, **weighted))
                assert own.accuracy == pytest.approx(accuracy_score(truth, given > 0.5, **weighted))
            else:
                assert own.mae == pytest.approx(mean_absolute_error(truth, given, **weighted))
            if own is not metrics:
                score = (roc_auc_score if labels else r2_score)(truth, given, **weighted)
                assert (own.rows, own.roc_auc if labels else own.r2) == (len(truth), pytest.approx(score))


@pytest.mark.parametrize(
    ("labels", "optimizer", "epochs"),
    [
        (True, "lbfgs", 60),
        # These few epochs are enough only if the curvature leaves the gaps out too.
        pytest.param(False, "levenberg_marquardt", 6, marks=pytest.mark.slow),
        pytest.param(True, "newton", 12, marks=pytest.mark.slow),
    ],
)
def test_a_linear_model_with_gaps_is_each_targets_own_fit(labels, optimizer, epochs):
    columns = table(labels=labels)
    fields = {"network": {"type": "mlp", "hidden": []}, "optimizer": {"type": optimizer}, "epochs": epochs}
    predicted = train(columns, target=TARGETS, row_weights="w", **PLAIN, **fields).predict(columns)
    x = np.column_stack([columns["a"], columns["b"]]).astype(float)
    for name, own in zip(TARGETS, predicted.T, strict=True):
        known = ~np.isnan(columns[name])
        oracle = LogisticRegression(C=1e12, tol=1e-10) if labels else LinearRegression()
        oracle.fit(x[known], columns[name][known], columns["w"][known])
        np.testing.assert_allclose(
            own, oracle.predict_proba(x)[:, 1] if labels else oracle.predict(x), atol=1e-4
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "fields"),
    [
        (True, {"network": {"type": "cascade", "max_units": 2}, "epochs": 400}),
        (
            False,
            {"network": {"type": "mlp", "hidden": [3]}, "regularization": {"bayesian": True}, "epochs": 40},
        ),
    ],
)
def test_a_cascade_and_the_evidence_learn_despite_gaps(labels, fields):
    done = train(table(500, labels=labels), target=TARGETS, ignore=["w"], **fields)
    for own in done.report.result.metrics.validation.per_target.values():
        assert own.roc_auc > 0.7 if labels else own.r2 > 0.75
    if labels:
        assert done.networks.hidden_units is not None
    else:
        # The noise has a deviation of 0.5, and each target one of about 1.5 or 2.
        std = Predictor(done.stored()).predict(table_of(table(50, seed=1))).beside["std"]
        assert 0.4 < std.mean() < 0.65


def test_intervals_hold_their_level_for_a_target_that_is_mostly_gaps():
    columns = table(6000, labels=False)
    data = prepared(columns, ignore=["w"], validation={"folds": 2})

    def best(cells):
        return np.column_stack([2 * cells["a"], cells["a"] - cells["b"] - 1, 1.5 * cells["b"]]).astype(float)

    rows = np.concatenate([fold.validation for fold in data.folds])
    intervals = Intervals.fit(
        data.encoding, data.sources[0], JudgedRows.held_out(data, best(columns)[rows]), None
    )
    new = table(6000, labels=False, gaps=0, seed=1)
    lower, upper = intervals.bounds(data.encoding, table_of(new), best(new), intervals.margins(0.9))
    truth = np.column_stack([new[name] for name in TARGETS])
    np.testing.assert_allclose(((lower <= truth) & (truth <= upper)).mean(axis=0), 0.9, atol=0.03)


def test_time_is_found_and_followed_in_a_target_with_gaps():
    columns, days = table(700, labels=False), np.arange(700)
    columns["r"] += days / 20
    columns["day"] = Cells("date", days * DAY)
    data = prepared(columns, ignore=["w"])
    slopes = np.array(data.encoding.trend.slopes["additive"])[0] * DAY
    np.testing.assert_allclose(slopes, [0, 0, 1 / 20], atol=0.003)

    (fold,) = data.folds
    naive = last_values(data, fold, days * DAY, np.zeros(700, int), np.zeros(3))
    past = data.truth[np.sort(fold.train)].T
    assert naive[0].tolist() == pytest.approx([values[~np.isnan(values)][-1] for values in past])


def test_a_leak_a_huge_value_and_a_telling_category_are_found_despite_gaps():
    columns = table(1500, labels=False)
    shop = np.arange(1500) % 100
    columns["r"] += 5.0 * (shop % 2)
    columns |= {"copy": np.nan_to_num(columns["q"]), "shop": np.char.add("s", shop.astype(str))}
    columns["r"][np.nanargmax(columns["r"])] = 1e6
    data = prepared(columns, ignore=["w"], validation={"folds": 3})
    assert [finding.column for finding in leak_findings(data)] == ["copy"]
    assert np.nanmax(data.learned) < 20
    held = data.folds[0].validation
    means = data.features_of(0, held)[:, : data.encoding.statistic_count]
    assert max(np.corrcoef(each, shop[held] % 2)[0, 1] for each in means.T if each.std()) > 0.7


@pytest.fixture(scope="module")
def members():
    """Each member has four rows with the same labels. `r` is written down in just the first of them."""
    random = np.random.default_rng(0)
    who = np.tile(np.arange(80), 4)
    truth = (random.random((80, 3)) < 0.5)[who].astype(float)
    truth[80:, 2] = np.nan
    columns = {"member": np.char.add("m", who.astype(str)), "a": random.normal(size=320)}
    columns |= dict(zip(TARGETS, truth.T, strict=True))
    return columns, train(columns, target=TARGETS, epochs=3)


def test_a_known_entity_gets_each_label_from_the_rows_that_have_it(members):
    columns, done = members
    assert done.trainer.spec.validation.group_by == "member"
    predicted = Predictor(done.stored()).predict(table_of(columns)).values
    np.testing.assert_allclose(predicted, np.tile([columns[name][:80] for name in TARGETS], 4).T, atol=0.05)


@pytest.mark.slow
def test_every_download_gives_the_labels_probabilities(members, tmp_path):
    _, done = members
    model = done.stored()
    inputs = {"member": ["m1", "m2", "new"], "a": np.array([0.5, np.nan, -1.0])}
    expected = Predictor(model).predict(table_of(inputs)).values
    downloads = Downloads(model.read, tmp_path)
    for predicted in (*downloads.run(inputs).values(), predict_with_numpy(model.read("npz"), inputs)):
        np.testing.assert_allclose(predicted, expected, atol=1e-5)
    about = downloads.metadata["onnx"]
    assert (about["outputs"], about["values"], about["labels"]["r"]) == (["probabilities"], TARGETS, [0, 1])


def test_calibration_undoes_networks_that_are_too_sure():
    columns = table(2000)
    fields = {"network": {"type": "mlp", "hidden": []}, "optimizer": {"type": "lbfgs"}, "epochs": 20}
    done = train(
        columns, target=TARGETS, ignore=["w"], calibrate=True, validation={"fraction": 0.5}, **fields
    )
    too_sure = done.networks.at_temperature(1 / 3)
    _, calibration = calibrated_held_out(done.trainer.spec, done.trainer.data, too_sure)
    assert calibration.temperature == pytest.approx(3, rel=0.2)
