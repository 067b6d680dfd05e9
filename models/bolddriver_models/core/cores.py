"""Runs NumPy work on all cores, one piece on each, such as a batch of rows or a fold."""

from collections.abc import Callable, Iterable
from functools import cache

from threadpoolctl import ThreadpoolController

from .parallel import Piece, Result, in_parallel

# Finding the loaded libraries is slow, so it is done once.
_libraries = cache(ThreadpoolController)


def across_cores(work: Callable[[Piece], Result], batches: Iterable[Piece]) -> list[Result]:
    """Gives `work(batch)` for each batch, in order.

    BLAS is held to one thread meanwhile. Its own threads would speed up only the matrix products, and on a
    busy machine they would wait for each other after every small one.
    """
    with _libraries().limit(limits=1, user_api="blas"):
        return list(in_parallel(work, batches))
