"""Decides whether the `webhook_url` of a job or a sweep may be called.

A webhook is a request from the server, which can reach machines that the caller cannot. So a URL is accepted
only if the operator has listed its host and port in `BOLDDRIVER_WEBHOOK_HOSTS`. That list is empty by
default.
"""

from bolddriver_models.spec.sweep import SweepRequest
from bolddriver_store.delivery import receiver_at
from bolddriver_store.records import Receiver
from bolddriver_store.settings import Settings

from .refusals import invalid


def allowed_receiver(settings: Settings, url: str | None, field: str = "/webhook_url") -> Receiver | None:
    """Gives the receiver at this URL, or None without a URL. A refusal blames the request's `field`."""
    if url is None:
        return None
    if (receiver := receiver_at(url)) is None:
        raise invalid(field, "`webhook_url` must be a URL such as https://hooks.example.com/trained.")
    if receiver.host not in settings.webhook_hosts:
        cause = "This service may not call that host" if settings.webhook_hosts else "Webhooks are off"
        raise invalid(field, f"{cause}. Ask its operator to add {receiver.host} to BOLDDRIVER_WEBHOOK_HOSTS.")
    return receiver


def allowed_receiver_of(settings: Settings, sweep: SweepRequest) -> Receiver | None:
    """Gives a sweep's one receiver, whether its URL is the sweep's own or that of the job in `base`.

    Accepting it in `base` lets a job's request be swept as it is. Single trials call nothing.
    """
    if sweep.base.webhook_url in (None, sweep.webhook_url):
        return allowed_receiver(settings, sweep.webhook_url)
    if sweep.webhook_url is not None:
        raise invalid(
            "/base/webhook_url", "A sweep calls one URL, when it ends. Give only one `webhook_url`."
        )
    return allowed_receiver(settings, sweep.base.webhook_url, "/base/webhook_url")
