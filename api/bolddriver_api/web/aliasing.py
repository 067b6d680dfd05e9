"""Lets an alias stand for `{model_id}` in a path, so that no route needs to know of aliases."""

from collections.abc import Awaitable, Callable

from anyio import to_thread
from fastapi import Request, Response

from bolddriver_store.aliases import is_alias
from bolddriver_store.errors import Conflict, NotFound

Handler = Callable[[Request], Awaitable[Response]]

PARAMETER = "model_id"
HEADER = "Bolddriver-Model"


def following_aliases(handle: Handler) -> Handler:
    async def answer(request: Request, model_id: str) -> Response:
        request.path_params[PARAMETER] = model_id
        response = await handle(request)
        response.headers[HEADER] = model_id
        return response

    async def follow(request: Request) -> Response:
        reference = request.path_params[PARAMETER]
        if not is_alias(reference):
            return await answer(request, reference)
        model_id = await _resolve(request, reference)
        while True:
            try:
                response = await answer(request, model_id)
            except NotFound:
                # A deployment may have moved the alias, and deleted this model, since it was looked up.
                successor = await _resolve(request, reference)
                if successor == model_id:
                    raise
                model_id = successor
            else:
                response.headers["Cache-Control"] = "no-cache"
                return response

    return follow


def refusing_aliases(handle: Handler) -> Handler:
    """For what cannot be undone, and so must not depend on where an alias points at that instant."""

    async def refuse(request: Request) -> Response:
        if is_alias(reference := request.path_params[PARAMETER]):
            model_id = await _resolve(request, reference)
            raise Conflict(
                f"{reference!r} is an alias of {model_id}. Delete the alias, then the model by its id."
            )
        return await handle(request)

    return refuse


async def _resolve(request: Request, alias: str) -> str:
    return await to_thread.run_sync(
        request.app.state.service.store.aliases.resolve, request.state.owner, alias
    )
