"""The downloads read a category's spelling as the service does."""

import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bolddriver_models.encoding.forms import Form
from bolddriver_models.export.characters import LAST_THAT_FOLDS
from bolddriver_models.serving.predictor import Predictor
from bolddriver_tables.cells.gaps import WRITTEN_BY_PEOPLE, WRITTEN_BY_PROGRAMS
from bolddriver_tables.cells.labels import encode_labels
from bolddriver_tables.normal_form import normalize
from bolddriver_tables.options import Notation
from tests.models.standalone import Downloads
from tests.models.support import train

SCRIPTS = ["Straße", "ΟΔΟΣ", "Ёлка", "İzmir", "Việt", "한국", "パン", "ﬁn", "d’Or", "´tis", "😀", "\uff1f"]
PLAIN = [
    "New York",
    "NewYork",
    "ab",
    "ba",
    "a",
    "two\nlines",
    "[UNK]",
    "[END]",
    "Nan",
    "Null",
    "3",
    "-12",
    "x" * 300,
]
COLUMNS = {
    "place": (Notation(), [*SCRIPTS, *PLAIN, ""]),
    "no_gaps": (Notation(), ["Null", "Nan", "ab", "3"]),
    "genotype": (Notation(keep_case=True, gaps=sorted(WRITTEN_BY_PEOPLE)), ["AA", "Aa", "aa", "É", "é", ""]),
    "answer": (Notation(booleans=("no", "yes")), ["Yes", "no", ""]),
    "flag": (Notation(booleans=("false", "true"), gaps=["n/a"]), ["true", "false", ""]),
    "literal": (Notation(keep_gap_words=True), ["?", "null", "a", ""]),
    "store": (Notation(is_code=True, padded_to=3), ["003", "012", "120", "000"]),
}
WORDS = sorted(
    {word for _, words in COLUMNS.values() for word in words}
    | WRITTEN_BY_PEOPLE
    | WRITTEN_BY_PROGRAMS
    | {
        "0",
        "1",
        "1.0",
        "3.0",
        "-12,0",
        "03",
        "12.0",
        "003.0",
        "Y",
        "f",
        "Vie\u0302\u0323t",
        "d'or",
        "ﾊﾟﾝ",
        "x" * 301,
    }
)
CHANGES = [
    str,
    str.upper,
    str.lower,
    str.swapcase,
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: "".join(chr(ord(each) + 0xFEE0) if "!" <= each <= "~" else each for each in text),
    lambda text: text[::-1],
]
BLANKS = st.text(" \t\n\xa0\u3000\u200b\ufeff\x1f", max_size=2)
RESPELLED = st.builds(
    lambda before, word, change, after: before + change(word) + after,
    BLANKS,
    st.sampled_from(WORDS),
    st.sampled_from(CHANGES),
    BLANKS,
)


def read(cells):
    """The same cells in every column."""
    rows = np.arange(len(cells))
    return {name: encode_labels(cells, rows, "category", notation) for name, (notation, _) in COLUMNS.items()}


@pytest.fixture(scope="module")
def assert_agree(tmp_path_factory):
    rows = np.arange(60)
    table = {
        name: encode_labels(words, rows % len(words), "category", notation)
        for name, (notation, words) in COLUMNS.items()
    }
    # An untrained network without a hidden layer gives each category an effect of its own.
    done = train(table | {"y": np.sin(rows)}, network={"type": "mlp", "hidden": []}, epochs=0)
    model = done.stored({name: notation for name, (notation, _) in COLUMNS.items()})
    predictor = Predictor(model)
    downloads = Downloads(model.read, tmp_path_factory.mktemp("spellings"))

    def check(cells):
        expected = predictor.predict(read(cells)).values
        for format, values in downloads.run(dict.fromkeys(COLUMNS, cells)).items():
            assert values.shape == expected.shape
            assert [cells[row] for row in np.flatnonzero(np.abs(values - expected) > 1e-5)] == [], format
        return expected[:, 0]

    return check


def test_every_word_in_every_form(assert_agree):
    assert_agree([change(word) for word in WORDS for change in CHANGES])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(
        RESPELLED | st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=1, max_size=40
    )
)
def test_random_spellings(assert_agree, cells):
    assert_agree(cells)


def test_spellings_of_one_word_are_one_and_others_are_apart(assert_agree):
    assert np.ptp(assert_agree(["Straße", " STRASSE\xa0", "ｓｔｒａｓｓｅ", "stra\u200bße"])) < 1e-6
    apart = assert_agree(["New York", "NewYork", "New  York", "ab", "ba", "AA", "Aa", "aa", "Null", "null"])
    assert np.diff(np.sort(apart)).min() > 1e-4


def test_no_rows(assert_agree):
    assert_agree([])


def test_one_long_cell_pads_no_other(assert_agree):
    """Padded, these would be three billion characters."""
    assert_agree([" " * 100_000 + "AB", *[""] * 5000])


@pytest.mark.slow
def test_a_character_folds_as_its_normal_form_does():
    assert normalize(rest := "".join(map(chr, range(LAST_THAT_FOLDS, sys.maxunicode + 1)))) == rest
    for character in map(chr, range(LAST_THAT_FOLDS)):
        if (normal := normalize(character)) != character:
            assert Form.FOLDED.of(normal).strip() == Form.FOLDED.of(character).strip()
