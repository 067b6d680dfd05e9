"""Keeps the `Location` header right when a proxy serves bolddriver under a path, such as `/ml`.

The proxy takes that prefix off each request, so routes and the guard see the same paths with or without it.
It names the prefix in `X-Forwarded-Prefix`, and this puts it back: `/v1/jobs/job_…` becomes
`/ml/v1/jobs/job_…`. All other addresses that the service gives out are relative, and need no change.
"""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

PATH = re.compile(r"(/[\w.~%!$&'()*+,;=:@-]+)+", re.ASCII)
"""Matches a prefix that is a plain path. One that starts with two slashes, or with a slash and a backslash,
would send a browser to another site."""


class ForwardedPrefix:
    """ASGI middleware that adds the proxy's prefix to `Location`, and ignores one that is no plain path."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        prefix = Headers(scope=scope).get("x-forwarded-prefix", "").rstrip("/")

        async def send_with_prefix(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("location", "").startswith("/"):
                    headers["location"] = prefix + headers["location"]
            await send(message)

        return await self._app(scope, receive, send_with_prefix if PATH.fullmatch(prefix) else send)
