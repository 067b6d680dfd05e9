"""The API's page at /docs. FastAPI's own loads files from other sites, and breaks under a proxy's path."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.responses import HTMLResponse
from starlette.staticfiles import StaticFiles


def mount(app: FastAPI) -> None:
    @app.api_route("/docs", methods=["GET", "HEAD"], include_in_schema=False)
    async def show_api_page() -> HTMLResponse:
        return get_swagger_ui_html(
            title="bolddriver's API",
            openapi_url="swagger.json",
            swagger_js_url="swagger/swagger-ui-bundle.js",
            swagger_css_url="swagger/swagger-ui.css",
            swagger_favicon_url="assets/icon.svg",
        )

    @app.get("/swagger.json", include_in_schema=False, response_model=None)
    async def describe_for_api_page() -> dict[str, Any]:
        """`/openapi.json` with a relative server, which Swagger UI resolves and many other tools do not."""
        return app.openapi() | {"servers": [{"url": "."}]}

    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
