"""Cells that are easily given the wrong meaning. Each kind has a file in `cases`, and others unlike it."""

from datetime import date, timedelta

import pytest

from bolddriver_tables import cache
from bolddriver_tables.errors import TableError
from bolddriver_tables.ingest import conforms
from bolddriver_tables.records import from_records, to_values


def as_rows(training, name, values):
    return to_values(from_records([{name: value} for value in values], training.description, [name])[name])


def as_file(read_cells, training, name, values):
    return read_cells(values, name, like=training).values[name]


def test_percent_signs_that_come_or_go_are_refused(read, refusal, case):
    with_sign, without = read(case("percent_train.csv")), read(case("points_train.csv"))
    assert read(case("percent_predict_ok.csv"), like=with_sign).values == {"discount": [0.05, 0.15, 0.25]}
    for training, later in (with_sign, "percent_predict.csv"), (without, "percent_predict_ok.csv"):
        assert refusal(case(later), like=training).column == "discount"
        assert not conforms(read(case(later)).description, training.description, ["discount"])


@pytest.mark.parametrize(
    ("trained", "given", "value"),
    [
        (["1%", "30%"], 0.15, 0.15),
        (["1%", "30%"], "0.5", 0.5),
        (["1%", "30%"], 0, 0),
        (["1%", "30%"], "150%", 1.5),
        (["1%", "30%"], 15, None),
        (["1%", "30%"], 1, None),
        (["0.1%", "0.9%"], 0.5, None),
        (["-40%", "350%"], 2.5, 2.5),
        (["-40%", "350%"], -25, None),
        (["0", "0.3"], "15%", 0.15),
        (["0.1", "3.5"], "120%", 1.2),
        (["0", "30"], "15%", None),
        (["0", "30"], "0%", 0),
        (["0.2", "0.9"], "0.5%", None),
    ],
    ids=str,
)
def test_files_and_rows_agree_on_the_scale_of_a_percentage(read_cells, trained, given, value):
    training = read_cells(trained, "rate")
    for later in as_rows, lambda *arguments: as_file(read_cells, *arguments):
        if value is None:
            with pytest.raises(TableError, match="'rate'"):
                later(training, "rate", [given])
        else:
            assert later(training, "rate", [given]) == [value]


def test_booleans_may_be_spelled_as_other_booleans(read, read_cells, case):
    training = read(case("bool_train.csv"))
    assert as_rows(training, "member", [1, 0, "1.0", "Yes", True]) == ["true", "false"] + ["true"] * 3
    training = read_cells(["Yes", "No", "No"], "paid")
    for later in (
        as_rows(training, "paid", [True, 0, "Yes"]),
        as_file(read_cells, training, "paid", [1, "F", "Yes"]),
    ):
        assert later == ["yes", "no", "Yes"]


def test_genotypes_stay_apart(read, case):
    result = read(case("genotype.csv"))
    cells = cache.load(result.cache, ["genotype"])["genotype"]
    assert sorted(map(cells.category, cells.spellings)) == ["AA", "Aa", "aa"]
    assert from_records([{"genotype": "aa"}], result.description, ["genotype"])["genotype"].keep_case
    assert read(case("genotype.csv"), keep_case=False).columns["genotype"].distinct == 1


@pytest.mark.parametrize(
    ("labels", "distinct"),
    [
        (["AABB", "AaBb", "aabb", "AAbb"], 4),
        (["mW", "MW", "kW"], 3),
        (["A", "a", "B", "b"], 4),
        (["RR", "rr"], 2),
        (["A/A", "A/a", "a/a"], 3),
        (["NY", "Ny", "ny", "CA", "Ca", "ca"], 2),
        (["Yes", "yes", " YES ", "No", "no", "NO"], 2),
        (["M", "m", "F", "f"], 2),
        (["NY", "ny", "CA", "ca"], 2),
        (["McDonald", "MCDONALD", "iPhone", "iphone"], 2),
    ],
    ids=str,
)
def test_case_counts_in_symbols_but_not_in_words(read_cells, labels, distinct):
    assert read_cells(labels * 5).columns["x"].distinct == distinct
    assert read_cells(labels * 5, keep_case=True).columns["x"].distinct == len(labels)


