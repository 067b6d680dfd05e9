"""A large table is held packed, and must give the networks what the encoding gives."""

import numpy as np
import pytest

from bolddriver_models.encoding import prepared
from bolddriver_models.encoding.packing import pack, unpacking_of
from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.engine import examples
from bolddriver_tables.table import Cells
from tests.models.data import cells_of, resolved, table_of
from tests.models.support import start, train


def every_kind(rows=600):
    random = np.random.default_rng(0)
    noise = random.normal(size=(4, rows))
    is_refused = random.random(rows) < 0.1
    words = cells_of(np.where(is_refused, "refused", ""))
    return {
        "plain": noise[0],
        "gaps": np.where(noise[1] > 1, np.nan, noise[1]),
        "spike": np.maximum(noise[2], 0),
        "codes": random.integers(5, size=rows) / 10,
        "close": 1e12 + random.integers(40, size=rows),
        "constant": np.ones(rows),
        "worded": Cells("number", np.where(is_refused, np.nan, noise[3]), words=words),
        "when": Cells("date", 1.6e9 + random.integers(10**8, size=rows).astype(float)),
        "array": random.normal(size=(rows, 2)),
        "few": random.choice(["a", "b", "c"], rows),
        "many": np.array([f"v{each}" for each in random.integers(70, size=rows)]),
        "y": noise[0] + noise[2],
    }


@pytest.mark.parametrize("network", [{}, {"large_categories": "vectors"}, {"type": "mlp"}])
def test_unpacking_gives_the_encodings_features(network):
    columns = every_kind()
    data = prepare(resolved(columns, network=network).spec, table_of(columns))
    encoding = data.encoding
    packed = pack(encoding, data.table)
    features = unpacking_of(encoding, data.table).features(packed)
    np.testing.assert_allclose(features, data.features[:, encoding.statistic_count :], atol=1e-5)
    assert packed.shape[1] < features.shape[1] / 2


def test_a_large_table_never_holds_its_features_and_each_network_still_gets_its_own(monkeypatch):
    fields = {"network": {"screening": "always"}}
    usual = start(every_kind(), **fields)
    twin = usual.round
    rows = np.arange(len(usual.data.truth) * 2)
    expected = twin.examples.take(rows, "float32").features

    monkeypatch.setattr(prepared, "MOST_CELLS_KEPT", 0)
    monkeypatch.setattr(examples, "PACKED_AT_ONCE", 5000)
    large = start(every_kind(), **fields)
    twin = large.round
    np.testing.assert_allclose(twin.examples.take(rows, "float32").features, expected, atol=1e-5)
    some = np.array([5, 3, 400])
    for fold in (None, 1):
        np.testing.assert_array_equal(large.data.features_of(fold, some), usual.data.features_of(fold, some))
    assert "features" not in vars(large.data)


@pytest.mark.slow
def test_a_large_table_trains_and_is_judged_as_a_small_one(monkeypatch):
    fields = {"epochs": 2, "optimizer": {"type": "sgd"}}
    usual = train(every_kind(), **fields).report.result.metrics
    monkeypatch.setattr(prepared, "MOST_CELLS_KEPT", 0)
    large = train(every_kind(), **fields)
    assert large.report.result.metrics.train.rmse == pytest.approx(usual.train.rmse, rel=1e-3)
    assert large.report.result.metrics.validation.rmse == pytest.approx(usual.validation.rmse, rel=1e-3)
    assert "features" not in vars(large.trainer.data)
