"""A few huge targets do not wreck the default model, and real ones are left alone."""

import numpy as np
import pytest

from bolddriver_models.encoding.outliers import outlier_findings, pull_in
from bolddriver_tables.table import Cells
from tests.models.data import cells_of, curve, resolved
from tests.models.support import start, train


def spoiled(rows=600):
    data = curve(rows)
    data["y"][[3, 200, 401]] = [5000, -3000, 20_000]
    return data


def test_the_default_learns_the_other_rows_and_reports_the_true_error():
    data = spoiled()
    done = train(data)
    fresh = curve(500, seed=1)
    assert np.sqrt(np.mean((done.predict(fresh)[:, 0] - fresh["y"]) ** 2)) < 0.5 * fresh["y"].std()
    metrics = done.report.result.metrics
    assert metrics.validation.rmse == pytest.approx(np.sqrt(np.mean(data["y"] ** 2.0)), rel=0.01)
    assert metrics.train.baseline["rmse"] == pytest.approx(data["y"].std(), rel=1e-5)
    (finding,) = [each for each in done.report.findings if each.code == "huge_targets"]
    assert "In 3 rows" in finding.detail
    assert "no_better_than_guessing" not in [each.code for each in done.report.findings]


def test_they_go_to_the_distance_of_the_farthest_other_row():
    values = np.array([*range(-40, 41), -1000, 121], float)[:, None]
    expected = np.array([*range(-40, 41), -40, 40], float)[:, None]
    np.testing.assert_array_equal(pull_in(values, []), expected)


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).lognormal(size=5000),
        np.array([0.0] * 995 + [1, 2, 3, 50, 1000]),
        np.array([0.0] * 900 + [*range(1, 100), 2000]),
        np.array([1.0, 2, 3, 4, 5, 6, 100]),
    ],
    ids=["a long tail", "nearly all 0", "one large claim", "too few to tell"],
)
def test_other_targets_stay(values):
    np.testing.assert_array_equal(pull_in(values[:, None], [])[:, 0], values)


def test_a_code_for_unknown_among_counts_is_pulled_in():
    counts = np.array([0.0] * 900 + [1, 2, 3] * 33 + [99_999])[:, None]
    np.testing.assert_array_equal(pull_in(counts, []), np.minimum(counts, 3))


def test_huge_targets_that_an_input_marks_stay():
    data = spoiled()
    data["kind"] = np.where(abs(data["y"]) > 100, "ship", np.resize(["car", "van"], 600))
    prepared = start(data).data
    np.testing.assert_array_equal(prepared.learned, prepared.truth)


ROWS = np.arange(600)
IS_HUGE = (ROWS >= 200) & (ROWS < 206)


@pytest.mark.parametrize(
    ("cells", "stay"),
    [
        (Cells("date", 86_400.0 * ROWS), False),
        (Cells("text", ROWS.astype(np.int32), tuple(f"note {row}" for row in ROWS)), False),
        (cells_of(np.where(IS_HUGE, np.resize(["barge", "yacht"], 600), "car")), True),
        (cells_of(np.where(IS_HUGE, 1000 + ROWS, ROWS)), True),
    ],
    ids=["a run of days", "texts that follow each other", "two categories", "the top of a number"],
)
def test_only_what_can_come_again_marks_huge_targets(cells, stay):
    values = np.where(IS_HUGE, 5000, np.sin(ROWS))[:, None]
    assert pull_in(values, [cells]).max() == pytest.approx(5000 if stay else 1, abs=0.05)


@pytest.mark.parametrize(
    "fields",
    [
        {"scaling": {"target": "standard"}},
        {"loss": "absolute_error"},
        {"network": {"type": "mlp"}},
        {"network": {"hidden": []}},
    ],
)
def test_only_the_default_does_it_unasked(fields):
    assert resolved(spoiled(), **fields).spec.scaling.target == "standard"
    prepared = start(spoiled(), **fields).data
    np.testing.assert_array_equal(prepared.learned, prepared.truth)


def test_a_model_that_goes_on_finds_its_own_limit_or_takes_none():
    parent = train(curve(600, seed=2), epochs=0).stored()
    going_on = {"parent": parent, "init_from": "model"}
    assert abs(start(spoiled(), **going_on).data.learned).max() < 10
    assert abs(start(spoiled(), **going_on, scaling={"target": "standard"}).data.learned).max() == 20_000


def test_the_finding_writes_large_targets_in_full():
    (finding,) = outlier_findings(np.array([[1.0], [2_501_792_776.0]]), np.array([[1.0], [1_234_567.0]]))
    assert "takes 2,501,792,776, the farthest, for 1,234,567." in finding.detail