def test_a_word_among_a_few_numbers_is_a_class(read, read_cells, case):
    grade = read(case("class_other.csv")).columns["grade"]
    assert (grade.type, grade.distinct, grade.missing) == ("category", 6, 0)
    stars = read_cells(["0.5", "1", "1.5", "2", "2.5", "3", "3.5"] * 30 + ["unrated"] * 5).columns["x"]
    assert (stars.type, stars.distinct, stars.missing) == ("category", 8, 0)


def test_a_gap_that_may_be_a_class_is_named(read_cells):
    cells = ["1", "2", "3", "unknown"] * 5
    assert "'unknown'" in read_cells(cells).said("gap_words")
    assert read_cells(cells, types={"x": "category"}).values["x"] == cells


def test_a_bound_is_a_value_just_past_it(read, read_cells, case):
    assert read(case("censored.csv")).values["lead"][:3] == [0.45, 0.97, 1.34]
    bounds = {"<1": 0.5, "< 0,01": 0.005, ">100": 100.5, "≥90": 90, "<=2": 2}
    training = read_cells([*bounds, *(f"{value},25" for value in range(40))])
    assert training.values["x"][:5] == as_rows(training, "x", bounds) == list(bounds.values())


@pytest.mark.parametrize("labels", [["<50", ">=50"], ["<1", "1", "2", ">2"], ["<5", "5-10", ">10"]], ids=str)
def test_bounds_that_name_ranges_are_categories(read_cells, labels):
    assert read_cells(labels * 5).values["x"] == labels * 5


def test_a_first_row_of_bounds_is_data(read):
    assert read("lead,zinc\n<0.5,<0.1\n1.5,2.5\n2.5,3.5\n4.5,1.5\n").description.rows == 4


def test_words_that_recur_among_numbers_are_kept(read_cells):
    numbers = [value + 0.5 for value in range(30)]
    training = read_cells([*numbers, *["Refused", "retired", ""] * 4, "oops"])
    assert training.values["x"] == [*numbers, *["refused", "retired", None] * 4, None]
    assert (training.types["x"], training.codes) == ("number", ["recurring_words", "unreadable_cells"])
    assert as_file(read_cells, training, "x", [1, 2]) == [1, 2]
    later = ["RETIRED", 3, "oops"]
    assert as_rows(training, "x", later) == as_file(read_cells, training, "x", later) == ["retired", 3, None]


def test_only_sure_numbers_settle_a_decimal_mark(read, refusal, case):
    result = read(case("ip_and_decimals.csv"))
    assert (result.values["duration"][0], result.types["src_ip"]) == (1.125, "category")
    assert read("secs\thost\n2.500\t10.0.0.1\n1.750\t172.160.200.100\n").values["secs"] == [2.5, 1.75]
    codes = "tax id,mass\n12.345.678,2.500\n23.456.789,1.750\n"
    assert read(codes).values["mass"] == [2.5, 1.75]
    assert refusal(codes.replace(",", "\t")).option == "decimal"
    assert read("sales,units\n12.345.678,2.500\n456.789,1.750\n").values["units"] == [2500, 1750]


def test_ticked_answers_are_no_decimals(read, read_cells, case):
    assert read(case("multi_select.csv")).values["choices"][:3] == ["1,2", "1,3", "2"]
    assert read(case("multi_select.csv"), types={"choices": "number"}).values["choices"][0] == 1.2
    assert read_cells(["3,1", "2", "1,4,10", "2,5"] * 30).types["x"] == "category"
    assert read('ticked,t\n"1,2",1.125\n"2,3",2.250\n').values == {
        "ticked": ["1,2", "2,3"],
        "t": [1.125, 2.25],
    }
    assert read('ticked,t\n"2,4",1.5\n3,2.5\n"2,4",0.5\n').values["ticked"] == ["2,4", "3", "2,4"]
    assert read("pay;grade\n1.250;1,3\n2.500;2,7\n").values == {"pay": [1250, 2500], "grade": [1.3, 2.7]}
    assert read("grade;cost\n1,3;2,75\n2,7;10,5\n").values["grade"] == [1.3, 2.7]
    assert read('price,lat\n"12,50",48.1\n"7,95",52.5\n').values["price"] == [12.5, 7.95]


