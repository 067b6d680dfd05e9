"""A finished model, read from wherever its files are kept."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.encoding import Encoding
from .architecture import Architecture
from .reports import ModelCard


def pack_arrays(arrays: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack_arrays(packed: bytes) -> dict[str, NDArray[Any]]:
    return dict(np.load(io.BytesIO(packed)))


@dataclass(frozen=True)
class StoredModel:
    card: ModelCard
    read: Callable[[str], bytes]
    """Gives one of `Trained.files` by its name."""

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding.model_validate_json(self.read("encoding"))

    @cached_property
    def _arrays(self) -> dict[str, NDArray[Any]]:
        return unpack_arrays(self.read("weights"))

    @property
    def weights(self) -> NDArray[Any]:
        """A row for each network, as the engine holds them."""
        return self._arrays["weights"]

    @property
    def architecture(self) -> Architecture:
        return Architecture.of(self.card.spec, self.encoding, tuple(self._arrays["hidden"].tolist()))

    @property
    def l2(self) -> float:
        """The penalty that training ended with."""
        return float(self._arrays["l2"])
