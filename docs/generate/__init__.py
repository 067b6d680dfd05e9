"""Writes the manual's reference pages from the code: `python -m docs.generate`.

Each module named in `PAGES` has a function `page`, which returns the whole text of the file of its name.
A page's facts come from the code's own objects, so that they cannot fall behind it.
"""

from collections.abc import Callable
from pathlib import Path

from . import calls, commands, defaults, findings, outcomes, routes, settings, spec

DOCS = Path(__file__).parents[1]
PAGES: dict[Path, Callable[[], str]] = {
    DOCS / "calls.md": calls.page,
    DOCS / "commands.md": commands.page,
    DOCS / "defaults.md": defaults.page,
    DOCS / "findings.md": findings.page,
    DOCS / "outcomes.md": outcomes.page,
    DOCS / "routes.md": routes.page,
    DOCS / "settings.md": settings.page,
    DOCS / "spec.md": spec.page,
}
