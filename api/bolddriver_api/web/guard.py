"""Decides whose request this is, before any of its body is read."""

import ipaddress
import re
import secrets
from urllib.parse import urlsplit

from anyio import to_thread
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from bolddriver_store.errors import Unavailable
from bolddriver_store.keys import LOCAL_USER

from ..service import Service
from ..use_cases.refusals import ProblemCode, Refusal
from .problems import respond

PROBES = ("/healthz", "/readyz")
PROTECTED = ("/v1", "/metrics")
# No browser or client sends these. Behind a proxy, every request seems to come from this machine.
PROXY_HEADER = re.compile(
    r"forwarded.*|via|cdn-loop|.*(real|client|connecting|remote|originating)-?(ip|addr).*|proxy-.*"
    r"|x-(forwarded|original|envoy|proxy|varnish|amzn|amz-cf|azure|appengine|goog|auth-request).*"
    r"|(cf|cloudfront|fastly|fly|ngrok|tailscale)-.*"
)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                scope.setdefault("state", {})["owner"] = await self._owner(scope)
            except (Refusal, Unavailable) as error:
                return await respond(error)(scope, receive, send)
        return await self._app(scope, receive, send)

    async def _owner(self, scope: Scope) -> int | None:
        headers, private = Headers(scope=scope), self._service.private
        protected = scope["path"].startswith(PROTECTED)
        foreign = _foreign(headers)
        if not (protected or foreign):
            return None

        scheme, _, key = headers.get("authorization", "").partition(" ")
        key = key.strip() if scheme.lower() == "bearer" else ""
        if private and secrets.compare_digest(key.encode(), private.key.encode()):
            return LOCAL_USER
        try:
            required, owner = await to_thread.run_sync(self._service.store.keys.identify, key)
        except Unavailable:
            # A load balancer calls by any name, and must learn that the process lives.
            if scope["path"] in PROBES:
                return None
            raise

        if not (required or private):
            # Only the address protects a service with no key, so a web page must not be able to borrow it.
            if foreign:
                raise Refusal(
                    ProblemCode.FORBIDDEN, f"{foreign} Without a key, only localhost may use this service."
                )
            return LOCAL_USER
        if protected and owner is None:
            detail = "This key is not valid." if key else "Send a key, as `Authorization: Bearer KEY`."
            raise Refusal(ProblemCode.UNAUTHORIZED, detail)
        return owner


def _foreign(headers: Headers) -> str | None:
    host = headers.get("host", "")
    try:
        local = is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        local = False
    if not local:
        return "The Host header names another machine."
    if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
        return "The Origin header names another site."
    if proxied := next(filter(PROXY_HEADER.fullmatch, headers), None):
        return f"The header {proxied[:100]!r} shows that this request came through a proxy."
    return None
