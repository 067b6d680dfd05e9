"""Makes sure that no route can be served without saying which scope of key it needs.

Each route is a `ScopedRoute`, which refuses every request unless its `RouteRules` name a scope. FastAPI's
and Starlette's own kinds of route know nothing of scopes, so the application does not start with one of them.
A folder of static files is mounted as `OpenFiles`, which says that anyone may read it.
"""

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from .routing import ScopedRoute


class OpenFiles(StaticFiles):
    """Serves a folder of static files to anyone, with or without a key."""


def refuse_unchecked_routes(app: FastAPI) -> None:
    """Raises `TypeError` if the application has a route that would not look at the caller's scope."""
    for context in iter_route_contexts(app.routes):
        route = context.original_route
        is_open = isinstance(route, Mount) and isinstance(route.app, OpenFiles)
        if not (is_open or isinstance(route, ScopedRoute)):
            raise TypeError(f"{context.path} checks no scope. Make it a `ScopedRoute`, or `OpenFiles`.")
