"""A Pydantic field type for large NumPy arrays.

A model's encoding is stored as JSON. A list of millions of numbers would be slow to parse and ten times the
size, so such an array is written as one string instead: a compressed `.npy` file in Base64.
"""

import base64
import io
import zlib
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from ...core.npy import MOST_HEADER_BYTES, npy_size, read_npy


def _pack(array: NDArray[Any]) -> str:
    buffer = io.BytesIO()
    np.save(buffer, array)
    return base64.b64encode(zlib.compress(buffer.getvalue(), level=1)).decode()


@dataclass
class ArrayAllowance:
    """As the context of a validation, this bounds the bytes that a document's arrays may unpack to."""

    bytes_left: int


def _unpack(value: Any, info: ValidationInfo) -> NDArray[Any]:
    if isinstance(value, np.ndarray):
        return value
    packed = base64.b64decode(value)
    size = npy_size(zlib.decompressobj().decompress(packed, MOST_HEADER_BYTES))
    if isinstance(allowance := info.context, ArrayAllowance):
        if not 0 < size <= allowance.bytes_left:
            raise ValueError(f"an array claims {size:,} bytes")
        allowance.bytes_left -= size
    # The one byte more shows if there is more than the header claims.
    return read_npy(zlib.decompressobj().decompress(packed, size + 1))


StoredArray = Annotated[NDArray[Any], PlainValidator(_unpack), PlainSerializer(_pack)]
