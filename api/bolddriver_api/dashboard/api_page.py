"""Serves Swagger UI at `/docs`, where people can read the API's reference and try its routes.

FastAPI has such a page built in. But it loads its scripts from other sites, and its absolute addresses break
when a proxy serves bolddriver under a path. This one takes its files from an installed package, and every
address in it is relative.
"""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.responses import HTMLResponse, JSONResponse

from ..web.routing import RouteRules
from ..web.scopes import OpenFiles


def mount(app: FastAPI) -> None:
    """Adds the page, the OpenAPI document that it shows, and Swagger UI's own files."""

    @app.api_route("/docs", methods=["GET", "HEAD"], include_in_schema=False)
    @RouteRules(needs="open")
    async def show_api_page() -> HTMLResponse:
        return get_swagger_ui_html(
            title="bolddriver's API",
            openapi_url="swagger.json",
            swagger_js_url="swagger/swagger-ui-bundle.js",
            swagger_css_url="swagger/swagger-ui.css",
            swagger_favicon_url="assets/icon.svg",
        )

    @app.api_route("/openapi.json", methods=["GET", "HEAD"], include_in_schema=False)
    @RouteRules(needs="open")
    async def describe() -> JSONResponse:
        """Gives the OpenAPI document. FastAPI's own route for it could declare no scope."""
        return JSONResponse(app.openapi())

    @app.get("/swagger.json", include_in_schema=False, response_model=None)
    @RouteRules(needs="open")
    async def describe_for_api_page() -> dict[str, Any]:
        """Gives the OpenAPI document with a relative address for its server.

        Swagger UI resolves such an address, but many other tools do not. So `/openapi.json` stays without it.
        """
        return app.openapi() | {"servers": [{"url": "."}]}

    app.mount("/swagger", OpenFiles(packages=[("fastapi_offline", "static")]))
