"""However a table is laid out and saved, it is the same table."""

import gzip

import pytest

CLEAN = """city,height,visits,joined
Zürich,1.5,3,2024-01-31
Oslo,20.25,14,2024-02-01
Zürich,-3.5,0,2023-12-25
Málaga,4.75,8,2024-03-05
"""
VALUES = {
    "city": ["Zürich", "Oslo", "Zürich", "Málaga"],
    "height": [1.5, 20.25, -3.5, 4.75],
    "visits": [3, 14, 0, 8],
    "joined": ["2024-01-31", "2024-02-01", "2023-12-25", "2024-03-05"],
}
HEADER, BODY = CLEAN.split("\n", 1)
LINES = CLEAN.splitlines()


def each_cell(change, delimiter=","):
    return "\n".join(delimiter.join(map(change, line.split(","))) for line in LINES)


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "markdown": f"| {HEADER} |\n|---|---|---|---|\n| ".replace(",", " | ")
    + " |\n| ".join(LINES[1:]).replace(",", " | ")
    + " |",
    "single spaces": CLEAN.replace(",", " "),
    "aligned left": each_cell(lambda cell: cell.ljust(11), ""),
    "aligned right": each_cell(lambda cell: cell.rjust(11), ""),
    "aligned with commas": each_cell(lambda cell: cell.rjust(11)),
    "aligned with tabs": each_cell(lambda cell: cell.ljust(11), "\t"),
    "spaces around cells": each_cell(lambda cell: f" {cell} "),
    "quoted": each_cell(lambda cell: f'"{cell}"'),
    "spaces around quotes": each_cell(lambda cell: f' "{cell}" '),
    "single quotes": each_cell(lambda cell: f"'{cell}'"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 big-endian": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRCRLF": CLEAN.replace("\n", "\r\r\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": f"Visits by city\n{CLEAN}",
    "title and blank line": f"Visits by city\n\n{CLEAN}",
    "title padded by a spreadsheet": f"Visits by city,,,\n,,,\n{CLEAN}",
    "title with commas": f"Visits, by city, 2024\n\n{CLEAN}",
    "title that is a year": f"2024\n{CLEAN}",
    "facts above": f"Report\nExported,2024-03-05\nRows,4\n{CLEAN}",
    "headings over groups": f"Place,Measures,,\n{CLEAN}",
    "Excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": f'# made by hand, in 2024, on a 13" screen, alone\n{HEADER}\n# first\n{BODY}# end\n',
    "header as a comment": f"# {CLEAN}",
    "blank line below the header": f"{HEADER}\n\n{BODY}",
    "units": f"{HEADER}\n,cm,count,\n{BODY}",
    "units in brackets": f"{HEADER}\n[-],[cm],[-],[date]\n{BODY}",
    "one unit": f"{HEADER}\n,cm,,\n{BODY}",
    "units as dashes": f"{HEADER}\n,-,-,\n{BODY}",
    "blank line and units": f"{HEADER}\n\n-,cm,kg,d\n{BODY}",
    "code fence": f"```csv\n{CLEAN}```\n",
    "title and units": f"Visits\n{HEADER}\n,cm,count,\n{BODY}",
    "empty rows": "\n\n" + "\n,,,\n  \n".join(LINES) + "\n\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows only": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "trailing separator in the header only": f"{HEADER},\n{BODY}",
    "leading separator": "\n".join(f",{line}" for line in LINES),
    "header again": "\n".join([*LINES[:3], HEADER, *LINES[3:]]),
    "totals": f"{CLEAN}Total,23,25,\n",
    "totals after a blank line": f"{CLEAN}\nGrand total:,23,25,\n",
    "totals in German": f"{CLEAN}Summe,23,25,\n",
    "totals without a label": f"{CLEAN},23,25,\n",
    "totals and means": f"{CLEAN}Total,23,25,\nAverage,5.75,6.25,\n",
    "footnote": f"{CLEAN}\nSource: the town halls\n",
    "row count": f"{CLEAN}(4 rows)\n",
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_same_as_the_clean_file(read, content):
    result = read(content)
    assert result.values == VALUES
    assert list(result.types.values()) == ["category", "number", "number", "date"]


@pytest.mark.parametrize(
    ("variant", "code", "words"),
    [
        ("title", "skipped_title", "line 1, above the table: 'Visits by city'"),
        ("units", "skipped_heading", "line 2, which holds units"),
        ("totals", "skipped_total", "line 6, which holds totals"),
        ("footnote", "skipped_comment", "line 7, below the table"),
        ("empty rows", "skipped_empty", "8 empty rows"),
        ("header again", "skipped_heading", "1 repeated header (line 4)"),
        ("semicolons and decimal commas", "decimal_mark", "decimal comma in 'height'"),
        ("Windows-1252", "encoding", "cp1252"),
    ],
)
def test_decisions_are_noted(read, variant, code, words):
    assert words in read(SAME_AS_CLEAN[variant]).said(code)


def test_a_clean_file_has_no_findings(read):
    assert read(CLEAN).codes == []


@pytest.mark.parametrize(
    "rows",
    [
        ["1.5,2,0", "2.5,3,1", "0.5,1,1"],
        ["0,0,0", "0,1,1", "1,0,1", "1,1,0"],
        ["0,1,2", "2,1,0", "1,1,2"],
        ["1,2,3", "4,5,6", "7,8,9"],
        ["1,2,3"],
        ["Ann,1,2,3", "Bo,4,2,8", "Cy,0,5,1"],
        ["M,0.5,?", "F,0.7,3", "F,0.2,4"],
        ["M,,", "F,0.7,3", "M,0.2,4"],
        ["oops,1.5,7.5", "2,0.5,8.5", "3,2.5,6.5", "4,1.5,7.0"],
        ["red,S,yes", "blue,M,no", "red,M,yes", "blue,S,no"],
        ["2024-01-01,a", "2024-01-02,b"],
        ["0,a,1", *["5,b,9", "7,c,3"] * 9],
        ["#ff0000,1", "#00ff00,2"],
    ],
    ids=lambda rows: rows[0],
)
@pytest.mark.parametrize("title", ["", "My results\n\n", "sep=,\n"])
def test_without_a_header_no_row_is_lost(read, rows, title):
    result = read(title + "\n".join(rows))
    assert list(result.types) == [f"column_{at + 1}" for at in range(rows[0].count(",") + 1)]
    assert result.description.rows == len(rows)
    assert "no header" in result.said("header_guessed")


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("country,2019,2020,2021", ["Peru,1.5,2.5,3.5", "Chad,4.5,5.5,6.5", "Fiji,7.5,8.5,9.5"]),
        ("country,1990,2005,2020", ["Peru,1,2,3", "Chad,4,5,6", "Fiji,7,8,9"]),
        ("country,2020", ["Peru,1.5", "Chad,4.5", "Fiji,7.5"]),
        ("class,400.5,402.7,404.1", ["1,0.1,0.2,0.3", "0,0.4,0.5,0.6", "1,0.7,0.8,0.9"]),
        ("0,1,2", ["0.5,1.5,2.5", "0.1,0.2,0.3", "3.5,2.5,1.5"]),
        ("0,1,2,target", ["0.5,1.5,2.5,a", "0.1,0.2,0.3,b", "3.5,2.5,1.5,a"]),
        ("shop,2024-01-01,2024-02-01", ["a,1,2", "b,3,4", "c,5,6"]),
        ("color,size,ok", ["red,S,yes", "blue,M,no", "red,M,yes"]),
        ("first,last", ["Ann,Lee", "Bo,Ray"]),
        ("x,y", ["1,2"]),
        ("a,b", ["1,a", "2,b", "3,a", "4,b"]),
        ("#,name", ["1,a", "2,b"]),
        ("# of rooms,price", ["1,100", "2,250"]),
        ("x", ["1", "2", "3"]),
        ("kind", ["sea lion", "cat", "cat"]),
        ("when", ["2024-01-01 10:00", "2024-01-02 11:00"]),
        ("day", ["5 Jan 2024", "6 Jan 2024"]),
        ("weight", ["5 kg", "6 kg", "7 kg"]),
        ("größe (m/s),a.b,x y,na", ["1,2,3,4", "5,6,7,8"]),
    ],
)
def test_headers(read, header, rows):
    result = read("\n".join([header, *rows]))
    assert list(result.types) == header.split(",")
    assert result.description.rows == len(rows)


