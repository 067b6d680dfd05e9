"""How much a worker has grown, which is what it is replaced for."""

from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from bolddriver_store.memory import give_back_memory


def resident_bytes() -> int:
    return psutil.Process().memory_info().rss


class Growth:
    """Beyond the size of a worker at rest."""

    def __init__(self, *, on_gpu: bool) -> None:
        # CUDA's libraries take gigabytes, which a fresh worker would take too. They load in the first job.
        self._at_rest = None if on_gpu else resident_bytes()

    @contextmanager
    def excused(self) -> Iterator[None]:
        """For what a fresh worker would take too."""
        before = self.after_work()
        yield
        give_back_memory()
        self._at_rest = resident_bytes() - before

    def after_work(self) -> int:
        """In bytes, once all that can be given back has been."""
        give_back_memory()
        held = resident_bytes()
        self._at_rest = self._at_rest or held
        return held - self._at_rest
