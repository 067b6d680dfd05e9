"""The routes that describe API keys. Only `bolddriver keys`, on the server, makes and revokes them."""

from dataclasses import asdict

from bolddriver_answers.keys import Access, Key

from ..schemas.base import Page
from ..service import Calling, Owner, Shared
from ..web.routing import RouteRules, router_for

router = router_for("keys", "/v1/keys")


@router.get("")
@RouteRules(needs="full")
def list_keys(service: Shared, owner: Owner) -> Page[Key]:
    """Lists all your keys, newest first, with the revoked ones. Their secret texts are not stored."""
    keys = [Key(**asdict(key)) for key in reversed(service.store.keys.all(owner))]
    return Page(data=keys, has_more=False, next_cursor=None)


@router.get("/current")
@RouteRules(needs="predict")
async def get_current_key(caller: Calling) -> Access:
    """Says which key this request came with, and what it may do."""
    return Access(scope=caller.scope, key=Key(**asdict(caller.key)) if caller.key else None)
