"""The base of the answers about things that the service stores."""

from datetime import datetime

from .findings import Noted


class Stored(Noted):
    """What data sets, jobs, sweeps and models have in common."""

    id: str
    created_at: datetime
    abridged: bool = False
    """In a list, whether its longest arrays were emptied. Get it by its id to see them."""
