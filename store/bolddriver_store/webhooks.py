"""The stored webhooks: calls that tell another program that a job or a sweep has ended.

A webhook is stored with its *work*, the job or sweep, and becomes due in the very transaction that ends that
work. It is marked as delivered only after its receiver has said so. So a crash never loses a webhook: it is
tried until it arrives or its attempts are used up. It may arrive more than once.

    waiting ──its work ends──▶ pending ──▶ delivered, or failed once its attempts are used up

An attempt is counted before it is made, so a crash cannot take a webhook past its limit of attempts.

Each owner has one secret, which signs their calls. A receiver cannot learn of a new one at the instant that
it is made, so for a while a call carries a signature by the old secret too. A receiver accepts the call if
any signature is right.
"""

import base64
import random
import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select

from bolddriver_answers.webhooks import WebhookStatus

from .database import Database
from .ids import new_id
from .paging import Listing, Window
from .records import Receiver, Work
from .schema import owners, retired_secrets, webhooks
from .settings import Settings

SECRET_PREFIX = "whsec_"
MOST_ATTEMPTS = 11
"""With the default first pause of 5 s, this many attempts span about 41 hours."""
BACKOFF = 3
"""Each pause is this many times as long as the one before."""
KEPT_SECONDS = 30 * 86400
"""How long a webhook stays listed after its work has ended."""
LONGEST_RETRY_AFTER_SECONDS = 86400
"""Ten pauses of this length still end well within `KEPT_SECONDS`, so every attempt gets made."""
OVERLAP_SECONDS = 86400
"""How long a replaced secret goes on signing: a working day and a night to deploy the new one."""
MOST_RETIRED_SECRETS = 20
"""Only the newest this many sign. Their signatures take 1 kB, which any server accepts in a header."""

# What a webhook forgets once it is delivered or has failed. Its URL may hold a token.
FINISHED = {"url": None, "former_secret": None, "next_attempt_at": None}
CUT_SHORT = "The last attempt was cut short, before its result could be recorded."


@dataclass(frozen=True)
class Webhook:
    """A row of the table `webhooks`."""

    seq: int
    id: str
    owner_id: int
    work_id: str
    host: str
    url: str | None
    """Where it goes. This is erased once no attempt is left to make."""
    status: WebhookStatus
    payload: dict[str, Any] | None
    attempts: int
    last_result: str | None
    next_attempt_at: float | None
    """When it is due. During an attempt, it is when that attempt counts as lost."""
    created_at: float
    ended_at: float | None
    """When its job or sweep ended."""
    former_secret: str | None = field(repr=False)
    """The secret of the owner who posted its work, if `hand_over` has given it to another since."""


def add(connection: Connection, unit: Work, receiver: Receiver) -> None:
    """Stores the webhook of new work, to wait until that work ends."""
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
    """Writes the payload of the unit's webhook, if it has one and has ended, and makes that due at once."""
    if unit.finished_at is None:
        return
    payload = {
        "type": f"{unit.kind}.{unit.status}",
        "timestamp": datetime.fromtimestamp(unit.finished_at, UTC),
        "data": {"id": unit.id, "status": unit.status, "model_id": unit.model_id, "error": unit.error},
    }
    due = {"status": "pending", "next_attempt_at": unit.finished_at, "ended_at": unit.finished_at}
    connection.execute(webhooks.update().where(webhooks.c.work_id == unit.id).values(payload=payload, **due))


def hand_over(connection: Connection, giver: int, taker: int, now: ColumnElement[float]) -> None:
    """Gives one owner's webhooks to another, without locking out a receiver that knows the giver's secret.

    This happens when an owner adopts all that was stored without an API key.

    The giver's secret goes on signing each of the giver's unfinished webhooks, however long that takes. If
    the giver had any webhooks, the giver's secrets also count as replaced secrets of the taker. So they sign
    all of the taker's calls for `OVERLAP_SECONDS`.
    """
    secret = connection.scalar(select(owners.c.webhook_secret).where(owners.c.id == giver))
    given = webhooks.update().where(webhooks.c.owner_id == giver)
    connection.execute(given.where(webhooks.c.url.is_not(None)).values(former_secret=secret))
    if not connection.execute(given.values(owner_id=taker)).rowcount:
        return
    for earlier in reversed(_retired(connection, giver, now)):
        _retire(connection, taker, earlier, now)
    _retire(connection, taker, secret, now)


