"""Columns that have changed since training get a warning, and ordinary rows get none."""

import numpy as np
import pytest

from bolddriver_models.encoding.prepared import prepare
from bolddriver_tables.table import Cells
from tests.models.data import resolved, table_of


def customers(rows, seed, since=0):
    random = np.random.default_rng(seed)
    return {
        "tenure": random.integers(0, 73, rows),
        "charges": random.uniform(18, 120, rows).round(2),
        "claims": random.lognormal(5, 2, rows),
        "gain": np.where(random.random(rows) < 0.9, 0, random.lognormal(8, 1, rows)),
        "balance": random.normal(0, 500, rows),
        "age": np.where(random.random(rows) < 0.3, np.nan, random.integers(18, 90, rows)),
        "year": random.integers(2015, 2020, rows) + since,
        "joined": Cells("date", 1.5e9 + 3e7 * since + 1e8 * random.random(rows)),
        "plan": random.choice(["basic", "plus", "max"], rows),
        "town": np.char.add("t", random.zipf(1.3, rows).astype(str)),
        "pixels": random.integers(0, 256, (rows, 2, 2)).astype(np.uint8),
        "y": random.normal(size=rows),
    }


@pytest.fixture(scope="module")
def encoding():
    columns = customers(2000, 0)
    return prepare(resolved(columns).spec, table_of(columns)).encoding


def warnings(encoding, columns, batch=10_000):
    findings = encoding.inspect(encoding.chunks(table_of(columns), batch))
    return [(each.code, each.column) for each in findings if each.level == "warning"]


def test_ordinary_and_later_rows_get_no_warning(encoding):
    for seed in range(1, 101):
        for rows in (1, 3, 30, 1000):
            assert warnings(encoding, customers(rows, seed, since=seed % 10)) == [], (seed, rows)


@pytest.mark.parametrize("factor", [30, 100, 1 / 30, 1 / 100])
@pytest.mark.parametrize("column", ["tenure", "charges", "claims", "gain", "balance", "age", "pixels"])
def test_another_unit_is_named(encoding, column, factor):
    columns = customers(300, 1)
    assert warnings(encoding, columns | {column: columns[column] * float(factor)}) == [
        ("changed_scale", column)
    ]


@pytest.mark.parametrize(
    ("column", "value", "code"),
    [
        ("tenure", 360, "changed_scale"),
        ("charges", 7035, "changed_scale"),
        ("charges", 0.7, "changed_scale"),
        ("charges", np.nan, "empty_column"),
        ("plan", "", "empty_column"),
    ],
)
def test_a_single_row_is_enough(encoding, column, value, code):
    assert warnings(encoding, customers(1, 1) | {column: [value]}) == [(code, column)]


def test_a_column_that_is_now_empty_is_named_also_if_it_had_gaps(encoding):
    gaps = np.full(50, np.nan)
    empty = {"age": gaps, "joined": Cells("date", gaps)}
    assert warnings(encoding, customers(50, 1) | empty) == [("empty_column", name) for name in empty]


def test_unseen_values_are_a_warning_only_when_they_are_many(encoding):
    columns = customers(200, 1)
    few, many = (np.where(np.arange(200) < count, "gold", columns["plan"]) for count in (6, 100))
    findings = encoding.inspect([table_of(columns | {"plan": few})])
    assert [(each.code, each.level) for each in findings if each.column == "plan"] == [
        ("unseen_categories", "info")
    ]
    assert warnings(encoding, columns | {"plan": many}) == [("many_unseen_categories", "plan")]


@pytest.mark.parametrize("batch", [1, 70, 500])
def test_the_findings_are_of_all_rows_however_they_are_batched(encoding, batch):
    columns = customers(500, 1)
    columns["charges"][-50:] *= 100
    columns["tenure"][3] = 900
    columns["balance"][7] = np.nan
    assert warnings(encoding, columns, batch) == [("changed_scale", "charges")]
