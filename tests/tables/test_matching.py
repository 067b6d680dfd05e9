"""A later table's names match the model's in spite of case and blanks, where only one column can be meant."""

import pytest

from bolddriver_tables.errors import TableError
from bolddriver_tables.records import from_records, to_values


@pytest.fixture(scope="module")
def trained(read):
    return read("zip,body mass\n01067,1.5\n10115,2.5\n")


@pytest.mark.parametrize("names", [("ZIP", "Body Mass"), (" Zip", "body  mass"), ("zip", "BodyMass")])
def test_files_and_rows_match(read, save, trained, names):
    columns = dict(zip(names, [["01067"], [3.5]], strict=True))
    expected = {"zip": ["01067"], "body mass": [3.5]}
    for write in (save.csv, save.parquet, save.xlsx, save.json):
        assert read(write(columns), like=trained).values == expected
    table = from_records(save.records(columns), trained.description, expected)
    assert {name: to_values(cells) for name, cells in table.items()} == expected


def test_an_exact_name_wins(read, trained):
    assert read("ZIP,zip\n1,2\n", like=trained).values == {"ZIP": [1], "zip": ["2"]}


def test_an_ambiguous_name_is_refused_with_both(read, refusal, trained):
    assert "'ZIP' and 'Zip'" in refusal("ZIP,Zip\n1,2\n", like=trained).detail
    assert "'AB' or 'ab'" in refusal("Ab,x\n1,2\n", like=read("ab,AB\n1,2\n3,4\n")).detail
    with pytest.raises(TableError, match="'ZIP' and 'Zip'"):
        from_records([{"ZIP": 1, "Zip": 2}], trained.description, ["zip"])


def test_another_column_of_the_training_file_is_no_match(read):
    with pytest.raises(TableError, match="no column 'ab'"):
        from_records([{"AB": 1}], read("ab,AB\n1,2\n3,4\n").description, ["ab"])


def test_a_header_alone_is_no_rows_for_a_model(read, refusal, save, trained):
    for write in (save.csv, save.parquet, save.xlsx):
        content = write({"ZIP": [], "body mass": []})
        result = read(content, like=trained)
        assert (result.description.rows, result.types) == (0, trained.types)
        assert "no rows" in refusal(content).detail
