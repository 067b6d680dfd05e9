"""When a worker may use a group's prepared rows again."""

import numpy as np
import pytest

from bolddriver_models.encoding.prepared import prepare
from bolddriver_store.orders import Tables
from bolddriver_worker import sweep_rows
from tests.models.data import curve, resolved, table_of

COLUMNS = curve(200) | {"town": np.array([f"town {row % 70}" for row in range(200)])}
TABLES = Tables(training="rdg_1", validation=None)


@pytest.fixture(autouse=True)
def _forgotten():
    yield
    sweep_rows.forget()


def rows_for(tables=TABLES, keep=True, **fields):
    spec = resolved(COLUMNS, **fields).spec
    return sweep_rows.prepared(spec, tables, lambda: prepare(spec, table_of(COLUMNS)), keep=keep)


def test_other_ways_to_train_get_the_rows_that_they_would_have_prepared():
    others = {
        "network": {"type": "tabular", "hidden": [9], "activation": "tanh", "init_scale": 0.3},
        "optimizer": {"type": "sgd"},
        "regularization": {"l1": 1, "l2": 1, "dropout": 0.4, "input_noise": 0.1},
        "callbacks": [],
        "epochs": 3,
        "batch_size": 7,
    }
    kept = rows_for()
    assert rows_for(keep=False, **others) is kept
    fresh = rows_for(**others)
    assert fresh is not kept
    assert fresh.encoding.model_dump_json() == kept.encoding.model_dump_json()
    np.testing.assert_equal(fresh.folds, kept.folds)
    np.testing.assert_array_equal(fresh.cross_fitted.features, kept.cross_fitted.features)


@pytest.mark.parametrize(
    "change",
    [
        {"subset": 0.5},
        {"network": {"bins": 5}},
        {"validation": {"seed": 9}},
        {"tables": Tables(training="rdg_2", validation=None)},
    ],
)
def test_other_rows_or_another_coding_are_prepared_afresh(change):
    assert rows_for() is not rows_for(**change)
