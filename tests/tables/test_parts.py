"""The parts of a table, in a zip archive, read as the whole table does."""

import gzip

import pytest

FIRST = {"size": [1.5, 2.5], "kind": ["a", "b"]}
SECOND = {"kind": ["c"], "size": [3.5]}
WHOLE = {"size": [1.5, 2.5, 3.5], "kind": ["a", "b", "c"]}


@pytest.mark.parametrize("format", ["csv", "parquet", "feather", "jsonl", "xlsx"])
def test_parts_are_stacked_by_their_names(read, save, format):
    write = getattr(save, format)
    files = {"t/_SUCCESS": "x", "t/.p0.crc": "x", "t/p0": write(FIRST), "t/p1": "", "t/p2": write(SECOND)}
    assert read(save.zip(files), member="*").values == WHOLE


def test_packed_and_empty_parts_and_names_in_capitals(read, save):
    files = {"a": "size,kind\n", "b": gzip.compress(save.csv(FIRST)), "c": "KIND,Size\nc,3.5\n"}
    assert read(save.zip(files), member="*").values == WHOLE


def test_types_are_decided_for_the_whole_table(read, save):
    files = {"a": "sku,when\n7,01/02/2024\n", "b": "sku,when\n007,25/02/2024\n"}
    values = read(save.zip(files), member="*").values
    assert values == {"sku": ["7", "007"], "when": ["2024-02-01", "2024-02-25"]}


def test_partition_folders_are_columns(read, save):
    files = {
        "year=2023/city=La%20Paz/p": save.parquet(FIRST),
        "year=2024/city=__HIVE_DEFAULT_PARTITION__/p": save.parquet(SECOND),
    }
    added = {"year": [2023, 2023, 2024], "city": ["La Paz", "La Paz", None]}
    assert read(save.zip(files), member="*").values == WHOLE | added


def test_parts_that_disagree_are_named(refusal, save):
    parquet, csv = save.parquet(FIRST), save.csv(FIRST)
    for first, second, cause in [
        (parquet, save.parquet({"size": [1.0]}), "'a' has the column 'kind', but 'b' has not"),
        (csv, save.csv(SECOND | {"more": [1]}), "'b' has the column 'more', but 'a' has not"),
        (parquet, save.parquet(SECOND | {"size": ["big"]}), "numbers in 'a' but no numbers in 'b'"),
        (parquet, save.parquet(SECOND | {"size": [[1, 2]]}), "arrays of shape [2] in 'b'"),
        (parquet, csv, "'a' is parquet, but 'b' is csv"),
        (csv, save.csv(SECOND, ";"), "'b' is csv with ';'"),
        (parquet, parquet[:-9], "In 'b': The Parquet file"),
        (csv, gzip.compress(csv)[:-9], "In 'b': The gzip file"),
    ]:
        assert cause in refusal(save.zip({"a": first, "b": second}), member="*").detail


def test_messages_name_the_part(read, save):
    rows = "".join(f"{number}.5,a\n" for number in range(30))
    files = {"a": f"size,kind\n{rows}\nSource: us\n", "b": "size,kind\n1,a\noops,b\n2,a\n"}
    result = read(save.zip(files), member="*")
    assert "In 'a': Skipped line 33" in result.said("skipped_comment")
    assert "line 3 of 'b'" in result.said("unreadable_cells")
