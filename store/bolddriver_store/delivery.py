"""Sends the webhooks that are due, signed as Standard Webhooks describes (standardwebhooks.com).

Each attempt has a thread of its own, in a process that trains nothing. So a receiver that hangs holds up
no job, and no call to another URL.
"""

import asyncio
import base64
import hmac
import logging
import ssl
import threading
import time
from collections import Counter
from functools import cache
from http import HTTPStatus

import httpx
from pydantic_core import to_json

from bolddriver_answers.webhooks import WebhookStatus

from .errors import surviving
from .records import Receiver
from .settings import USUAL_PORTS, address
from .webhooks import SECRET_PREFIX, Webhook, Webhooks

log = logging.getLogger(__name__)

MOST_CALLS = 256
MOST_CALLS_TO_A_URL = 8
PARTING_SECONDS = 3


def receiver_at(url: str) -> Receiver | None:
    """None unless it can be called. The library that will call it reads it, so both see the same host."""
    try:
        parsed = httpx.URL(url)
        host = parsed.raw_host.decode("ascii")
    except (httpx.InvalidURL, UnicodeError):
        return None
    if parsed.scheme not in USUAL_PORTS or not host:
        return None
    return Receiver(url, address(host, USUAL_PORTS[parsed.scheme] if parsed.port is None else parsed.port))


class Sender:
    def __init__(self, webhooks: Webhooks, timeout: float) -> None:
        self._webhooks = webhooks
        self._timeout = timeout
        self._calls: dict[threading.Thread, str] = {}
        self._starting = threading.Lock()

    def send_due(self) -> None:
        with self._starting:
            while len(self._open_calls()) < MOST_CALLS:
                busy = [
                    url
                    for url, calls in Counter(self._calls.values()).items()
                    if calls >= MOST_CALLS_TO_A_URL
                ]
                claim = self._webhooks.claim(busy)
                if claim is None or claim.url is None:
                    return
                call = threading.Thread(
                    target=self._attempt, args=(claim, claim.url), name="webhook", daemon=True
                )
                call.start()
                self._calls[call] = claim.url

    def finish(self) -> None:
        """A last round, for a command that ends with its job. What is cut short becomes due again."""
        with surviving("A webhook"):
            self.send_due()
        deadline = time.monotonic() + PARTING_SECONDS
        for call in list(self._calls):
            call.join(max(0, deadline - time.monotonic()))

    def _open_calls(self) -> dict[threading.Thread, str]:
        self._calls = {call: url for call, url in self._calls.items() if call.is_alive()}
        return self._calls

    def _attempt(self, claim: Webhook, url: str) -> None:
        with surviving("A webhook"):
            body = to_json(claim.payload)
            headers = _signed(claim.id, body, self._webhooks.secret(claim.owner_id))
            status, result = asyncio.run(_post(url, body, headers, self._timeout))
            self._webhooks.record(claim, status, result)
            fields = {"job_id": claim.work_id, "host": claim.host, "attempt": claim.attempts}
            log.info("Called its webhook. %s", result, extra=fields)


def _signed(id: str, body: bytes, secret: str) -> dict[str, str]:
    timestamp = str(int(time.time()))
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    signature = hmac.digest(key, f"{id}.{timestamp}.".encode() + body, "sha256")
    return {
        "content-type": "application/json",
        "user-agent": "bolddriver",
        "webhook-id": id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


async def _post(url: str, body: bytes, headers: dict[str, str], seconds: float) -> tuple[WebhookStatus, str]:
    """Nothing of the answer is kept but its status, and nothing of an error that could quote the URL."""
    try:
        async with (
            # For the whole call, since a receiver may send its answer a byte at a time.
            asyncio.timeout(seconds),
            httpx.AsyncClient(verify=_tls(), trust_env=False, follow_redirects=False, timeout=None) as client,
            client.stream("POST", url, content=body, headers=headers) as response,
        ):
            answered = f"It answered {response.status_code}."
    except TimeoutError:
        return "pending", f"It did not answer within {seconds:g} s."
    except httpx.ConnectError as error:
        return "pending", f"There was no connection: {str(error).rstrip('.')}."
    except httpx.HTTPError:
        return "pending", "The connection broke, or the answer was not valid HTTP."
    if response.is_success:
        return "delivered", answered
    if response.status_code == HTTPStatus.GONE:
        return "failed", answered
    return "pending", f"{answered} Redirects are not followed." if response.is_redirect else answered


@cache
def _tls() -> ssl.SSLContext:
    """The machine's own authorities, so that a receiver may have a private one's certificate."""
    return ssl.create_default_context()
