"""Holds what all requests to one API process share, and hands it to the routes.

A route asks for these by the types of its parameters, and FastAPI fills them in:

    def get_model(model_id: str, service: Shared, owner: Owner) -> Model: ...
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated

from anyio import Lock
from fastapi import Depends, Request
from prometheus_client import CollectorRegistry, ProcessCollector

from bolddriver_models.export.bundle.importers import Importers
from bolddriver_models.export.exporters import Exporters
from bolddriver_store.store import Store

from .use_cases.callers import Caller
from .use_cases.predictors import Predictors
from .web.events import Events
from .web.metrics import StoreCollector
from .web.turns import Turns
from .web.watcher import Watcher


@dataclass(frozen=True)
class Private:
    """Describes a private service: one that a single command or client runs for itself.

    Several may use one data directory at once. Each marks the work that it queues with its `name`, and its
    worker takes no other work. `key` is a secret that only its own client knows, and that acts as the local
    user.
    """

    name: str
    key: str


class Service:
    """Keeps the store, the caches and the pools of threads for as long as the process lives.

    Slow requests are of four kinds: reading an upload, predicting, making a download and explaining
    predictions. Each kind has threads of its own, so that a queue of one kind holds up neither the others nor
    quick requests. `large_bodies` has a lock for each owner, by which `web/routing.py` serves that owner's
    large requests one at a time.
    """

    def __init__(self, store: Store, *, trains: bool, private: Private | None) -> None:
        self.store = store
        self.settings = store.settings
        self.trains = trains
        self.private = private
        self.posted_by = private.name if private else None
        self.watcher = Watcher(store)
        self.events = Events(store, self.watcher)
        self.predictors = Predictors(store)
        self.exporters = Exporters()
        self.importers = Importers()
        self.registry = CollectorRegistry()
        self.registry.register(StoreCollector(store))
        ProcessCollector(registry=self.registry)
        self.reading = Turns(threads=8, threads_per_owner=2)
        self.predicting = Turns(threads=4, threads_per_owner=2)
        self.exporting = Turns(threads=2, threads_per_owner=1)
        self.explaining = Turns(threads=2, threads_per_owner=1)
        self.large_bodies: dict[int, Lock] = defaultdict(Lock)


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _owner(request: Request) -> int:
    return request.state.caller.owner


async def _caller(request: Request) -> Caller:
    return request.state.caller


Shared = Annotated[Service, Depends(_service)]
"""A route's parameter of this type receives the process's `Service`."""
Owner = Annotated[int, Depends(_owner)]
"""A route's parameter of this type receives the id of the caller, as `web/guard.py` found it from the key."""
Calling = Annotated[Caller, Depends(_caller)]
"""A route's parameter of this type receives the caller's key too, if the answer depends on its scope."""
