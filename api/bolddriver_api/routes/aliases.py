"""The routes that create, move, list and delete aliases. An alias is a name that stands for a model's id.

Using an alias in place of an id needs no route of its own: `web/aliasing.py` does that for every route.
"""

from typing import Annotated

from anyio import from_thread, to_thread
from fastapi import Query, Request
from starlette.convertors import PathConvertor, register_url_convertor

from bolddriver_answers.aliases import Alias

from ..schemas.aliases import MODEL_ID, PromotionRequest, show_alias
from ..schemas.base import Page, Paging, page_of
from ..service import Calling, Owner, Shared
from ..use_cases import promoting
from ..web.routing import RouteRules, router_for
from ..web.turns import while_connected


class AnyText(PathConvertor):
    """Matches any name, so that one such as `a/b` reaches its route and is refused there with the reason."""

    # Starlette's own pattern for a path would drop a line break at the end, and so accept another name.
    regex = r"[\s\S]+"


register_url_convertor("text", AnyText())
router = router_for("aliases", "/v1/aliases")

Expected = Annotated[
    str | None,
    Query(pattern=f"^{MODEL_ID}$", description="If the alias points at another model, a 409 `alias_moved`."),
]


@router.put("/{name:text}")
@RouteRules(needs="full")
async def promote(
    name: str, request: PromotionRequest, service: Shared, caller: Calling, connection: Request
) -> Alias:
    """Points the alias at a model, and creates the alias if it is new. It then stands for that model's id.

    A model that would break the alias's callers gets a 409 `breaks_callers`, unless `force` is true. With
    `if_better_on`, a model that is not better gets a 409 `not_better`, which has the `comparison` too.
    """
    promoting.check_name(name)
    owner = caller.owner

    def move() -> Alias:
        between = from_thread.check_cancelled
        return show_alias(
            *promoting.promote(service.store, service.predictors, owner, name, request, between, caller.label)
        )

    if request.if_better_on is None:
        return await to_thread.run_sync(move)
    return await while_connected(connection, service.predicting.run(owner, move))


@router.get("")
@RouteRules(needs="read")
def list_aliases(service: Shared, owner: Owner, window: Paging) -> Page[Alias]:
    """Lists your aliases, newest first, each with its latest moves."""
    return page_of(service.store.aliases.page(owner, window), show_alias)


@router.get("/{name:text}")
@RouteRules(needs="read")
def get_alias(name: str, service: Shared, owner: Owner) -> Alias:
    """Shows which model the alias points at, and the history of its moves."""
    return show_alias(service.store.aliases.get(owner, name))


@router.post("/{name:text}/rollback")
@RouteRules(needs="full")
def roll_back(name: str, service: Shared, caller: Calling, expected_model_id: Expected = None) -> Alias:
    """Points the alias at the model that it stood for before. A second rollback goes one further back.

    If that breaks the alias's callers, it is done all the same, and `findings` warns of it.
    """
    return show_alias(
        *promoting.roll_back(service.store, caller.owner, name, expected_model_id, caller.label)
    )


@router.delete("/{name:text}", status_code=204)
@RouteRules(needs="full")
def delete_alias(name: str, service: Shared, owner: Owner, expected_model_id: Expected = None) -> None:
    """Deletes the alias and its history. Its models stay."""
    service.store.aliases.delete(owner, name, expected=expected_model_id)
