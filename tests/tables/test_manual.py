from pathlib import Path

from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.options import ReadOptions

PAGE = (Path(__file__).parents[2] / "docs" / "files.md").read_text(encoding="utf-8")


def test_the_table_of_findings_is_the_generated_one():
    assert ReaderFinding.markdown() in PAGE, f"Put this into docs/files.md:\n{ReaderFinding.markdown()}"


def test_every_option_has_a_row():
    assert [option for option in ReadOptions.model_fields if f"\n| `{option}` | " not in PAGE] == []
