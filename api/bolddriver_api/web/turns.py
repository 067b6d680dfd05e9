"""Slow work takes turns on threads of its own, so that quick requests and other owners go on."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import TypeVar

from anyio import CancelScope, CapacityLimiter, Semaphore, to_thread
from fastapi import Request

from ..use_cases.refusals import ProblemCode, Refusal

T = TypeVar("T")


class Turns:
    def __init__(self, *, threads: int, threads_per_owner: int) -> None:
        self._threads = CapacityLimiter(threads)
        self._shares: dict[int, Semaphore] = defaultdict(lambda: Semaphore(threads_per_owner))

    async def run(self, owner: int, work: Callable[[], T]) -> T:
        async with self._shares[owner]:
            return await to_thread.run_sync(work, limiter=self._threads)

    async def stream(self, owner: int, parts: Iterator[bytes]) -> AsyncIterator[bytes]:
        """A turn for each part, so that a client who reads slowly holds no thread."""
        while part := await self.run(owner, lambda: next(parts, b"")):
            yield part


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """Gives the work up when its client leaves: at once if it waits for a turn, or else when its thread
    next calls `check_cancelled`."""

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        scope.cancel()

    with CancelScope() as scope:
        watching = asyncio.create_task(watch())
        try:
            return await work
        finally:
            watching.cancel()
    raise Refusal(ProblemCode.CLIENT_GONE, "The client left before the answer was ready.")
