"""Work of the kind `search`, by which a job with a `time_budget` borrows idle workers."""

import time
from contextlib import suppress

from bolddriver_answers.work import ENDED
from bolddriver_models.engine.run import Stopwatch
from bolddriver_models.training.budget.clock import Clock
from bolddriver_models.training.budget.search import Search
from bolddriver_models.training.checkpoints import StaleCheckpoint
from bolddriver_store.errors import MissingBlob, Unavailable
from bolddriver_store.orders import JobOrder, SearchOrder, SearchResult
from bolddriver_store.records import Order

from .jobs import drive, set_up
from .lease import Lease

LOOK_SECONDS = 1.0
FEWEST_BORROWED_SECONDS = 5.0
HAND_IN_SECONDS = 1.5
"""A search ends this long before its job, which waits as long again for one that is late."""


class Borrowed:
    """The searches that other workers run for a job."""

    def __init__(self, lease: Lease, order: JobOrder) -> None:
        self._lease = lease
        self._order = order
        self._merged: set[str] = set()
        self._looked_at = time.monotonic()

    def ask(self, seconds: float) -> None:
        """For a search by each idle worker."""
        lease, order = self._lease, self._order
        if seconds < FEWEST_BORROWED_SECONDS or lease.is_to_stop:
            return
        with suppress(Unavailable):
            store = lease.store
            parts = store.work.summarize_parts(lease.claim.id)
            if any(part.status in ("queued", "failed") for part in parts):
                return
            idle = [
                each
                for each, busy in store.workers.alive().items()
                if not busy and each.may_take(lease.claim)
            ]
            searches = [
                SearchOrder(spec=order.spec, tables=order.tables, stream=stream, seconds=seconds)
                for stream, _ in enumerate(idle, start=len(parts) + 1)
            ]
            if searches:
                store.lifecycle.add_parts(
                    lease.claim, [Order("search", each, order.spec.device) for each in searches]
                )

    def tend(self, search: Search) -> None:
        if search.finished or time.monotonic() - self._looked_at < LOOK_SECONDS:
            return
        self._looked_at = time.monotonic()
        self.ask(search.scheduler.seconds_left - search.tally.preparing)
        if search.blend.entries:  # The job's own networks come first.
            with suppress(Unavailable):
                self._merge(search)

    def gather(self, search: Search) -> None:
        lease = self._lease
        if lease.patiently(lambda: self._merge(search)):
            return
        lease.patiently(lambda: lease.store.lifecycle.stop_parts(lease.claim))
        deadline = time.monotonic() + HAND_IN_SECONDS
        while not lease.patiently(lambda: self._merge(search)) and time.monotonic() < deadline:
            time.sleep(0.05)

    def _merge(self, search: Search) -> bool:
        """Takes in those that have ended, and tells whether all have."""
        store = self._lease.store
        parts = store.work.parts(self._lease.claim.id)
        for part in parts:
            if part.status == "succeeded" and part.id not in self._merged:
                with suppress(MissingBlob, StaleCheckpoint):
                    if output := store.lifecycle.output(part):
                        search.merge(output)
                self._merged.add(part.id)
        return all(part.status in ENDED for part in parts)


def run(lease: Lease) -> None:
    """It hands in what it has as soon as other work waits for its worker."""
    store, claim = lease.store, lease.claim
    order = SearchOrder.model_validate(claim.request)
    spec, most_weights = order.spec, store.settings.max_weights
    clock = Clock(order.seconds, lambda: lease.seconds_held, HAND_IN_SECONDS)
    search, _ = set_up(
        lease,
        lambda data, _, saved: Search(spec, data, saved, Stopwatch(), clock, most_weights, order.stream),
        spec,
        order.tables,
    )

    def is_to_hand_in() -> bool:
        with suppress(Unavailable):
            workers = [each for each in store.workers.alive() if each.id == claim.worker_id]
            return lease.is_to_stop or any(map(store.lifecycle.has_work_for, workers))
        return lease.is_to_stop

    drive(lease, search, until=is_to_hand_in)
    search.stop()
    result, output = SearchResult(rounds=search.tally.rounds), search.checkpoint()
    lease.commit(lambda: store.lifecycle.succeed(claim, result, output=output))
