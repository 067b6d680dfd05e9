"""Metrics summed over batches equal their definitions over all the rows at once."""

from functools import partial

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from bolddriver_models.encoding.targets import TargetCode
from bolddriver_models.evaluation import metrics
from bolddriver_models.evaluation.judged import JudgedRows


def in_batches(target, truth, predicted):
    return map(JudgedRows.of(target, truth, predicted).take, np.array_split(np.arange(len(truth)), 7))


@pytest.mark.parametrize("cells_kept", [50, 2**22])
@pytest.mark.parametrize("count", [2, 5])
def test_classes(count, cells_kept, monkeypatch):
    monkeypatch.setattr(metrics, "MOST_PROBABILITIES_KEPT", cells_kept)
    random = np.random.default_rng(count)
    actual = random.integers(count, size=300)
    # Few distinct values, so that there are ties.
    weights = random.integers(1, 4, (300, count)) + np.eye(count)[actual]
    predicted = weights / weights.sum(axis=1, keepdims=True)
    target = TargetCode(columns=["y"], outputs=count, classes=[*range(count)], guess=[1 / count] * count)

    measured = metrics.measure_batches(target, partial(in_batches, target, actual[:, None] * 1.0, predicted))
    pairs = [(predicted[actual == each, each], predicted[actual != each, each]) for each in range(count)]
    areas = [mannwhitneyu(ours, others).statistic / len(ours) / len(others) for ours, others in pairs]
    assert measured.roc_auc == pytest.approx(np.mean(areas))
    assert measured.log_loss == pytest.approx(-np.log(predicted[np.arange(300), actual]).mean())
    assert measured.accuracy == pytest.approx(np.mean(predicted.argmax(axis=1) == actual))
    assert measured.baseline["log_loss"] == pytest.approx(np.log(count))


def test_values_far_from_zero_and_one_that_never_varies():
    random = np.random.default_rng(0)
    truth = np.column_stack([1e9 + random.normal(size=300), np.full(300, 0.1)])
    errors = random.normal(0, 0.5, truth.shape)
    target = TargetCode(columns=["a", "b"], names=["a", "b"], deviations=[1, 1], outputs=2, guess=[0.0, 0.0])

    measured = metrics.measure_batches(target, partial(in_batches, target, truth, truth + errors))
    assert measured.rmse == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert measured.mae == pytest.approx(np.abs(errors).mean())
    assert measured.r2 == pytest.approx(1 - np.mean(errors[:, 0] ** 2) / truth[:, 0].var())
