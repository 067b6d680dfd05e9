"""Thresholds and calibration, against scikit-learn."""

import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve

from bolddriver_models.core.errors import SpecError
from bolddriver_models.encoding.targets import TargetCode
from bolddriver_models.evaluation.curves import ThresholdGoal, curves
from bolddriver_models.evaluation.judged import JudgedRows


def curves_of(actual, probabilities, goal=None, positive=None):
    if probabilities.ndim == 1:
        probabilities = np.column_stack([1 - probabilities, probabilities])
    classes = probabilities.shape[1]
    target = TargetCode(columns=["y"], outputs=classes, classes=list(range(classes)), guess=[])
    return curves(JudgedRows.of(target, actual[:, None].astype(float), probabilities), goal, positive)


def scored(rows, digits, seed=0):
    """Few digits make many ties, also at 0, at 1 and on the edges of the calibration's bins."""
    random = np.random.default_rng(seed)
    chances = random.beta(0.5, 1.5, rows)
    return random.random(rows) < chances, chances.round(digits)


@pytest.mark.parametrize(("rows", "digits"), [(30, 0), (400, 1), (400, 9), (20_000, 2), (20_000, 9)])
def test_the_curves_are_scikit_learns(rows, digits):
    actual, scores = scored(rows, digits)
    found = curves_of(actual, scores)
    precision, recall, thresholds = precision_recall_curve(actual, scores)
    false_alarms = roc_curve(actual, scores, drop_intermediate=False)[0][::-1]
    places = np.searchsorted(thresholds, [point.threshold for point in found.thresholds])
    for point, place in zip(found.thresholds, places, strict=True):
        assert point.model_dump() == pytest.approx(
            {
                "threshold": thresholds[place],
                "precision": precision[place],
                "recall": recall[place],
                "flagged": np.mean(scores >= point.threshold),
                "lift": precision[place] / actual.mean(),
                "false_positive_rate": false_alarms[place],
            }
        )
    assert (places[0], places[-1]) == (0, len(thresholds) - 1)
    if len(thresholds) <= 600:
        assert places.tolist() == list(range(len(thresholds)))
    else:
        assert len(places) <= 603
        assert 0 <= -np.diff(recall[places]).max() <= -np.diff(recall[places]).min() < 0.006

    observed, predicted = calibration_curve(actual, scores, n_bins=10)
    assert [each.observed for each in found.calibration] == pytest.approx(observed)
    assert [each.predicted for each in found.calibration] == pytest.approx(predicted)
    assert sum(each.rows for each in found.calibration) == found.rows == rows


@pytest.mark.parametrize("seed", range(6))
def test_a_goal_gets_the_best_threshold_that_reaches_it(seed):
    actual, scores = scored(3000, 1 + seed, seed)
    precision, recall, thresholds = (
        each[: len(set(scores))] for each in precision_recall_curve(actual, scores)
    )
    for least in (0.3, 0.8, 1.0):
        chosen = curves_of(actual, scores, ThresholdGoal("recall", least)).chosen
        assert chosen.threshold == thresholds[recall >= least].max()
    for least in (0.1, 0.5, 0.8):
        chosen = curves_of(actual, scores, ThresholdGoal("precision", least)).chosen
        assert chosen.threshold == thresholds[recall == recall[precision >= least].max()].max()
        assert chosen.precision >= least


@pytest.mark.parametrize(("rows", "digits"), [(400, 1), (20_000, 9)])
def test_the_first_class_is_flagged_below_the_threshold(rows, digits):
    is_first, chances = scored(rows, digits)
    of_second = 1 - chances.clip(0.01, None)
    found = curves_of(~is_first, of_second, ThresholdGoal("recall", 0.8), positive="0")
    assert (found.positive_class, found.findings) == (0, [])
    for point in [found.chosen, *found.thresholds]:
        is_flagged = of_second < point.threshold
        assert point.recall == pytest.approx(is_flagged[is_first].mean())
        assert point.precision == pytest.approx(is_first[is_flagged].mean())
    assert np.all(np.diff([point.threshold for point in found.thresholds]) > 0)
    mirrored = curves_of(is_first, 1 - of_second, ThresholdGoal("recall", 0.8))
    assert found.chosen.flagged == mirrored.chosen.flagged
    assert len(found.thresholds) == pytest.approx(len(mirrored.thresholds), abs=2)
    assert found.calibration == mirrored.calibration


def test_a_goal_for_the_commoner_class_is_a_warning_unless_that_was_named():
    is_first, chances = scored(400, 2)
    goal = ThresholdGoal("recall", 0.8)
    (warning,) = curves_of(~is_first, 1 - chances, goal).warnings
    assert warning.code == "positive_is_majority"
    assert "For that of 0, name it as `positive`." in warning.detail
    assert not curves_of(~is_first, 1 - chances, goal, positive="1").warnings
    assert not curves_of(~is_first, 1 - chances).warnings


def test_what_the_rows_cannot_tell_is_said():
    scores = np.array([0.1, 0.4, 0.6, 0.9])
    with pytest.raises(SpecError, match=r"The best precision is 0\.5\."):
        curves_of(np.array([0, 1, 1, 0]), scores.round(), ThresholdGoal("precision", 0.6))
    few = curves_of(np.array([0, 1, 1, 0]), scores, ThresholdGoal("recall", 0.5))
    assert few.warnings[0].code == "few_held_out_rows"
    assert "only 2 held-out rows" in few.warnings[0].detail

    one_class = curves_of(np.zeros(4), scores)
    assert (one_class.thresholds, one_class.calibration_error) == ([], pytest.approx(0.5))
    assert one_class.warnings[0].code == "few_held_out_rows"
    assert "all of one class" in one_class.warnings[0].detail
    with pytest.raises(SpecError, match="all of one class"):
        curves_of(np.zeros(4), scores, ThresholdGoal("recall", 0.8))


def test_with_more_classes_the_label_is_calibrated():
    probabilities = np.array([[0.55, 0.25, 0.2], [0.2, 0.25, 0.55], [0.0, 0.95, 0.05]])
    found = curves_of(np.array([0, 1, 1]), probabilities)
    assert [(each.predicted, each.observed, each.rows) for each in found.calibration] == [
        (0.55, 0.5, 2),
        (0.95, 1, 1),
    ]
    assert found.calibration_error == pytest.approx(0.05)
    assert "thresholds" not in found.model_dump()
