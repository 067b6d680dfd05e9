"""A model knows the entities and the rows that it has seen, and predicts new ones by its networks alone."""

import numpy as np
import pytest

from bolddriver_models.serving.predictor import Predictor
from bolddriver_tables.table import Cells
from tests.models.data import customers, table_of
from tests.models.standalone import Downloads, predict_with_numpy
from tests.models.support import train
from tests.models.test_downloads import raw


def predicted(model, columns):
    return Predictor(model).predict(table_of(columns)).values


def take(columns, rows):
    return {name: cells.take(rows) for name, cells in table_of(columns).items()}


def copied_rows(seed=0):
    """Each row occurs up to three times. It has a number with gaps, a category, a date and an array."""
    random = np.random.default_rng(seed)
    distinct = {
        "size": np.where(random.random(150) < 0.1, np.nan, random.normal(size=150)),
        "kind": random.choice(["oak", "elm", ""], 150),
        "born": Cells("date", 86400.0 * random.integers(9000, size=150)),
        "pair": random.integers(-3, 3, (150, 2)),
        "y": random.normal(size=150),
    }
    return take(distinct, np.repeat(np.arange(150), random.integers(1, 4, 150)))


@pytest.mark.parametrize("ids", ["words", "text", "account"])
def test_known_entities_keep_their_price_and_new_ones_are_predicted_as_with_group_by(ids):
    columns, _ = customers(target="price", ids=ids)
    new, _ = customers(target="price", ids=ids, seed=1)
    default, grouped = (train(columns, epochs=3, validation=way) for way in ({}, {"group_by": "customer"}))
    np.testing.assert_allclose(predicted(default.stored(), columns)[:, 0], columns["y"], rtol=0.01)
    np.testing.assert_allclose(predicted(default.stored(), new), predicted(grouped.stored(), new), rtol=1e-6)
    metrics = default.report.result.metrics
    assert metrics.validation == grouped.report.result.metrics.validation
    assert metrics.train.rmse < 0.01 * metrics.validation.rmse
    assert {each.code for each in default.report.findings} & {"lookup", "leak"} == {"lookup"}


@pytest.mark.parametrize("fields", [{}, {"network": {"type": "mlp"}}], ids=str)
def test_a_price_list_needs_no_other_column(fields):
    columns, _ = customers(target="price")
    prices = {name: columns[name] for name in ("customer", "y")}
    model = train(prices, epochs=3, **fields).stored()
    np.testing.assert_allclose(predicted(model, prices)[:, 0], prices["y"], rtol=0.01)


def test_a_known_row_gets_a_weighted_mean_of_its_targets_and_the_networks():
    columns, who = customers(target="noisy")
    weights = columns["weight"] = np.random.default_rng(0).uniform(0.5, 2, len(who))
    done = train(columns, epochs=3, row_weights="weight")
    model, weights = done.stored(), weights / weights.mean()
    prior = model.encoding.lookup.prior_rows
    sums, counts = np.bincount(who, weights * columns["y"])[who], np.bincount(who, weights)[who]
    expected = (sums + prior * done.predict(columns)[:, 0]) / (counts + prior)
    np.testing.assert_allclose(predicted(model, columns)[:, 0], expected, atol=1e-5)


def test_copies_are_known_and_change_neither_the_score_nor_new_rows():
    columns, new = copied_rows(), copied_rows(seed=1)
    default, plain = (train(columns, epochs=3, lookup=each) for each in (None, False))
    assert default.report.result.metrics.validation == plain.report.result.metrics.validation
    assert default.report.result.metrics.validation.rmse > 0.9
    np.testing.assert_allclose(predicted(default.stored(), columns)[:, 0], columns["y"].values, atol=0.01)
    np.testing.assert_array_equal(predicted(default.stored(), new), predicted(plain.stored(), new))
    assert (
        train(take(columns, np.unique(columns["y"].values, return_index=True)[1]), epochs=3)
        .stored()
        .encoding.lookup
        is None
    )


def test_the_target_of_a_single_row_is_kept_only_if_rows_come_in_pairs():
    random = np.random.default_rng(0)
    for rows_of_the_others, are_kept in ((4, False), (2, True)):
        who = np.repeat(np.arange(300), np.where(np.arange(300) < 20, 1, rows_of_the_others))
        prices = random.normal(size=300)[who]
        columns = {
            "customer": np.char.add("C", who.astype(str)),
            "x": random.normal(size=len(who)),
            "y": prices,
        }
        done = train(columns, epochs=3)
        assert len(done.stored().encoding.lookup.keys) == (300 if are_kept else 280)
        expected = np.where(are_kept | (who >= 20), prices, done.predict(columns)[:, 0])
        np.testing.assert_allclose(predicted(done.stored(), columns)[:, 0], expected, atol=0.01)


def test_a_model_that_goes_on_learns_new_prices_and_keeps_the_others():
    columns, who = customers(target="price")
    parent = train(columns, epochs=3).stored()
    is_raised = who < 60
    prices = np.where(is_raised, 2 * columns["y"], columns["y"])
    child = train(take(columns | {"y": prices}, is_raised), epochs=3, parent=parent, init_from="mdl").stored()
    np.testing.assert_allclose(predicted(child, columns)[:, 0], prices, rtol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["rows", "text", "account"])
def test_every_download_knows_them_too(kind, tmp_path):
    known, new = (
        copied_rows(seed) if kind == "rows" else customers(ids=kind, seed=seed)[0] for seed in (0, 1)
    )
    model = train(known, epochs=3).stored()
    assert model.encoding.lookup
    downloads = Downloads(model.read, tmp_path)
    for columns in (known, new):
        cells = {name: raw(each) for name, each in columns.items()}
        outputs = downloads.run(cells) | {"npz": predict_with_numpy(model.read("npz"), cells)}
        if not downloads.metadata["onnx"]["needs_float64"]:
            outputs["float32"] = downloads.predict_from_tensors(cells)
        for name, values in outputs.items():
            np.testing.assert_allclose(values, predicted(model, columns), atol=1e-4, err_msg=name)
