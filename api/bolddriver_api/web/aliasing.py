"""Lets an alias stand for `{model_id}` in any route's path, so that no route needs to know of aliases.

An alias is a name, such as `churn`, that points at a model and can be moved to another. `routing.py` wraps
the handler of each route with a `{model_id}` in one of the two functions here. The alias is looked up before
the route runs, so one model answers the whole request even if the alias moves meanwhile.
"""

from collections.abc import Awaitable, Callable

from anyio import to_thread
from fastapi import Request, Response

from bolddriver_store.aliases import is_alias
from bolddriver_store.errors import Conflict, NotFound

Handler = Callable[[Request], Awaitable[Response]]

PARAMETER = "model_id"
HEADER = "Bolddriver-Model"


def following_aliases(handle: Handler) -> Handler:
    """Wraps a route's handler, so that it sees a model's id even if the path has an alias.

    The answer's header `Bolddriver-Model` names the model that answered. An answer by way of an alias is
    marked `no-cache`, since the same address may mean another model a moment later.
    """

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
    """Wraps a route's handler, so that an alias in the path is a 409 which names the model's id.

    This is for actions that cannot be undone, and so must not depend on where an alias points at that
    instant.
    """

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
        request.app.state.service.store.aliases.resolve, request.state.caller.owner, alias
    )
