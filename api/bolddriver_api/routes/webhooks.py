"""The routes that show what became of webhooks, and that give and replace the secret which signs them.

A webhook is a call to the `webhook_url` of a job or a sweep, when that has ended. No route creates or sends
one: it is stored with its work, and `bolddriver_store.delivery` sends it.
"""

from typing import Annotated

from fastapi import Query, Response

from bolddriver_answers.webhooks import Webhook, WebhookSecret
from bolddriver_store import webhooks
from bolddriver_store.settings import Settings

from ..schemas.base import Page, Paging, page_of
from ..service import Owner, Shared
from ..web.routing import RouteRules, router_for

router = router_for("webhooks", "/v1/webhooks")

WorkId = Annotated[
    str | None, Query(pattern=r"^(job|swp)_[0-9a-f]+$", description="A job's or a sweep's id.")
]


@router.get("")
@RouteRules(needs="read")
def list_webhooks(service: Shared, owner: Owner, window: Paging, work_id: WorkId = None) -> Page[Webhook]:
    """Lists the webhook of each job or sweep that has a `webhook_url`, until 30 days after its end."""
    listing = service.store.webhooks.page(owner, window, work_id)
    return page_of(listing, lambda webhook: _show(webhook, service.settings))


@router.get("/secret")
@RouteRules(needs="full")
def get_webhook_secret(service: Shared, owner: Owner, response: Response) -> WebhookSecret:
    """Gives the secret that signs your webhooks."""
    response.headers["Cache-Control"] = "no-store"
    return WebhookSecret(secret=service.store.webhooks.secret(owner))


@router.post("/secret")
@RouteRules(needs="full")
def replace_webhook_secret(service: Shared, owner: Owner) -> WebhookSecret:
    """Makes a new secret, which signs every attempt from now on. The old one signs beside it for a day."""
    return WebhookSecret(secret=service.store.webhooks.replace_secret(owner))


def _show(webhook: webhooks.Webhook, settings: Settings) -> Webhook:
    """Builds the answer for a webhook. It leaves out the URL, which may hold a token, and any secret."""
    fields = vars(webhook) | {"event": webhook.payload and webhook.payload["type"]}
    if webhook.status == "pending" and webhook.host not in settings.webhook_hosts:
        fields["last_result"] = f"It waits, because {webhook.host} is no longer in BOLDDRIVER_WEBHOOK_HOSTS."
    return Webhook.model_validate(fields)
