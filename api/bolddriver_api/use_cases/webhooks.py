"""Which URLs a job or a sweep may have called."""

from bolddriver_models.spec.sweep import SweepRequest
from bolddriver_store.delivery import receiver_at
from bolddriver_store.records import Receiver
from bolddriver_store.settings import Settings

from .refusals import invalid


def allowed_receiver(settings: Settings, url: str | None, field: str = "/webhook_url") -> Receiver | None:
    if url is None:
        return None
    if (receiver := receiver_at(url)) is None:
        raise invalid(field, "`webhook_url` must be a URL such as https://hooks.example.com/trained.")
    if receiver.host not in settings.webhook_hosts:
        cause = "This service may not call that host" if settings.webhook_hosts else "Webhooks are off"
        raise invalid(field, f"{cause}. Ask its operator to add {receiver.host} to BOLDDRIVER_WEBHOOK_HOSTS.")
    return receiver


def allowed_receiver_of(settings: Settings, sweep: SweepRequest) -> Receiver | None:
    """One in `base` is the sweep's too, so that a job's request can be swept as it is."""
    if sweep.base.webhook_url in (None, sweep.webhook_url):
        return allowed_receiver(settings, sweep.webhook_url)
    if sweep.webhook_url is not None:
        raise invalid(
            "/base/webhook_url", "A sweep calls one URL, when it ends. Give only one `webhook_url`."
        )
    return allowed_receiver(settings, sweep.base.webhook_url, "/base/webhook_url")
