"""What the routes of one API process share."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated

from anyio import Lock
from fastapi import Depends, Request
from prometheus_client import CollectorRegistry, ProcessCollector

from bolddriver_models.export.exporters import Exporters
from bolddriver_store.store import Store

from .use_cases.predictors import Predictors
from .web.events import Events
from .web.metrics import StoreCollector
from .web.turns import Turns
from .web.watcher import Watcher


@dataclass(frozen=True)
class Private:
    """A service that one command runs for itself: the name that marks its work, and the key that opens it."""

    name: str
    key: str


class Service:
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
    return request.state.owner


Shared = Annotated[Service, Depends(_service)]
Owner = Annotated[int, Depends(_owner)]
