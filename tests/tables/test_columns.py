"""What the cells of a column mean."""

import pytest

from bolddriver_tables import cache
from bolddriver_tables.errors import TableError
from bolddriver_tables.normal_form import normalize

MEASURED = [str(value + 0.5) for value in range(30)]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "2,25", "-3"], [1.5, 2.25, -3]),
        (["1,234.5", "2,000", "12"], [1234.5, 2000, 12]),
        (["1.234,5", "2.000", "12"], [1234.5, 2000, 12]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1 234,5", "2\u00a0000", "3\u202f000"], [1234.5, 2000, 3000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$1,200.50", "-$3", "$-4", "$ 5"], [1200.5, -3, -4, 5]),
        (["1.200,50 €", "3 €"], [1200.5, 3]),
        (["$596", "$2,692", "$28"], [596, 2692, 28]),
        (["596 €", "2.692 €"], [596, 2692]),
        (["$3.459", "$3.519"], [3.459, 3.519]),
        (["USD 12", "USD 13.5"], [12, 13.5]),
        (["12%", "0.7 %", "-150%", "0"], [0.12, 0.007, -1.5, 0]),
        (["(12.50)", "($3)", "$(4)", "5-", "−6"], [-12.5, -3, -4, -5, -6]),
        (["1e3", "1.5E-2", "+4", ".5", "5."], [1000, 0.015, 4, 0.5, 5]),
        (["100,-", "2,50"], [100, 2.5]),
        (["1,5e3", "2,5"], [1500, 2.5]),
        (["12 kg", "3.5kg"], [12, 3.5]),
        (["1 year", "2 years"], [1, 2]),
        (["13:45", "1:30:15 pm", "12:00 AM"], [49500, 48615, 0]),
        (["'12", '="13"', "１４．５"], [12, 13, 14.5]),
        (["1.5", "2.5", "3,5"], [1.5, 2.5, 3.5]),
        (["1700000000123", "1700000000124"], [1700000000123, 1700000000124]),
    ],
    ids=str,
)
def test_spellings_of_numbers(read_cells, cells, numbers):
    result = read_cells(cells)
    assert (result.types["x"], result.values["x"]) == ("number", numbers)


@pytest.mark.parametrize(
    "content",
    ['x,y\n"1,234",1\n"5,678",2\n', "x;y\n1,234;1\n12;2\n", "x;y\n1.234;1\n", "x,y\n987,1\n1.234,2\n"],
)
def test_an_unsettled_mark_asks_for_decimal(read, refusal, content):
    error = refusal(content)
    assert (error.option, error.column) == ("decimal", "x")
    assert "234' on line" in error.detail
    readings = {max(read(content, decimal=mark).values["x"], key=lambda x: "234" in str(x)) for mark in ".,"}
    assert readings == {1.234, 1234}


def test_another_column_settles_the_mark(read, refusal):
    assert read("x;y\n1,234;0,5\n").values["x"] == [1.234]
    assert read("x;y\n1,234;0.5\n").values["x"] == [1234]
    assert read("x;y\n1.234;0,5\n").values["x"] == [1234]
    assert refusal("x;y;z\n1,234;0,5;0.5\n").option == "decimal"


def test_a_late_cell_settles_the_mark(read_cells):
    assert read_cells(["1,234"] * 5000 + ["1,5"]).values["x"][0] == 1.234


def test_a_decimal_that_the_file_contradicts_is_refused(refusal):
    assert "'1,5' on line 2" in refusal("x;y\n1,5;1\n2,5;2\n", decimal=".").detail


def test_percent_signs_on_some_cells_are_refused(read_cells):
    with pytest.raises(TableError, match="'12%' on line 2 but '13' on line 3"):
        read_cells(["12%", "13"])
    assert read_cells(["12%", "13"], types={"x": "number"}).values["x"] == [0.12, 13]


@pytest.mark.parametrize("gap", ["", " ", "NA", "n/a", "?", "null", "#N/A", "None", "NaN", "-", "#DIV/0!"])
def test_gaps_among_numbers_and_dates(read_cells, gap):
    result = read_cells([gap, "1", gap, gap, "2.5"])
    assert result.values["x"] == [None, 1, None, None, 2.5]
    assert (result.columns["x"].missing, result.columns["x"].distinct) == (3, 2)
    assert read_cells(["2024-01-05", gap]).values["x"] == ["2024-01-05", None]


def test_na_and_none_are_categories_among_categories(read_cells):
    result = read_cells(["ZA", "NA", "None", "Nan", "", "?"])
    assert result.values["x"] == ["ZA", "NA", "None", "Nan", None, None]
    assert "keeps 'NA'" in result.said("gap_words")


