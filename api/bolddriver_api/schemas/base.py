"""What all requests and answers share: strict bodies, names, and lists that come in pages.

A list is paged by a cursor, not by an offset. The cursor is the serial number of the last entry that was
sent, and the next page holds older ones. So entries that are added or deleted meanwhile shift nothing.
"""

from collections.abc import Callable
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query
from pydantic import ConfigDict, Field

from bolddriver_answers.base import Answer, RefusesBooleansAsNumbers
from bolddriver_models.core.wording import NO_CONTROL_CHARACTERS
from bolddriver_store.paging import Listing, Window

T = TypeVar("T")
Record = TypeVar("Record")

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=NO_CONTROL_CHARACTERS)]
"""A name that a person gives. It has no control characters, which would garble a terminal or a log."""
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$", description="The last page's `next_cursor`.")]
"""The parameter that says where a page begins. 18 digits always fit the database's 64-bit integers."""


class RequestBody(RefusesBooleansAsNumbers):
    """The base of every request's body. It refuses unknown fields, so a misspelt one is noticed."""

    # FastAPI silences a needless warning of Pydantic's only for validators that are built at once.
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, defer_build=False)


class Page(Answer, Generic[T]):
    """One page of a list. If `has_more` is true, send `next_cursor` as `cursor` to get the next."""

    # `Page[Job]` has no source to read descriptions from, and looking for one is slow.
    model_config = ConfigDict(use_attribute_docstrings=False)

    data: list[T]
    has_more: bool
    next_cursor: str | None


async def _window(limit: Annotated[int, Query(ge=1, le=1000)] = 50, cursor: Cursor = None) -> Window:
    return Window(limit, None if cursor is None else int(cursor))


Paging = Annotated[Window, Depends(_window)]
"""A route's parameter of this type receives the query's `limit` and `cursor`, as the store takes them."""


def page_of(listing: Listing[Record], show: Callable[[Record], T]) -> Page[T]:
    """Turns one page of stored records into an answer, by calling `show` on each record."""
    return Page(
        data=[show(record) for record in listing.entries],
        has_more=listing.next_before is not None,
        next_cursor=None if listing.next_before is None else str(listing.next_before),
    )
