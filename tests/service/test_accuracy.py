"""The default model's accuracy, measured against scikit-learn's histogram boosting.

Each table is split in two. The service and the boosting learn from the first part, with only the target and
the task given, and the ratio of their errors on the second part must stay under the table's bound. Each
made-up table is hard in one way, so that it fails when the part of the recipe that meets it is broken.

These tests guard against damage. To tune the recipe, use `benchmarks/tabular.py` on real tables.
"""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from pandas.tseries.holiday import USFederalHolidayCalendar
from scipy.special import expit
from sklearn import datasets
from threadpoolctl import threadpool_limits

from benchmarks.peers import boosting, score_peer

pytestmark = pytest.mark.slow

TEST_ROWS = 3000


def bundled(load, random):
    frame = load(as_frame=True).frame.rename(columns={"target": "y"}).sample(frac=1, random_state=random)
    return split(frame, len(frame) * 2 // 3)


def split(frame, training_rows):
    return frame[:training_rows], frame[training_rows:]


def normal_columns(random, training_rows, count):
    return pd.DataFrame(random.normal(size=(training_rows + TEST_ROWS, count))).add_prefix("x")


def with_noise(random, signal, spread):
    return signal + spread * random.normal(size=len(signal))


def draw_classes(random, logits):
    return np.where(random.random(len(logits)) < expit(logits), "yes", "no")


def text(random):
    """Each of 400 words moves the odds a little, and a review has twelve of them."""
    words = np.array(["".join(random.choice(list("abcdefghiklmnoprstu"), 6)) for _ in range(400)])
    effects = random.normal(size=len(words))
    frame = normal_columns(random, 2000, 1)
    chosen = random.integers(len(words), size=(len(frame), 12))
    frame["review"] = [" ".join(row) for row in words[chosen]]
    return split(frame.assign(y=draw_classes(random, effects[chosen].sum(axis=1))), 2000)


def thousands_of_categories(random):
    """Each of 2,000 shops has its own level, and about three training rows to show it."""
    frame = normal_columns(random, 6000, 2)
    shops = random.integers(2000, size=len(frame))
    frame["shop"] = [f"shop {each}" for each in shops]
    return split(frame.assign(y=with_noise(random, random.normal(size=2000)[shops] + frame.x0, 0.5)), 6000)


def useless_columns(random):
    frame = normal_columns(random, 600, 100)
    signal = np.sin(2 * frame.x0) + frame.x1 + np.abs(frame.x2)
    return split(frame.assign(y=with_noise(random, signal, 0.3)), 600)


def heavy_tails(random):
    """The inputs span many powers of ten, and a few training targets are a hundred times too large."""
    frame = normal_columns(random, 2000, 4)
    y = with_noise(random, 10 + frame.x0 + frame.x1 * frame.x2, 0.5)
    y[:4] *= 100
    return split(np.exp(2 * frame).assign(y=y), 2000)


def time_order(random):
    """A weekly cycle on a level that wanders. The test rows are the days after the training rows."""
    frame = normal_columns(random, 3000, 2)[:3600]
    days = np.arange(len(frame)) // 10
    level = np.cumsum(0.02 * random.normal(size=360))[days] + 2 * (days > 260)
    frame["day"] = (pd.Timestamp("2020-01-06") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")
    return split(frame.assign(y=with_noise(random, level + 2 * (days % 7 > 4) + frame.x0, 0.5)), 3000)


def lagged_counts(random):
    """Eight years of a station's daily riders, from those of twenty stations two weeks before. The lags tell
    nothing of the holidays, which make up most of a plain model's error. The test rows are random days.
    """
    days = pd.date_range("2008-01-07", periods=2920 + 14)
    holidays = USFederalHolidayCalendar().holidays(days[0], days[-1])
    is_off = ((days.day_of_week > 4) | days.isin(holidays))[:, None]
    common = np.linspace(0, 0.2, len(days)) + 0.03 * random.normal(size=len(days))
    logarithms = common[:, None] + 0.02 * random.normal(size=(len(days), 20))
    riders = random.uniform(1, 8, 20) * (1 - is_off * random.uniform(0.5, 0.8, 20)) * np.exp(logarithms)
    frame = pd.DataFrame(riders[:-14]).add_prefix("station")
    frame = frame.assign(day=days[14:].strftime("%Y-%m-%d"), y=riders[14:, 0])
    return split(frame.sample(frac=1, random_state=random), 2300)


def rare_class(random):
    frame = normal_columns(random, 3000, 6)
    return split(frame.assign(y=draw_classes(random, frame.x0 + frame.x1 * frame.x2 - 4)), 3000)


def steps(random):
    """The target jumps up and down along each input, which suits trees and not a plain network."""
    frame = normal_columns(random, 2000, 4)
    signal = (np.floor(2 * frame) % 2).sum(axis=1)
    return split(frame.assign(y=with_noise(random, signal, 0.5)), 2000)


def gaps(random):
    """A third of the cells are empty, and whether one is empty says much about the target."""
    frame = normal_columns(random, 1500, 5)
    frame = frame.mask(random.random(frame.shape) < 1 / 3)
    logits = 2 * frame.x0.fillna(0) + 3 * frame.x1.isna() - 1
    return split(frame.assign(y=draw_classes(random, logits)), 1500)


def interactions(random):
    """There is little noise, so the error shows how well the networks were optimised."""
    frame = normal_columns(random, 2000, 5)
    signal = frame.x0 * frame.x1 + np.sin(frame.x2 + frame.x3)
    return split(frame.assign(y=with_noise(random, signal, 0.1)), 2000)


# The table, its task, and the bound on our error over the boosting's. Each bound lies above the worst ratio
# that four seeds gave, by about as much as those seeds differed or more.
TABLES = {
    "breast_cancer": (partial(bundled, datasets.load_breast_cancer), "classification", 0.9),
    "digits": (partial(bundled, datasets.load_digits), "classification", 0.8),
    "diabetes": (partial(bundled, datasets.load_diabetes), "regression", 1.03),
    "text": (text, "classification", 1.0),
    "thousands_of_categories": (thousands_of_categories, "regression", 1.07),
    "useless_columns": (useless_columns, "regression", 0.85),
    "heavy_tails": (heavy_tails, "regression", 0.08),
    "time_order": (time_order, "regression", 1.07),
    "lagged_counts": (lagged_counts, "regression", 0.75),
    "rare_class": (rare_class, "classification", 0.9),
    "steps": (steps, "regression", 1.35),
    "gaps": (gaps, "classification", 0.88),
    "interactions": (interactions, "regression", 0.55),
}


def error_over_boosting(service, name, seed=0, **spec):
    draw, task, _ = TABLES[name]
    train, test = draw(np.random.default_rng(seed))
    dataset = service.upload(train.to_csv(index=False))
    model_id = service.train(dataset_id=dataset["id"], target="y", task=task, seed=seed, **spec)["model_id"]
    scores = service.evaluate(model_id, service.upload(test.to_csv(index=False), model_id=model_id)["id"])
    assert scores["rows"] == len(test)

    texts, dates = (train.columns.intersection([column]) for column in ("review", "day"))
    # The boosting's threads wait for each other, which is very slow while other tests hold the cores.
    with threadpool_limits(1):
        peer_error, _ = score_peer(boosting, train, test, "y", task, texts=texts, dates=dates)
    return scores["log_loss" if task == "classification" else "rmse"] / peer_error


@pytest.mark.parametrize("name", TABLES)
def test_the_default_model_keeps_its_accuracy(service, name):
    *_, bound = TABLES[name]
    assert error_over_boosting(service, name) < bound
