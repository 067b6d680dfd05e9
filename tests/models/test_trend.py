"""A steady trend in the target: when it is followed past the last training day, and by how much."""

import numpy as np
import pytest
from scipy.linalg import cho_factor, cho_solve

from bolddriver_models.core.errors import SpecError
from bolddriver_models.encoding.prepared import prepare, prepare_refit
from bolddriver_models.encoding.trend.drift import WALK_VARIANCES, fit_drift
from bolddriver_models.serving.explainer import Explainer
from bolddriver_models.serving.predictor import Predictor
from bolddriver_tables.table import Cells
from tests.models.data import resolved, table_of
from tests.models.standalone import Downloads, predict_with_numpy
from tests.models.support import train

DAYS = 730
IN_TIME = {"validation": {"order_by": "day"}}
SIZES = np.array([0.5, 1.0, 2.0, 4.0])


def sales(mean_of, days=range(DAYS), shops=1, seed=0):
    """Gives the columns of a table, and each row's expected target. The noise is 3% of that."""
    day, shop = (each.ravel() for each in np.meshgrid(np.array(days), np.arange(shops), indexing="ij"))
    x, noise = np.random.default_rng([seed, abs(day[0])]).normal(size=(2, len(day)))
    mean = mean_of(day, shop) * np.exp(0.05 * x)
    columns = {"day": Cells("date", 1.6e9 + 86_400.0 * day), "x": x, "y": mean * (1 + 0.03 * noise)}
    return columns | ({"shop": np.char.add("shop ", shop.astype(str))} if shops > 1 else {}), mean


def seasons(day):
    return 1 + 0.2 * (day % 7 > 4) + 0.1 * np.sin(2 * np.pi * day / 365.25)


def linear(day, shop):
    return 100 + 0.1 * day + 50 * (seasons(day) - 1)


def compounding(day, shop):
    return 100 * SIZES[shop] * np.exp(day / 1000) * seasons(day)


def diverging(day, shop):
    return 200 + np.array([-0.08, 0.0, 0.05, 0.15])[shop] * day


def prepared(columns, **fields):
    """Gives the rows as validation has them, and as the refit has."""
    spec = resolved(columns, **IN_TIME | fields).spec
    data = prepare(spec, table_of(columns))
    return data, prepare_refit(spec, data, None)


def codes(done):
    return [finding.code for finding in done.report.findings]


def test_the_slope_is_that_of_generalised_least_squares_with_the_likeliest_walk():
    random = np.random.default_rng(0)
    times = np.sort(random.random(40))
    waves = np.column_stack([np.sin(20 * times), np.cos(20 * times)])
    levels = 3 * times[:, None] + np.cumsum(random.normal(size=(40, 3)), axis=0) * [0, 0.3, 3]
    levels += random.normal(size=(40, 3))
    design = np.column_stack([np.ones(40), times, waves])
    steps = (times - times[0]) / np.ptp(times) * 39

    def fit(level, walk):
        covariance = np.eye(40) + walk * np.minimum.outer(steps, steps)
        solved = cho_solve(cho_factor(covariance), design)
        coefficients = np.linalg.solve(design.T @ solved, solved.T @ level)
        misses = level - design @ coefficients
        squares = misses @ np.linalg.solve(covariance, misses)
        determinants = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(design.T @ solved)[1]
        return 36 * np.log(squares) + determinants, coefficients[1]

    expected = [min(fit(level, walk) for walk in WALK_VARIANCES)[1] for level in levels.T]
    np.testing.assert_allclose(fit_drift(levels, times, waves).slope, expected, rtol=1e-6)


@pytest.mark.parametrize(("mean_of", "shops"), [(linear, 1), (compounding, 4), (diverging, 4)])
def test_a_steady_trend_is_carried_on_at_its_true_rate(mean_of, shops):
    _, refit = prepared(sales(mean_of, shops=shops)[0])
    assert (refit.encoding.trend.series is not None) == (mean_of is diverging)
    # The target of a later row, taken back to the last day, is what the season then alone would give.
    later, mean = sales(mean_of, range(DAYS, DAYS + 180), shops)
    at_last_day = refit.encoding.without_trend(mean[:, None], table_of(later))[:, 0]
    day, shop = np.repeat(np.arange(DAYS, DAYS + 180), shops), np.tile(np.arange(shops), 180)
    step = mean_of(day, shop) - mean_of(day - 2 * 1461 * 7, shop)  # Both seasons repeat after 56 years.
    if mean_of is compounding:
        expected = mean * np.exp((DAYS - 1 - day) / 1000)
    else:
        expected = mean - step / (2 * 1461 * 7) * (day - DAYS + 1)
    np.testing.assert_allclose(at_last_day, expected, rtol=0.025)


