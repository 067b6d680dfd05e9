"""Batches of rows on all cores. ONNX Runtime lets go of the interpreter, so threads will do."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Batch = TypeVar("Batch")
Result = TypeVar("Result")

MOST_THREADS = 16
"""With more, reading the batches and writing the answer could not keep up."""
THREADS = min(MOST_THREADS, os.cpu_count() or 1)

# All requests share it, and each has only a few batches in its queue. So they take turns.
_pool = ThreadPoolExecutor(THREADS, thread_name_prefix="predicting")


def in_parallel(work: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
    """In order, and a little ahead of the caller. A single batch is done at once, and waits for no others."""
    batches = iter(batches)
    first = list(islice(batches, 2))
    if len(first) < 2:
        yield from map(work, first)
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
