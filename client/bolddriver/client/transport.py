"""Sends the client's requests, and repeats them where that is safe.

A service may restart in the middle of a long job, and the client should outlast that. But repeating a request
that has already arrived could do something twice. So a request is sent again only if it surely changed
nothing, or if the caller marks it as `repeatable`.
"""

import json
import random
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import httpx

from bolddriver_answers.base import Json

from .errors import ApiError, BolddriverError, Unreachable

LOOPBACK = ("127.0.0.1", "localhost", "::1")
NOT_NOW = (429, 503)
"""The service gives these statuses before it has changed anything, so any request may be repeated."""
GATEWAY_FAULTS = (502, 504)
"""A proxy gives these when it has lost the service, which may or may not have acted."""
NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
FIRST_CONTACT_SECONDS = 1
"""How long to wait for an address that has never answered, and is probably wrong."""


class Backoff:
    """Pauses between attempts. They double up to two seconds, until `seconds` are spent in all."""

    def __init__(self, seconds: float) -> None:
        self._left = seconds
        self._pause = 0.1

    def wait(self, at_least: float = 0) -> bool:
        """Sleeps and gives True, or gives False at once if there is no time left for another attempt."""
        pause = max(at_least, self._pause * random.uniform(0.5, 1))
        if pause > self._left:
            return False
        time.sleep(pause)
        self._left -= pause
        self._pause = min(2 * self._pause, 2)
        return True


class Transport:
    """The HTTP connection to one service. Whatever goes wrong is raised as a `BolddriverError`."""

    def __init__(self, url: str, api_key: str | None, patience: float) -> None:
        address = _address(url)
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise BolddriverError("The API key holds characters that no key has; copy it again.")
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self._patience = patience
        self._has_answered = False
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            # Reading a large upload may take the server a quarter of an hour.
            timeout=httpx.Timeout(1000, connect=5),
            # A proxy from the environment cannot reach this machine's loopback address.
            trust_env=address.host not in LOOPBACK,
        )

    def close(self) -> None:
        self._http.close()

    def json(self, method: str, path: str, **request: Any) -> Any:
        """Sends a request, and gives the parsed JSON of the answer."""
        response = self.send(method, path, **request)
        if "json" not in response.headers.get("content-type", ""):
            raise self._not_our_service(response)
        return response.json()

    def pages(self, path: str, **params: Any) -> Iterator[Json]:
        """Yields every entry of a list. Each page is fetched when its first entry is needed."""
        while True:
            page = self.json("GET", path, params=params)
            yield from page["data"]
            if not page["has_more"]:
                return
            params["cursor"] = page["next_cursor"]

    def events(self, path: str, last_id: int) -> Iterator[tuple[str, Json]]:
        """Yields the name and data of server-sent events, without end. A stream that breaks is resumed where
        it was.
        """
        backoff = Backoff(self._patience)
        while True:
            try:
                with self.stream("GET", path, headers={"Last-Event-ID": str(last_id)}, timeout=60) as stream:
                    for event in _parse_events(stream.iter_bytes()):
                        last_id = int(event.get("id", last_id))
                        backoff = Backoff(self._patience)
                        yield event["event"], json.loads(event["data"])
            except BrokenOff:
                pass
            if not backoff.wait():
                raise Unreachable(f"The event stream from {self.url} keeps breaking off; try again later.")

    @contextmanager
    def stream(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        """Sends a request, and gives the response while its body is still arriving."""
        with closing(self.send(method, path, stream=True, **request)) as response:
            try:
                yield response
            except httpx.TransportError:
                raise BrokenOff(f"The answer from {self.url} broke off; try again.") from None

    def send(
        self, method: str, path: str, *, repeatable: bool = False, stream: bool = False, **request: Any
    ) -> httpx.Response:
        """Sends a request until it succeeds or patience runs out. One that may have arrived is repeated only
        if it is `repeatable`.
        """
        repeatable = repeatable or method == "GET"
        # A service that has answered before is probably restarting, and one that never has is not there.
        backoff = Backoff(
            min(self._patience, self._patience if self._has_answered else FIRST_CONTACT_SECONDS)
        )
        while True:
            try:
                response = self._http.send(self._http.build_request(method, path, **request), stream=stream)
                if not response.is_success:
                    response.read()
            except httpx.TransportError as error:
                if (repeatable or isinstance(error, NEVER_SENT)) and backoff.wait():
                    continue
                raise self._unreachable(error) from None
            self._has_answered = True
            if response.is_success:
                return response
            status = response.status_code
            if (status in NOT_NOW or (repeatable and status in GATEWAY_FAULTS)) and backoff.wait(
                _retry_after(response)
            ):
                continue
            raise self._refusal(response)

    def _refusal(self, response: httpx.Response) -> BolddriverError:
        """Makes the error for a response that is no success."""
        if response.headers.get("content-type") != "application/problem+json":
            return self._not_our_service(response)
        # The problem has a `path` only if no route has that one, so the service's address must be wrong.
        return self._not_our_service(response) if "path" in response.json() else ApiError.of(response)

    def _unreachable(self, error: httpx.TransportError) -> Unreachable:
        cause = str(error).split("] ")[-1].rstrip(".") or "it timed out"
        if isinstance(error, NEVER_SENT):
            return Unreachable(
                f"Nothing answers at {self.url} ({cause}): start `bolddriver serve`, or correct the address."
            )
        return Unreachable(f"The connection to {self.url} broke ({cause}): check the service, and try again.")

    def _not_our_service(self, response: httpx.Response) -> Unreachable:
        """Makes the error for an answer that cannot have come from bolddriver."""
        return Unreachable(
            f"bolddriver's API does not answer at {self.url} (HTTP {response.status_code}): "
            "check the address, and any proxy in front of the service."
        )


class BrokenOff(Unreachable):
    """An answer began, and did not end."""


def _address(url: str) -> httpx.URL:
    """Parses the address of a service, which may lack its `http://`."""
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
        if (
            address.scheme in ("http", "https")
            and address.host.encode("idna")
            and (address.port or 0) < 2**16
        ):
            return address
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise BolddriverError(f"{url!r} is not an address; give one like http://127.0.0.1:8000.")


def _retry_after(response: httpx.Response) -> float:
    seconds = response.headers.get("retry-after", "")
    return int(seconds) if seconds.isdecimal() else 0


def _parse_events(chunks: Iterator[bytes]) -> Iterator[dict[str, str]]:
    """Yields the fields of each event. It splits bytes, because `iter_lines` would also break at a U+2028 in
    a job's name.
    """
    rest = b""
    for chunk in chunks:
        *blocks, rest = (rest + chunk).split(b"\n\n")
        for block in blocks:
            fields = dict(line.partition(": ")[::2] for line in block.decode().split("\n"))
            if "data" in fields:
                yield fields
