"""A Pydantic field type for large NumPy arrays.

A model's encoding is stored as JSON. A list of millions of numbers would be slow to parse and ten times the
size, so such an array is written as one string instead: a compressed `.npy` file in Base64.
"""

import base64
import io
import zlib
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def _pack(array: NDArray[Any]) -> str:
    buffer = io.BytesIO()
    np.save(buffer, array)
    return base64.b64encode(zlib.compress(buffer.getvalue(), level=1)).decode()


def _unpack(value: str | NDArray[Any]) -> NDArray[Any]:
    return np.load(io.BytesIO(zlib.decompress(base64.b64decode(value)))) if isinstance(value, str) else value


StoredArray = Annotated[NDArray[Any], PlainValidator(_unpack), PlainSerializer(_pack)]
