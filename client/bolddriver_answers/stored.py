"""The base of the answers about things that the service stores."""

from datetime import datetime

from .base import Answer
from .findings import Noted


class Stored(Noted):
    """What data sets, jobs, sweeps and models have in common."""

    id: str
    created_at: datetime
    abridged: bool = False
    """In a list, whether its longest arrays were emptied. Get it by its id to see them."""


class Labelled(Answer):
    """What tells jobs, sweeps and models apart. A service older than 0.3.0 lacks most of it."""

    name: str | None = None
    tags: dict[str, str] = {}  # noqa: RUF012
    dataset_id: str | None = None
    """The data set that it trains on, which may since have been deleted."""
    dataset_name: str | None = None
    """That data set's name, or its last one. It is null if that was deleted before 0.3.0."""
    targets: list[str] = []  # noqa: RUF012