@pytest.mark.parametrize(
    "rows",
    [
        ["Ann,pending,a", "Bo,2,b", "Cy,3,a", "Di,4,b"],
        ["Ann,n/a,a", "Bo,2,b", "Cy,3,a"],
        ["Ann,,", "Bo,2,b", "Cy,3,a"],
        ["Ann,1,a", "Bo,2,b", "Cy,,"],
        ["Ann,1,a", "Bo,2,b", "Mary Jo,,"],
        ["Shell,1,a", "BP,2,b", "Total,9,a"],
        ["total,1,", "part,2,", "total,9,"],
        ["good,1,", "bad,2,", "average,9,"],
        ["1,2,3", "2,4,6", "3,6,9", "6,12,18"],
        ["#1,1,a", "# 2,2,b", "#N/A,3,a"],
    ],
    ids=str,
)
def test_odd_first_and_last_rows_are_data(read, rows):
    assert read("\n".join(["p,q,r", *rows])).description.rows == len(rows)


@pytest.mark.parametrize(
    "above", ["Report,2024\n", "Report,2024\n\n", "By:,Ann\nOn:,2024-01-01\n", "My,report\n\n"]
)
def test_a_title_as_wide_as_the_table(read, above):
    assert read(f"{above}size,mass\n1,2\n3,4\n5,6\n").values == {"size": [1, 3, 5], "mass": [2, 4, 6]}


@pytest.mark.parametrize("delimiter", ";\t|")
def test_commas_inside_cells_are_no_delimiter(read, delimiter):
    result = read(f"Mar 25, 2024{delimiter}-1,50 €\nApr 7, 2021{delimiter}2,25 €\n")
    assert result.values == {"column_1": ["2024-03-25", "2021-04-07"], "column_2": [-1.5, 2.25]}


