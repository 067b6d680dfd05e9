"""Whether a table is split by time follows from how its target moves, and never from its rows' order."""

import numpy as np
import pytest

from bolddriver_models.validation.series import find_series
from bolddriver_tables.table import Cells
from tests.models.data import resolved, table_of


def dates(days):
    return Cells("date", 1.6e9 + 86_400.0 * np.asarray(days, float))


def names(numbers):
    return np.char.add("n", np.asarray(numbers).astype(str))


def in_order(columns, order):
    return {name: cells.take(order) for name, cells in table_of(columns).items()}


def series(random, level, count=400):
    days, x = np.arange(count), random.normal(size=count)
    return {"day": dates(days), "x": x, "y": level(days) + x + random.normal(size=count)}


def panel(random, shops, count, walk):
    shop, day = np.divmod(np.arange(shops * count), count)
    levels = walk * random.normal(size=(shops, count)).cumsum(axis=1) + 100 * random.normal(size=(shops, 1))
    return {"day": dates(day), "shop": names(shop), "y": levels.ravel() + random.normal(size=len(day))}


def customers(random, date="day", tenure=0.0, visits=1):
    day, own = np.repeat([random.integers(0, 900, 600), random.normal(size=600)], visits, axis=1)
    return {date: dates(day), "x": random.normal(size=len(day)), "y": own + tenure * day}


def events(random, drift):
    day = random.uniform(0, 365, 2000)
    scores = random.gumbel(size=(2000, 3)) + drift * np.outer(day / 365, [0, 0, 1])
    return {"day": dates(day), "x": random.normal(size=2000), "y": names(scores.argmax(axis=1))}


def months(random, step):
    month = np.arange(1800) % 6
    return {"day": dates(30 * month), "x": random.normal(size=1800), "y": random.normal(step * month)}


def behind_an_input(random):
    columns = series(random, lambda days: days / 100)
    return columns | {"y": columns["y"] + 15 * columns["x"]}


def swinging(random):
    shocks = random.normal(size=401)
    return series(random, lambda _: 4 * np.diff(shocks))


MOVING = {
    "trend": lambda random: series(random, lambda days: days / 150),
    "walk": lambda random: series(random, lambda days: random.normal(size=len(days)).cumsum()),
    "week": lambda random: series(random, lambda days: 4 * np.sin(days * 2 * np.pi / 7)),
    "swinging": swinging,
    "two years of months": lambda random: series(random, lambda days: days, count=24),
    "behind an input": behind_an_input,
    "shops that wander apart": lambda random: panel(random, 50, 40, walk=1),
    "many short series": lambda random: panel(random, 400, 5, walk=2),
    "classes": lambda random: events(random, drift=2),
    "a few months": lambda random: months(random, step=0.2),
}
STILL = {
    "series": lambda random: series(random, np.zeros_like),
    "heavy tails": lambda random: series(random, lambda days: random.standard_cauchy(len(days)) ** 2),
    "panel": lambda random: panel(random, 50, 40, walk=0),
    "many short series": lambda random: panel(random, 400, 5, walk=0),
    "customers": customers,
    "customers with many rows": lambda random: customers(random, visits=8),
    "classes": lambda random: events(random, drift=0),
    "a few months": lambda random: months(random, step=0),
}


def decisions(columns, random, **wish):
    """Gives the different outcomes for a table in date order, in reverse and shuffled."""
    date = next(cells for cells in table_of(columns).values() if cells.type == "date")
    rising = np.argsort(date.values, kind="stable")
    outcomes = set()
    for order in (rising, rising[::-1], random.permutation(rising)):
        spec, findings, _ = resolved(in_order(columns, order), **wish)
        outcomes.add((spec.validation.order_by, *(each.code for each in findings)))
    return outcomes


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", MOVING)
def test_a_target_that_moves_with_the_date_is_judged_on_the_latest_rows(kind, seed):
    random = np.random.default_rng(seed)
    assert decisions(MOVING[kind](random), random) == {("day", "time_order")}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", STILL)
def test_a_table_that_merely_has_a_date_gets_random_folds(kind, seed):
    random = np.random.default_rng(seed)
    assert decisions(STILL[kind](random), random) == {(None,)}


@pytest.mark.parametrize("left_out", ["day", "shop"])
def test_the_inputs_have_no_say(left_out):
    random = np.random.default_rng(0)
    columns = panel(random, 50, 40, walk=1)
    assert decisions(columns, random, ignore=[left_out]) == {("day", "time_order")}


@pytest.mark.parametrize("date", ["first_order", "DateOfBirth", "hired_on", "signup_date", "member since"])
def test_tenure_is_no_trend(date):
    random = np.random.default_rng(0)
    assert decisions(customers(random, date, tenure=0.01), random) == {(None, "milestone_date")}


@pytest.mark.parametrize("only_closed", [True, False])
def test_the_start_of_cases_that_must_have_closed_is_no_time_to_split_by(only_closed):
    random = np.random.default_rng(0)
    start, length = random.uniform(-2000, 1000, 9000), random.exponential(400, 9000)
    if only_closed:  # Long cases cost more, and of the latest only the short ones are in the table.
        kept, y = np.abs(start + length - 500) < 500, length
    else:  # The cost differs from week to week, which the day of closing blurs.
        kept, y = start > 0, random.normal(size=1000)[start.astype(int) // 7]
    columns = in_order({"day": dates(start // 1), "closed": dates((start + length) // 1), "y": y}, kept)
    assert decisions(columns, random) == {(None, "milestone_date") if only_closed else ("day", "time_order")}


def test_a_daily_count_is_a_series_whatever_its_date_is_called():
    random = np.random.default_rng(0)
    columns = MOVING["trend"](random)
    columns["signup_date"] = columns.pop("day")
    assert decisions(columns, random) == {("signup_date", "time_order")}


def test_of_two_dates_the_one_that_the_target_moves_with_is_chosen():
    random = np.random.default_rng(0)
    columns = {"due": dates(random.integers(0, 400, 400))} | MOVING["walk"](random)
    assert decisions(columns, random) == {("day", "time_order")}


def test_any_of_several_targets_may_move():
    random = np.random.default_rng(0)
    columns = STILL["series"](random) | {"z": random.normal(size=400).cumsum()}
    assert decisions(columns, random, target=["y", "z"]) == {("day", "time_order")}


def test_rows_of_weight_0_have_no_say():
    random = np.random.default_rng(0)
    columns = series(random, lambda days: 50.0 * (days >= 300)) | {"weight": np.arange(400) < 300}
    assert resolved(columns, row_weights="weight").spec.validation.order_by is None
    assert resolved(columns).spec.validation.order_by == "day"


def test_a_series_is_named_by_the_columns_that_make_a_row_unique_with_its_date():
    random = np.random.default_rng(0)
    day, shop, item = (each.ravel() for each in np.indices((30, 6, 20)))
    table = table_of(
        {
            "visitors": random.integers(0, 900, len(day)),
            "region": names(shop // 3),
            "weather": names(random.integers(0, 4, len(day))),
            "shop": names(shop),
            "item": item,
        }
    )
    assert find_series(day, table) == ["shop", "item"]
    assert find_series(np.arange(len(day)), table) == []
    assert find_series(random.integers(0, 900, len(day)), table) == []