@pytest.mark.parametrize(
    ("numbers", "words"),
    [
        (MEASURED, ["oops", "see note"]),
        (MEASURED, [f"{weeks} weeks" for weeks in range(2, 20)]),
        (MEASURED, ["1_000", "3 approx"]),
        (["0", "1"] * 20, ["maybe", "x", "?!"]),
        (["1", "2"], ["three"]),
    ],
)
def test_a_few_words_among_numbers_are_named_gaps(read_cells, numbers, words):
    result = read_cells(numbers + words)
    assert result.values["x"] == [*map(float, numbers), *[None] * len(words)]
    assert f"'{words[0]}' on line {len(numbers) + 2}" in result.said("unreadable_cells")


def test_numbers_are_found_in_a_nearly_empty_column(read_cells):
    assert read_cells(["", "1.5", "2.5"] + [""] * 3000).types["x"] == "number"
    assert read_cells(["", "2024-01-05"] + [""] * 3000).types["x"] == "date"


@pytest.mark.parametrize(
    "labels",
    [
        ["0", "1", "2", "3+"],
        ["1 year", "2 years", "3 years", "10+ years"],
        ["0 No"] * 19 + ["1 Yes"],
        [*"23456789", "J", "Q", "K", "A"],
        ["1st", "2nd", "3rd"],
        ["3A", "4A", "5A"],
        ["18-24", "25-34"],
        ["1.2.10", "1.3.11"],
        ["jan", "feb", "mar"],
        ["$5", "€6", "£7", "¥8"],
    ],
    ids=lambda labels: labels[-1],
)
def test_labels_with_digits_are_categories(read_cells, labels):
    result = read_cells(labels * 4)
    assert (result.types["x"], result.values["x"]) == ("category", labels * 4)


def test_mixed_units_are_no_numbers_and_a_note_says_why(read_cells):
    result = read_cells([f"{value} {unit}" for value in MEASURED for unit in ("kg", "lb")])
    assert result.types["x"] == "text"
    assert "differ in their units" in result.said("not_numbers")


def test_huge_numbers_are_gaps_with_a_note(read_cells):
    result = read_cells(["1", "inf", "-Infinity", "1e39", "1e999", "3e38"])
    assert result.values["x"] == [1, None, None, None, None, 3e38]
    assert "4 cells too large" in result.said("unreadable_cells")


def test_a_very_long_cell_among_numbers(read_cells):
    assert read_cells(["1", "2", "3" + " " * 200_000 + "%x"]).values["x"] == [1, 2, None]


def test_a_column_of_gaps(read_cells):
    column = read_cells(["", "NA", ""]).columns["x"]
    assert (column.type, column.missing, column.distinct, column.minimum) == ("number", 3, 0, None)


@pytest.mark.parametrize(
    ("spelling", "iso"),
    [
        *[
            (spelling, "2024-03-25")
            for spelling in (
                *("2024/3/25", "2024.03.25", "25/03/2024", "3/25/2024", "25.3.2024", "25.03.24", "03-25-24"),
                *("25 Mar 2024", "25-MAR-24", "25MAR2024", "March 25, 2024", "Monday, March 25th, 2024"),
                *("25. März 2024", "25 de marzo de 2024", "2024-03-25 00:00:00"),
            )
        ],
        *[(spelling, "2024-03-01") for spelling in ("2024-03", "Mar 2024", "03/2024")],
        *[
            (spelling, "2024-03-25T13:30:00Z")
            for spelling in (
                *("2024-03-25T13:30", "2024-03-25 15:30:00+02:00", "2024-03-25T08:30:00-0500"),
                *("3/25/2024 1:30 PM", "25.03.2024 14:30 CET", "Mon, 25 Mar 2024 13:30:00 GMT"),
                *("2024-03-25 13:30:00 UTC", "2024-03-25 14:30:00+01", "2024-03-25T13:30:00.000000000Z"),
            )
        ],
    ],
)
def test_spellings_of_dates(read_cells, spelling, iso):
    result = read_cells([spelling, spelling])
    assert (result.types["x"], result.values["x"]) == ("date", [iso, iso])


def test_dates_are_seconds_since_1970(read_cells):
    result = read_cells(["1970-01-02", "1969-12-31 23:59:59.5"])
    assert cache.load(result.cache, ["x"])["x"].values.tolist() == [86400, -0.5]


def test_eight_digits_are_a_date_only_under_such_a_name(read_cells):
    assert read_cells(["20240325", "20240401"], "order_date").values["order_date"] == [
        "2024-03-25",
        "2024-04-01",
    ]
    assert read_cells(["20240325", "20240401"], "amount").types["amount"] == "number"