def test_minutes_and_seconds_beside_hours(read, read_cells, case):
    race = read(case("race_times.csv"))
    assert race.values["finish"][:3] == [3492, 3580, 3605]
    assert as_rows(race, "finish", ["21:30"]) == as_file(read_cells, race, "finish", ["21:30"]) == [1290]
    assert read_cells(["4:05", "12:30", "1:15:00", "3:59.5"]).values["x"] == [245, 750, 4500, 239.5]
    assert read_cells(["9:30", "13:45:30", "17:00"]).values["x"] == [34200, 49530, 61200]
    assert read_cells(["4:05", "12:30"], minutes_first=True).values["x"] == [245, 750]
    with pytest.raises(TableError, match="minutes_first"):
        read_cells(["58:12", "1:00:05"], like=read_cells(["57:00", "59:00"]))


def test_lengths_of_time(read, read_cells, case):
    assert read(case("timedelta.csv")).values["wait"][:2] == [77, 4188]
    lengths = [timedelta(days=12, seconds=5.25), timedelta(hours=3), timedelta(days=1), timedelta(hours=-1)]
    cells = [*map(str, lengths), "-1 days +23:00:00", "PT1H30M", "2 days"]
    assert read_cells(cells).values["x"] == [*(each.total_seconds() for each in lengths), -3600, 5400, 172800]


def test_centuries(read, read_cells, case):
    def years(cells, name="x", **options):
        return [int(day[:4]) for day in read_cells(cells, name, **options).values[name]]

    births = read(case("birth_dates.csv"))
    assert [day[:4] for day in births.values["date_of_birth"]] == ["1984", "1965", "1972", "1959"]
    assert as_rows(births, "date_of_birth", ["01-02-45"]) == ["1945-02-01"]
    assert years(["25 Mar 55", "25 Mar 62", "25 Mar 99", "25 Mar 04"], "hired") == [1955, 1962, 1999, 2004]
    assert years(["3/25/28", "3/25/41", "3/25/55"], "matures") == [2028, 2041, 2055]
    assert years(["25.03.55", "25.03.28"], latest_year=1930) == [1855, 1928]


def test_a_short_year_that_may_come_first(read, read_cells, refusal, case):
    content = case("year_first_short.csv")
    assert refusal(content).option == "year_first"
    training = read(content, year_first=True)
    assert training.values["day"] == [f"2024-03-{day:02}" for day in range(1, 26)]
    assert read(content, like=training).values == training.values
    assert as_rows(training, "day", ["25-04-02", "2024-05-06"]) == ["2025-04-02", "2024-05-06"]
    assert read(content, year_first=False).values["day"][0] == "2001-03-24"
    days = [date(2018, 11, 5) + timedelta(3 * day) for day in range(400)]
    with pytest.raises(TableError, match="year_first"):
        read_cells([f"{day:%y/%m/%d}" for day in days])
    assert read_cells([f"{day:%d/%m/%y}" for day in days]).values["x"] == list(map(str, days))
    assert read_cells(["98-12-31", "99-01-15"]).values["x"] == ["1998-12-31", "1999-01-15"]


def test_short_years_that_are_in_order_only_if_they_come_first(read_cells):
    months = [date(year, month, 1) for year in (2021, 2022, 2023) for month in range(1, 13)]
    with pytest.raises(TableError, match="year_first"):
        read_cells([f"{month:%y-%m-%d}" for month in months])
    assert read_cells([f"{month:%d-%m-%y}" for month in months], day_first=True).values["x"] == list(
        map(str, months)
    )


def test_what_only_looks_like_a_month(read, read_cells, case):
    assert read(case("seasons.csv")).values["season"][:2] == ["2000-01", "2001-02"]
    for labels in (
        ["2005/06", "2006/07", "2007/08"],
        ["1901-02", "2045-11", "1877-04", "1960-45"],
        [f"Mar-{day:02}" for day in range(1, 20)],
    ):
        assert read_cells(labels * 3).values["x"] == labels * 3


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("mon_yy.csv", "2011-01-01"),
        ("old_dates.csv", "1749-01-01"),
        ("ctime_with_zone.csv", "2020-04-01T09:00:00Z"),
    ],
)
def test_rarer_spellings_of_dates(read, case, name, first):
    result = read(case(name))
    column = result.description.columns[0]
    assert (column.type, column.missing, result.values[column.name][0]) == ("date", 0, first)


