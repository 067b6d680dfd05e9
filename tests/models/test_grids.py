"""The values at which an effect curve is computed."""

import numpy as np
import pytest

from bolddriver_models.serving.grids import DAY, MOST_VALUES, WEEK, date_grid, number_grid
from bolddriver_models.serving.histograms import Numbers
from bolddriver_tables.table import Cells

pytestmark = pytest.mark.quick


def numbers(values):
    return number_grid(Numbers(measure="value").fitted(Cells("number", np.array(values, float))))


def dates(values):
    return date_grid(Numbers(measure="date").fitted(Cells("date", np.array(values, float))))


@pytest.mark.parametrize("seed", range(30))
def test_a_grid_covers_the_bulk_at_any_scale_and_ignores_an_outlier(seed):
    random = np.random.default_rng(seed)
    scale = 10.0 ** random.integers(-8, 9)
    values = (random.lognormal(size=500) + random.integers(-20, 20)) * scale
    grid = numbers([*values, 1e6 * scale])
    assert 8 <= len(grid) <= MOST_VALUES
    assert values.min() <= grid[0] <= np.quantile(values, 0.7)
    assert np.quantile(values, 0.9) <= grid[-1] < 100 * scale
    np.testing.assert_allclose(np.diff(grid), grid[1] - grid[0])
    assert not np.isin(grid, values).any()


def test_few_values_are_kept_and_whole_numbers_stay_whole():
    assert numbers([0.1, 0.25, 7] * 10).tolist() == [0.1, 0.25, 7]
    assert numbers([0] * 99 + [1]).tolist() == [0, 1]
    assert numbers([*range(23)] * 9).tolist() == [*range(23)]
    assert numbers([3.5]).tolist() == [3.5]
    assert len(numbers([np.nan])) == len(dates([np.nan])) == 0


def test_dates_step_by_days_or_weeks_and_times_by_less():
    monday = 19_723 * DAY
    assert dates(monday + DAY * np.arange(10)).tolist() == (monday + DAY * np.arange(10)).tolist()
    weeks = dates(monday + WEEK * np.arange(200))
    assert len(weeks) > 20
    assert not np.any((weeks - monday) % WEEK)
    assert set(np.diff(dates(monday + 60 * np.arange(1300)))) == {3600}
