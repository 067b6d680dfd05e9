"""Target statistics count each row by its weight."""

import numpy as np
import pytest

from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.encoding.statistics.target_encoding import PRIOR_ROWS
from bolddriver_tables.table import Cells
from tests.models.data import cells_of, resolved, table_of

pytestmark = pytest.mark.quick


def prepared(columns):
    spec = resolved(columns, inputs=["shop"], row_weights="weight", validation=None).spec
    return prepare(spec, table_of(columns))


def test_a_target_mean_is_weighted_and_one_heavy_row_is_still_unseen():
    random = np.random.default_rng(0)
    shop = np.append(np.repeat(np.arange(60), 5), 60)
    weight = np.append(random.uniform(0.01, 1, 300), 20)
    y = random.integers(2, size=len(shop))
    columns = {"shop": np.array([f"s{each:02}" for each in shop]), "weight": weight, "y": y}
    encoding = prepared(columns).encoding
    positions = {0: encoding.inputs[0].feed(table_of(columns)["shop"])}
    log_counts, means = encoding.statistics.means.look_up(positions).T

    weight, share = weight / weight.mean(), np.average(y, weights=weight)
    outcome = (y - share) / np.sqrt(share * (1 - share))
    expected = np.bincount(shop, weight * outcome) / (np.bincount(shop, weight) + PRIOR_ROWS)
    np.testing.assert_allclose(means, np.where(shop < 60, expected[shop], 0), atol=1e-5)
    np.testing.assert_allclose(np.expm1(log_counts), np.where(shop < 60, 5, 0), atol=1e-5)


def test_a_text_is_scored_by_its_heavy_rows():
    """Each text has three light rows that say the opposite of its one heavy row."""
    is_good, is_heavy = np.arange(400) % 2 == 0, np.arange(400) < 100
    words = cells_of(np.where(is_good, "a lovely place", "the worst service"))
    texts = Cells("text", words.values, words.spellings)
    data = prepared({"shop": texts, "weight": np.where(is_heavy, 1, 0.01), "y": 1 * (is_good == is_heavy)})
    scores = data.encoding.statistics.text.scores([texts])[:, 0]
    assert np.all((scores > 0.5) == is_good)
