"""What all requests and answers share."""

from collections.abc import Callable, Sequence
from typing import Annotated, Generic, Protocol, TypeVar

from fastapi import Depends, Query
from pydantic import BaseModel, ConfigDict, Field

from bolddriver_store.paging import Window

T = TypeVar("T")

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$", description="The last page's `next_cursor`.")]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Page(Answer, Generic[T]):
    data: list[T]
    has_more: bool
    next_cursor: str | None


class Numbered(Protocol):
    @property
    def seq(self) -> int: ...


Record = TypeVar("Record", bound=Numbered)


async def _window(limit: Annotated[int, Query(ge=1, le=1000)] = 50, cursor: Cursor = None) -> Window:
    return Window(limit, None if cursor is None else int(cursor))


Paging = Annotated[Window, Depends(_window)]


def page_of(records: Sequence[Record], window: Window, show: Callable[[Record], T]) -> Page[T]:
    shown, has_more = records[: window.limit], len(records) > window.limit
    return Page(
        data=[show(record) for record in shown],
        has_more=has_more,
        next_cursor=str(shown[-1].seq) if has_more else None,
    )
