"""Judging on all cores, with a batch on each."""

from collections.abc import Callable, Iterable
from functools import cache

from threadpoolctl import ThreadpoolController

from .parallel import Batch, Result, in_parallel


def across_cores(work: Callable[[Batch], Result], batches: Iterable[Batch]) -> list[Result]:
    """BLAS keeps to one thread meanwhile. Its own would speed up the products alone, and on a busy machine
    they would wait for each other after every small one."""
    with _libraries().limit(limits=1, user_api="blas"):
        return list(in_parallel(work, batches))


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
