"""`validation.horizon`: which rows each window holds, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from bolddriver_models.core.errors import SpecError
from bolddriver_models.encoding.prepared import prepare
from bolddriver_tables.table import Cells
from tests.models.data import resolved, table_of


def table(times):
    random = np.random.default_rng(0)
    if isinstance(times, pd.DatetimeIndex):
        cells = Cells("date", times.as_unit("s").asi8.astype(float))
    else:
        cells = Cells("number", np.asarray(times, float))
    x, y = random.normal(size=(2, len(times)))
    return {"t": cells.take(random.permutation(len(times))), "x": x, "y": y}


DAYS = pd.date_range("2022-01-01", periods=200)


@pytest.mark.parametrize("folds", [None, 3])
@pytest.mark.parametrize(
    ("times", "horizon", "rows"),
    [
        (DAYS, "P28D", 28),
        (DAYS.repeat(3), "P2W", 42),
        (pd.date_range("2022-01-01", periods=200, freq="h"), "P1DT6H", 30),
        (pd.date_range("2015-01-01", "2023-03-01", freq="MS"), "P3M", 3),
        (pd.date_range("2015-01-31", "2023-02-28", freq="ME"), "P1M", 1),
        (pd.date_range("2015-01-31", "2023-05-31", freq="ME"), "P1Y", 12),
        (np.arange(200), 10, 10),
        (np.arange(200) / 10, 0.7, 7),
    ],
)
def test_the_windows_follow_each_other_up_to_the_last_row(times, horizon, rows, folds):
    columns = table(times)
    spec = resolved(columns, validation={"order_by": "t", "horizon": horizon, "folds": folds}).spec
    assert (spec.validation.fraction, spec.validation.refit) == (None, True)
    assert resolved(columns, **spec.model_dump(mode="json")).spec == spec
    data = prepare(spec, table_of(columns))
    rising = np.sort(columns["t"].values)
    assert len(data.folds) == (folds or 1)
    for later, fold in enumerate(reversed(data.folds)):
        end = len(rising) - later * rows
        np.testing.assert_array_equal(np.sort(data.table["t"].values[fold.train]), rising[: end - rows])
        held = data.table["t"].values[fold.validation]
        np.testing.assert_array_equal(np.sort(held), rising[end - rows : end])


def test_rows_to_be_forecast_do_not_end_the_last_window():
    columns = table(np.arange(200))
    columns["y"][columns["t"].values >= 150] = np.nan
    data = prepare(resolved(columns, validation={"order_by": "t", "horizon": 5}).spec, table_of(columns))
    assert sorted(data.table["t"].values[data.folds[0].validation]) == [145, 146, 147, 148, 149]


@pytest.mark.parametrize(
    ("times", "validation", "cause"),
    [
        (DAYS, {"horizon": "P28D"}, "needs `validation.order_by`"),
        (DAYS, {"order_by": "t", "horizon": 28}, "holds dates"),
        (np.arange(200), {"order_by": "t", "horizon": "P28D"}, "holds numbers"),
        (DAYS, {"order_by": "t", "horizon": "P200D"}, "no earlier row"),
        (DAYS, {"order_by": "t", "horizon": "P99999Y"}, "no earlier row"),
        (DAYS, {"order_by": "t", "horizon": "P50D", "folds": 4}, "no earlier row"),
        (DAYS, {"order_by": "t", "horizon": "PT6H", "folds": 2}, "window 1 of 2 has no row"),
    ],
)
def test_a_horizon_that_the_table_cannot_hold_is_refused(times, validation, cause):
    with pytest.raises(SpecError, match=cause) as refusal:
        resolved(table(times), validation=validation)
    assert refusal.value.pointer == "/validation/horizon"


@pytest.mark.parametrize(
    "validation",
    [
        *({"horizon": each} for each in ("28 days", "P", "P0D", "P1DT", "-P1D", "P1.5M", 0, -1, True)),
        {"horizon": "P1D", "fraction": 0.2},
        {"horizon": "P1D", "dataset_id": "other"},
    ],
    ids=str,
)
def test_a_horizon_that_means_nothing_is_refused(validation):
    with pytest.raises(ValidationError, match="horizon"):
        resolved(table(DAYS), validation={"order_by": "t"} | validation)
