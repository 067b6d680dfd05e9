import json

import pytest

from bolddriver_answers.datasets import Column
from bolddriver_models.encoding.categories import CategoryCode
from bolddriver_store.formats import ROW_STEPS, upgrade_blob
from bolddriver_tables.options import Description
from bolddriver_tables.records import from_records


@pytest.mark.parametrize(
    ("ranks", "given", "expected"),
    [
        ({'="abc"': 1, "'007": 2, "x": 3}, ['="ABC"', "'007", "x", "y"], [1, 2, 3, 0]),
        ({"false": 1, "true": 2, "": 3}, [1, 0, True, "no", None], [2, 1, 2, 1, 3]),
        ({"null": 1, "true": 2, "false": 3}, ["Null", None, 1], [1, 0, 0]),
    ],
)
def test_a_released_model_knows_its_categories_as_they_are_read_today(ranks, given, expected):
    category = {"input": 0, "ranks": ranks, "one_hot": 3}
    stored = {"inputs": [{"column": "x"}], "numbers": [], "categories": [category], "cycles": {}}
    upgraded = json.loads(upgrade_blob("models/old/encoding", json.dumps(stored).encode()))
    code = CategoryCode(**upgraded["inputs"][0]["category"])
    training = Description(rows=9, columns=[Column(name="x", type="category", missing=0, distinct=3)])
    cells = from_records([{"x": value} for value in given], training, ["x"])["x"]
    by_position = [0, *code.ranks.values()]
    assert [by_position[code.position(cells.spellings[at])] for at in cells.values] == expected


@pytest.mark.parametrize(
    ("name", "distinct", "keeps"), [("store", 3, True), ("size", 3, None), ("id", 9, None)]
)
def test_a_stored_number_stays_one_when_its_file_is_read_again(name, distinct, keeps):
    column = Column(name=name, type="number", missing=0, distinct=distinct, maximum=9, whole=True)
    options = {"types": {}}
    row = {"request": {"options": options}, "description": Description(rows=9, columns=[column]).model_dump()}
    ROW_STEPS["readings", 2](row, None)
    assert options.get("keep_numbers") == keeps
