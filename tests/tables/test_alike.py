"""Later files and prediction rows are read as the training file was."""

import pytest

from bolddriver_tables.errors import TableError
from bolddriver_tables.ingest import conforms
from bolddriver_tables.records import from_records, to_values

TRAINING = """price;share;day;grade;member;home town;grid
1.234,5 €;12%;25/03/2024;3;TRUE;NA;[1, 2]
2,5 €;7,5%;01/02/2024;007;FALSE;ZA;[3, 4]
on request;1%;02/02/2024;3;NA;ZA;[5, 6]
"""
ROW = {
    "price": 1234.5,
    "share": 0.12,
    "day": "2024-03-25",
    "grade": "3",
    "member": "true",
    "home town": "NA",
    "grid": [1, 2],
}


@pytest.fixture(scope="module")
def training(read):
    return read(TRAINING, types={"grade": "category"})


def predict(training, rows, findings=None):
    table = from_records(rows, training.description, list(ROW), findings)
    return {name: to_values(cells) for name, cells in table.items()}


def test_rows_may_be_spelled_as_in_the_file(training):
    names, *rows = (line.split(";") for line in TRAINING.splitlines())
    assert predict(training, [dict(zip(names, row, strict=True)) for row in rows]) == training.values


@pytest.mark.parametrize(
    ("name", "given", "value"),
    [
        ("price", "1.234", 1234),
        ("price", "12.5", 12.5),
        ("price", "n/a", None),
        ("day", "01/02/2024", "2024-02-01"),
        ("day", "2024-01-02T03:00:00+01:00", "2024-01-02T03:00:00Z"),
        *[("grade", three, "3") for three in (3, 3.0, "3.0", " 3 ")],
        ("member", False, "false"),
        *[(name, None, None) for name in ROW if name != "grid"],
        ("grid", None, [None, None]),
        ("grid", [None, 2], [None, 2]),
    ],
)
def test_what_a_row_may_hold(training, name, given, value):
    expected = {key: [cell] for key, cell in (ROW | {name: value}).items()}
    assert predict(training, [ROW | {name: given, "extra": object}]) == expected


@pytest.mark.parametrize(
    ("name", "given"),
    [
        *[("price", wrong) for wrong in ("cheap", True, [1], {"a": 1}, "$5", "1_0")],
        *[("day", wrong) for wrong in ("soon", "03/25/2024", 1711324800)],
        *[("grid", wrong) for wrong in ([1, 2, 3], 1, ["a", "b"], [[1], 2])],
    ],
)
def test_a_wrong_cell_names_its_row_and_column(training, name, given):
    with pytest.raises(TableError, match=f"Row 1 .* '{name}'") as caught:
        predict(training, [ROW, ROW | {name: given}])
    assert (caught.value.row, caught.value.column) == (1, name)


def test_a_column_left_out_names_its_row(training):
    row = {name.replace("town", "twon"): value for name, value in ROW.items()}
    with pytest.raises(TableError, match=r"Row 1 has no column 'home town'\. It has 'home twon'") as caught:
        predict(training, [ROW, row])
    assert (caught.value.row, caught.value.column) == (1, "home town")


@pytest.mark.parametrize("huge", [1e39, float("-inf"), "inf", 10**400])
def test_a_huge_number_in_a_row_is_a_gap_with_a_note(training, huge):
    findings = []
    assert predict(training, [ROW | {"price": huge}], findings)["price"] == [None]
    assert [(each.code, each.column) for each in findings] == [("unreadable_cells", "price")]


def test_a_row_is_not_guessed_at(read):
    plain = read("n,day\n1,2024-01-05\n").description
    for name, doubtful in (("n", "1,234"), ("day", "01/02/2024")):
        with pytest.raises(TableError, match=doubtful):
            from_records([{name: doubtful}], plain, [name])


def test_a_row_may_be_nested_like_the_file(read):
    like = read('[{"home": {"lat": 1.5}}]').description
    rows = [{"home": {"lat": 2}}, {"home.lat": 3}, {"home": None}]
    assert to_values(from_records(rows, like, ["home.lat"])["home.lat"]) == [2, 3, None]


def test_the_training_file_reads_like_itself(read, training):
    assert read(TRAINING, like=training).values == training.values
    assert conforms(training.description, training.description, ROW)


def test_a_later_file_takes_types_and_habits(read, training):
    later = "grade;price;day;home town;member;new\n3.0;1.234;01/02/2024;NA;NA;a\n007;on request;;NA;NA;b\n"
    assert read(later, like=training).values == {
        "grade": ["3", "007"],
        "price": [1234, None],
        "day": ["2024-02-01", None],
        "home town": ["NA", "NA"],
        "member": [None, None],
        "new": ["a", "b"],
    }


def test_a_later_file_s_own_evidence_comes_first(read, refusal, training):
    later = read("price;day\n1.5;03/25/2024\n1.234;01/02/2024\n", like=training)
    assert later.values == {"price": [1.5, 1.234], "day": ["2024-03-25", "2024-01-02"]}
    assert refusal("price,day\n1,01/02/2024\n", like=training).option == "day_first"


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        ("price;x\ncheap;1\n1;2\ndear;3\n", "'cheap' on line 2"),
        ("price;x\n$5;1\n$6;2\n", "'$5' on line 2"),
        ("day;x\n45000;1\n", "'45000' on line 2"),
        ("grid;x\n[1, 2, 3];1\n", "shape [3]"),
    ],
)
def test_a_later_file_that_does_not_fit(refusal, training, later, cause):
    assert cause in refusal(later, like=training).detail


def test_a_later_file_has_a_header_if_the_names_say_so(read):
    with_header, without = read("1,2\n3,4\n", header=True), read("a,b\nc,d\n", header=False)
    assert read("2,1\n5,6\n", like=with_header).values == {"2": [5], "1": [6]}
    assert read("e,f\n", like=without).values == {"column_1": ["e"], "column_2": ["f"]}
    assert read("column_2,column_1\ne,f\n", like=without).values == {"column_2": ["e"], "column_1": ["f"]}


def test_conforms(read, training):
    def fits(content, *columns):
        return conforms(read(content).description, training.description, columns)

    assert fits("share,grade\n12%,3\n", "share")
    assert not fits("share,grade\n12,3\n", "share")
    assert not fits("price,grade\n12,3\n", "grade")
    assert not fits("price,grade\n1.234,3\n", "price")
    assert not fits("price,grade\n12,3\n", "day")
    assert not fits("member,x\nNA,1\nmaybe,2\n", "member")
