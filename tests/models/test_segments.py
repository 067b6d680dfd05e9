"""Segments of made-up predictions, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import log_loss, precision_score, recall_score

from bolddriver_models.core.errors import SpecError
from bolddriver_models.encoding.targets import TargetCode
from bolddriver_models.evaluation.judged import JudgedRows
from bolddriver_models.evaluation.partition import MOST_CATEGORIES, partition
from bolddriver_models.evaluation.segments import segments, threshold_for
from bolddriver_tables.table import Cells

pytestmark = pytest.mark.quick

TWO = TargetCode(columns=["y"], outputs=1, classes=["no", "yes"], guess=[0.5, 0.5])
AMOUNT = TargetCode(columns=["y"], outputs=1, guess=[0.0], names=["y"], never_negative=[False])


def categories(cells):
    spellings, indices = np.unique(cells, return_inverse=True)
    return Cells("category", indices.astype(np.int32), tuple(spellings.tolist()))


def two_classes(truth, chance, weights=None):
    predicted = np.column_stack([1 - chance, chance])
    return JudgedRows.of(TWO, truth[:, None].astype(float), predicted, weights=weights)


def test_weighted_rates_are_those_of_scikit_learn():
    random = np.random.default_rng(0)
    chance, weights, group = random.random(600), random.exponential(size=600), random.choice([*"ab", ""], 600)
    truth = random.random(600) < chance
    found = segments(two_classes(truth, chance, weights), categories(group), 0.3)
    assert {each.value for each in found} == {"a", "b", None}
    for segment in found:
        rows = group == (segment.value or "")
        y, p, w = truth[rows], chance[rows], {"sample_weight": weights[rows]}
        assert segment.rows == rows.sum()
        assert segment.mean_prediction == pytest.approx(np.average(p, weights=weights[rows]))
        assert segment.mean_target == pytest.approx(np.average(y, weights=weights[rows]))
        assert segment.flagged == pytest.approx(np.average(p >= 0.3, weights=weights[rows]))
        assert segment.false_negative_rate == pytest.approx(1 - recall_score(y, p >= 0.3, **w))
        assert segment.false_positive_rate == pytest.approx(1 - recall_score(~y, p < 0.3, **w))
        assert segment.precision == pytest.approx(precision_score(y, p >= 0.3, **w))
        assert segment.metrics.log_loss == pytest.approx(log_loss(y, p, **w))


def test_a_small_segment_without_positives_has_wilsons_interval_and_no_false_negative_rate():
    (segment,) = segments(two_classes(np.zeros(6), np.linspace(0.1, 0.6, 6)), categories(["a"] * 6), 0.5)
    for name, hits in (("mean_target", 0), ("flagged", 2)):
        expected = stats.binomtest(hits, 6).proportion_ci(method="wilson")
        assert segment.intervals[name] == pytest.approx(expected)
    assert segment.false_negative_rate is None
    assert "false_negative_rate" not in segment.intervals


def test_a_mean_has_students_interval_unless_its_rows_cannot_give_one():
    truth = np.array([1.0, 4, -2, 7, 3, 0, 0, 5])[:, None]
    judged = JudgedRows.of(AMOUNT, truth, truth / 2)
    spread, equal, alone = segments(judged, categories([*"aaaaabbc"]), None)
    assert spread.intervals["mean_target"] == pytest.approx(
        stats.ttest_1samp(truth[:5, 0], 0).confidence_interval()
    )
    squares = stats.ttest_1samp((truth[:5, 0] / 2) ** 2, 0).confidence_interval()
    assert spread.intervals["rmse"] == pytest.approx(np.sqrt(np.maximum(squares, 0)))
    assert equal.intervals == alone.intervals == {}
    assert spread.flagged is None


def test_thousands_of_categories_are_pooled_and_spellings_are_one():
    cells = ["Oak"] * 5 + ["oak "] * 3 + [""] * 2 + [f"tree {n}" for n in range(5000)]
    parts = partition(categories(cells))
    assert len(parts) == MOST_CATEGORIES + 1
    assert (parts[0].named, len(parts[0].rows)) == ({"value": "Oak"}, 8)
    assert parts[-2].named["pooled"] == len(parts[-2].rows) == 5001 - (MOST_CATEGORIES - 1)
    assert (parts[-1].named, parts[-1].rows.tolist()) == ({"value": None}, [8, 9])


@pytest.mark.parametrize("seed", range(20))
def test_each_number_is_in_one_range_and_a_frequent_one_is_alone(seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=random.integers(1, 900)).round(random.integers(0, 4))
    values[random.random(len(values)) < random.random()] = 0
    values[random.random(len(values)) < 0.1] = np.nan
    parts = partition(Cells("number", values))
    assert sorted(np.concatenate([part.rows for part in parts])) == list(range(len(values)))
    for part in parts:
        named = part.named
        inside = (
            np.isnan(values)
            if named["value"] is None
            else (values >= named["start"]) & (values <= named["end"])
        )
        assert part.rows.tolist() == np.flatnonzero(inside).tolist()
    if np.mean(values == 0) > 0.1:
        assert 0 in [part.named["value"] for part in parts]


def test_a_word_among_numbers_is_not_a_gap():
    cells = Cells("number", np.array([1, np.nan, np.nan]), words=categories(["", "refused", ""]))
    assert [(part.named["value"], *part.rows) for part in partition(cells)] == [
        (1, 0),
        ("refused", 1),
        (None, 2),
    ]


def test_a_threshold_is_refused_for_a_regression():
    with pytest.raises(SpecError, match="two classes"):
        threshold_for(AMOUNT, 0.4)
