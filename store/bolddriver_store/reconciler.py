"""The background chores of a service: repairing what crashes leave behind, tidying up, and sending webhooks.

Every service runs these chores, and none is elected to do so. They cannot get in each other's way, because
each chore changes a row only if it is still in the state that calls for the change.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .delivery import Sender
from .errors import surviving
from .store import Store

log = logging.getLogger(__name__)


@contextmanager
def reconciling(store: Store) -> Iterator[None]:
    """Repeats the chores in background threads for as long as the block runs."""
    # Each chore comes with the seconds between its runs.
    chores: list[tuple[float, Callable[[], None]]] = [
        (1, lambda: recover(store)),
        (1, store.datasets.prune),
        (1, store.blobs.sweep),
        (min(60, store.settings.orphan_seconds), lambda: tidy(store)),
    ]
    sender = Sender(store.webhooks, store.settings.webhook_timeout_seconds)
    if store.settings.webhook_hosts:
        chores.append((0.25, sender.send_due))
    done = threading.Event()
    # A thread for each, so that storage that hangs does not delay recovery.
    for seconds, chore in chores:
        threading.Thread(target=_repeat, args=(chore, seconds, done), name="reconciler", daemon=True).start()
    try:
        yield
    finally:
        done.set()
        if store.settings.webhook_hosts:
            sender.finish()


def recover(store: Store) -> None:
    """Takes work back from workers that have stopped renewing their leases, for others to go on with."""
    for unit in store.lifecycle.recover("it stopped answering: its machine went down, or it was killed."):
        log.warning("The lease ran out", extra={"job_id": unit.id, "status": unit.status})


def tidy(store: Store) -> None:
    """Does the chores that are in no hurry: deleting what has expired, and refilling the disk's reserve."""
    store.blobs.sweep_scratch()
    store.database.fill_reserve()
    store.broker.prune()
    store.workers.prune()
    store.webhooks.prune()


def _repeat(chore: Callable[[], None], seconds: float, done: threading.Event) -> None:
    while not done.wait(seconds):
        with surviving("The reconciler"):
            chore()
