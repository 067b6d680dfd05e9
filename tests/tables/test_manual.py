from pathlib import Path

from bolddriver.client import resources
from bolddriver_tables.options import ReadOptions

PAGE = (Path(__file__).parents[2] / "docs" / "files.md").read_text(encoding="utf-8")


def test_every_option_has_a_row():
    assert [option for option in ReadOptions.model_fields if f"\n| `{option}` | " not in PAGE] == []


def test_the_client_has_every_option():
    assert {*resources.ReadOptions.__annotations__, "types"} == set(ReadOptions.model_fields)
