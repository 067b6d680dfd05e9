"""The API's routes for webhooks."""

from collections.abc import Iterator

from bolddriver_answers.webhooks import Webhook, WebhookSecret
from bolddriver_answers.work import Work

from .resources import id_of, parse
from .transport import Transport

PATH = "/v1/webhooks"


class Webhooks:
    """The routes for webhooks, the calls that tell another program that a job or a sweep has ended."""

    def __init__(self, http: Transport) -> None:
        self._http = http

    def __iter__(self) -> Iterator[Webhook]:
        """Goes through all webhooks, newest first."""
        return self._list()

    def of(self, work: Work | str) -> Webhook | None:
        """Fetches the webhook of a job or a sweep, or gives None if it has none."""
        return next(self._list(work_id=id_of(work)), None)

    def secret(self) -> str:
        """Fetches the secret that signs this owner's webhooks."""
        return parse(WebhookSecret, self._http.json("GET", f"{PATH}/secret")).secret

    def replace_secret(self) -> str:
        """Makes a new secret, which signs every later attempt. The old one signs beside it for a day."""
        return parse(WebhookSecret, self._http.json("POST", f"{PATH}/secret", repeatable=True)).secret

    def _list(self, **filters: str) -> Iterator[Webhook]:
        return (parse(Webhook, each) for each in self._http.pages(PATH, limit=100, **filters))
