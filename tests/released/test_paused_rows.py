"""A job that 0.2.0 paused goes on only with the rows and folds that it began with."""

import tarfile

import numpy as np
import pytest

from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.serving.stored import pack_arrays
from bolddriver_store.formats import has_same_rows, upgrade_blob
from tests.models.data import resolved, table_of
from tests.released.test_released import FORMAT_2

RANDOM = np.random.default_rng(0)
DISTINCT = {name: RANDOM.normal(size=200) for name in ("a", "b", "c", "y")}
COPIES = DISTINCT | {name: DISTINCT[name][np.arange(200) // 2] for name in ("a", "y")}
SHOPS = np.array([f"shop {each % 20}" for each in range(200)])
JOBS = {
    "random folds": (DISTINCT, {"ignore": ["b"]}, True),
    "a subset": (DISTINCT, {"subset": 0.5}, True),
    "no validation": (DISTINCT, {"validation": None}, True),
    "groups": (DISTINCT | {"shop": SHOPS}, {"validation": {"group_by": "shop"}}, True),
    "groups with many gaps": (
        DISTINCT | {"shop": np.where(np.arange(200) < 50, "", SHOPS)},
        {"validation": {"group_by": "shop"}},
        False,
    ),
    "copies in the inputs alone": (COPIES, {"inputs": ["a"]}, False),
    "a split by time": (DISTINCT, {"validation": {"order_by": "a"}}, False),
    "row weights": (DISTINCT | {"weight": np.arange(200) % 3}, {"row_weights": "weight"}, False),
}


@pytest.fixture(scope="module")
def converted():
    with tarfile.open(FORMAT_2) as archive:
        entry = next(each for each in archive if each.name.endswith("/state"))
        return upgrade_blob("checkpoints/v2-0/state", archive.extractfile(entry).read())


@pytest.mark.parametrize("job", JOBS)
def test_an_old_checkpoint_is_used_only_with_the_same_rows(job, converted):
    columns, fields, is_same = JOBS[job]
    spec = resolved(columns, **fields).spec
    data = prepare(spec, table_of(columns))
    assert has_same_rows(converted, spec, data) == is_same
    assert has_same_rows(pack_arrays({"constants": "{}"}), spec, data)
