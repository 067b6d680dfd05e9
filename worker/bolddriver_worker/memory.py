"""How much a worker has grown, which is what it is replaced for."""

import ctypes
import gc

import psutil


def resident_bytes() -> int:
    return psutil.Process().memory_info().rss


class Growth:
    """Beyond the size of a worker at rest."""

    def __init__(self, *, on_gpu: bool) -> None:
        # CUDA's libraries take gigabytes, which a fresh worker would take too. They load in the first job.
        self._at_rest = None if on_gpu else resident_bytes()

    def after_work(self) -> int:
        """In bytes, once all that can be given back has been."""
        gc.collect()
        # glibc keeps freed memory in the middle of its heaps until it is told to give it back.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)
        held = resident_bytes()
        self._at_rest = self._at_rest or held
        return held - self._at_rest