def wandering(random):
    return 300 + np.cumsum(random.normal(size=DAYS))


def shifted(random):
    return 100 + random.uniform(2, 40) * (np.arange(DAYS) > random.uniform(0.1, 0.95) * DAYS)


def levelled_off(random):
    return 100 + 0.1 * np.minimum(np.arange(DAYS), random.uniform(0.4, 0.7) * DAYS)


@pytest.mark.parametrize("draw", [wandering, shifted, levelled_off])
def test_what_is_not_steady_is_not_carried_on(draw):
    found = 0
    for seed in range(25):
        level = draw(np.random.default_rng(seed))
        columns, _ = sales(lambda day, shop, level=level: level[day] * seasons(day), seed=seed)
        found += prepared(columns)[1].encoding.trend is not None
    assert found <= 1


def test_a_trend_that_an_input_explains_is_left_to_that_input_but_a_row_number_explains_nothing():
    columns, _ = sales(lambda day, shop: 100.0)
    price = np.arange(DAYS) / 70 + np.random.default_rng(1).normal(size=DAYS)
    assert prepared(columns | {"price": price, "y": columns["y"] + 5 * price})[1].encoding.trend is None
    numbered = sales(linear)[0] | {"row": np.arange(DAYS)}
    assert prepared(numbered, inputs=["day", "x", "row"])[1].encoding.trend


def test_the_rows_that_score_a_fold_have_no_say_in_its_trend():
    columns, _ = sales(linear)
    backtest = {"validation": {"order_by": "day", "folds": 2}}
    data, refit = prepared(columns, **backtest)
    collapsed = columns | {"y": np.where(np.arange(DAYS) < len(data.folds[0].train), columns["y"], 100)}
    changed, changed_refit = prepared(collapsed, **backtest)
    assert changed.encoding_of(0).trend == data.encoding_of(0).trend is not None
    assert data.encoding_of(0).trend.last < data.encoding_of(1).trend.last < refit.encoding.trend.last
    assert changed.encoding_of(1).trend is changed_refit.encoding.trend is None


def test_each_target_has_its_own_trend_and_rows_count_by_their_weights():
    columns, _ = sales(linear, shops=2)
    is_first = columns.pop("shop") == "shop 0"
    flat = sales(lambda day, shop: 5.0, shops=2, seed=1)[0]["y"]
    columns |= {"flat": flat, "y": np.where(is_first, columns["y"], 100), "weight": np.where(is_first, 99, 1)}
    encoding = prepared(columns, target=["y", "flat"], row_weights="weight")[1].encoding
    in_100_days = {"day": Cells("date", np.array([encoding.trend.last + 100 * 86_400]))}
    ((y, flat),) = encoding.with_trend(np.array([[173.0, 5.0]]), in_100_days)
    assert (y, flat) == (pytest.approx(183, abs=1.5), 5)


def test_a_trend_levels_off_and_never_takes_an_amount_below_zero():
    encoding = prepared(sales(lambda day, shop: 100 - 0.1 * day + 0 * shop)[0])[1].encoding
    ahead = np.array([0, 0.25, 0.5, 10, 1000, np.nan]) * DAYS * 86_400
    later = {"day": Cells("date", encoding.trend.last + ahead)}
    values = encoding.with_trend(np.full((6, 1), 27.0), later)[:, 0]
    assert values[[0, 1, 5]] == pytest.approx([27, 9, 27], abs=1)
    assert 0 <= values[4] == pytest.approx(values[3]) and values[3] <= values[2] < values[1]

    encoding = prepared(sales(linear)[0], scaling={"target": "standard"})[1].encoding
    values = encoding.with_trend(np.full((6, 1), 173.0), later)[:, 0]
    assert values[4] - values[0] == pytest.approx(3 * (values[1] - values[0]), rel=0.2)


