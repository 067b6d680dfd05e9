"""Explanations against exact Shapley values, and against a linear model's closed form."""

import math
from itertools import combinations

import numpy as np
import pytest

from bolddriver_answers.predictions import PredictionOptions
from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.serving.background import Background
from bolddriver_models.serving.explainer import Explainer
from bolddriver_models.serving.predictor import Predictor
from bolddriver_tables.table import Cells
from tests.models.data import cells_of, resolved, table_of
from tests.models.support import train

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def shop(rows, seed=0):
    """Each type of column, with effects that depend on each other."""
    random = np.random.default_rng(seed)
    price = random.lognormal(0, 1, rows)
    size = random.choice(["S", "M", "L"], rows)
    town = random.integers(0, 60, rows)
    mood = random.choice(["good", "bad"], rows)
    texts = cells_of([f"it was {word} on visit {row}" for row, word in enumerate(mood)])
    day = 1.6e9 + 86_400.0 * random.integers(0, 700, rows)
    pair = random.normal(size=(rows, 2))
    score = np.log(price) * (size == "S") + (town % 3 - 1) + (mood == "good") * pair[:, 0] + (mood == "bad")
    return {
        "price": np.where(random.random(rows) < 0.1, np.nan, price),
        "size": size,
        "town": np.char.add("t", town.astype(str)),
        "review": Cells("text", texts.values, texts.spellings),
        "day": Cells("date", day),
        "pair": pair,
        "constant": np.ones(rows),
        "y": np.where(score > 0.5, "yes", "no"),
    }


def explained(model, table, row, **options):
    predictor = Predictor(model)
    cells = {name: column.take(slice(row, row + 1)) for name, column in table.items()}
    predicted = predictor.predict(cells, PredictionOptions(**options))
    return predicted, Explainer(predictor, model.background).explain(cells, predicted)


def exact_shapley(predict, table, names, row, background):
    """By the definition, over every coalition, on raw cells."""
    coalitions = [each for size in range(len(names) + 1) for each in combinations(names, size)]
    mixed = {
        name: table[name].take(
            np.concatenate(
                [np.full_like(background, row) if name in each else background for each in coalitions]
            )
        )
        for name in names
    }
    worth = dict(
        zip(map(frozenset, coalitions), predict(mixed).reshape(len(coalitions), -1).mean(1), strict=True)
    )
    return [
        sum(
            (worth[others | {name}] - worth[others]) / len(names) / math.comb(len(names) - 1, len(others))
            for others in worth
            if name not in others
        )
        for name in names
    ]


@pytest.fixture(scope="module")
def model():
    columns = shop(120)
    inputs = [name for name in columns if name != "y"]
    model = train(columns, inputs=inputs, validation=None, network={"hidden": [16], "members": 2}).stored()
    assert model.encoding.statistics.text and len(model.encoding.statistics.means.pairs) > 1
    return model


@pytest.mark.parametrize(("threshold", "labels"), [(None, [0, 1]), (0.0, [1, 1])])
def test_they_are_the_exact_values_of_the_labels_probability(model, threshold, labels):
    """With so few training rows, all are the background."""
    table = table_of(shop(120))
    predictor = Predictor(model)
    chances = predictor.predict(table).values[:, 1]
    for row, label in zip([chances.argmin(), chances.argmax()], labels, strict=True):
        predicted, found = explained(model, table, row, threshold=threshold)

        def probability(table, label=label):
            return predictor.predict(table).values[:, label]

        exact = exact_shapley(probability, table, found.columns, row, np.arange(120))
        assert np.abs(exact).max() > 0.15
        assert found.contributions[:, 0] == pytest.approx(exact, abs=0.03)
        assert found.base == pytest.approx([probability(table).mean()], abs=1e-6)
        assert found.base + found.contributions.sum() == pytest.approx(predicted.values[:, label], abs=1e-9)


def test_an_input_that_the_model_ignores_gets_exactly_0(model):
    table = table_of(shop(4, seed=1) | {"constant": np.arange(4)})
    for row in range(4):
        contributions = explained(model, table, row)[1].record()["contributions"]
        assert [name for name, amount in contributions.items() if amount == 0] == ["constant"]


def skewed(rows, seed):
    random = np.random.default_rng(seed)
    numbers = {f"x{place}": random.lognormal(0, 0.1 * (1 + place), rows) for place in range(15)}
    numbers["rare"] = np.where(random.random(rows) < 0.03, 100.0, 0.0)
    return numbers | {"y": 1000 * sum(numbers.values()), "z": numbers["x0"] - numbers["x1"]}


def test_a_linear_model_gets_the_closed_form_for_each_target():
    columns = skewed(5000, 0)
    model = train(columns, target=["y", "z"], network={"hidden": []}, validation=None, epochs=3).stored()
    predictor = Predictor(model)
    names = predictor.columns
    training = np.column_stack([columns[name] for name in names])

    def predict(rows):
        return predictor.predict(table_of(dict(zip(names, rows.T, strict=True)))).values

    means = training.mean(axis=0)
    slopes = predict(means + np.eye(len(names))) - predict(means[None])
    typical = training.std(axis=0)[:, None] * np.abs(slopes)
    predicted, found = explained(model, table_of(columns), 0)
    closed_form = (training[0] - means)[:, None] * slopes
    assert np.all(np.abs(found.contributions - closed_form) < 0.003 * typical)
    values = predict(training)
    assert np.all(np.abs(found.base - values.mean(axis=0)) < 0.002 * values.std(axis=0))
    assert found.base + found.contributions.sum(axis=0) == pytest.approx(predicted.values[0], rel=0, abs=1e-6)


def test_the_background_stands_for_the_rows_by_their_weights():
    columns = skewed(3000, 0)
    encoding = prepare(resolved(columns).spec, table_of(columns)).encoding
    row_weights = np.where(columns["x0"] > 1, 9.0, 1.0)
    cells, weights = Background.choose(encoding, table_of(columns), row_weights)
    expected = np.average(columns["x0"], weights=row_weights)
    assert weights @ cells[:, 0] == pytest.approx(expected, abs=0.01 * columns["x0"].std())


@pytest.mark.parametrize("seed", range(3))
def test_the_background_is_spread_as_the_training_rows_are(seed):
    columns = skewed(3000, seed)
    encoding = prepare(resolved(columns).spec, table_of(columns)).encoding
    cells, weights = Background.choose(encoding, table_of(columns))
    assert len(weights) == 128
    assert weights.max() < 2 / 128
    for name, kept in zip(encoding.columns[:15], cells.T, strict=False):
        for share in (0.1, 0.5, 0.9):
            assert weights @ (kept < np.quantile(columns[name], share)) == pytest.approx(share, abs=0.07)
