"""Giving freed memory back to the system, which the API and the worker both do around large work."""

import ctypes
import gc


def give_back_memory() -> None:
    """Collects garbage, and returns the freed memory to the system if the C library is glibc."""
    gc.collect()
    # glibc keeps freed memory in the middle of its heaps until it is told to give it back.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
