"""Counts, ratings and class codes are told apart by their values alone."""

from collections import Counter

import numpy as np
import pytest

from bolddriver_models.encoding.whole_numbers import meaning_of

DRAWS = 100


def shares(*weights, start=0):
    return lambda random, rows: start + random.choice(len(weights), rows, p=np.divide(weights, sum(weights)))


def poisson(mean):
    return lambda random, rows: random.poisson(mean, rows)


def claims(random, rows):
    return np.minimum(random.poisson(np.exp(random.normal(-1, 0.7, rows))), 4)


COUNTS = {
    **{f"poisson {mean}": poisson(mean) for mean in (0.3, 1, 2, 4, 8)},
    "mostly zeros, then a hill": lambda random, rows: random.poisson(5, rows) * (random.random(rows) < 0.3),
    "geometric": lambda random, rows: random.negative_binomial(1, 0.5, rows),
    "negative binomial": lambda random, rows: random.negative_binomial(0.3, 0.4, rows),
    "from one": lambda random, rows: 1 + random.poisson(2, rows),
    "capped at four": claims,
}
RATINGS = {
    "low": shares(60, 25, 10, 4, 1, start=1),
    "high": shares(1, 4, 10, 25, 60, start=1),
    "loved or hated": shares(15, 5, 8, 20, 52, start=1),
    "level": shares(1, 1, 1, 1, 1, start=1),
    "from zero": shares(1, 4, 10, 25, 60),
    "around zero": shares(1, 4, 9, 4, 1, start=-2),
    "out of ten": lambda random, rows: np.clip(random.normal(6, 1.8, rows).round(), 1, 10).astype(int),
}
CODES = {
    "0 or 1": shares(99, 1),
    "three": shares(1, 1, 1),
    "digits": shares(*[1] * 10),
    "twenty": shares(*[1] * 20),
    "unbalanced": shares(7, 2, 1),
    "jagged, with a rare last one": shares(50, 2, 30, 1, 16, 0.5),
    "far apart": lambda random, rows: np.array([10, 20, 30, 99])[shares(70, 20, 9, 1)(random, rows)],
}
SORTED_BY_SIZE = {"four": shares(55, 25, 12, 8), "zipf": shares(*1 / np.arange(1, 9))}


def meanings(draw, rows):
    random = np.random.default_rng(rows)
    samples = (np.unique(draw(random, rows), return_counts=True) for _ in range(DRAWS))
    return Counter(meaning_of(dict(zip(*(each.tolist() for each in pair), strict=True))) for pair in samples)


@pytest.mark.parametrize(("rows", "least_share"), [(500, 0.9), (5000, 0.99)])
@pytest.mark.parametrize(("meaning", "draws"), [("count", COUNTS), ("rating", RATINGS), ("code", CODES)])
def test_made_up_targets(meaning, draws, rows, least_share):
    found = {name: meanings(draw, rows) for name, draw in draws.items()}
    assert not {name: each for name, each in found.items() if each[meaning] < least_share * DRAWS}


@pytest.mark.parametrize("name", SORTED_BY_SIZE)
def test_classes_that_are_numbered_by_their_size_end_too_abruptly_for_a_count(name):
    assert not meanings(SORTED_BY_SIZE[name], 2000)["count"]


@pytest.mark.parametrize("rows", [40, 100])
def test_a_few_rows_of_digits_or_ratings_make_no_count_by_chance(rows):
    for draw in (CODES["digits"], CODES["twenty"], RATINGS["low"], RATINGS["high"]):
        assert meanings(draw, rows)["count"] <= 1


@pytest.mark.parametrize(
    ("rows_by_value", "meaning"),
    [
        ({0: 486, 1: 167, 2: 20, 3: 16, 4: 15, 5: 4, 8: 4}, "count"),
        ({0: 9940, 1: 2366, 2: 13, 8: 2}, "count"),
        ({0: 23155, 1: 1419, 2: 281, 3: 76, 4: 36, 5: 13, 6: 8, 25: 1, 10**15: 1}, "count"),
        ({3: 11, 4: 112, 5: 1162, 6: 1789, 7: 697, 8: 142, 9: 5}, "rating"),
        ({1: 195, 2: 58, 3: 65}, "code"),
        ({3: 3, 4: 164, 5: 3, 6: 65, 8: 83}, "code"),
    ],
)
def test_ragged_targets(rows_by_value, meaning):
    assert meaning_of(rows_by_value) == meaning
