"""Days of the year on which the target stands out, and the features that they get."""

import numpy as np
import pandas as pd
import pytest

from bolddriver_models.core.errors import SpecError
from bolddriver_models.core.on_host import on_host
from bolddriver_models.encoding.holidays import Holiday, find_holidays, flags
from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.serving.predictor import Predictor
from bolddriver_tables.table import Cells
from tests.models.data import resolved, table_of
from tests.models.standalone import Downloads, predict_with_numpy
from tests.models.support import train


def seconds(dates):
    return (dates.as_unit("s") - pd.Timestamp(0).as_unit("s")).total_seconds().to_numpy()


def is_fourth_of_july(dates):
    return (dates.month == 7) & (dates.day == 4)


def is_thanksgiving(dates):
    return (dates.month == 11) & (dates.day_of_week == 3) & (dates.day >= 22) & (dates.day <= 28)


def visits(start, years, seed=0):
    dates = pd.date_range(start, periods=round(365.25 * years))
    is_closed = is_fourth_of_july(dates) | is_thanksgiving(dates)
    noise = np.random.default_rng(seed).normal(size=len(dates))
    y = np.where(is_closed, 10, 100 - 30 * (dates.day_of_week > 4)) + 3 * noise
    return {"day": Cells("date", seconds(dates)), "y": y}, is_closed


def found_in(columns):
    return find_holidays(columns["day"].values, columns["y"][:, None], np.ones(len(columns["y"])), 32)


def test_the_calendar_is_that_of_pandas_for_centuries_and_at_any_hour():
    dates = pd.date_range("1690-01-01", "2210-01-01", freq="23h")
    with on_host():
        given = flags(
            (Holiday(125, 125), Holiday(266, 272, 0, 0), Holiday(365, 365)), seconds(dates)[:, None]
        )
    is_leap_day = (dates.month == 2) & (dates.day == 29)
    np.testing.assert_array_equal(given.T, [is_fourth_of_july(dates), is_thanksgiving(dates), is_leap_day])


def test_holidays_that_four_years_show_are_known_in_all_later_years():
    holidays = found_in(visits("2010-01-01", 4)[0])
    later, is_closed = visits("2014-01-01", 30)
    with on_host():
        np.testing.assert_array_equal(flags(holidays, later["day"].values[:, None]).sum(axis=1), is_closed)


@pytest.mark.parametrize("draw", ["normal", "lognormal", "standard_cauchy"])
def test_noise_and_single_storms_make_no_holidays(draw):
    columns, _ = visits("2010-01-01", 8)
    noises = (getattr(np.random.default_rng(seed), draw)(size=len(columns["y"])) for seed in range(20))
    assert sum(len(found_in(columns | {"y": noise})) for noise in noises) <= 1


def test_each_fold_of_a_backtest_knows_only_the_holidays_of_its_past():
    columns, _ = visits("2010-01-01", 4)
    spec = resolved(columns, validation={"order_by": "day", "folds": 2, "horizon": "P1Y"}).spec
    data = prepare(spec, table_of(columns))
    rows = np.arange(len(columns["y"]))
    first = 1 + 3 * len(data.encoding.inputs[0].periods)
    flagged = [np.count_nonzero(data.features_of(fold, rows)[:, first : first + 2]) for fold in range(2)]
    assert flagged == [0, 8]


def test_the_setting_limits_them_and_is_refused_for_classes():
    columns, _ = visits("2010-01-01", 6)
    for most in (0, 1):
        spec = resolved(columns, network={"holidays": most}).spec
        assert len(prepare(spec, table_of(columns)).encoding.inputs[0].holidays) == most
    with pytest.raises(SpecError, match="`holidays`"):
        resolved(columns | {"y": np.where(columns["y"] > 80, "busy", "calm")}, network={"holidays": 1})


@pytest.mark.slow
def test_a_model_and_all_its_downloads_predict_the_holidays_of_later_years(tmp_path):
    model = train(visits("2010-01-01", 6)[0]).stored()
    later, is_closed = visits("2016-01-01", 3)
    served = Predictor(model).predict(table_of(later)).values
    assert served[is_closed].max() < 30 and served[~is_closed].min() > 55
    raw = {"day": np.append(later["day"].values, np.nan)}
    downloaded = [
        *Downloads(model.read, tmp_path).run(raw).values(),
        predict_with_numpy(model.read("npz"), raw),
    ]
    for values in downloaded:
        np.testing.assert_allclose(values[:-1], served, rtol=1e-4)
        np.testing.assert_allclose(values[-1], downloaded[0][-1], rtol=1e-4)
