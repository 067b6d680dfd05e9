"""What data sets, work and models have in common."""

from datetime import datetime

from .findings import Noted


class Stored(Noted):
    id: str
    created_at: datetime
    abridged: bool = False
    """In a list, whether its longest arrays were emptied. Get it by its id to see them."""
