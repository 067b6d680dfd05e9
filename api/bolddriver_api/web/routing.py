"""Adds to FastAPI's routes the checks that every route of this API needs.

FastAPI ignores a query parameter that it does not know, and reads a body of any size. A route that is made by
`router_for` does more:

- It refuses a key whose scope is too narrow, before it reads the body.
- It refuses an unknown query parameter, so that a misspelt one cannot go unnoticed.
- It refuses a body of the wrong media type, and stops reading one as soon as it passes its limit.
- It parses and validates a large JSON body in a thread, so that other requests go on meanwhile.
- It has a form's file written to a scratch folder, which lasts until the route's function returns.
- It lets an alias stand for a `{model_id}` in its path.

Each route declares with `RouteRules` the scope that it needs. One that does not refuses everyone, so that a
forgotten line cannot leave a route open. Other limits are declared in the same place.
"""

import gc
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from anyio import to_thread
from fastapi import APIRouter, Depends, Header, Request, Response, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import from_json
from starlette.datastructures import FormData
from starlette.types import Message, Receive, Scope, Send

from bolddriver_answers.keys import KeyScope
from bolddriver_store.memory import give_back_memory
from bolddriver_store.settings import MiB

from ..use_cases.refusals import ProblemCode, Refusal, invalid
from . import aliasing
from .forms import read_form, scratch_folder
from .pointers import malformed
from .problems import documented

BEARER = Depends(HTTPBearer(auto_error=False, description="Needed once a key has been created."))
"""Gives the page at `/docs` its Authorize button. It checks nothing, because `Guard` has checked the key."""
BYTES_PER_CONTAINER = 64
"""A body may have one object or array for this many bytes of its limit. Once parsed, `{}` takes fifty times
its size, so a limit on bytes alone would not bound the memory."""
BYTES_PER_VALUE = 16
"""A body may have one value for this many bytes of its limit, for the same reason."""
LARGE_BODY_BYTES = MiB
"""A longer body, or one of unknown length, waits its turn on a route with `queues_large_bodies`."""
QUICK_BODY_BYTES = 2**16
"""A shorter body is parsed at once in the event loop, which spares it the wait for a thread."""

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

IdempotencyKey = Annotated[
    str | None, Header(min_length=1, max_length=255, description="A repeat returns what the first one made.")
]
"""The header with which a client can safely repeat a request that queues work."""


@dataclass(frozen=True)
class RouteRules:
    """Who may call a route, and its limits. Placed under the route's own decorator, it declares that.

    For example:

        @router.post("")
        @RouteRules(needs="full", body_limit="max_upload_bytes")
        def upload_dataset(...): ...
    """

    needs: KeyScope | Literal["open"] | None = None
    """The narrowest scope of key that may call the route, or "open" if it needs no key. A route that needs
    more for some parameters asks for that itself, with `Caller.require`."""
    needs_to_validate: KeyScope | None = None
    """The scope that is enough with the query parameter `validate_only`, since nothing is queued then."""
    body_limit: Literal["max_json_bytes", "max_upload_bytes", "max_prediction_bytes"] = "max_json_bytes"
    """The setting that bounds the size of the route's body."""
    queues_large_bodies: bool = False
    """Whether one owner's large requests are served one at a time, since each stays in memory throughout."""
    follows_aliases: bool = True
    """Whether an alias may stand for the `{model_id}` in the path. If not, an alias there is refused."""

    def __call__(self, endpoint: Endpoint) -> Endpoint:
        vars(endpoint)["route_rules"] = self
        return endpoint


def router_for(tag: str, prefix: str = "") -> APIRouter:
    """Makes a router whose routes all have this module's checks. `tag` is their heading at `/docs`."""
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=Route,
        dependencies=[BEARER],
        responses=documented(),
    )


class ScopedRoute(APIRoute):
    """A FastAPI route that refuses a key whose scope is narrower than its `RouteRules` ask for."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        """Makes the route, and adds the scope that it needs to its entry in the OpenAPI document."""
        super().__init__(path, endpoint, **options)
        needs = self.rules.needs
        self.openapi_extra = (self.openapi_extra or {}) | {"x-scope": needs}
        self.description += "\n\nIt needs no key." if needs == "open" else f"\n\nScope: `{needs}`."
        if self.rules.needs_to_validate:
            self.description += f" With `validate_only`, `{self.rules.needs_to_validate}` is enough."

    @property
    def rules(self) -> RouteRules:
        """The rules that the route's function has declared, or else the usual ones."""
        return getattr(self.endpoint, "route_rules", RouteRules())

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The router also sends here a request with another method, for its 405.
        if scope["method"] in (self.methods or ()):
            self._check_scope(Request(scope))
        await self.serve(scope, receive, send)

    async def serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Serves a request that the caller's key allows."""
        await super().handle(scope, receive, send)

    def _check_scope(self, request: Request) -> None:
        needs, caller = self.rules.needs, request.state.caller
        if needs is None:
            raise Refusal(ProblemCode.FORBIDDEN, "This route declares no scope, so no key may call it.")
        if needs == "open":
            return
        if caller is None:
            raise Refusal(ProblemCode.UNAUTHORIZED, "Send a key, as `Authorization: Bearer KEY`.")
        if self.rules.needs_to_validate and _only_validates(request):
            needs = self.rules.needs_to_validate
        caller.require(needs)


