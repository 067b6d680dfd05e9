"""Measures how much a worker's memory has grown.

A process that has trained does not give all of its memory back. So a worker that has grown too much ends
itself between two jobs, and is replaced. Only memory that a fresh worker would not need counts as growth, or
else the new worker would be replaced at once too.

What stays is mostly TensorFlow's: about 100 MiB for each kind of training loop that it has loaded, and a
pool for large tensors that never shrinks.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from bolddriver_store.memory import give_back_memory

CONTAINER_MEMORY_FILES = (
    ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.current"),
    ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "/sys/fs/cgroup/memory/memory.usage_in_bytes"),
)
"""Where a container finds its limit and its use of memory, with cgroups of version 2 and of version 1."""
ROOM_FOR_A_SUCCESSOR = 2
"""A second worker may start if this many times the first one's memory is free. It needs less than the first,
and the rest is for the jobs that run meanwhile. It is a rule of thumb."""


def resident_bytes() -> int:
    """Returns how much physical memory this process holds."""
    return psutil.Process().memory_info().rss


def has_room_for_a_successor() -> bool:
    """Tells whether the machine, and the container if there is one, can hold a second worker for a while."""
    free = psutil.virtual_memory().available
    for files in CONTAINER_MEMORY_FILES:
        with suppress(OSError, ValueError):  # Without a limit, the file is missing or says `max`.
            limit, used = (int(Path(file).read_text()) for file in files)
            free = min(free, limit - used)
    return free > ROOM_FOR_A_SUCCESSOR * resident_bytes()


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
