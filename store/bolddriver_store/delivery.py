"""Sends the webhooks that are due, signed as Standard Webhooks describes (standardwebhooks.com).

`webhooks.py` decides what is due and when to try again. This module makes one HTTP call for each attempt, and
reports how it ended.

Each attempt has a thread of its own, in a process that trains nothing. So a receiver that hangs holds up no
job, and no call to another URL.
"""

import asyncio
import base64
import hmac
import logging
import ssl
import threading
import time
from collections import Counter
from collections.abc import Sequence
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import cache
from http import HTTPStatus
from typing import NamedTuple

import httpx
from pydantic_core import to_json

from bolddriver_answers.webhooks import WebhookStatus

from .errors import surviving
from .records import Receiver
from .settings import USUAL_PORTS, address
from .webhooks import SECRET_PREFIX, Webhook, Webhooks

log = logging.getLogger(__name__)

MOST_CALLS = 256
"""How many calls one process has open at once, each with a thread and a socket."""
MOST_CALLS_TO_A_URL = 8
"""How many of those may go to one URL, so that a receiver that hangs cannot take them all."""
PARTING_SECONDS = 3
"""How long a process that is ending waits for its open calls."""


class Outcome(NamedTuple):
    """How one attempt ended."""

    status: WebhookStatus
    result: str
    """A sentence for people, which the API shows as `last_result`."""
    retry_after: float = 0
    """The seconds that the receiver asked to be left alone for."""


def receiver_at(url: str) -> Receiver | None:
    """Returns the receiver that a URL names, or `None` if it is no HTTP URL with a host.

    The host is checked against those that the settings allow. So httpx, which will make the call, parses the
    URL here too: another parser might see another host in it.
    """
    try:
        parsed = httpx.URL(url)
        host = parsed.raw_host.decode("ascii")
    except (httpx.InvalidURL, UnicodeError):
        return None
    if parsed.scheme not in USUAL_PORTS or not host:
        return None
    return Receiver(url, address(host, USUAL_PORTS[parsed.scheme] if parsed.port is None else parsed.port))


class Sender:
    """Starts a thread for each webhook that is due. `timeout` is the seconds that one call may take."""

    def __init__(self, webhooks: Webhooks, timeout: float) -> None:
        self._webhooks = webhooks
        self._timeout = timeout
        self._calls: dict[threading.Thread, str] = {}
        self._starting = threading.Lock()

    def send_due(self) -> None:
        """Starts calls until none is due or a limit is reached. It does not wait for their answers."""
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
        """Sends what is due once more and waits briefly, for a command that ends as soon as its job does.

        A call that is cut short becomes due again, for the next process.
        """
        with surviving("A webhook"):
            self.send_due()
        deadline = time.monotonic() + PARTING_SECONDS
        for call in list(self._calls):
            call.join(max(0, deadline - time.monotonic()))

    def _open_calls(self) -> dict[threading.Thread, str]:
        """Forgets the threads that have ended, and returns the others with their URLs."""
        self._calls = {call: url for call, url in self._calls.items() if call.is_alive()}
        return self._calls

    def _attempt(self, claim: Webhook, url: str) -> None:
        """Signs and posts one webhook, and records how that ended."""
        with surviving("A webhook"):
            body = to_json(claim.payload)
            headers = _signed(claim.id, body, self._webhooks.secrets_for(claim))
            outcome = asyncio.run(_post(url, body, headers, self._timeout))
            self._webhooks.record(claim, *outcome)
            fields = {"job_id": claim.work_id, "host": claim.host, "attempt": claim.attempts}
            log.info("Called its webhook. %s", outcome.result, extra=fields)


def _signed(id: str, body: bytes, secrets: Sequence[str]) -> dict[str, str]:
    """Gives the headers of one attempt, with a signature by each of the secrets."""
    timestamp = str(int(time.time()))
    message = f"{id}.{timestamp}.".encode() + body
    keys = (base64.b64decode(secret.removeprefix(SECRET_PREFIX)) for secret in secrets)
    signatures = (base64.b64encode(hmac.digest(key, message, "sha256")).decode() for key in keys)
    return {
        "content-type": "application/json",
        "user-agent": "bolddriver",
        "webhook-id": id,
        "webhook-timestamp": timestamp,
        "webhook-signature": " ".join(f"v1,{signature}" for signature in signatures),
    }


async def _post(url: str, body: bytes, headers: dict[str, str], seconds: float) -> Outcome:
    """Makes one attempt. Whatever goes wrong becomes its outcome, so that the attempt is recorded."""
    outcome = None
    try:
        async with (
            # For the whole call, since a receiver may send its answer a byte at a time.
            asyncio.timeout(seconds),
            httpx.AsyncClient(verify=_tls(), trust_env=False, follow_redirects=False, timeout=None) as client,
            client.stream("POST", url, content=body, headers=headers) as response,
        ):
            outcome = _outcome_of(response)
    # httpx lets some errors through as they are, such as those of TLS after the handshake.
    except Exception as error:
        # Once the receiver has answered, an error in closing the connection changes nothing.
        return outcome or Outcome("pending", _in_words(error, seconds))
    return outcome


def _outcome_of(response: httpx.Response) -> Outcome:
    """Judges an answer by its status and its `Retry-After`. Its body is never read."""
    result = f"It answered {response.status_code}."
    if response.is_success:
        return Outcome("delivered", result)
    if response.status_code == HTTPStatus.GONE:
        return Outcome("failed", result)
    if response.is_redirect:
        result += " Redirects are not followed."
    return Outcome("pending", result, _seconds_to_wait(response.headers.get("retry-after", "")))


def _seconds_to_wait(retry_after: str) -> float:
    """Reads a `Retry-After` header, which holds whole seconds or a date. Anything else asks for no pause."""
    if retry_after.isascii() and retry_after.isdigit():
        return float(retry_after)
    try:
        moment = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return 0
    # One of HTTP's three date formats names no zone, and means UTC like the others.
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()


def _in_words(error: Exception, seconds: float) -> str:
    """Says why there was no answer. It leaves out any message that could quote the URL and its token."""
    match error:
        case TimeoutError():
            return f"It did not answer within {seconds:g} s."
        case httpx.ConnectError():
            return f"There was no connection: {str(error).rstrip('.')}."
        case ssl.SSLError():
            return f"TLS failed after the handshake: {getattr(error, 'reason', type(error).__name__)}."
        case httpx.HTTPError():
            return "The connection broke, or the answer was not valid HTTP."
    return f"The call failed with {type(error).__name__}."


@cache
def _tls() -> ssl.SSLContext:
    """Returns a TLS context that trusts the machine's own authorities, which may include a private one."""
    return ssl.create_default_context()
