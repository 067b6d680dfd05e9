"""Which lines of a file are rows of data, and the option that overrules each guess."""

import re

import pytest

BODY = "oak,12,3.5\nelm,7,1.25\noak,9,2.5\nash,4,0.75\n"
HEADER = "tree,n,mass\n"


@pytest.mark.parametrize(
    ("content", "code", "first_cells"),
    [
        (f"{HEADER}{BODY}Total,32,8\n", "skipped_total", ["Total"]),
        (f"{HEADER}oak,1,1\noak,2,2\nOak total,3,3\n{BODY}", "skipped_total", ["Oak total"]),
        (f"{HEADER}# two pencil,,\n{BODY}", "skipped_comment", ["# two pencil"]),
        (f"{HEADER}{BODY}Source: us,,\n", "skipped_comment", ["Source: us"]),
        (f"{HEADER}-,pcs,kg\n{BODY}", "skipped_heading", ["-"]),
        (f"{HEADER}{BODY}{HEADER}{BODY}", "skipped_heading", ["tree"]),
        (f"{HEADER},,\n{BODY}\n{BODY},,\n", "skipped_empty", [None] * 3),
    ],
)
def test_the_option_that_a_finding_names_keeps_its_rows(read, content, code, first_cells):
    guessed = read(content)
    (finding,) = guessed.description.findings
    assert finding.code == code
    kept = read(content, **{re.search(r"`(\w+)` to true", finding.detail)[1]: True})
    assert [cell for cell in kept.values["tree"] if cell not in ("oak", "elm", "ash")] == first_cells
    assert kept.description.rows == guessed.description.rows + len(first_cells)


def test_a_whole_row_that_starts_like_a_comment_is_data(read):
    content = f"{HEADER}{BODY}# one in town,3,4\n# cut, later, maybe\n{BODY}"
    assert read(content).values["tree"][4:6] == ["# one in town", "oak"]
    assert read(content, keep_comments=False).description.rows == 8


def test_empty_rows_are_named_or_kept_in_place(read, case):
    assert "line 3" in read(case("blank_row_predict.csv")).said("skipped_empty")
    assert read(case("blank_row_predict.csv"), keep_empty_rows=True).values == {
        "discount": [0.05, None, 0.25]
    }
    assert "line 2, 4" in read("mass\n\n1\n\n2\n\n").said("skipped_empty")


def test_the_header_s_line_can_be_named(read, refusal, save):
    content = "a;b\n" * 150 + "2020,2021,2022\n" + "1,2,3\n4,5,6\n"
    assert read(content, header_line=151).values == {"2020": [1, 4], "2021": [2, 5], "2022": [3, 6]}
    assert read(f"Ann,,\n{BODY}", header_line=0).values["column_1"][0] == "Ann"
    sheet = save.workbook({"Data": [["left", "right"], ["x", "y"], [1, 2], [3, 4]]})
    assert read(sheet, header_line=2).values == {"x": [1, 3], "y": [2, 4]}
    for wrong in {"header_line": 2}, {"header_line": 99}, {"header_line": 1, "header": False}:
        assert refusal(f"Trees\n\n{HEADER}{BODY}", **wrong).option == "header_line"


def report(label):
    """Three regions of 2, 1 and 3 shops, each with a subtotal."""
    lines, shops = ["region,shop,units,revenue"], iter(range(1, 7))
    for region, size in ("North", 2), ("East", 1), ("South", 3):
        numbers = [next(shops) for _ in range(size)]
        lines += [f"{region},s{number},{7 * number},{number * 10.25}" for number in numbers]
        lines.append(f"{label.format(region)},{7 * sum(numbers)},{sum(numbers) * 10.25}")
    return "\n".join(lines)


@pytest.mark.parametrize(
    "label", ["{} Total,", "Subtotal,", "Total,", "{},Total", "Zwischensumme {},", ",", "{},", "{},All"]
)
@pytest.mark.parametrize("foot", ["", "\nGrand Total,,147,215.25", "\nTotal,,147,215.25"])
def test_subtotals_are_left_out(read, label, foot):
    assert read(report(label) + foot).values["units"] == [7, 14, 21, 28, 35, 42]


def test_a_padded_comment_that_starts_with_a_number(read):
    content = "shop,n,m\na,1,5\nb,2,7\n# 2024 data,,\nc,4,6\nd,9,3\n"
    assert read(content).values["shop"] == ["a", "b", "c", "d"]
    assert read(content, keep_comments=True).description.rows == 5


