"""Puts a proxy's path prefix in front of `Location`.

The proxy takes the prefix off each request, so routes and the guard see the same paths with or without one.
All other addresses that the service gives out are relative.
"""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Not `//host` or `/\host`, which would lead to another site.
PATH = re.compile(r"(/[\w.~%!$&'()*+,;=:@-]+)+", re.ASCII)


class ForwardedPrefix:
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