def test_lists_inside_cells_are_no_delimiter(read):
    assert read("n,tags\n" + "1,a|b|c|d\n" * 50).values == {"n": [1] * 50, "tags": ["a|b|c|d"] * 50}


def test_wide_gaps_inside_tab_separated_cells(read):
    assert read("a\tb\nNew  York\t1\nLa  Paz\t2\n").values == {"a": ["New  York", "La  Paz"], "b": [1, 2]}


def test_totals_of_a_table_of_numbers(read):
    rows = [f"{x},{x * x}" for x in range(1, 41)]
    assert read("\n".join(["x,y", *rows, "820,22140"])).description.rows == 40
    assert read("\n".join(["x,y", *rows, "Total,22140"])).description.rows == 40
    assert read("\n".join(["x,y", *rows, "820,5"])).description.rows == 41


def test_header_option_overrules(read):
    assert read("1,2\n3,4\n", header=True).values == {"1": [3], "2": [4]}
    assert read("a,b\nc,d\n", header=False).values == {"column_1": ["a", "c"], "column_2": ["b", "d"]}
    assert read("a,b\n", header=False).description.rows == 1


def test_delimiter_and_encoding_options(read, refusal):
    assert read("a^b\n1^x,y\n", delimiter="^").values == {"a": [1], "b": ["x,y"]}
    assert read("a\tb\n1\t2\n", delimiter="tab").values == {"a": [1], "b": [2]}
    russian = "город,n\nМосква,1\nКиев,2\n".encode("cp1251")
    assert refusal(russian).option == refusal(russian, encoding="utf-8").option == "encoding"
    assert read(russian, encoding="cp1251").values["город"] == ["Москва", "Киев"]


@pytest.mark.parametrize("text", ["肩充棺呵肩充棺呵", "±§¶©®", "👩‍💻 ✅", "Ã©"])
def test_utf8_is_never_taken_for_another_encoding(read_cells, text):
    assert read_cells([text, "Zürich"]).values["x"] == [text, "Zürich"]


def test_quotes(read):
    content = 'n,note\n1,"two\nlines, and ""quotes"""\n2,5\'10"\n3,O\'Neil\n'
    assert read(content).values == {"n": [1, 2, 3], "note": ['two\nlines, and "quotes"', "5'10\"", "O'Neil"]}
    assert read('n,note\n1,"a \\"b\\", c"\n2,"d"\n').values["note"] == ['a "b", c', "d"]


@pytest.mark.parametrize("later", ["c", '"c"'])
def test_a_stray_quote_swallows_no_rows(refusal, later):
    assert "line 3" in refusal(f'n,note\n1,a\n2,"b\n3,{later}\n4,d\n').detail


def test_aligned_cells_may_hold_single_spaces(read):
    content = "home town    body mass\nNew York          3.5\nOslo             12.0\nSan Jose          1.0\n"
    assert read(content).values == {"home town": ["New York", "Oslo", "San Jose"], "body mass": [3.5, 12, 1]}


def test_an_aligned_row_with_a_hole_is_refused(refusal):
    assert "Line 3 has 2 cells" in refusal("a   b   c\n1   2   3\n4       6\n7   8   9\n1   2   3\n").detail


def test_short_rows_end_in_gaps(read):
    result = read("a,b,c\n1,2,3\n4,5\n6,7,8\n")
    assert result.values["c"] == [3, None, 8]
    assert "line 3" in result.said("short_rows")


def test_a_pandas_index_is_an_identifier(read):
    for header in (",x", "Unnamed: 0,x"):
        index, x = read(f"{header}\n0,1.5\n1,2.5\n2,3.5\n").description.columns
        assert (index.identifier, x.name, x.identifier) == (True, "x", False)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b,a\n1,2,3\n", "Two columns are named 'a'"),
        ("a,b, a \n1,2,3\n", "Two columns are named 'a'"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells"),
        ("a,b\n1,2,3\n4,5\n6,7\n", "Line 2 has 3 cells"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "Line 4 has 3 cells"),
        ("a,b\n1,2,3\n4,5,6\n", "Line 2 has 3 cells"),
        ("a,b,\n1,2,\n3,4,5\n6,7,\n", "Line 3 has 3 cells"),
        ('a,b\n"x\ny",1\nz,2,3\nw,4\n', "Line 4 has 3 cells"),
        ("1,2\n3,4,5\n6,7\n", "Line 2 has 3 cells"),
        ("x\n1,5\n2,5\n", "Line 2 has 2 cells"),
        ("", "no rows"),
        (" \n\n", "no rows"),
        (",,\n,,\n", "no rows"),
        ("a,b,c\n", "no rows"),
        ("Title\n\na,b,c\n", "no rows"),
        ("[]", "no rows"),
        ("<!DOCTYPE html>\n<p>a,b</p>\n<p>1,2</p>", "not a table"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not a table"),
        (b"%PDF-1.7\n1,2\n3,4", "not a table"),
        (gzip.compress(CLEAN.encode())[:-20], "cut short"),
    ],
)
def test_refusals_name_the_cause(refusal, content, cause):
    assert cause in refusal(content).detail
