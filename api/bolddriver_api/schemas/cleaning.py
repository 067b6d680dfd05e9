"""The request that prunes, and the answers that show a pruning or an erasure."""

import re
from collections import Counter
from itertools import groupby, islice
from operator import attrgetter
from typing import Annotated, Self, get_args

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from bolddriver_answers.cleaning import Erasure, Named, PrunedKind, Pruning
from bolddriver_store import erasing
from bolddriver_store.pruning import Plan

from .base import RequestBody

SECONDS_IN = {"s": 1, "h": 3600, "d": 86_400, "w": 604_800}
"""The units of an age. There is no `m`, since someone who meant months would lose all but minutes."""
OLDEST = 50 * 365 * SECONDS_IN["d"]
"""A greater age is read as this one, so that the cutoff is a date after 1970."""
DEFAULT_LIMIT = 1000

REMAINS = (
    "The models keep what predicting needs: their weights, their inputs' category names and ranges, any "
    "targets that they look up by a hash of a row or an id, and the errors behind their intervals. Files "
    "that were downloaded, backups and logs are not touched."
)


def seconds_in(age: str) -> float:
    """Reads an age such as `30d`."""
    if not (parts := re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]{1,6})?)([shdw])", age)):
        raise ValueError("Give an age in seconds, hours, days or weeks, such as 0s, 12h, 30d or 8w.")
    return min(float(parts[1]) * SECONDS_IN[parts[2]], OLDEST)


def _checked_age(age: str) -> str:
    seconds_in(age)
    return age


Age = Annotated[str, AfterValidator(_checked_age), Field(description="An age such as `12h`, `30d` or `8w`.")]
Limit = Annotated[int, Field(ge=0, description="How many things of each kind to list. All are counted.")]


class PruneRequest(RequestBody):
    """Says what to delete. Give either `older_than` or `token`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"older_than": "30d"}]})

    older_than: Age | None = None
    token: str | None = Field(None, pattern=r"^[0-9]{1,10}\.[0-9]{6}-[0-9a-f]{32}$")
    """The `token` of a listing. Nothing is deleted unless that listing is still right."""
    limit: Limit = DEFAULT_LIMIT

    @model_validator(mode="after")
    def _says_what_once(self) -> Self:
        if (self.older_than is None) == (self.token is None):
            raise ValueError("Give either `older_than` or `token`.")
        return self


def token_of(plan: Plan) -> str:
    """Writes the plan's cutoff and its digest. That is enough to make the plan again, and to check it."""
    return f"{plan.before:.6f}-{plan.digest}"


def cutoff_in(token: str) -> float:
    return float(token.partition("-")[0])


def listed_in(plan: Plan, limit: int) -> list[str]:
    """Gives the ids of the oldest `limit` things of each kind."""
    kinds = groupby(sorted(plan.things, key=attrgetter("kind")), attrgetter("kind"))
    return [thing.id for _, things in kinds for thing in islice(things, limit)]


def show_pruning(plan: Plan, names: dict[str, str], *, deleted: bool) -> Pruning:
    """Builds the answer, which counts all things and lists those that are in `names`."""
    counts = Counter(thing.kind for thing in plan.things)
    listed = [vars(thing) | {"name": names[thing.id]} for thing in plan.things if thing.id in names]
    return Pruning.model_validate(
        {
            "deleted": deleted,
            "before": plan.before,
            "counts": {kind: counts[kind] for kind in get_args(PrunedKind)},
            "size": sum(thing.size for thing in plan.things),
            "things": listed,
            "token": None if deleted else token_of(plan),
        }
    )


def show_erasure(erasure: erasing.Erasure, *, erased: bool) -> Erasure:
    return Erasure(
        erased=erased,
        datasets=[Named(id=id, name=name) for id, name in erasure.datasets.items()],
        models=[Named(id=id, name=name) for id, name in erasure.models.items()],
        aliases=erasure.aliases,
        remains=REMAINS,
        token=erasure.digest,
    )