@pytest.mark.parametrize(
    "dates",
    [
        {"Sep-85": "1985-09-01", "Dec-03": "2003-12-01"},
        {"11/1659": "1659-11-01", "1850/02": "1850-02-01"},
        {
            "Sun Nov  6 08:49:37 1994": "1994-11-06T08:49:37Z",
            "Fri Mar 1 00:30:00 CET 2024": "2024-02-29T23:30:00Z",
        },
        {"Mon Mar 25 2024 14:30:00 GMT+0100 (Central European Time)": "2024-03-25T13:30:00Z"},
        {"Wed Jul 17 11:00:01 BST 2019": "2019-07-17T10:00:01Z"},
        {"10/Oct/2000:13:55:36 -0700": "2000-10-10T20:55:36Z"},
    ],
    ids=lambda dates: next(iter(dates)),
)
def test_more_spellings_of_dates(read_cells, dates):
    assert read_cells(list(dates)).values["x"] == list(dates.values())


@pytest.mark.parametrize(
    ("name", "number", "value"),
    [
        ("Order Date", 45376, "2024-03-25"),
        ("date_added", 45376.5625, "2024-03-25T13:30:00Z"),
        ("sold_on", 45376, "2024-03-25"),
        ("shipdate", 45376, "2024-03-25"),
        ("last_login", 1711373400, "2024-03-25T13:30:00Z"),
        ("timestamp", 1711373400, "2024-03-25T13:30:00Z"),
        ("createdAt", 1711373400000, "2024-03-25T13:30:00Z"),
        ("event_time", 1711373400 * 10**9, "2024-03-25T13:30:00Z"),
        *[(name, 45376, 45376) for name in ("spend_to_date", "days", "time", "salary")],
        *[(name, 45376, 45376) for name in ("jobs_created", "epoch", "candidate", "update")],
        *[(name, 1711373400, 1711373400) for name in ("revenue", "elapsed_time")],
        ("date", 2024, 2024),
    ],
)
def test_numbers_are_dates_where_name_and_range_agree(read_cells, name, number, value):
    training = read_cells([number, ""], name)
    assert training.values[name] == as_rows(training, name, [number, None]) == [value, None]
    assert read_cells([number], name, types={name: "number"}).types[name] == "number"


def test_types_makes_dates_of_numbers_under_any_name(read_cells):
    assert read_cells([45376], types={"x": "date"}).values["x"] == ["2024-03-25"]


def test_postal_codes(read, read_cells, save, case):
    result = read(case("excel_text_zip.csv"))
    assert (result.types["zip"], result.values["zip"][0], result.values["a"][0]) == ("category", "01000", 0.5)
    codes = list(range(98001, 98041))
    assert read(save.parquet({"Postal Code": codes})).values["Postal Code"] == list(map(str, codes))
    assert read_cells(["'00417", "'10115"], "sku").values["sku"] == ["00417", "10115"]
    assert read_cells(['="0012"', '="4345"'], "store").values["store"] == ["0012", "4345"]
    assert read_cells(['="12"', '="4345"'], "price").values["price"] == [12, 4345]
    assert read_cells(codes, "zip_population").types["zip_population"] == "number"


def test_na_is_a_gap_among_categories_where_it_is_one_among_numbers(read):
    content = "sex,region,mass\nmale,EU,3.5\nNA,NA,NA\nfemale,AS,4.5\n"
    training = read(content)
    assert (
        training.values["sex"]
        == as_rows(training, "sex", ["male", "NA", "female"])
        == ["male", None, "female"]
    )
    assert training.values["region"] == ["EU", "NA", "AS"]
    assert [(each.code, each.column) for each in training.description.findings] == [("gap_words", "region")]
    assert read(content, keep_gap_words=True).values["sex"][1] == "NA"


def test_gap_words_may_be_kept_or_dropped(read_cells):
    labels = ["red", "?", "NA", "null"]
    assert read_cells(labels).values["x"] == ["red", None, "NA", None]
    assert read_cells(labels, keep_gap_words=False).values["x"] == ["red", None, None, None]
    training = read_cells(labels, keep_gap_words=True)
    assert training.values["x"] == as_rows(training, "x", labels) == labels
