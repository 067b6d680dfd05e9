"""Whole numbers that name things are read as categories, and amounts stay numbers."""

import numpy as np
import pytest

from bolddriver_tables.records import from_records, to_values

STORES = [1001, 1002, 1003, 1001, 1002, 1003, 1001, 1002]


@pytest.mark.parametrize(
    "name",
    [
        *("store", "Store", "sku", "product_id", "StoreID", "storeid", "customerNo", "zip", "id", "ITEM"),
        *("store_nbr", "Account Number", "home_team_id", "payer_code", "id_cliente", "Kundennummer"),
    ],
)
def test_whole_numbers_under_the_name_of_a_thing_are_categories(read_cells, name):
    result = read_cells(STORES, name)
    assert result.types[name] == "category"
    assert "not_numbers" in result.codes
    assert read_cells(STORES, name, types={name: "number"}).values[name] == STORES
    assert name == "zip" or read_cells(STORES, name, keep_numbers=True).values[name] == STORES


@pytest.mark.parametrize(
    "name",
    [
        *("store_size", "sku_count", "n_stores", "num_items", "items", "sales_per_store", "n_sku", "paid"),
        *("week_no", "time_id", "education_num", "lines_of_code", "customer_age", "distance_to_store"),
    ],
)
def test_amounts_stay_numbers(read_cells, name):
    assert read_cells(STORES, name).types[name] == "number"


@pytest.mark.parametrize("cells", [[1.5, 2, 2, 1.5], ["$5", "$6", "$5"], ["1,200,000", "15", "15"]])
def test_fractions_and_units_are_no_codes(read_cells, cells):
    assert read_cells(cells, "product").types["product"] == "number"


@pytest.mark.parametrize("format", ["csv", "xlsx", "json", "jsonl", "parquet", "feather", "npz"])
def test_every_format_gives_the_same_codes_with_or_without_a_point(read, save, format):
    floats = [*map(float, STORES), np.nan if format == "npz" else None]
    result = read(getattr(save, format)({"store": [*STORES, 1001], "sku": floats}))
    assert result.types == {"store": "category", "sku": "category"}
    assert result.values == {"store": [*map(str, STORES), "1001"], "sku": [*map(str, STORES), None]}


def test_later_rows_may_give_a_code_as_a_number(read_cells):
    training = read_cells(["007", "012", "120", "007", "NA"], "store")
    assert training.values["store"] == ["007", "012", "120", "007", None]
    rows = [{"store": cell} for cell in (7, 7.0, "007", "7.0", 120, None, "n/a")]
    found = to_values(from_records(rows, training.description, ["store"])["store"])
    assert found == ["007", "007", "007", "007", "120", None, None]
    assert read_cells([7, 12], "store", like=training).values["store"] == ["007", "012"]


def test_a_model_that_took_numbers_still_gets_numbers(read_cells):
    training = read_cells(STORES, "store", keep_numbers=True)
    assert read_cells(STORES, "store", like=training).values["store"] == STORES


@pytest.mark.parametrize("name", ["order_id", "customer", "sku"])
@pytest.mark.parametrize("repeats", [0, 3])
def test_a_code_for_nearly_every_row_is_an_id(read_cells, name, repeats):
    assert read_cells([*range(50), *range(repeats)], name).columns[name].identifier


@pytest.mark.parametrize("first", [4_000_123_456_789_011, 2**53 + 1, 10**18 + 1, 10**22 + 1, 880_012_345_671])
@pytest.mark.parametrize("format", ["csv", "json"])
def test_long_codes_keep_every_digit_under_any_name(read, save, first, format):
    codes = [first + row % 4 for row in range(12)]
    result = read(getattr(save, format)({"x": codes, "n": [1] * 12}))
    assert result.types["x"] == "category"
    assert result.values["x"] == list(map(str, codes))


@pytest.mark.parametrize(
    "cells",
    [
        [21_060_474_000_000, 23_315_081_000_000] * 4,
        [1_234_567_891, 98_765_432_112, 3_456_789] * 4,
        [1_711_373_401, 1_711_373_977] * 4,
        [202403051031, 202403061145] * 4,
        [1_711_373_401_123_456_789 + row * 10**9 for row in range(8)],
    ],
)
def test_large_amounts_and_times_are_no_codes(read_cells, cells):
    assert read_cells(cells).types["x"] == "number"
