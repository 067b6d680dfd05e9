"""The answers about webhooks, the calls that tell another program that a job or a sweep has ended."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from .base import Answer

WebhookStatus = Literal["waiting", "pending", "delivered", "failed"]


class Webhook(Answer):
    """One such call, and what has become of it."""

    id: str
    """It is sent as the header `webhook-id`, and is the same in every attempt."""
    work_id: str
    """The job or sweep, which may since have been deleted."""
    host: str
    """The host and port. The rest of the URL is never shown, since it may hold a token."""
    status: WebhookStatus
    """`waiting` until the work has ended, then `pending` until it is delivered or given up."""
    event: str | None
    """What happened, such as `job.succeeded`."""
    attempts: int
    last_result: str | None
    """What came of the latest attempt, for people."""
    next_attempt_at: datetime | None
    created_at: datetime


class WebhookSecret(Answer):
    secret: str = Field(repr=False)
    """It signs all your webhooks. Give it to a Standard Webhooks library as it is."""
