"""What every `/v1` route does alike: it bounds the body, reads JSON strictly, knows its parameters, and
follows an alias."""

import gc
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from anyio import to_thread
from fastapi import APIRouter, Depends, Header, Request, Response, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.types import Message, Receive, Scope, Send

from bolddriver_store.memory import give_back_memory
from bolddriver_store.settings import MiB

from ..use_cases.refusals import ProblemCode, Refusal, invalid
from . import aliasing
from .pointers import malformed
from .problems import documented

# For the OpenAPI page's Authorize button. `Guard` has checked the key by now.
BEARER = Depends(HTTPBearer(auto_error=False, description="Needed once a key has been created."))
FORM_LIMITS: Any = {"max_files": 1, "max_fields": 20}
# Once parsed, `{}` takes fifty times its size.
BYTES_PER_CONTAINER = 64
BYTES_PER_VALUE = 16
LARGE_BODY_BYTES = MiB
QUICK_BODY_BYTES = 2**16

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

IdempotencyKey = Annotated[
    str | None, Header(min_length=1, max_length=255, description="A repeat returns what the first one made.")
]


@dataclass(frozen=True)
class RouteRules:
    """How one route departs from the others. Placed under the route's own decorator, it declares that.

    For example:

        @router.post("")
        @RouteRules(body_limit="max_upload_bytes")
        def upload_dataset(...): ...
    """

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
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=Route,
        form_limits=FORM_LIMITS,
        dependencies=[BEARER],
        responses=documented(),
    )


class Route(APIRoute):
    @property
    def rules(self) -> RouteRules:
        return getattr(self.endpoint, "route_rules", RouteRules())

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        """An owner's large predictions come one at a time, since each holds its rows until it is answered."""
        request = Request(scope)
        length = float(request.headers.get("content-length", "inf"))
        if not self.rules.queues_large_bodies or length <= LARGE_BODY_BYTES:
            await super().handle(scope, receive, send)
            return
        async with request.app.state.service.large_bodies[request.state.owner]:
            # Python's objects cannot use what earlier arrays have freed, so the two would add up.
            give_back_memory()
            await super().handle(scope, receive, send)
            # A refusal's traceback holds the rows in a cycle.
            gc.collect()

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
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
            return await handle(StrictRequest(request, limit, setting, self.body_field.field_info.annotation))

        return checked


class StrictRequest(Request):
    def __init__(self, request: Request, limit: int, setting: str, schema: Any) -> None:
        super().__init__(request.scope, self._receive_within_limit)
        self._source = request.receive
        self._limit = limit
        self._setting = setting
        self._schema = schema
        self._received = 0
        self._check(int(request.headers.get("content-length", 0)), limit, "bytes")

    async def json(self) -> Any:
        """Unlike the standard parser, this refuses lone surrogates, which no database or answer can hold."""
        body = await self.body()
        self._check(
            body.count(b"{") + body.count(b"["), self._limit // BYTES_PER_CONTAINER, "objects and arrays"
        )
        self._check(body.count(b","), max(self._limit // BYTES_PER_VALUE, MiB), "values")
        if len(body) < QUICK_BODY_BYTES:
            return self._validated(body)
        return await to_thread.run_sync(self._validated, body)

    def _validated(self, body: bytes) -> BaseModel:
        """FastAPI would spell out every one of 100,000 errors, while all other requests wait."""
        try:
            given = from_json(body)
        except ValueError as error:
            raise invalid("", f"The body is not JSON: {error}.") from None
        try:
            return self._schema.model_validate(given)
        except ValidationError as error:
            errors = error.errors(include_url=False, include_context=False, include_input=False)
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


def _check_media_type(request: Request, expected: str) -> None:
    if not request.headers.get("content-type", "").lower().startswith(expected):
        raise Refusal(ProblemCode.UNSUPPORTED_MEDIA_TYPE, f"Send the body with `Content-Type: {expected}`.")