def test_a_category_called_all_is_data(read):
    rows = [f"{who},{10 + at * at}" for at, who in enumerate(["Men", "Women", "Children", "All"] * 4)]
    assert read("\n".join(["audience,seats", *rows, "Men,3"])).description.rows == 17


def test_a_title_with_a_year_is_no_header_though_it_is_as_wide(read):
    body = "".join(f"{at}.5,{3 * at},{9 * at}\n" for at in range(8))
    assert list(read(f"Quarterly figures,North,2024\nPrice,Count,Sales\n{body}").types) == [
        "Price",
        "Count",
        "Sales",
    ]
    assert list(read(f"Price,Count,2024\nEUR,pcs,kg\n{body}").types) == ["Price", "Count", "2024"]


def test_subtotals_that_do_not_add_up_are_named(read):
    result = read(f"{HEADER}{BODY}Subtotal,8,2\n{BODY}")
    assert (result.description.rows, result.codes) == (9, ["possible_total"])
    assert "Line 6" in result.said("possible_total")


def test_a_firm_called_total_is_data(read):
    rows = "".join(f"{['Shell', 'BP', 'Total'][row % 3]},{row * 7 % 11},{row % 5}\n" for row in range(90))
    result = read(f"firm,wells,spills\n{rows}")
    assert (result.description.rows, result.codes) == (90, [])


def test_a_title_as_wide_as_the_header(read, case):
    assert list(read(case("wide_title.csv")).types) == ["Preis", "Menge", "Umsatz"]
    assert list(read("Stock report,printed 2024-05-06 10:15\nlength,weight\n1,2\n3,4\n").types) == [
        "length",
        "weight",
    ]
    assert list(read("Temp: inside,Speed\n°C,m/s\n1,2\n3,4\n").types) == ["Temp: inside", "Speed"]


@pytest.mark.parametrize("name", ["survey_second_header.csv", "survey_three_headers.csv"])
def test_the_headings_of_surveys(read, case, name):
    assert read(case(name)).description.rows == 24


@pytest.mark.parametrize(
    "headings",
    [
        ",Open-Ended Response,Select one\n",
        ",Cat,Response\n",
        "Your number,Do you own a pet?,Where do you live?\n",
        "Number,Pet,Home\nQID0,QID1,QID2\n",
    ],
)
def test_more_headings_below_the_header(read, headings):
    rows = "".join(
        f"{100 + row},{['cat', 'dog'][row % 2]},{['town', 'farm', 'city'][row % 3]}\n" for row in range(150)
    )
    result = read(f"who,Q1,Q2\n{headings}{rows}")
    assert (list(result.types), result.description.rows) == (["who", "Q1", "Q2"], 150)


def test_a_title_above_a_table_without_a_header(read, refusal, case):
    result = read(case("title_without_header.csv"))
    assert (result.description.rows, len(result.types)) == (12, 4)
    assert read(f"Messung\n{BODY * 40}".replace(",", ";")).description.rows == 160
    assert "`header`" in refusal("Readings\n1,5\n2,5\n").detail


def test_the_row_names_of_r(read, case):
    result = read(case("r_rownames.tsv"))
    assert (result.description.rows, result.values["girth"][0]) == (12, 8.5)
    assert result.columns["column_1"].identifier
    cars = "".join(f'"Mazda R{row}" {row + 20.5} {row % 3}\n' for row in range(7))
    result = read(f'"mpg" "cyl"\n{cars}')
    assert (result.values["cyl"], result.columns["column_1"].identifier) == ([0, 1, 2, 0, 1, 2, 0], True)


def test_stray_quotes_swallow_no_rows(read, refusal, case):
    content = case("tsv_stray_quotes.tsv")
    error = refusal(content)
    assert (error.option, "line 3" in error.detail) == ("quotes", True)
    assert read(content, quotes=False).values["title"][1::4] == ['"Unfinished title', 'Screen 12"']
    assert read(content, quotes=True).description.rows == 3
    assert "line 42" in refusal("n,part\n" + "1,nut\n" * 40 + '2,"long\n3,pipe 4"\n5,bolt\n').detail
    assert read('n,note\n1,"Hello\nyou, there"\n2,x\n').description.rows == 2


def test_one_byte_that_is_not_utf8(refusal, case):
    assert "Line 14" in refusal(case("one_bad_byte.csv")).detail
    content = ("n,town\n" + "1,Bern\n" * 500 + "2,Genève\n").encode() + "3,Zürich\n".encode("cp1252")
    assert "Line 503" in refusal(content).detail
