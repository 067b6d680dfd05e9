"""Runs batches of rows on all cores. NumPy and ONNX Runtime release the GIL, so threads are enough."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from itertools import chain, islice
from typing import TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")

MOST_THREADS = 16
"""With more threads, reading the batches and writing the answer could not keep up."""
THREADS = min(MOST_THREADS, os.cpu_count() or 1)

_is_in_pool = ContextVar("is_in_pool", default=False)
# All requests share this pool. Each queues only a few batches at a time, so they take turns.
_pool = ThreadPoolExecutor(THREADS, "predicting", initializer=_is_in_pool.set, initargs=(True,))


def in_parallel(work: Callable[[Piece], Result], batches: Iterable[Piece]) -> Iterator[Result]:
    """Yields `work(batch)` for each batch in order, computing only a few ahead of the caller.

    A lone batch is done in the calling thread, so that a small request never waits behind a large one. So are
    the batches of a call from within `work`, or the pool's threads could all wait for each other.
    """
    batches = iter(batches)
    first = list(islice(batches, 2))
    if len(first) < 2 or _is_in_pool.get():
        yield from map(work, chain(first, batches))
        return
    pending: deque[Future[Result]] = deque()
    try:
        for batch in chain(first, batches):
            pending.append(_pool.submit(work, batch))
            if len(pending) > THREADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for unwanted in pending:
            unwanted.cancel()
