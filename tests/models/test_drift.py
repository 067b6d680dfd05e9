"""Drift flags the columns that were changed, says how, and leaves ordinary rows alone."""

import numpy as np
import pytest
from scipy import stats

from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.serving.drift import compare
from bolddriver_models.serving.histograms import Histograms
from bolddriver_models.serving.reference import pack_histograms
from bolddriver_models.serving.shares import Samples
from bolddriver_tables.table import Cells
from tests.models.data import cells_of, resolved, table_of
from tests.models.populations import KINDS, SHIFTS, categories, draw, drift_test, share_flagged
from tests.models.test_profiles import customers

ENGLISH = ["the", "a", "good", "bad", "very", "food", "was", "slow", "and", "not"]
GERMAN = ["das", "e", "sehr", "gut", "oder", "kalt", "war", "nach", "und", "nie"]


def reviews(rows, random, words=ENGLISH, longest=20):
    texts = [" ".join(random.choice(words, random.integers(3, longest))) for _ in range(rows)]
    cells = cells_of(texts)
    return Cells("text", cells.values, cells.spellings)


def incomes(rows, random, refusing=0.1):
    refuses = random.random(rows) < refusing
    words = cells_of(np.where(refuses, "refused", ""))
    return Cells("number", np.where(refuses, np.nan, random.uniform(1, 9, rows)), words=words)


def table(rows, seed, since=0):
    random = np.random.default_rng([seed, 1])
    return customers(rows, seed, since) | {
        "year": random.integers(2015, 2020, rows),
        "Region": random.choice([f"R{number}" for number in range(100)], rows),
        "referrer": np.where(random.random(rows) < 0.7, "", random.zipf(1.2, rows).astype(str)),
        "review": reviews(rows, random),
        "income": incomes(rows, random),
        "vector": random.normal(3, 1, (rows, 4)),
    }


@pytest.fixture(scope="module")
def drift():
    columns = table(3000, 0)
    data = prepare(resolved(columns).spec, table_of(columns))
    assert set(data.encoding.columns) == columns.keys() - {"y"}
    histograms = Histograms.model_validate_json(pack_histograms(data))
    return lambda columns, batch=10**6: compare(
        data.encoding, histograms, [*data.encoding.chunks(table_of(columns), batch)]
    )


def flagged(columns):
    return {each.name: each.detail for each in columns if each.drifted}


def test_ordinary_and_later_rows_are_seldom_flagged_however_many_they_are(drift):
    tables = [table(rows, seed, since=seed % 3) for seed in range(1, 16) for rows in (1, 10, 80, 600)]
    assert sum(bool(flagged(drift(each))) for each in tables) <= 3
    assert flagged(drift(table(3000, 0))) == {}
    assert max(each.score for each in drift(table(3000, 1))) < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("training_rows", [300, 3000])
def test_at_most_one_unchanged_batch_in_fifty_is_flagged_for_any_kind_of_column(training_rows):
    sizes = [30, 300, 3000]
    kinds = enumerate(KINDS.values())
    shares = np.array([share_flagged({"x": kind}, training_rows, sizes, 15, seed=n) for n, kind in kinds])
    assert shares.mean(axis=0).max() <= 0.02
    # Each kind has only 15 models, and one whose training rows were unusual flags all three of its batches.
    assert shares.mean(axis=1).max() < 0.1


@pytest.mark.slow
def test_that_holds_for_a_table_with_every_kind_of_column_and_for_large_batches():
    assert share_flagged(KINDS, 1000, [30, 100, 300, 1000], 25).mean() <= 0.02
    quick = {name: kind for name, kind in KINDS.items() if name != "text"}
    assert share_flagged(quick, 1000, [100_000], 8)[0] <= 1 / 8


def test_another_draw_from_300_shops_has_not_drifted():
    shops, random = {"shop": categories(300)}, np.random.default_rng(0)
    drifted = drift_test(draw(shops, random, 2000))
    assert sum(bool(drifted(draw(shops, random, 1000))) for _ in range(100)) <= 2


