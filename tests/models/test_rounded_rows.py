"""An old row does not pass for new because its numbers were rounded, nor a new row for old."""

from dataclasses import replace

import numpy as np
import pytest

from bolddriver_models.validation.seen import SeenRows
from tests.models.data import table_of

pytestmark = pytest.mark.quick
INPUTS = ["a", "b", "size", "count", "shop"]
OLD = 1000


def table(rows=1500):
    random = np.random.default_rng(0)
    return {
        "a": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows)),
        "b": random.normal(0, 10, rows),
        "size": random.lognormal(3, 2, rows),
        "count": random.poisson(3, rows),
        "shop": random.choice(["p", "q"], rows),
        "y": random.normal(0, 3, rows),
    }


def trained_on(columns, rows, parent=None, inputs=INPUTS):
    truth = columns["y"][:, None].astype(float)
    return (parent or SeenRows()).after_training_on(table_of(columns), inputs, truth, np.arange(rows), {})


def are_seen(seen, columns, inputs=INPUTS, by_inputs=True):
    digests = seen.digests_of(table_of(columns), inputs, columns["y"][:, None].astype(float))
    return seen.contains(digests, by_inputs=by_inputs)


def rewritten(columns, layout, names=("a", "b", "size", "y"), rows=slice(None)):
    changed = {name: columns[name].copy() for name in names}
    for values in changed.values():
        values[rows] = [float(format(value, layout)) for value in values[rows]]
    return columns | changed


@pytest.mark.parametrize("layout", [".1f", ".2f", ".4f", ".6f", ".3g", ".6g", ".7g"])
@pytest.mark.parametrize("names", [("a", "b", "size", "y"), ("b",), ("y",)])
@pytest.mark.parametrize("rows", [slice(None), slice(OLD), slice(200)])
def test_rows_with_fewer_digits_are_recognised(layout, names, rows):
    columns = table()
    found = are_seen(trained_on(columns, OLD), rewritten(columns, layout, names, rows), by_inputs=False)
    assert found[:OLD].all()
    assert not found[OLD:].any()


def test_a_tie_may_have_been_rounded_either_way():
    columns = rewritten(table(), ".3f")
    half_up = {name: np.floor(columns[name] * 100 + 0.5) / 100 for name in ("a", "b", "y")}
    for later in (columns | half_up, rewritten(columns, ".2f")):
        assert are_seen(trained_on(columns, OLD), later).tolist() == [row < OLD for row in range(1500)]


def test_large_numbers_are_recognised_after_float32():
    columns = table() | {"size": np.random.default_rng(1).integers(10**8, 10**12, 1500).astype(float)}
    later = columns | {name: columns[name].astype(np.float32).astype(float) for name in ("a", "size", "y")}
    assert are_seen(trained_on(columns, OLD), later).tolist() == [row < OLD for row in range(1500)]


def test_new_rows_of_the_same_precision_are_not_taken_for_rounded_ones():
    columns = rewritten(table(), ".2f")
    seen = trained_on(columns, OLD, inputs=["a"])
    fresh = {name: values[OLD:] for name, values in columns.items()}
    found = are_seen(seen, fresh, ["a"], by_inputs=False)
    assert found.tolist() == are_seen(replace(seen, numbers=None), fresh, ["a"], by_inputs=False).tolist()


def test_rows_that_rounding_has_made_equal_are_all_old():
    columns = table(OLD) | {"y": np.arange(OLD) % 2}
    later = rewritten(columns, ".1f", ["a"])
    assert are_seen(trained_on(columns, OLD, inputs=["a"]), later, ["a"], by_inputs=False).all()


def test_a_model_remembers_its_ancestors_rows_once():
    columns = table()
    child = trained_on(rewritten(columns, ".4f"), 1200, parent=trained_on(columns, OLD))
    assert len(child.rows) == 1200
    assert are_seen(child, rewritten(columns, ".2f")).tolist() == [row < 1200 for row in range(1500)]


def test_a_record_of_digests_alone_still_knows_its_rows():
    columns = table()
    old = SeenRows(trained_on(columns, OLD).rows)
    assert are_seen(old, columns).sum() == OLD
    assert are_seen(trained_on(columns, 1200, parent=old), columns).sum() == 1200
