"""Queues a job, a sweep or an error surface, at most once for each `Idempotency-Key`.

A client whose connection breaks cannot know whether its request was queued. If it sent a key of its own
choosing, it can send the request again, and gets the work that the first one made. A digest of the request is
stored with the key, so that the same key with another request is refused and not taken for a repeat.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from pydantic import BaseModel

from bolddriver_store.records import Idempotency, Order, Work
from bolddriver_store.store import Store

from .callers import Caller
from .retrying import afresh

R = TypeVar("R", bound=BaseModel)


@afresh
def submit(
    store: Store,
    caller: Caller,
    request: R,
    plan: Callable[[Store, int, R], Order],
    key: str | None,
    posted_by: str | None,
) -> Work:
    """Gives the work that an earlier request with this `key` made, or else queues the order that `plan`
    makes.

    `posted_by` names the private service that the request came to, if it came to one.
    """
    lifecycle, owner = store.lifecycle, caller.owner
    idempotency = None
    if key:
        given = json.dumps(request.model_dump(mode="json", exclude_unset=True), sort_keys=True)
        idempotency = Idempotency(key, hashlib.sha256(given.encode()).hexdigest())
        # Before planning, so that a repeat works even after the data set is gone.
        if earlier := lifecycle.submitted(owner, idempotency):
            return earlier
    order = replace(plan(store, owner, request), created_by=caller.label)
    return lifecycle.submit(owner, order, idempotency=idempotency, posted_by=posted_by)
