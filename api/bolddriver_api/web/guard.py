"""Decides whose request this is, or refuses it, before any of its body is read.

Once a key has been created, the API and the metrics need a valid one, sent as `Authorization: Bearer KEY`.
The dashboard's files and the health probes stay open. What the key's scope allows is each route's to check.

Until then the service listens on loopback only, and whoever reaches it is the "local user". That leaves two
ways in for a stranger. A web page in the user's browser can send requests to localhost, and a proxy on this
machine can pass on anyone's. A request that shows signs of either is called "foreign" here, and is refused.

A private service, which one command runs for itself, always needs a key, and has one of its own.
"""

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
from ..use_cases.callers import Caller
from ..use_cases.refusals import ProblemCode, Refusal
from .problems import respond

PROBES = ("/healthz", "/readyz")
PROTECTED = ("/v1", "/metrics")
"""Paths that begin with one of these need a key, once one exists."""
PROXY_HEADER = re.compile(
    r"forwarded.*|via|cdn-loop|.*(real|client|connecting|remote|originating)-?(ip|addr).*|proxy-.*"
    r"|x-(forwarded|original|envoy|proxy|varnish|amzn|amz-cf|azure|appengine|goog|auth-request).*"
    r"|(cf|cloudfront|fastly|fly|ngrok|tailscale)-.*"
)
"""Matches the names of headers that proxies add, and that no browser or client sends. They are the only sign
of a proxy on this machine, whose requests all come from loopback."""


def is_loopback(host: str) -> bool:
    """Tells whether a host's name or address can only mean this machine."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """ASGI middleware that puts the `Caller` in `request.state.caller`, or answers with a 401 or a 403."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                scope.setdefault("state", {})["caller"] = await self._caller(scope)
            except (Refusal, Unavailable) as error:
                return await respond(error)(scope, receive, send)
        return await self._app(scope, receive, send)

    async def _caller(self, scope: Scope) -> Caller | None:
        """Gives the caller, which may be None on a path that needs no key. Otherwise it raises."""
        headers, private = Headers(scope=scope), self._service.private
        protected = scope["path"].startswith(PROTECTED)
        foreign = _foreign(headers)
        if not (protected or foreign):
            return None

        scheme, _, key = headers.get("authorization", "").partition(" ")
        key = key.strip() if scheme.lower() == "bearer" else ""
        if private and secrets.compare_digest(key.encode(), private.key.encode()):
            return Caller(LOCAL_USER)
        try:
            required, known = await to_thread.run_sync(self._service.store.keys.identify, key)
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
            return Caller(LOCAL_USER)
        if known:
            self._service.store.keys.note_use(known)
            return Caller(known.owner_id, known)
        if protected:
            detail = "This key is not valid." if key else "Send a key, as `Authorization: Bearer KEY`."
            raise Refusal(ProblemCode.UNAUTHORIZED, detail)
        return None


def _foreign(headers: Headers) -> str | None:
    """Says why the request seems to come from a web page or through a proxy, or gives None if it does not.

    A page on another site sends its `Origin`. One that has pointed its own domain at 127.0.0.1, which is
    called DNS rebinding, sends that domain as the `Host`.
    """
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