def test_day_and_month(read, refusal):
    doubtful = "x,y\n01/02/2024,1\n03/04/2024,2\n"
    assert refusal(doubtful).option == "day_first"
    assert read(doubtful, day_first=True).values["x"] == ["2024-02-01", "2024-04-03"]
    assert read(doubtful, day_first=False).values["x"] == ["2024-01-02", "2024-03-04"]
    assert read(doubtful + "13/04/2024,3\n").values["x"][0] == "2024-02-01"
    assert read("x,y\n01/02/2024,04/13/2024\n").values["x"] == ["2024-01-02"]
    assert "'04/13/2024' on line 4" in refusal(doubtful + "04/13/2024,3\n", day_first=True).detail
    assert "'04/13/2024' on line 3" in refusal("x,y\n13/04/2024,1\n04/13/2024,2\n").detail


def test_an_impossible_date_is_a_named_gap(read_cells):
    result = read_cells(["2024-02-27", "2024-02-28", "2024-02-30"])
    assert result.values["x"][2] is None
    assert "'2024-02-30' on line 4" in result.said("unreadable_cells")


def test_spellings_of_one_category(read_cells):
    result = read_cells(["Yes", "yes", " YES ", "no", "Café X", "cafe\u0301\u00a0x"])
    cells = cache.load(result.cache, ["x"])["x"]
    assert result.columns["x"].distinct == 3
    assert [normalize(cells.spellings[at]) for at in cells.values] == ["yes"] * 3 + ["no"] + ["café x"] * 2
    assert " YES " in cells.spellings


def test_booleans(read_cells):
    result = read_cells(["TRUE", "False", " true", "NA"])
    assert (result.types["x"], result.values["x"]) == ("category", ["true", "false", "true", None])


def test_ids_and_free_text_are_text(read_cells):
    ids = read_cells([f"C-{row}" for row in range(50)]).columns["x"]
    assert (ids.type, ids.identifier) == ("text", True)
    reviews = [f"it was the {row % 150}th best meal that I had all year" for row in range(900)]
    for texts in (
        reviews,
        [f"这家店很好{row}" for row in range(50)],
        [f"Ann {'e' * row}" for row in range(50)],
    ):
        prose = read_cells(texts).columns["x"]
        assert (prose.type, prose.identifier) == ("text", False)
    assert read_cells([f"shop {row % 2000}" for row in range(9000)]).types["x"] == "category"


@pytest.mark.parametrize(
    ("name", "cells", "identifier"),
    [
        *[(name, ["3", "1", "2"], True) for name in ("id", "PassengerId", "customer_id", "Order No.")],
        *[(name, ["3", "1", "2"], False) for name in ("paid", "humid", "body mass index", "year")],
        ("shop_id", ["1", "1", "2"], False),
    ],
)
def test_a_number_is_an_id_only_if_unique_and_named_like_one(read_cells, name, cells, identifier):
    assert read_cells(cells, name).columns[name].identifier == identifier


@pytest.mark.parametrize("codes", [["02134", "10001"], ["9234567890123456789", "9234567890123456788"]])
def test_codes_keep_their_digits(read_cells, codes):
    assert read_cells(codes, "zip").values["zip"] == read_cells(codes, "user_id").values["user_id"] == codes
    assert read_cells(codes, types={"x": "category"}).values["x"] == codes
    unnamed = read_cells(codes, keep_numbers=True)
    assert unnamed.types["x"] == "number"
    assert f"'{codes[0]}' loses" in unnamed.said("lost_digits")


def test_types_overrule(read_cells):
    assert read_cells(["007", "3.0", "3", "1.10"], types={"x": "category"}).values["x"] == [
        "007",
        "3",
        "3",
        "1.10",
    ]
    assert read_cells(["a", "b", "c", "1"], types={"x": "number"}).values["x"] == [None, None, None, 1]
    assert read_cells(["20240325"], types={"x": "date"}).values["x"] == ["2024-03-25"]
    assert read_cells(["a", "a"], types={"x": "text"}).types["x"] == "text"


@pytest.mark.parametrize(
    ("types", "cause"),
    [
        ({"colour": "category"}, "Did you mean 'color'?"),
        ({"color": "number"}, "'red' on line 2"),
        ({"color": "date"}, "'red' on line 2"),
        ({"color": "array"}, "line 2"),
    ],
)
def test_impossible_types_are_refused(refusal, types, cause):
    error = refusal("color,n\nred,1\nblue,2\n", types=types)
    assert error.option == "types"
    assert cause in error.detail
