"""Collects the Prometheus metrics that `/metrics` reports.

Those about work and workers are read from the database at each scrape, so every API process reports the same
values. The times of requests are each process's own.
"""

import time
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import get_args

from prometheus_client import CollectorRegistry, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bolddriver_answers.work import Status
from bolddriver_store.records import Kind
from bolddriver_store.store import Store


class StoreCollector(Collector):
    """Reports the stored work by kind and status, the longest wait in the queue, and the live workers.

    Every combination of labels is reported, with 0 if need be, so that no series vanishes from a graph.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        counts = self._store.work.counts()
        work = GaugeMetricFamily(
            "bolddriver_jobs", "Jobs and other work, by status.", labels=["kind", "status"]
        )
        for kind, status in product(get_args(Kind), get_args(Status)):
            work.add_metric([kind, status], counts.get((kind, status), 0))
        yield work

        yield GaugeMetricFamily(
            "bolddriver_queue_wait_seconds",
            "How long the oldest job that has not started has waited.",
            self._store.work.longest_wait(),
        )

        alive = Counter((worker.device, busy) for worker, busy in self._store.workers.alive().items())
        workers = GaugeMetricFamily(
            "bolddriver_workers", "Workers that are alive.", labels=["device", "state"]
        )
        for device, busy in product(("cpu", "gpu"), (False, True)):
            workers.add_metric([device, "busy" if busy else "idle"], alive[device, busy])  # type: ignore[index]
        yield workers


class RequestMetrics:
    """ASGI middleware that records how long each request took until its answer began.

    The time to the end would mean little, since a stream of events stays open as long as its job runs. The
    label is the route's name and not the path, whose ids would make a new series for each model.
    """

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "bolddriver_request_seconds",
            "Time until the answer began.",
            ["route", "status"],
            registry=registry,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        async def observe(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", "none")
                self._seconds.labels(route, message["status"]).observe(time.perf_counter() - start)
            await send(message)

        await self._app(scope, receive, observe)
