"""Writes a report's contents as HTML.

Names come from people's files, and the page is opened far from this service. So it guards itself twice:
Jinja escapes every value, and the page's own content security policy allows no request and no other script.
"""

import json
from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from pydantic_core import to_jsonable_python

from bolddriver_answers.figures import figure
from bolddriver_answers.metric_names import METRICS

from ..dashboard import FILES
from .contents import Contents
from .scripts import import_map

FOLDER = Path(__file__).parent
STYLES = [
    *(FILES / "styles" / name for name in ("base.css", "figures.css", "plots.css")),
    FOLDER / "report.css",
]
ENTRY = "charts/report.js"


def write(contents: Contents) -> bytes:
    """Returns the report's file."""
    return _template().render(vars(contents)).encode(errors="replace")


@cache
def _template() -> Template:
    """Loads the template, with the styles and scripts that are the same in every report."""
    environment = Environment(
        loader=FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _number, "literal": _literal, "json": to_jsonable_python}
    style = "\n".join(path.read_text("utf-8") for path in STYLES)
    modules, start = json.dumps(import_map(ENTRY)), f'import "{ENTRY}";'
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src data: {_hash(modules)} {_hash(start)}; "
        "base-uri 'none'; form-action 'none'"
    )
    shared = {"style": style, "modules": modules, "start": start, "policy": policy}
    return environment.get_template("report.html", globals=shared | {"metric_names": METRICS})


def _hash(inline: str) -> str:
    """Names an inline script or style sheet for a content security policy."""
    return f"'sha256-{b64encode(sha256(inline.encode()).digest()).decode()}'"


def _number(value: float | None) -> str:
    """Writes a figure with four digits, but a count or a large amount in full."""
    if value is None:
        return "–"
    return figure(value)


def _literal(value: Any) -> str:
    """Writes a setting or a class: a string as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
