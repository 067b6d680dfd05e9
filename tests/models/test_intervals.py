"""Intervals around made-up predictions, whose errors have a known distribution."""

import numpy as np
import pytest
from scipy import stats

from bolddriver_models.core.errors import SpecError
from bolddriver_models.encoding.categories import CategoryCode
from bolddriver_models.encoding.columns import COLUMN_CODES
from bolddriver_models.encoding.columns.date import PERIODS
from bolddriver_models.encoding.constants import CONSTANTS
from bolddriver_models.encoding.encoding import Encoding
from bolddriver_models.encoding.targets import TargetCode
from bolddriver_models.evaluation.intervals import Intervals
from bolddriver_models.evaluation.judged import JudgedRows
from bolddriver_models.validation.holdout import LabelledRows
from bolddriver_tables.table import Cells
from tests.models.data import table_of

NEW_ROWS = 20_000
HOUR = 3600


def inputs(random, rows):
    return {
        "x": random.uniform(-1, 1, rows),
        "gappy": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)),
        "shop": random.choice([*"abcdefgh"], rows),
        "when": Cells("date", random.uniform(0, 90 * PERIODS["day"], rows)),
        "array": random.normal(size=(rows, 2, 3)),
    }


def encoding_of(table, truth, is_log):
    own = {
        "shop": {
            "category": CategoryCode(ranks={shop: 1 + n for n, shop in enumerate("abcdefgh")}, one_hot=8)
        },
        "when": {"periods": (PERIODS["day"], PERIODS["week"])},
        "array": {"shape": [2, 3]},
    }
    codes = [
        COLUMN_CODES[cells.type](column=name, name=name, **own.get(name, {})) for name, cells in table.items()
    ]
    target = TargetCode(
        columns=["y"],
        outputs=1,
        guess=[0],
        never_negative=[truth.min() >= 0],
        log_floor=[1e-9] if is_log else [],
    )
    return Encoding(inputs=codes, scaling="robust", target=target, constants=CONSTANTS)


class Tried:
    """`world` gives the predictions and the targets for the held-out rows, and then for new ones."""

    def __init__(self, world, rows=6000, level=0.9, seed=0, is_log=False):
        random = np.random.default_rng(seed)
        known = inputs(random, rows)
        predicted, truth = (each[:, None].astype(float) for each in world(known, random))
        encoding = encoding_of(table_of(known), truth, is_log)
        held_out = JudgedRows.of(encoding.target, truth, predicted)
        self.intervals = Intervals.fit(
            encoding, LabelledRows(table_of(known), truth, held_out.rows), held_out, None
        )

        self.inputs = inputs(random, NEW_ROWS)
        self.value, truth = world(self.inputs, random)
        bounds = self.intervals.bounds(
            encoding, table_of(self.inputs), self.value[:, None], self.intervals.margins(level)
        )
        self.lower, self.upper = np.squeeze(bounds)
        self.is_within = (self.lower <= truth) & (truth <= self.upper)
        assert np.all((self.lower <= self.value) & (self.value <= self.upper))

    def coverage_by_quarter(self):
        return [self.is_within[rows].mean() for rows in np.array_split(self.value.argsort(), 4)]


def even_noise(columns, random):
    return columns["x"], columns["x"] + random.normal(size=len(columns["x"]))


NOISY_ROWS = {
    "a category": lambda columns: columns["shop"] == "c",
    "a gap": lambda columns: np.isnan(columns["gappy"]),
    "a number": lambda columns: columns["gappy"] > 0,
    "the hour": lambda columns: columns["when"].values % PERIODS["day"] > 12 * HOUR,
    "an element": lambda columns: columns["array"][:, 1, 2] > 0,
    "the prediction": lambda columns: columns["x"] > 0,
}


@pytest.mark.parametrize("cause", NOISY_ROWS)
def test_an_interval_is_as_wide_as_the_noise(cause):
    def world(columns, random):
        return columns["x"], random.normal(columns["x"], np.where(NOISY_ROWS[cause](columns), 5, 0.5))

    tried = Tried(world)
    is_noisy = NOISY_ROWS[cause](tried.inputs)
    for rows, noise in ((is_noisy, 5), (~is_noisy, 0.5)):
        assert tried.is_within[rows].mean() == pytest.approx(0.9, abs=0.04)
        assert np.median((tried.upper - tried.lower)[rows]) == pytest.approx(
            2 * stats.norm.ppf(0.95) * noise, rel=0.15
        )


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_even_noise_gets_its_own_quantiles(level):
    tried = Tried(even_noise, level=level)
    assert tried.is_within.mean() == pytest.approx(level, abs=0.015)
    assert np.mean(tried.upper - tried.value) == pytest.approx(stats.norm.ppf((1 + level) / 2), rel=0.06)


def test_skewed_errors_get_a_skewed_interval():
    tried = Tried(
        lambda columns, random: (columns["x"], columns["x"] - 1 + random.exponential(size=len(columns["x"])))
    )
    found = [np.mean(bound - tried.value) for bound in (tried.lower, tried.upper)]
    assert found == pytest.approx(stats.expon.ppf([0.05, 0.95]) - 1, rel=0.06)


def test_a_log_target_gets_ratios():
    tried = Tried(
        lambda columns, random: (np.exp(9 * columns["x"]), random.lognormal(9 * columns["x"], 0.5)),
        is_log=True,
    )
    found = [np.median(bound / tried.value) for bound in (tried.lower, tried.upper)]
    assert found == pytest.approx(stats.lognorm(0.5).ppf([0.05, 0.95]), rel=0.06)


def counts(columns, random):
    mean = np.exp(3 * columns["x"] + 1)
    return mean, random.poisson(mean)


def claims(columns, random):
    chance = 0.2 + 0.1 * columns["x"]
    return 100 * chance, (random.random(len(chance)) < chance) * random.exponential(100, len(chance))


@pytest.mark.parametrize("world", [counts, claims])
def test_zeros_are_covered_without_going_below_them(world):
    tried = Tried(world)
    assert tried.coverage_by_quarter() == pytest.approx([0.9] * 4, abs=0.03)
    assert np.all(tried.lower[tried.value < np.median(tried.value) / 2] == 0)
    assert tried.lower.min() == 0
    assert (tried.lower.max() > 30) == (world is counts)


def test_the_fewest_rows_reach_the_level_on_average():
    coverage = [Tried(even_noise, rows=19, seed=seed).is_within.mean() for seed in range(40)]
    assert np.mean(coverage) == pytest.approx(0.9, abs=0.03)
    for rows, highest in ((18, 0.8947), (1, 0)):
        with pytest.raises(SpecError, match=f"takes 19 held-out rows.*up to {highest}"):
            Tried(even_noise, rows=rows)


def test_a_perfect_model_gets_no_width():
    tried = Tried(lambda columns, _: (columns["x"], columns["x"]), rows=100)
    assert np.all(tried.lower == tried.upper)


def test_a_level_of_next_to_nothing_ends_at_the_value():
    tried = Tried(claims, level=1e-300)
    assert np.mean(tried.upper == tried.value) > 0.99


def test_a_large_table_is_sampled():
    tried = Tried(even_noise, rows=50_000)
    assert tried.intervals.scores.shape == (1, 20_000)
    assert tried.is_within.mean() == pytest.approx(0.9, abs=0.01)
