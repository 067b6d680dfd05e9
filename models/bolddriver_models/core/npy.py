"""Reads a `.npy` file that may come from anywhere.

`np.load` allocates whatever size a file's header claims, before it finds out whether the data are there. Here
the header is checked first.
"""

import io
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

MOST_HEADER_BYTES = 1024
"""NumPy writes a header of 128 bytes for any of our arrays."""


def npy_size(start: bytes) -> int:
    """Tells how long a `.npy` file claims to be, from its first `MOST_HEADER_BYTES`.

    It raises `ValueError` unless the array holds plain numbers, booleans or strings.
    """
    header = io.BytesIO(start[:MOST_HEADER_BYTES])
    if np.lib.format.read_magic(header) != (1, 0):
        raise ValueError("an array is not in version 1.0 of NumPy's format")
    shape, _, dtype = np.lib.format.read_array_header_1_0(header)
    if dtype.kind not in "biufU" or not dtype.isnative or not dtype.itemsize:
        raise ValueError(f"an array has the type {dtype}")
    return header.tell() + math.prod(shape) * dtype.itemsize


def read_npy(content: bytes) -> NDArray[Any]:
    """Returns the array in a `.npy` file, or raises `ValueError` if the file is not as its header says."""
    if (claimed := npy_size(content)) != len(content):
        raise ValueError(f"an array claims {claimed:,} bytes, and has {len(content):,}")
    return np.load(io.BytesIO(content), allow_pickle=False)
