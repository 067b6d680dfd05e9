"""Random tables, written by other code than the reader's, come back as they were."""

import csv
import io
import random
from contextlib import suppress
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bolddriver_tables.cells.dates import parse_date
from bolddriver_tables.cells.numbers import parse_number
from bolddriver_tables.errors import TableError
from bolddriver_tables.formats import bulk
from bolddriver_tables.records import from_records, to_values

seeded = settings(derandomize=True, deadline=None, database=None)

NAMES = ["age", "Größe", "unit price", "a/b", "y", "kind", "note.1", "when", "x1"]
LABELS = ["red", "dark blue", "Zürich", "a, b", 'say "hi"', "semi;colon", "it's", "x|y", "two\nlines", "B12"]


@seeded
@given(
    st.integers(-(10**13), 10**13),
    st.sampled_from([".,", ",.", ", ", ".'"]),
    st.sampled_from(["{}", "${}", "{} €"]),
)
def test_formatted_amounts(cents, marks, template):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(".,", marks))
    assert parse_number(template.format(text), marks[0]).value == cents / 100


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_float(value):
    assert (
        parse_number(repr(value), ".").value
        == parse_number(repr(value).replace(".", ","), ",").value
        == value
    )


@seeded
@given(
    st.datetimes(datetime(1000, 1, 1)),
    st.sampled_from(
        ["%Y-%m-%dT%H:%M:%S", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%a, %d %b %Y %H:%M:%S"]
    ),
)
def test_formatted_moments(moment, layout):
    seconds = (moment.replace(microsecond=0) - datetime(1970, 1, 1)).total_seconds()
    assert parse_date(moment.strftime(layout), "day" if layout.startswith("%d") else "month") == seconds


def random_column(draw, rows, decimal):
    """The values of a column, and how each is written. Its first cell settles what could be in doubt."""
    kind = draw.choice(["whole", "fraction", "label", "date"])
    if kind == "label":
        labels = draw.sample(LABELS, 3)
        values = [draw.choice(labels) for _ in range(rows)]
        return values, values
    if kind == "date":
        days = [date(2024, 3, 25)] + [
            date(2020, 1, 1) + timedelta(draw.randrange(999)) for _ in range(rows - 1)
        ]
        layout = draw.choice(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%b %d, %Y", "%d %B %Y"])
        return [day.isoformat() for day in days], [day.strftime(layout) for day in days]
    scale = 10 ** draw.randrange(7)
    if kind == "whole":
        values = [draw.randint(-scale, scale) for _ in range(rows)]
        texts = [str(value) for value in values]
    else:
        values = [round(draw.uniform(-scale, scale), 2) for _ in range(rows)]
        layout = draw.choice(["{}", "{:,.2f}", "{:.2f} €"])
        texts = [layout.format(value).translate(str.maketrans(".,", decimal)) for value in values]
    for row in draw.sample(range(2, rows), rows // 5):
        values[row], texts[row] = None, draw.choice(["NA", "?", "n/a"])
    return values, texts


@pytest.mark.parametrize("seed", range(200))
def test_a_random_table_in_a_random_style(read, seed):
    draw = random.Random(seed)
    names, rows, decimal = (
        draw.sample(NAMES, draw.randint(2, 6)),
        draw.choice([3, 8, 30, 130]),
        draw.choice([".,", ",."]),
    )
    values, texts = zip(*(random_column(draw, rows, decimal) for _ in names), strict=True)
    text = io.StringIO()
    text.write(draw.choice(["", "", "Results\n", "Results for March\n\n", "# exported\n"]))
    quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=draw.choice(",;\t|"), quoting=quoting).writerows(
        [names, *zip(*texts, strict=True)]
    )

    result = read(text.getvalue().encode(draw.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    assert result.values == dict(zip(names, values, strict=True))
    records = [dict(zip(names, row, strict=True)) for row in zip(*texts, strict=True)]
    as_rows = from_records(records, result.description, names)
    assert {name: to_values(cells) for name, cells in as_rows.items()} == result.values


PIECES = [
    *",,,;\t|\n\n\n\"' #-.[]{}:%\\\r\0",
    "1",
    "25",
    "1,234",
    "a",
    "NA",
    "Total",
    "2024-01-05",
    "1/2/2024",
    "é",
    "²",
]


@settings(seeded, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.sampled_from([None, True, False]))
def test_any_text_is_read_or_refused(read, text, header):
    with suppress(TableError):
        result = read(text, header=header)
        assert {len(values) for values in result.values.values()} == {result.description.rows}


ODD_CELLS = [
    *("", "1", "2.5", "1,5", "1.234", "<0.5", "15%", "inf", "5 kg", "1,2", "45376", "58:12", "1:00:05"),
    *("24-03-01", "1/2/65", "13/04/2024", "Jan-11", "2012-13", "Total", "a", "A", "NA", "?", "true", "[1]"),
]


@pytest.mark.parametrize("seed", range(4))
def test_any_column_is_read_or_refused_after_any_other(read_cells, seed):
    draw = random.Random(seed)
    both_read = 0
    for _ in range(60):
        pool = draw.sample(ODD_CELLS, 3)
        cells = draw.choices(pool, k=8) + [f"{value}.25" for value in range(draw.choice([0, 30]))]
        later = draw.choices(draw.sample([*pool, "3", draw.choice(ODD_CELLS)], 2), k=3)
        with suppress(TableError):
            training = read_cells(cells, "date")
            as_file = read_cells(later, "date", like=training)
            as_rows = from_records([{"date": cell} for cell in later], training.description, ["date"])
            if as_file.description.rows == len(later):
                assert to_values(as_rows["date"]) == as_file.values["date"], (cells, later)
                both_read += 1
    assert both_read > 15


ODD_LINES = [
    "",
    ",,",
    '"",""," "',
    "# note",
    "x,kind,y",
    '1,"two\n2,lines,3\n4",5',
    "1,a",
    "1,5'10\",2",
    "1,a,2,",
]
ODD_NUMBERS = ["", " 3 ", "NA", "1e3", "inf", "1_0", "+.5", "5.", '"1,234.5"', "0x10", "1d5", "\t7", "１"]


@pytest.mark.parametrize("seed", range(12))
def test_the_fast_lanes_of_large_files_change_nothing(read, monkeypatch, seed):
    draw = random.Random(seed)
    lines = ["x,kind,y"]
    for _ in range(1500):
        kind = draw.choice(["a", " b", '"c, d"', '"e ""f"""', '""', "é"])
        usual = f"{draw.gauss(0, 9)!r},{kind},{draw.choice(ODD_NUMBERS + ['1.5'] * 200)}"
        lines.append(draw.choice(ODD_LINES) if draw.random() < 0.01 else usual)
    content = draw.choice(["\n", "\r\n"]).join([*lines, "Total,,"])
    slow = read(content)

    blocks = []

    def split_block(*arguments):
        blocks.append(bulk.split_block(*arguments))
        return blocks[-1]

    monkeypatch.setattr("bolddriver_tables.formats.delimited.split_block", split_block)
    monkeypatch.setattr("bolddriver_tables.formats.delimited.BLOCK_CHARACTERS", 900)
    monkeypatch.setattr("bolddriver_tables.formats.delimited.END_CHARACTERS", 200)
    monkeypatch.setattr("bolddriver_tables.formats.delimited.BLOCK_CHARACTERS_PER_COLUMN", 1)
    fast = read(content)
    assert any(blocks) and not all(blocks)
    assert (fast.description, fast.values) == (slow.description, slow.values)
