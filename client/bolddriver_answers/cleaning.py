"""The answers about cleaning up: pruning what is old, and erasing a data set's rows."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from .base import Answer

PrunedKind = Literal["model", "job", "sweep", "dataset"]


class Pruned(Answer):
    """One thing that pruning deletes."""

    id: str
    kind: PrunedKind
    name: str
    created_at: datetime
    size: int
    """The bytes of its files. A file that several data sets share counts once, and only if all of them go."""


class Pruning(Answer):
    """What is old and unneeded, or what has just been deleted for being so."""

    deleted: bool
    before: datetime
    """Things are old if they are from before this time."""
    counts: dict[PrunedKind, int]
    size: int
    """The bytes of all their files. Rows in the database are not counted, nor typed tables from before 0.3.0.
    """
    things: list[Pruned] = Field(repr=False)
    """The oldest of each kind, up to the request's `limit`."""
    token: str | None
    """Send this back to delete exactly these things. It is null once they have been deleted."""


class Named(Answer):
    """A data set or a model, by its id and its name."""

    id: str
    name: str


class Erasure(Answer):
    """What erasing a data set's rows touches."""

    erased: bool
    datasets: list[Named]
    """The data set, and any other uploads of the same bytes. They are deleted."""
    models: list[Named]
    """The models that learned from those bytes, or continue one that did. They stay, and predict as before,
    but lose their reasons, effects and held-out predictions."""
    aliases: list[str]
    """The aliases that point at those models."""
    remains: str
    """What cannot be erased, in words."""
    token: str
    """Send this with the deletion, to have it refused if it would touch anything else."""
