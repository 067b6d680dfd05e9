"""Assembles the FastAPI application from its routes, its error handlers and its middleware."""

from importlib.metadata import version

from fastapi import FastAPI

from bolddriver_store.store import Store

from . import dashboard
from .routes import (
    aliases,
    datasets,
    drift,
    held_out,
    jobs,
    keys,
    models,
    operations,
    pruning,
    review,
    surfaces,
    sweeps,
    webhooks,
)
from .service import Private, Service
from .web import problems
from .web.guard import Guard
from .web.metrics import RequestMetrics
from .web.prefix import ForwardedPrefix
from .web.routing import ScopedRoute
from .web.scopes import refuse_unchecked_routes

DESCRIPTION = """
Upload a table, post a job, watch it learn, and download a Keras model.

The examples fit `examples/penguins.csv`: upload that file first, and put its id in place of `ds_…`.
An alias may stand for any `model_id`, and the header `Bolddriver-Model` says which model answered.
Each route names the scope of key that it needs. `read` includes `predict`, and `full` includes both.
Errors are `application/problem+json`, with a stable `code` and a `detail` for people.
"""


def create_app(store: Store, *, trains: bool, private: Private | None = None) -> FastAPI:
    """Builds the application that serves this store.

    `trains` says whether this process has workers of its own, which `/readyz` then waits for. `private` is
    given when a command or a client runs the service for itself alone.

    The middleware that is added last runs first. So a request is timed, then its key is checked, and only
    then does it reach a route.
    """
    app = FastAPI(
        title="bolddriver",
        version=version("bolddriver"),
        description=DESCRIPTION,
        openapi_url=None,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.router.route_class = ScopedRoute
    service = app.state.service = Service(store, trains=trains, private=private)
    for resource in (
        datasets,
        jobs,
        sweeps,
        models,
        held_out,
        drift,
        review,
        surfaces,
        aliases,
        pruning,
        webhooks,
        keys,
        operations,
    ):
        app.include_router(resource.router)
    app.include_router(operations.probes)
    dashboard.mount(app)
    refuse_unchecked_routes(app)
    problems.install(app)
    app.add_middleware(ForwardedPrefix)
    app.add_middleware(Guard, service=service)
    app.add_middleware(RequestMetrics, registry=service.registry)
    return app
