"""The outbox of webhooks. One is stored with its work, and becomes due in the transaction that ends that.

It is marked as delivered only after its receiver has said so. So it arrives at least once, whatever crashes.
"""

import base64
import random
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, func, select

from bolddriver_answers.webhooks import WebhookStatus

from .database import Database
from .ids import new_id
from .paging import Listing, Window
from .records import Receiver, Work
from .schema import owners, webhooks
from .settings import Settings

SECRET_PREFIX = "whsec_"
MOST_ATTEMPTS = 11
BACKOFF = 3
"""Each pause is this many times as long as the one before."""
KEPT_SECONDS = 30 * 86400

# The URL may hold a token, so it is kept only while it is needed.
FINISHED = {"url": None, "next_attempt_at": None}


@dataclass(frozen=True)
class Webhook:
    seq: int
    id: str
    owner_id: int
    work_id: str
    host: str
    url: str | None
    status: WebhookStatus
    payload: dict[str, Any] | None
    attempts: int
    last_result: str | None
    next_attempt_at: float | None
    created_at: float
    ended_at: float | None
    """When its work did."""


def add(connection: Connection, unit: Work, receiver: Receiver) -> None:
    connection.execute(
        webhooks.insert().values(
            id=new_id("msg"),
            owner_id=unit.owner_id,
            work_id=unit.id,
            host=receiver.host,
            url=receiver.url,
            status="waiting",
            attempts=0,
            created_at=unit.created_at,
        )
    )


def make_due_if_ended(connection: Connection, unit: Work) -> None:
    if unit.finished_at is None:
        return
    payload = {
        "type": f"{unit.kind}.{unit.status}",
        "timestamp": datetime.fromtimestamp(unit.finished_at, UTC),
        "data": {"id": unit.id, "status": unit.status, "model_id": unit.model_id, "error": unit.error},
    }
    due = {"status": "pending", "next_attempt_at": unit.finished_at, "ended_at": unit.finished_at}
    connection.execute(webhooks.update().where(webhooks.c.work_id == unit.id).values(payload=payload, **due))


class Webhooks:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database

    def page(self, owner: int, window: Window, work_id: str | None = None) -> Listing[Webhook]:
        query = webhooks.select().where(webhooks.c.owner_id == owner)
        if work_id:
            query = query.where(webhooks.c.work_id == work_id)
        with self._database.read() as connection:
            return window.fetch(connection, query, webhooks.c.payload, lambda row: Webhook(**row._asdict()))

    def secret(self, owner: int) -> str:
        """It is made when it is first needed."""
        with self._database.read() as connection:
            secret = connection.scalar(select(owners.c.webhook_secret).where(owners.c.id == owner))
        return secret or self._set_secret(owner, func.coalesce(owners.c.webhook_secret, _new_secret()))

    def replace_secret(self, owner: int) -> str:
        return self._set_secret(owner, _new_secret())

    def claim(self, busy_urls: Collection[str] = ()) -> Webhook | None:
        """The next that is due at a host that this process may call. Without `record`, it falls due again."""
        now = self._database.now
        is_due = webhooks.c.next_attempt_at <= now
        may_call = webhooks.c.host.in_(self._settings.webhook_hosts) & webhooks.c.url.not_in(busy_urls)
        first = select(webhooks.c.seq).where(is_due, may_call).order_by(webhooks.c.next_attempt_at).limit(1)
        while True:
            with self._database.read() as connection:
                seq = connection.scalar(first)
            if seq is None:
                return None
            take = webhooks.update().where(webhooks.c.seq == seq, is_due).returning(webhooks)
            lease_ends = now + 2 * self._settings.webhook_timeout_seconds
            with self._database.write() as connection:
                taken = take.values(attempts=webhooks.c.attempts + 1, next_attempt_at=lease_ends)
                if row := connection.execute(taken).first():
                    return Webhook(**row._asdict())

    def record(self, claim: Webhook, status: WebhookStatus, result: str) -> None:
        """`pending` asks for another attempt, if there is one left."""
        values: dict[str, Any] = FINISHED | {"status": "failed" if status == "pending" else status}
        if status == "pending" and claim.attempts < MOST_ATTEMPTS:
            pause = self._settings.webhook_retry_seconds * BACKOFF ** (claim.attempts - 1)
            values = {"next_attempt_at": self._database.now + pause * random.uniform(1, 1.1)}
        current = (webhooks.c.seq == claim.seq) & (webhooks.c.attempts == claim.attempts)
        with self._database.write() as connection:
            connection.execute(webhooks.update().where(current).values(last_result=result, **values))

    def prune(self) -> None:
        with self._database.write() as connection:
            connection.execute(
                webhooks.delete().where(webhooks.c.ended_at < self._database.now - KEPT_SECONDS)
            )

    def _set_secret(self, owner: int, secret: Any) -> str:
        update = owners.update().where(owners.c.id == owner).values(webhook_secret=secret)
        with self._database.write() as connection:
            return connection.execute(update.returning(owners.c.webhook_secret)).scalar_one()


def _new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
