"""The filters of the lists of jobs, sweeps and models, and the request that renames or tags one of them."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Depends, Query
from pydantic import BeforeValidator, ConfigDict, Field

from bolddriver_models.spec.job import MOST_TAGS, Tags
from bolddriver_store.catalog import Filters
from bolddriver_store.labels import Labels

from ..use_cases.refusals import invalid
from .base import Name, RequestBody

PLAIN_TEXT = r"^[^\x00-\x1f]*$"


def _moment(text: Any) -> datetime:
    """Parses ISO 8601 alone. Pydantic would take `2026` for a count of seconds, and so match everything."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(
            "Give a date or a time, such as 2026-03-01 or 2026-03-01T09:30:00Z. In a URL, write + as %2B."
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, BeforeValidator(_moment)]


async def _filters(
    dataset_id: Annotated[
        str | None, Query(pattern=PLAIN_TEXT, description="Trained on this data set, even a deleted one.")
    ] = None,
    target: Annotated[str | None, Query(description="With this target, alone or among several.")] = None,
    search: Annotated[
        str | None, Query(max_length=200, pattern=PLAIN_TEXT, description="Part of the name, in any case.")
    ] = None,
    tag: Annotated[
        list[str] | None,
        Query(max_length=MOST_TAGS, description="As `key:text`. If repeated, all must match."),
    ] = None,
    created_after: Annotated[Moment | None, Query(description="Without a zone, it is in UTC.")] = None,
    created_before: Annotated[Moment | None, Query(description="Without a zone, it is in UTC.")] = None,
) -> Filters:
    for each in tag or ():
        if ":" not in each:
            raise invalid("/tag", f"Give a tag as key:text, such as team:risk. {each!r} has no colon.")
    return Filters(
        dataset_id=dataset_id,
        target=target,
        search=search,
        tags=tuple(tag or ()),
        created_after=created_after.timestamp() if created_after else None,
        created_before=created_before.timestamp() if created_before else None,
    )


Filtering = Annotated[Filters, Depends(_filters)]
"""A route's parameter of this type receives the query's filters, as the store takes them."""


class LabelChange(RequestBody):
    """Renames a job, a sweep or a model, or changes its tags. A field that is left out stays as it is."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"name": "baseline", "tags": {"team": "risk"}}]}
    )

    name: Name | None = None
    """`null` takes the name away."""
    tags: Tags = Field({})
    """These replace all of its tags."""

    def applied_to(self, labels: Labels) -> Labels:
        return replace(labels, **self.model_dump(exclude_unset=True))
