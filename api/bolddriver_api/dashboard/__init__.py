"""Serves the dashboard, whose static files call the API as any other client does.

Its pages show text that came from people's files, and the browser holds an API key. So each file is sent with
a content security policy that allows scripts, styles and requests from this service alone.
The policy also forbids inline scripts, inline styles and `innerHTML`, so build elements with `h()` from
`lib/dom.js`.

The files in `static/` are served as they are, with no build step and no library:

    pages/    one function for each page, which `main.js` picks by the address
    form/     the parts of the forms; `schema.js` makes fields from the OpenAPI schema
    panels/   the cards of a job's, a model's or a sweep's page
    parts/    what several pages use: the table, the drop zone, tiles and messages
    charts/   axes, curves, dots and fields on a canvas
    lib/      the API, the key, building elements, and formatting

A model's report carries `report.js` and all that it imports, so none of those files may call the API.
The tests drive the `chromium` on PATH: `pytest -m slow tests/interfaces/dashboard`.
"""

from pathlib import Path

from fastapi import FastAPI
from starlette.responses import FileResponse, Response
from starlette.types import Scope

from ..web.routing import RouteRules
from ..web.scopes import OpenFiles
from . import api_page

FILES = Path(__file__).parent / "static"

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    # The browser then refuses to parse any string as HTML.
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # Revalidated on each load, so that an upgrade cannot mix old modules with new ones.
    "Cache-Control": "no-cache",
}


class Assets(OpenFiles):
    """Serves a folder of static files, each with the dashboard's security and cache headers."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        return response


def mount(app: FastAPI) -> None:
    """Adds the dashboard's page at `/`, its files under `/assets`, and the API's own page at `/docs`."""

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    @RouteRules(needs="open")
    async def show_dashboard() -> FileResponse:
        return FileResponse(FILES / "index.html", headers=HEADERS)

    app.mount("/assets", Assets(directory=FILES))
    api_page.mount(app)
