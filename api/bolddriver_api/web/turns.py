"""Runs slow work on a few threads of its own, so that quick requests and other owners are still served.

FastAPI has one pool of threads for all routes. If large predictions ran there, they could fill it, and even a
request for a job's status would wait. So each kind of slow work gets a `Turns`. A request that waits for its
turn holds no thread, and no owner can take all the threads at once.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import TypeVar

from anyio import CancelScope, CapacityLimiter, Semaphore, to_thread
from fastapi import Request

from ..use_cases.refusals import ProblemCode, Refusal

T = TypeVar("T")


class Turns:
    """Lets at most `threads` calls run at once, and at most `threads_per_owner` of them for one owner."""

    def __init__(self, *, threads: int, threads_per_owner: int) -> None:
        self._threads = CapacityLimiter(threads)
        self._shares: dict[int, Semaphore] = defaultdict(lambda: Semaphore(threads_per_owner))

    async def run(self, owner: int, work: Callable[[], T]) -> T:
        """Waits for a turn, calls `work` in a thread, and gives its result."""
        async with self._shares[owner]:
            return await to_thread.run_sync(work, limiter=self._threads)

    async def stream(self, owner: int, parts: Iterator[bytes]) -> AsyncIterator[bytes]:
        """Computes an answer's parts with a turn for each, so that a client who reads slowly holds no thread.

        No part may be empty, because that marks the end.
        """
        while part := await self.run(owner, lambda: next(parts, b"")):
            yield part


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """Awaits the work, but gives it up if the request's client disconnects.

    Work that still waits for a turn is dropped at once. A thread cannot be interrupted, so work that has
    begun ends when it next calls `anyio.from_thread.check_cancelled`. The routes pass that function to the
    use cases, as `between`.
    """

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
