"""Measures how much a worker's memory has grown.

A process that has trained does not give all of its memory back. So a worker that has grown too much ends
itself between two jobs, and is replaced. Only memory that a fresh worker would not need counts as growth, or
else the new worker would be replaced at once too.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from bolddriver_store.memory import give_back_memory


def resident_bytes() -> int:
    """Returns how much physical memory this process holds."""
    return psutil.Process().memory_info().rss


class Growth:
    """Tracks how much more memory the process holds than a fresh worker at rest would."""

    def __init__(self, *, on_gpu: bool) -> None:
        # CUDA's libraries take gigabytes, and load only in the first job. So with a GPU, the size at rest
        # is measured after that job.
        self._at_rest = None if on_gpu else resident_bytes()

    @contextmanager
    def excused(self) -> Iterator[None]:
        """Counts the memory that the block takes as part of the size at rest, as a warm-up's should be."""
        before = self.after_work()
        yield
        give_back_memory()
        self._at_rest = resident_bytes() - before

    def after_work(self) -> int:
        """Gives back what memory it can, and returns the growth that remains, in bytes."""
        give_back_memory()
        held = resident_bytes()
        self._at_rest = self._at_rest or held
        return held - self._at_rest
