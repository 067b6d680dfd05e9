"""What all requests and answers share."""

from collections.abc import Callable
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query
from pydantic import ConfigDict, Field

from bolddriver_answers.base import Answer, RefusesBooleansAsNumbers
from bolddriver_store.paging import Listing, Window

T = TypeVar("T")
Record = TypeVar("Record")

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$", description="The last page's `next_cursor`.")]


class RequestBody(RefusesBooleansAsNumbers):
    # FastAPI silences a needless warning of Pydantic's only for validators that are built at once.
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, defer_build=False)


class Page(Answer, Generic[T]):
    # `Page[Job]` has no source to read descriptions from, and looking for one is slow.
    model_config = ConfigDict(use_attribute_docstrings=False)

    data: list[T]
    has_more: bool
    next_cursor: str | None


async def _window(limit: Annotated[int, Query(ge=1, le=1000)] = 50, cursor: Cursor = None) -> Window:
    return Window(limit, None if cursor is None else int(cursor))


Paging = Annotated[Window, Depends(_window)]


def page_of(listing: Listing[Record], show: Callable[[Record], T]) -> Page[T]:
    return Page(
        data=[show(record) for record in listing.entries],
        has_more=listing.next_before is not None,
        next_cursor=None if listing.next_before is None else str(listing.next_before),
    )
