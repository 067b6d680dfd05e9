"""Serves Swagger UI at `/docs`, where people can read the API's reference and try its routes.

FastAPI has such a page built in. But it loads its scripts from other sites, and its absolute addresses break
when a proxy serves bolddriver under a path. This one takes its files from an installed package, and every
address in it is relative.
"""

from copy import deepcopy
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
        """Gives the OpenAPI document with blank forms, and a relative address for its server.

        Swagger UI resolves such an address, but many other tools do not. So `/openapi.json` stays without it.
        """
        return _with_blank_forms(app.openapi()) | {"servers": [{"url": "."}]}

    app.mount("/swagger", OpenFiles(packages=[("fastapi_offline", "static")]))


def _with_blank_forms(document: dict[str, Any]) -> dict[str, Any]:
    """Gives a copy of the document in which each form asks for its file first, and leaves the rest blank.

    Swagger UI fills every field of a form with a made-up value, such as `string`, and sends them all. An
    empty example stops that, and the routes take an empty field as left out.
    """
    document = deepcopy(document)
    operations = (operation for methods in document["paths"].values() for operation in methods.values())
    for operation in operations:
        if form := operation.get("requestBody", {}).get("content", {}).get("multipart/form-data"):
            schema = document["components"]["schemas"][form["schema"]["$ref"].rpartition("/")[2]]
            fields, required = schema["properties"], schema["required"]
            optional = {name: _blank(field) for name, field in fields.items() if name not in required}
            schema["properties"] = {name: fields[name] for name in required} | optional
    return document


def _blank(field: dict[str, Any]) -> dict[str, Any]:
    """Describes an optional field of a form as empty text. A list or an object is typed in as JSON."""
    blank = {"type": "string", "description": field.get("description", ""), "examples": [""]}
    kind = field.get("anyOf", [field])[0]
    choices = ["true", "false"] if kind.get("type") == "boolean" else kind.get("enum")
    return blank | {"enum": choices} if choices else blank