class Webhooks:
    """Lists webhooks, hands out those that are due, and keeps the owners' secrets."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database

    def page(self, owner: int, window: Window, work_id: str | None = None) -> Listing[Webhook]:
        query = webhooks.select().where(webhooks.c.owner_id == owner)
        if work_id:
            query = query.where(webhooks.c.work_id == work_id)
        with self._database.read() as connection:
            # A page is also limited in bytes, and the payload is the column that counts towards that.
            return window.fetch(connection, query, webhooks.c.payload, lambda row: Webhook(**row._asdict()))

    def secret(self, owner: int) -> str:
        """Returns the owner's current secret, which is made when it is first needed."""
        with self._database.read() as connection:
            secret = connection.scalar(select(owners.c.webhook_secret).where(owners.c.id == owner))
        if secret:
            return secret
        with self._database.write() as connection:
            return _set_secret(connection, owner, func.coalesce(owners.c.webhook_secret, _new_secret()))

    def replace_secret(self, owner: int) -> str:
        """Gives the owner a new secret. The old one signs beside it for `OVERLAP_SECONDS`."""
        # The owner's row is locked, so that two replacements take turns and each retires the secret it ends.
        current = select(owners.c.webhook_secret).where(owners.c.id == owner).with_for_update(key_share=True)
        with self._database.write() as connection:
            _retire(connection, owner, connection.scalar(current), self._database.now)
            return _set_secret(connection, owner, _new_secret())

    def secrets_for(self, webhook: Webhook) -> list[str]:
        """Lists every secret that must sign this webhook now, with its owner's current one first."""
        current = self.secret(webhook.owner_id)
        with self._database.read() as connection:
            retired = _retired(connection, webhook.owner_id, self._database.now)
        return list(dict.fromkeys(filter(None, [current, webhook.former_secret, *retired])))

    def claim(self, busy_urls: Collection[str] = ()) -> Webhook | None:
        """Takes the webhook that has been due longest, for one attempt, or returns `None` if none is due.

        It passes over `busy_urls`, and hosts that this process may not call. If the caller dies before it
        calls `record`, the webhook becomes due again after twice the timeout of a call.
        """
        now = self._database.now
        is_due = webhooks.c.next_attempt_at <= now
        may_call = webhooks.c.host.in_(self._settings.webhook_hosts) & webhooks.c.url.not_in(busy_urls)
        first = select(webhooks.c.seq).where(is_due, may_call).order_by(webhooks.c.next_attempt_at).limit(1)
        # Another process may take the webhook between the read and the update. Then the next one is tried.
        while True:
            with self._database.read() as connection:
                seq = connection.scalar(first)
            if seq is None:
                return None
            update = webhooks.update().where(webhooks.c.seq == seq, is_due)
            lease_ends = now + 2 * self._settings.webhook_timeout_seconds
            with self._database.write() as connection:
                # It is due with no attempt left only if its last one was never recorded.
                spent = update.where(webhooks.c.attempts >= MOST_ATTEMPTS)
                connection.execute(spent.values(status="failed", last_result=CUT_SHORT, **FINISHED))
                take = update.values(attempts=webhooks.c.attempts + 1, next_attempt_at=lease_ends)
                if row := connection.execute(take.returning(webhooks)).first():
                    return Webhook(**row._asdict())

    def record(self, claim: Webhook, status: WebhookStatus, result: str, retry_after: float = 0) -> None:
        """Stores how an attempt ended. The status `pending` asks for another, if there is one left.

        `retry_after` is the pause in seconds that the receiver asked for. It never shortens the usual one,
        or a receiver that is in trouble could use up all attempts at once.
        """
        values: dict[str, Any] = FINISHED | {"status": "failed" if status == "pending" else status}
        if status == "pending" and claim.attempts < MOST_ATTEMPTS:
            pause = self._settings.webhook_retry_seconds * BACKOFF ** (claim.attempts - 1)
            pause = max(pause, min(retry_after, LONGEST_RETRY_AFTER_SECONDS))
            # The jitter spreads out the retries of calls that failed together.
            values = {"next_attempt_at": self._database.now + pause * random.uniform(1, 1.1)}
        # If this attempt was given up as lost and another has begun, the count differs and nothing is stored.
        is_latest_attempt = (webhooks.c.seq == claim.seq) & (webhooks.c.attempts == claim.attempts)
        with self._database.write() as connection:
            connection.execute(
                webhooks.update().where(is_latest_attempt).values(last_result=result, **values)
            )

    def prune(self) -> None:
        """Deletes old webhooks, and replaced secrets that sign no more."""
        now = self._database.now
        with self._database.write() as connection:
            connection.execute(webhooks.delete().where(webhooks.c.ended_at < now - KEPT_SECONDS))
            connection.execute(retired_secrets.delete().where(retired_secrets.c.expires_at < now))


def _set_secret(connection: Connection, owner: int, secret: str | ColumnElement[str]) -> str:
    update = owners.update().where(owners.c.id == owner).values(webhook_secret=secret)
    return connection.execute(update.returning(owners.c.webhook_secret)).scalar_one()


def _retire(connection: Connection, owner: int, secret: str | None, now: ColumnElement[float]) -> None:
    """Lets a replaced secret go on signing the owner's calls for `OVERLAP_SECONDS`."""
    if secret:
        retired = {"owner_id": owner, "secret": secret, "expires_at": now + OVERLAP_SECONDS}
        connection.execute(retired_secrets.insert().values(retired))


def _retired(connection: Connection, owner: int, now: ColumnElement[float]) -> list[str]:
    """Lists the owner's replaced secrets that still sign, newest first."""
    query = select(retired_secrets.c.secret).where(
        retired_secrets.c.owner_id == owner, retired_secrets.c.expires_at > now
    )
    return list(connection.scalars(query.order_by(retired_secrets.c.seq.desc()).limit(MOST_RETIRED_SECRETS)))


def _new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