def test_the_setting_is_on_where_it_can_work_and_is_refused_elsewhere():
    columns, _ = sales(linear)
    assert resolved(columns).spec.trend
    assert prepared(columns, trend=False)[1].encoding.trend is None
    assert not resolved(columns, network={"type": "mlp"}).spec.trend
    assert prepared(columns, network={"type": "mlp"}, trend=True)[1].encoding.trend
    classes = columns | {"y": np.where(columns["x"] > 0, "a", "b")}
    for table, wish in [
        (columns, {"validation": {"folds": 5}}),
        (columns, {"ignore": ["day"]}),
        (columns, {"regularization": {"bayesian": True}}),
        (classes, IN_TIME),
    ]:
        assert not resolved(table, **wish).spec.trend
        with pytest.raises(SpecError, match="`trend`"):
            resolved(table, trend=True, **wish)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mean_of", "shops", "wish"),
    [
        (linear, 1, {}),
        (compounding, 4, {"loss": "poisson"}),
        (compounding, 1, {"scaling": {"target": "log"}}),
        (linear, 1, {"validation": {"order_by": "day", "folds": 2, "horizon": "P90D"}}),
    ],
    ids=["plain", "poisson", "log", "backtest"],
)
def test_growing_sales_are_forecast_without_bias_and_the_score_says_how_well(mean_of, shops, wish):
    done = train(sales(mean_of, shops=shops)[0], **wish)
    later, mean = sales(mean_of, range(DAYS, DAYS + 150), shops)
    predicted = done.predict(later)[:, 0]
    assert predicted.sum() / mean.sum() == pytest.approx(1, abs=0.015)
    error = np.mean((predicted - later["y"]) ** 2) ** 0.5
    assert done.report.card.metrics.validation.rmse == pytest.approx(error, rel=0.3)
    assert done.report.card.metrics.train.r2 > 0.9
    assert "trend" in codes(done)


@pytest.mark.slow
def test_the_networks_do_not_carry_a_jump_on_either():
    done = train(sales(lambda day, shop: 100 + 30 * (day > 250), range(500))[0])
    in_weeks = {"day": Cells("date", 1.6e9 + 86_400.0 * (500 + 7 * np.array([0, 20, 500]))), "x": np.zeros(3)}
    soon, *later = done.predict(in_weeks)[:, 0]
    assert soon == pytest.approx(130, abs=3)
    assert later == pytest.approx([soon, soon], rel=1e-5)
    assert "trend" not in codes(done)


@pytest.mark.slow
def test_the_trend_is_in_every_download_and_in_intervals_and_reasons(tmp_path):
    def with_second_target(days):
        columns, _ = sales(diverging, days, shops=4)
        return columns | {"z": sales(compounding, days, shops=4)[0]["y"]}

    done = train(with_second_target(range(DAYS)), target=["y", "z"])
    assert done.networks.encoding.trend.series is not None and len(done.networks.encoding.trend.slopes) == 2
    model = done.stored()
    later = with_second_target([-50, 300, DAYS + 100, DAYS + 400, DAYS + 9000])
    later["shop"][-5] = "new"
    later["day"].values[0] = np.nan
    predictor = Predictor(model)
    served = predictor.predict(table_of(later)).values
    np.testing.assert_allclose(served, done.predict(later), rtol=1e-5)
    raw = later | {"day": later["day"].values}
    for values in Downloads(model.read, tmp_path).run(raw).values():
        np.testing.assert_allclose(values, served, rtol=1e-5)
    np.testing.assert_allclose(predict_with_numpy(model.read("npz"), raw), served, rtol=1e-5)

    later = with_second_target(range(DAYS, DAYS + 150))
    table = table_of(later)
    values = predictor.predict(table).values
    lower, upper = model.intervals.bounds(model.encoding, table, values, model.intervals.margins(0.9))
    truth = np.column_stack([later["y"], later["z"]])
    assert np.mean((lower <= truth) & (truth <= upper), axis=0).min() > 0.85
    # The noise alone calls for a width of a tenth. The held-out period's bias adds to that.
    assert np.max((upper - lower).sum(axis=0) / truth.sum(axis=0)) < 0.2

    row = {name: cells.take(slice(-1, None)) for name, cells in table.items()}
    reasons = Explainer(predictor, model.background).explain(row, predictor.predict(row))
    np.testing.assert_allclose(reasons.base + reasons.contributions.sum(axis=0), values[-1], rtol=1e-5)
    assert reasons.contributions[0, 0] > 30, "This shop has grown by 77 since the middle of its history."


@pytest.mark.slow
def test_a_model_that_goes_on_keeps_the_trend_while_it_lasts():
    parent = train(sales(linear)[0]).stored()

    def bias(mean_of, days, **wish):
        done = train(sales(mean_of, days)[0], parent=parent, init_from="model", **wish)
        later, mean = sales(mean_of, range(days.stop, days.stop + 120))
        return done.predict(later).sum() / mean.sum() - 1, "trend" in codes(done)

    def ending(day, shop):
        return linear(day, shop) - 0.1 * np.maximum(day - DAYS, 0)

    assert bias(linear, range(DAYS + 250)) == (pytest.approx(0, abs=0.015), True)
    assert bias(linear, range(DAYS, DAYS + 60)) == (pytest.approx(0, abs=0.02), True)
    assert bias(ending, range(DAYS + 250)) == (pytest.approx(0, abs=0.02), False)
    low, is_followed = bias(linear, range(DAYS + 250), trend=False)
    assert low < -0.02 and not is_followed
