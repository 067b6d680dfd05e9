"""Queues work at most once for each `Idempotency-Key`."""

import hashlib
import json
from collections.abc import Callable
from typing import Annotated, TypeVar

from fastapi import Header
from pydantic import BaseModel

from bolddriver_store.records import Idempotency, Order, Work
from bolddriver_store.store import Store

from .retrying import afresh
from .service import Service

Request = TypeVar("Request", bound=BaseModel)

IdempotencyKey = Annotated[
    str | None, Header(min_length=1, max_length=255, description="A repeat returns what the first one made.")
]


def submit(
    service: Service,
    owner: int,
    request: Request,
    plan: Callable[[Store, int, Request], Order],
    key: str | None,
) -> Work:
    lifecycle, idempotency = service.store.lifecycle, None
    if key:
        given = json.dumps(request.model_dump(mode="json", exclude_unset=True), sort_keys=True)
        idempotency = Idempotency(key, hashlib.sha256(given.encode()).hexdigest())
        # Before planning, so that a repeat works even after the data set is gone.
        if earlier := lifecycle.submitted(owner, idempotency):
            return earlier

    def queue() -> Work:
        order = plan(service.store, owner, request)
        return lifecycle.submit(owner, order, idempotency=idempotency, posted_by=service.posted_by)

    return afresh(queue)
