"""Scores follow the weights of the judged rows, and a job's rows count by its `row_weights`."""

import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn import metrics as sklearn

from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.encoding.targets import TargetCode
from bolddriver_models.evaluation.comparison import paired_difference
from bolddriver_models.evaluation.curves import curves
from bolddriver_models.evaluation.judged import JudgedRows
from bolddriver_models.evaluation.metrics import measure
from tests.models.data import resolved, table_of

ROWS = 300


def classified(classes):
    """Few distinct probabilities make ties, and whole weights can stand for copies of the rows."""
    random = np.random.default_rng(classes)
    actual = random.integers(classes, size=ROWS)
    votes = random.integers(1, 4, (ROWS, classes)) + np.eye(classes)[actual]
    target = TargetCode(columns=["y"], outputs=classes, classes=[*range(classes)], guess=[*votes[0] / 9])
    predicted = votes / votes.sum(axis=1, keepdims=True)
    return JudgedRows.of(target, actual[:, None] * 1.0, predicted, weights=random.integers(1, 5, ROWS) * 1.0)


def regressed(weights=None):
    truth, noise = np.random.default_rng(0).normal(size=(2, ROWS, 2))
    target = TargetCode(columns=["a", "b"], outputs=2, guess=[0.1, 0.2], names=["a", "b"], deviations=[1, 1])
    return JudgedRows.of(target, truth, truth + noise / 2, weights=weights)


@pytest.mark.parametrize("classes", [2, 4])
def test_weighted_class_metrics_are_scikit_learns(classes):
    judged = classified(classes)
    actual, labels, by = (
        judged.true_classes,
        judged.predicted.argmax(axis=1),
        {"sample_weight": judged.weights},
    )
    found = measure(judged)
    areas = [
        sklearn.roc_auc_score(actual == each, judged.predicted[:, each], **by) for each in range(classes)
    ]
    assert found.roc_auc == pytest.approx(np.mean(areas))
    assert found.accuracy == pytest.approx(sklearn.accuracy_score(actual, labels, **by))
    assert found.log_loss == pytest.approx(sklearn.log_loss(actual, judged.predicted, **by))
    assert found.log_loss == pytest.approx(judged.errors().score)
    precision, recall, *_ = sklearn.precision_recall_fscore_support(actual, labels, **by)
    assert [each.precision for each in found.per_class] == pytest.approx(precision)
    assert [each.recall for each in found.per_class] == pytest.approx(recall)
    assert found.confusion_matrix == sklearn.confusion_matrix(actual, labels).tolist()


def test_weighted_regression_metrics_are_scikit_learns():
    judged = regressed(np.random.default_rng(1).random(ROWS))
    found, by = measure(judged), {"sample_weight": judged.weights}
    assert found.rmse**2 == pytest.approx(sklearn.mean_squared_error(judged.truth, judged.predicted, **by))
    assert found.mae == pytest.approx(sklearn.mean_absolute_error(judged.truth, judged.predicted, **by))
    assert found.r2 == pytest.approx(sklearn.r2_score(judged.truth, judged.predicted, **by))
    guesses = np.tile(judged.target.guess, (ROWS, 1))
    assert found.baseline["mae"] == pytest.approx(sklearn.mean_absolute_error(judged.truth, guesses, **by))


def test_in_the_curves_a_weight_counts_as_so_many_copies():
    judged = classified(2)
    copies = judged.take(np.repeat(np.arange(ROWS), judged.weights.astype(int)))
    weighted, copied = curves(judged), curves(JudgedRows.of(judged.target, copies.truth, copies.predicted))
    assert weighted.calibration_error == pytest.approx(copied.calibration_error)
    for first, second in zip(weighted.thresholds, copied.thresholds, strict=True):
        assert first.model_dump() == pytest.approx(second.model_dump())


def test_a_comparison_is_a_paired_t_test_in_which_rows_without_weight_are_absent():
    counts = np.arange(ROWS) % 3 > 0
    judged = regressed(2.0 * counts)
    first, second = judged.errors(), judged.errors(0.9 * judged.predicted)
    expected = ttest_rel(second.terms[counts], first.terms[counts])
    assert paired_difference(first, second).p_value == pytest.approx(expected.pvalue)


def test_a_jobs_rows_count_by_their_weights():
    random = np.random.default_rng(0)
    y = np.where(np.arange(ROWS) % 7 == 0, np.nan, random.normal(size=ROWS))
    columns = {"x": random.normal(size=ROWS), "w": random.random(ROWS), "y": y}
    data = prepare(resolved(columns, row_weights="w", validation={"folds": 3}).spec, table_of(columns))
    predicted = np.zeros_like(data.truth)
    reported = JudgedRows.held_out(data, predicted)
    np.testing.assert_array_equal(reported.truth[:, 0], y[reported.rows])
    assert np.bincount(reported.folds).tolist() == [len(fold.validation) for fold in data.folds]
    given = columns["w"][reported.rows]
    np.testing.assert_allclose(reported.weights, given / given.max())
