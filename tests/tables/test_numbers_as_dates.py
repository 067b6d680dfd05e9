"""Numbers that `types` makes dates become the dates that they stand for, or are refused."""

import pytest

from bolddriver_tables.errors import TableError
from bolddriver_tables.records import from_records, to_values


def table(cells):
    return "\n".join(["when,y", *(f"{cell},1" for cell in cells)])


@pytest.mark.parametrize(
    ("cells", "days"),
    [
        ([2007, 1999, 1850], ["2007-01-01", "1999-01-01", "1850-01-01"]),
        (["2007.0", "2024.0"], ["2007-01-01", "2024-01-01"]),
        ([45376, 3654, 36526], ["2024-03-25", "1910-01-01", "2000-01-01"]),
        ([1711324800, -315619200], ["2024-03-25", "1960-01-01"]),
        ([1711324800000, 946684800000], ["2024-03-25", "2000-01-01"]),
        ([20240325, 19991231], ["2024-03-25", "1999-12-31"]),
    ],
)
def test_years_serial_dates_and_unix_times_are_told_apart_by_their_size(read, cells, days):
    assert [value[:10] for value in read(table(cells), types={"when": "date"}).values["when"]] == days


@pytest.mark.parametrize(
    "cells",
    [
        [34, 51, 27],
        [0.5, 0.25, 0.1],
        [3750, 3800, 4250],
        [-45376, -45377, -45378],
        [202403, 202404, 202405],
        [2020.25, 2020.5, 2020.75],
        [5_000_000, 7_500_000, 9_100_000],
    ],
)
def test_other_numbers_are_refused(read, cells):
    with pytest.raises(TableError, match="should hold dates"):
        read(table(cells * 10), types={"when": "date"})


def test_later_files_and_rows_are_read_as_years_too(read):
    training = read(table([2007, 2008]), types={"when": "date"})
    assert "holds years" in training.said("date_format")
    assert read(table([2030]), like=training).values["when"][0][:10] == "2030-01-01"
    row = from_records([{"when": 2030}], training.description, ["when"])
    assert to_values(row["when"])[0][:10] == "2030-01-01"
    with pytest.raises(TableError):
        from_records([{"when": 45376}], training.description, ["when"])
