"""Huge cells and names. They are so long that work quadratic in their length would never end."""

import json
import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bolddriver_tables.errors import TableError, TableTooLarge
from bolddriver_tables.normal_form import decompose, find_among, normalize, normalizes_to_nothing
from bolddriver_tables.options import LARGEST_CELL_BYTES, LONGEST_NAME
from bolddriver_tables.records import from_records, to_values

HALF_A_MILLION = 500_000
AWKWARD = {
    "accents": "e" + "\u0316\u0301" * 150_000,
    "mixed case": "aA" * HALF_A_MILLION + " x",
    "slashes": "m" + "/" * HALF_A_MILLION + " x",
    "hours": "1" * HALF_A_MILLION + ":00",
    "blanks": "1" + " " * HALF_A_MILLION + "1",
}
# Letters whose parts are reordered or merged: Latin, Hangul in two alphabets, Bengali, kana and Tibetan.
CLUSTERS = [
    "a", " ", "ß", "Σ", "ﬁ", "’", "\u200b", "e\u0302\u0323", "\u1112\u1161\u11ab", "\u3131\u314f",
    "\u0995\u09c7\u09be", "ﾊﾟ", "\u0f40\u0f73\u0f71", "o" + "\u0301\u0316" * 15,
]  # fmt: skip


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 300), st.lists(st.sampled_from(CLUSTERS), min_size=1, max_size=10), st.booleans())
def test_a_long_text_is_normalised_as_unicode_does_it_whole(shift, clusters, keep_case):
    text = "x" * shift + "".join(clusters) * 100
    expected = unicodedata.normalize("NFKC", text).replace("’", "'").replace("\u200b", "").strip()
    assert normalize(text, keep_case) == (expected if keep_case else expected.casefold())
    assert decompose(text) == unicodedata.normalize("NFKD", text)


@pytest.mark.slow
def test_no_character_is_parted_from_what_it_merges_with():
    for character in map(chr, range(sys.maxunicode + 1)):
        assert normalizes_to_nothing(character) == (normalize(character) == "")
        if len(parts := unicodedata.normalize("NFD", character)) > 1:
            # The first cut is tried after 128 characters.
            for text in ("x" * 126 + parts, "x" * 127 + parts):
                assert normalize(text, keep_case=True) == unicodedata.normalize("NFKC", text).strip()


@pytest.mark.parametrize("cell", AWKWARD.values(), ids=AWKWARD)
def test_an_awkward_cell_is_a_category_and_no_number(read, save, cell):
    times = [f"{hour}:30" for hour in range(1, 10)]
    kinds = [cell, cell.swapcase(), cell, cell.swapcase(), *"abcabc"]
    result = read(save.csv({"time": [cell, *times], "kind": kinds}), keep_headings=True)
    assert result.values["time"][:2] == [None, 5400]
    assert result.values["kind"] == kinds
    assert len(result.description.model_dump_json()) < 5000

    assert to_values(from_records([{"kind": cell}], result.description, ["kind"])["kind"]) == [cell]
    with pytest.raises(TableError, match="where a number belongs") as caught:
        from_records([{"time": cell}], result.description, ["time"])
    assert len(caught.value.detail) < 200


def test_a_huge_spelling_is_found_if_its_normal_form_is_known():
    words = ["oak", "é " * 100_000 + "ss"]
    assert find_among(" \u200b" * 100_000 + "OAK", words) == "oak"
    assert find_among("E\u0301 " * 100_000 + "ß ", words) == words[1]
    assert find_among("E\u0301 " * 100_000 + "ß", words, keep_case=True) is None
    assert find_among("\ufdfa" * HALF_A_MILLION, words) is None


def test_a_long_cell_below_the_header_is_no_unit(read):
    result = read(f"x,y\n{AWKWARD['slashes']},\n" + "".join(f"{row},{row % 3}\n" for row in range(30)))
    assert result.description.rows == 31


def test_blanks_around_a_value_do_not_count_towards_its_length(read):
    like = read("x,day\n1.5,2024-03-05\n2.5,2024-03-06\n").description
    blanks = " " * HALF_A_MILLION
    table = from_records([{"x": f"{blanks}7{blanks}", "day": f"{blanks}2024-01-02"}], like, ["x", "day"])
    assert [to_values(cells) for cells in table.values()] == [[7], ["2024-01-02"]]


def test_a_long_key_with_many_fields_is_not_repeated_for_each(read, refusal):
    other = {"k" * 8_000_000: dict.fromkeys(map(str, range(200_000)), 1)}
    like = read('[{"a": {"b": 1}}, {"a": {"b": 2}}]').description
    assert to_values(from_records([other | {"a": {"b": 3}}], like, ["a.b"])["a.b"]) == [3]
    with pytest.raises(TableError, match=r"has no column 'a\.b'"):
        from_records([other], like, ["a.b"])
    assert isinstance(refusal(json.dumps([other])), TableTooLarge)


@pytest.mark.parametrize("format", ["csv", "json", "parquet"])
def test_a_name_and_a_cell_have_limits(read, refusal, save, format):
    write = getattr(save, format)
    name = "n" * LONGEST_NAME
    assert list(read(write({name: [1, 2], "y": [3, 4]})).columns) == [name, "y"]
    error = refusal(write({name + "n": [1, 2], "y": [3, 4]}))
    assert isinstance(error, TableTooLarge)
    assert "limit of 10,000 characters" in error.detail

    error = refusal(write({"note": ["a", "b" * (LARGEST_CELL_BYTES + 1)], "y": [3, 4]}))
    assert isinstance(error, TableTooLarge)
    assert error.column == "note"
    assert "limit of 16 MiB" in error.detail
