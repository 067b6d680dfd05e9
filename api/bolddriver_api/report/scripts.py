"""Packs the dashboard's JavaScript modules into a page, so that it draws the same charts without a server.

Each module becomes a `data:` URL in the page's import map. Such a URL has no folder, so a relative import
like "../lib/dom.js" is rewritten to the name under which the map lists it, "lib/dom.js".
"""

import posixpath
import re
from base64 import b64encode

from ..dashboard import FILES

RELATIVE_IMPORT = re.compile(r'(?<= from ")\.\.?/[^"]+(?=";$)', re.MULTILINE)


def import_map(entry: str) -> dict[str, dict[str, str]]:
    """Makes the import map of a module, named by its path among the dashboard's files, and all it imports."""
    urls: dict[str, str] = {}

    def add(name: str) -> str:
        if name not in urls:
            urls[name] = ""  # Two modules may import each other.
            source = RELATIVE_IMPORT.sub(
                lambda path: add(posixpath.normpath(posixpath.join(posixpath.dirname(name), path[0]))),
                (FILES / name).read_text("utf-8"),
            )
            urls[name] = f"data:text/javascript;charset=utf-8;base64,{b64encode(source.encode()).decode()}"
        return name

    add(entry)
    return {"imports": urls}
