"""No route is served without saying which scope of key it needs."""

from contextlib import closing

import pytest
from fastapi import APIRouter
from fastapi.routing import iter_route_contexts
from starlette.staticfiles import StaticFiles
from starlette.testclient import TestClient

from bolddriver_api.app import create_app
from bolddriver_api.web.routing import RouteRules, ScopedRoute, router_for
from bolddriver_api.web.scopes import refuse_unchecked_routes
from bolddriver_store.settings import Settings
from bolddriver_store.store import Store
from tests.harness import refused, succeeded

OPEN = {"/", "/docs", "/openapi.json", "/swagger.json", "/healthz", "/readyz"}


@pytest.fixture
def app(tmp_path):
    with closing(Store(Settings(data_dir=tmp_path))) as store:
        yield create_app(store, trains=False)


def test_every_route_declares_a_scope_and_the_document_shows_it(app):
    document = app.openapi()["paths"]
    for context in iter_route_contexts(app.routes):
        if isinstance(route := context.original_route, ScopedRoute):
            assert route.rules.needs in (["open"] if context.path in OPEN else ["predict", "read", "full"])
            for method in route.methods if route.include_in_schema else ():
                assert document[context.path_format][method.lower()]["x-scope"] == route.rules.needs
    assert "Scope: `read`." in document["/metrics"]["get"]["description"]


def test_a_route_that_declares_no_scope_refuses_even_a_full_key(app):
    store = app.state.service.store
    store.set_up()
    router = router_for("forgotten")
    router.get("/v1/forgotten")(lambda: "served")
    router.get("/v1/declared")(RouteRules(needs="full")(lambda: "served"))
    router.get("/outside")(RouteRules(needs="read")(lambda: "served"))
    app.include_router(router)
    app.get("/page")(lambda: "served")
    http = TestClient(app, "http://localhost")
    full = {"Authorization": f"Bearer {store.keys.create('ada')}"}
    succeeded(http.get("/v1/declared", headers=full))
    for path in ("/v1/forgotten", "/page"):
        assert "declares no scope" in refused(http.get(path, headers=full), 403, "forbidden")["detail"]
    refused(http.get("/outside"), 401)
    for path in ("/", "/docs", "/healthz"):
        succeeded(http.get(path))


def test_the_application_does_not_start_with_a_route_that_checks_no_scope(app):
    router = APIRouter()
    router.get("/v1/plain")(lambda: "served")
    app.include_router(router)
    with pytest.raises(TypeError, match="/v1/plain"):
        refuse_unchecked_routes(app)


def test_nor_with_files_that_are_not_said_to_be_open(app, tmp_path):
    app.mount("/files", StaticFiles(directory=tmp_path))
    with pytest.raises(TypeError, match="/files"):
        refuse_unchecked_routes(app)
