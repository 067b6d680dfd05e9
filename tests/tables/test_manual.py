from pathlib import Path

from bolddriver_tables.options import ReadOptions

PAGE = (Path(__file__).parents[2] / "docs" / "files.md").read_text(encoding="utf-8")


def test_every_option_has_a_row():
    assert [option for option in ReadOptions.model_fields if f"\n| `{option}` | " not in PAGE] == []
