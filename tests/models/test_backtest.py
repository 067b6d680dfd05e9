"""A split by time: it knows neither its folds' future nor the order of the file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bolddriver_models.core.errors import TrainingError
from bolddriver_models.encoding import prepared
from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.engine.examples import Examples
from bolddriver_tables.table import Cells
from tests.models.data import resolved, table_of
from tests.models.support import start, train

BACKTEST = {"validation": {"order_by": "day", "horizon": "P100D", "folds": 4}}
SMALL = {"network": {"type": "tabular", "hidden": [8]}, "epochs": 10}


def shops():
    """Three shops over 700 days. One opens late, and only the later folds span a year and a half."""
    random = np.random.default_rng(0)
    day, shop = np.divmod(np.arange(2100), 3)
    day, shop = day[(shop < 2) | (day >= 450)], shop[(shop < 2) | (day >= 450)]
    price = np.where(day < 350, random.integers(1, 4, len(day)), random.uniform(0, 9, len(day)))
    return {
        "day": Cells("date", 1_600_041_600.0 + 86_400 * day),
        "shop": np.array(["a", "b", "late"])[shop],
        "buyer": random.integers(0, 200, len(day)).astype(str),
        "price": price,
        "y": 50 + day / 50 + 5 * shop - 2 * price + random.normal(size=len(day)),
    }


def taken(columns, rows):
    return {name: cells.take(rows) for name, cells in table_of(columns).items()}


def varying(features):
    """Gives the columns that are not constant, in an order that depends only on their values."""
    return np.unique(features[:, np.ptp(features, axis=0) > 1e-9], axis=1)


@pytest.mark.parametrize("fold", range(4))
def test_a_folds_features_and_targets_are_those_of_a_job_that_ends_with_it(fold):
    columns = shops()
    spec = resolved(columns, **BACKTEST, **SMALL, ignore=["buyer"]).spec
    data = prepare(spec, table_of(columns))
    rows = np.concatenate(data.folds[fold])
    single = spec.model_copy(update={"validation": spec.validation.model_copy(update={"folds": None})})
    alone = prepare(single, taken(columns, data.row_numbers[rows]))
    np.testing.assert_array_equal(alone.folds[0].validation, data.folds[fold].validation)
    np.testing.assert_array_equal(data.targets("float32", fold)[rows], alone.targets("float32"))
    np.testing.assert_allclose(varying(data.features_of(fold, rows)), varying(alone.features), atol=1e-6)


@pytest.mark.parametrize("is_packed", [False, True])
def test_the_engine_gives_each_fold_its_own_features_and_targets(is_packed, monkeypatch):
    if is_packed:
        monkeypatch.setattr(prepared, "MOST_CELLS_KEPT", 0)
    columns = shops()
    data = prepare(resolved(columns, **BACKTEST, **SMALL).spec, table_of(columns))
    assert data.cross_fitted
    examples, rows = Examples.of(data, "float32"), np.arange(len(data.truth), dtype=np.int32)
    for fold in range(4):
        batch = examples.take(fold * len(rows) + rows, "float32")
        np.testing.assert_allclose(batch.features, data.features_of(fold, rows), atol=1e-4)
        np.testing.assert_array_equal(batch.targets, data.targets("float32", fold))


@pytest.mark.slow
def test_without_a_refit_the_model_is_the_latest_folds():
    columns = shops()
    done = train(columns, **SMALL, validation=BACKTEST["validation"] | {"refit": False}, ignore=["buyer"])
    data = done.trainer.data
    latest = data.folds[-1].validation
    (held_out,) = done.trainer.search.best().networks.predict_held_out(data)
    predicted = done.predict(taken(columns, data.row_numbers[latest]))
    np.testing.assert_allclose(predicted, held_out[-len(latest) :], rtol=1e-4)
    assert len(done.networks.weights) == done.trainer.spec.network_count


@pytest.mark.slow
def test_rows_of_one_date_may_come_in_any_order():
    columns = shops()
    shuffled = taken(columns, np.random.default_rng(1).permutation(len(columns["y"])))
    first, second = (train(each, **SMALL) for each in (columns, shuffled))
    # A `split_id` goes by the rows' numbers in their file.
    scores = [
        each.report.card.metrics.model_dump(exclude={"validation": {"split_id"}}) for each in (first, second)
    ]
    assert scores[0] == scores[1]
    np.testing.assert_array_equal(first.weights, second.weights)


@pytest.mark.slow
def test_a_shuffled_series_gets_the_score_that_it_has_in_date_order():
    frame = pd.read_csv(Path(__file__).parent / "cases" / "shuffled_days.csv", parse_dates=["day"])
    scores = []
    for rows in (frame, frame.sort_values("day")):
        seconds = pd.DatetimeIndex(rows["day"]).as_unit("s").asi8.astype(float)
        done = train({"day": Cells("date", seconds), "y": rows["sales"].to_numpy()})
        assert done.trainer.spec.validation.order_by == "day"
        scores.append(done.report.card.metrics.validation.model_copy(update={"split_id": None}))
    assert scores[0] == scores[1]
    assert scores[0].rmse > 3 * 5.7, "Random folds report 5.7."


@pytest.mark.slow
def test_a_child_keeps_its_parents_encoding_and_its_windows_hold_only_new_rows():
    columns = shops()
    parent = train(taken(columns, slice(1500)), **SMALL, ignore=["buyer"]).stored()
    validation = {"horizon": "P20D", "folds": 2}
    child = train(columns, parent=parent, init_from="parent", epochs=2, validation=validation)
    assert [fold.rows for fold in child.report.card.metrics.validation.per_fold] == [60, 60]
    (time, *seasons), before = (
        child.trainer.data.encoding_of(0).inputs[0].numbers,
        parent.encoding.inputs[0].numbers,
    )
    assert time.most > before[0].most
    assert (time.model_copy(update={"most": before[0].most}), *seasons) == before
    with pytest.raises(TrainingError, match="window 1 of 4 has no row"):
        start(columns, parent=parent, init_from="parent", validation=validation | {"folds": 4})
