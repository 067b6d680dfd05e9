"""Scores by fold and by period, and the naive forecast, against pandas."""

import numpy as np
import pandas as pd
import pytest

from bolddriver_answers.results import SplitMetrics
from bolddriver_models.encoding.prepared import columns_to_read, prepare
from bolddriver_models.evaluation.judged import JudgedRows
from bolddriver_models.evaluation.scores import guessing_findings, score_held_out
from bolddriver_tables.table import Cells
from tests.models.data import resolved, table_of

WINDOWS = {"order_by": "day", "horizon": "P8D"}


@pytest.fixture
def frame():
    """Four shops whose sales wander over the first 60 days of 1970, shuffled. One opens on day 55."""
    random = np.random.default_rng(0)
    shop, day = np.divmod(np.arange(240), 60)
    y, z = 100 * (1 + shop) + random.normal(size=(2, 4, 60)).cumsum(axis=2).reshape(2, -1)
    x, weight = random.uniform(1, 9, size=(2, 240))
    frame = pd.DataFrame(
        {"day": day, "shop": np.array([*"abcd"])[shop], "x": x, "weight": weight, "y": y, "z": z / 1000}
    )
    return frame[(shop < 3) | (day >= 55)].sample(frac=1, random_state=0).reset_index(drop=True)


def scored(frame, predicted, **fields):
    """Scores made-up predictions, which has one for each row of the frame."""
    columns = {name: frame[name].to_numpy() for name in frame} | {
        "day": Cells("date", frame["day"].to_numpy() * 86_400.0)
    }
    spec = resolved(columns, **fields).spec
    wanted = columns_to_read(spec, None, columns)
    data = prepare(spec, {name: cells for name, cells in table_of(columns).items() if name in wanted})
    held = data.row_numbers[np.concatenate([fold.validation for fold in data.folds])]
    held_out = JudgedRows.held_out(data, np.reshape(predicted, (len(frame), -1))[held])
    return data, score_held_out(data, held_out, spec.validation.order_by)


def rmse(rows, predicted, target="y"):
    return np.average((rows[target] - predicted) ** 2, weights=rows["weight"]) ** 0.5


def naive(past, rows, target):
    last = past.sort_values("day").groupby("shop")[target].last()
    return rows["shop"].map(last).fillna(np.average(past[target], weights=past["weight"]))


def test_the_last_value_is_each_series_own_also_if_its_column_is_ignored(frame):
    taken, ignored = (
        scored(frame, frame["y"], validation=WINDOWS, ignore=names)[1] for names in ([], ["shop"])
    )
    assert ignored.series_by == ["shop"]
    assert ignored.baseline == pytest.approx(taken.baseline)


def test_each_fold_of_a_backtest_has_its_scores_and_both_baselines_for_each_target(frame):
    predicted = frame[["y", "z"]].to_numpy() + frame[["x"]].to_numpy()
    _, metrics = scored(
        frame, predicted, target=["y", "z"], row_weights="weight", validation=WINDOWS | {"folds": 3}
    )
    assert (metrics.series_by, metrics.per_period) == (["shop"], None)
    assert [(each.start, each.end) for each in metrics.per_fold] == [
        ("1970-02-06", "1970-02-13"),
        ("1970-02-14", "1970-02-21"),
        ("1970-02-22", "1970-03-01"),
    ]
    for target in ("y", "z"):
        forecasts = []
        for start, fold in zip((36, 44, 52), metrics.per_fold, strict=True):
            past, rows = frame[frame["day"] < start], frame[frame["day"].between(start, start + 7)]
            forecasts.append(naive(past, rows, target))
            own, mean = fold.per_target[target], np.average(past[target], weights=past["weight"])
            assert fold.rows == len(rows)
            assert own.rmse == pytest.approx(rmse(rows, rows[target] + rows["x"], target))
            assert own.baseline["rmse"] == pytest.approx(rmse(rows, mean, target))
            assert own.baseline["last_value_rmse"] == pytest.approx(rmse(rows, forecasts[-1], target))
        forecast = pd.concat(forecasts)
        whole = rmse(frame.loc[forecast.index], forecast, target)
        assert metrics.per_target[target].baseline["last_value_rmse"] == pytest.approx(whole)


def test_a_single_window_is_scored_by_period(frame):
    frame = frame[frame["shop"] != "d"].assign(weight=1.0)
    _, metrics = scored(frame, frame["y"] + frame["day"], validation=WINDOWS)
    assert [each.rows for each in metrics.per_fold] == [24]
    expected = [np.sqrt((day**2 + (day + 1) ** 2) / 2) for day in (52, 54, 56, 58)]
    assert [each.rmse for each in metrics.per_period] == pytest.approx(expected)


@pytest.mark.parametrize("groups", [{}, {"group_by": "shop"}])
def test_random_folds_are_scored_one_by_one_with_no_last_value(frame, groups):
    data, metrics = scored(frame, frame["y"] + frame["x"], validation={"folds": 3} | groups)
    misses = [frame["x"].to_numpy()[fold.validation] for fold in data.folds]
    assert [each.mae for each in metrics.per_fold] == pytest.approx([each.mean() for each in misses])
    assert [each.rows for each in metrics.per_fold] == [len(each) for each in misses]
    assert (metrics.series_by, metrics.per_period, set(metrics.baseline)) == (None, None, {"rmse", "mae"})


def warnings(data, metrics):
    return [each.code for each in guessing_findings(data, SplitMetrics(train=metrics, validation=metrics))]


@pytest.mark.parametrize(("miss", "expected"), [(20, ["no_better_than_guessing"]), (0.1, [])])
def test_a_model_must_beat_the_last_value_too(frame, miss, expected):
    frame = frame[frame["shop"] != "d"]
    data, metrics = scored(frame, frame["y"] + miss, validation=WINDOWS)
    assert metrics.rmse < metrics.baseline["rmse"] / 2
    assert warnings(data, metrics) == expected


@pytest.mark.parametrize(("wrong_days", "expected"), [([58, 59], ["no_better_than_guessing"]), ([], [])])
def test_a_classifier_is_held_against_the_last_class(frame, wrong_days, expected):
    frame = frame[frame["shop"] != "d"]
    is_open = ((frame["shop"] == "a") | (frame["day"] == 59)).to_numpy()
    says_open = is_open ^ frame["day"].isin(wrong_days).to_numpy()
    predicted = np.where(np.column_stack([~says_open, says_open]), 0.7, 0.3)
    data, metrics = scored(frame.assign(y=is_open.astype(int)), predicted, validation=WINDOWS)
    assert metrics.log_loss < 0.9 * metrics.baseline["log_loss"]
    assert metrics.baseline["last_value_accuracy"] == pytest.approx(22 / 24)
    assert warnings(data, metrics) == expected