@pytest.mark.parametrize("change", SHIFTS)
def test_a_real_change_is_flagged(change):
    before, later = SHIFTS[change]
    assert share_flagged({"x": before}, 3000, [1000], 5, {"x": later}) == [1]


def test_a_small_change_is_not_flagged_however_sure_it_is(drift):
    columns = table(20_000, 1)
    assert flagged(drift(columns | {"balance": columns["balance"] + 50})) == {}


@pytest.mark.parametrize("column", ["tenure", "charges", "balance", "age", "year", "pixels"])
def test_a_factor_of_1_3_is_flagged(drift, column):
    columns = table(4000, 1)
    found = drift(columns | {column: columns[column] * 1.3})
    assert list(flagged(found)) == [column] == [found[0].name]
    assert "typically 1.3 times larger" in found[0].detail


RANDOM = np.random.default_rng(5)


@pytest.mark.parametrize(
    ("column", "cells", "said"),
    [
        ("plan", ["max"] * 400, "100% of the values are 'max', against 3"),
        ("plan", ["basic", "plus", "max"] * 120 + ["Gold"] * 40, "Training never saw 'Gold'"),
        ("plan", ["basic", "plus", "max"] * 120 + [""] * 40, "10% of the rows have a gap, against 0%"),
        ("Region", ["r7"] * 400, "100% of the values are 'R7'"),
        ("Region", [f"R{number}" for number in range(50)] * 8, "The mix of categories has changed"),
        ("town", ["t40"] * 400, "100% of the values are 't40'"),
        ("age", RANDOM.integers(18, 90, 400), "0% of the rows have a gap, against 29%"),
        ("tenure", [0] * 400, "100% of the values are exactly 0"),
        ("balance", RANDOM.normal(-400, 500, 400), "of the values are below"),
        ("joined", Cells("date", np.zeros(400)), "100% of the dates are before 2017-07"),
        ("income", incomes(400, RANDOM, refusing=0.5), "of the rows say 'refused'"),
        ("review", reviews(400, RANDOM, longest=40), "The texts' lengths are typically"),
        ("review", reviews(400, RANDOM, GERMAN), "100% of the texts' shares of common words are below 100%"),
        ("vector", RANDOM.normal([3, 3, 4, 3], 1, (400, 4)), "Element 2 has changed."),
    ],
)
def test_the_detail_says_what_has_changed(drift, column, cells, said):
    columns = table(400, 1) | {column: cells}
    found = drift(columns)
    assert list(flagged(found)) == [column]
    assert said in found[0].detail
    assert found[0].score > 0.1
    assert flagged(drift(columns, batch=70)) == flagged(found)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_columns_without_variety_or_with_extreme_values_are_compared_too():
    def odd(value):
        return {
            "empty": np.full(200, np.nan if value == 1 else value),
            "constant": np.full(200, value),
            "huge": np.linspace(-1e300, 1e300, 200) if value == 1 else np.zeros(200),
            "blank": ["" if value == 1 else "now"] * 200,
            "y": np.linspace(0, 1, 200),
        }

    data = prepare(resolved(odd(1), inputs=["empty", "constant", "huge", "blank"]).spec, table_of(odd(1)))
    histograms = Histograms.model_validate_json(pack_histograms(data))
    assert flagged(compare(data.encoding, histograms, [table_of(odd(1))])) == {}
    assert len(flagged(compare(data.encoding, histograms, [table_of(odd(2))]))) == 4


def test_numbers_that_went_through_float32_are_the_same(drift):
    columns = table(3000, 0)
    assert flagged(drift(columns | {"charges": columns["charges"].astype(np.float32)})) == {}


@pytest.mark.quick
def test_the_index_and_its_chance_are_the_textbook_ones():
    before, now = np.array([5000, 3000, 2000]), np.array([4800, 3100, 2100])
    stability = Samples(before, now).stability()
    old, new = before / 10_000, now / 10_000
    assert stability.score + 2 * 2 / 10_000 == pytest.approx(
        np.sum((new - old) * np.log(new / old)), rel=1e-3
    )
    assert stability.p_value == pytest.approx(stats.chi2_contingency([before, now], lambda_=0).pvalue)