class Route(ScopedRoute):
    """A route of the API, which checks a request before the route's own function sees it."""

    async def serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Serves a request, after the same owner's other large ones if the route queues those.

        The turn is taken here, because it must last until a streamed answer has been sent to its end.
        """
        request = Request(scope)
        length = float(request.headers.get("content-length", "inf"))
        if not self.rules.queues_large_bodies or length <= LARGE_BODY_BYTES:
            await super().serve(scope, receive, send)
            return
        async with request.app.state.service.large_bodies[request.state.caller.owner]:
            # Python's objects cannot use what earlier arrays have freed, so the two would add up.
            give_back_memory()
            await super().serve(scope, receive, send)
            # A refusal's traceback holds the rows in a cycle.
            gc.collect()

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        """Wraps FastAPI's handler in the checks of the query, the media type and the body's size."""
        handle: aliasing.Handler = super().get_route_handler()
        if not self.rules.follows_aliases:
            handle = aliasing.refusing_aliases(handle)
        elif aliasing.PARAMETER in self.param_convertors:
            handle = aliasing.following_aliases(handle)
        known = {p.alias for p in get_flat_params(self.dependant) if isinstance(p.field_info, params.Query)}
        takes_form = self.body_field is not None and isinstance(self.body_field.field_info, params.Form)
        setting = self.rules.body_limit

        async def checked(request: Request) -> Response:
            if unknown := request.query_params.keys() - known:
                takes = f"It takes {', '.join(sorted(known))}." if known else "It takes none."
                raise invalid(f"/{min(unknown)}", f"This route has no parameter {min(unknown)!r}. {takes}")
            if self.body_field is None:
                return await handle(request)
            _check_media_type(request, "multipart/form-data" if takes_form else "application/json")
            limit = getattr(request.app.state.service.settings, setting)
            strict = StrictRequest(request, limit, setting, self.body_field.field_info.annotation)
            if not takes_form:
                return await handle(strict)
            async with scratch_folder(request.app.state.service.store) as strict.state.scratch:
                return await handle(strict)

        return checked


class StrictRequest(Request):
    """A request that stops reading its body at `limit` bytes, and parses it as the Pydantic model `schema`.

    `setting` is the name of the limit, which the 413 tells the caller. The bytes are counted as they arrive,
    since `Content-Length` may be missing.
    """

    def __init__(self, request: Request, limit: int, setting: str, schema: Any) -> None:
        super().__init__(request.scope, self._receive_within_limit)
        self._source = request.receive
        self._limit = limit
        self._setting = setting
        self._schema = schema
        self._received = 0
        self._check(int(request.headers.get("content-length", 0)), limit, "bytes")

    async def form(self, **_: Any) -> FormData:  # type: ignore[override]
        """Gives the body as a form, whose file lies in the request's scratch folder."""
        if self._form is None:
            self._form = await read_form(self, self.state.scratch)
        return self._form

    async def json(self) -> Any:
        """Gives the body as a validated model, which FastAPI then accepts as it is.

        Brackets and commas are counted first, as a cheap upper bound of what parsing would build.
        """
        body = await self.body()
        self._check(
            body.count(b"{") + body.count(b"["), self._limit // BYTES_PER_CONTAINER, "objects and arrays"
        )
        self._check(body.count(b","), max(self._limit // BYTES_PER_VALUE, MiB), "values")
        if len(body) < QUICK_BODY_BYTES:
            return self._validated(body)
        return await to_thread.run_sync(self._validated, body)

    def _validated(self, body: bytes) -> BaseModel:
        """Parses and validates the body, or raises a refusal that names its first few faults.

        FastAPI would spell out every one of 100,000 errors, while all other requests wait. And unlike the
        standard parser, Pydantic's refuses a lone surrogate, which no database or answer could hold.
        """
        try:
            given = from_json(body)
        except ValueError as error:
            raise invalid("", f"The body is not JSON: {error}.") from None
        try:
            return self._schema.model_validate(given)
        except ValidationError as error:
            errors = error.errors(include_url=False, include_input=False)
            raise malformed(errors, given) from None

    async def _receive_within_limit(self) -> Message:
        message = await self._source()
        self._received += len(message.get("body", b""))
        self._check(self._received, self._limit, "bytes")
        return message

    def _check(self, amount: int, most: int, unit: str) -> None:
        if amount > most:
            detail = f"The body is over the limit of {most:,} {unit} (BOLDDRIVER_{self._setting.upper()})."
            raise Refusal(ProblemCode.TOO_LARGE, detail)


def _only_validates(request: Request) -> bool:
    """Reads `validate_only` as FastAPI will: the last value that is given, by Pydantic's rules."""
    with suppress(ValidationError):
        return TypeAdapter(bool).validate_python(request.query_params.get("validate_only"))
    return False


def _check_media_type(request: Request, expected: str) -> None:
    if not request.headers.get("content-type", "").lower().startswith(expected):
        raise Refusal(ProblemCode.UNSUPPORTED_MEDIA_TYPE, f"Send the body with `Content-Type: {expected}`.")
