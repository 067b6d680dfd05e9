import re
from pathlib import Path

from bolddriver_store.settings import Settings

DOCS = Path(__file__).parents[2] / "docs"


def test_the_manual_lists_every_setting_and_no_other():
    pages = "".join((DOCS / page).read_text() for page in ("deployment.md", "limits.md"))
    listed = re.findall(r"^\| `([A-Z_]+)` \|", pages, re.MULTILINE)
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)
