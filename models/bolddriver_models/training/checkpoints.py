"""A trainer's state as bytes. Going on from part of it would give a model that no spec describes.

Each array is named by the fields that lead to it, such as `state.best.weights`. Renaming one of those fields
therefore changes the stored format.
"""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..encoding.constants import Constants
from ..serving.stored import pack_arrays, unpack_arrays

T = TypeVar("T")


class StaleCheckpoint(Exception):
    """It is damaged, or from an engine whose state means something else."""


def pack_checkpoint(constants: Constants, **trees: Any) -> bytes:
    arrays = {"constants": constants.model_dump_json()}
    for name, tree in trees.items():
        _map_leaves(tree, name, arrays.setdefault)
    return pack_arrays(arrays)


class Checkpoint:
    def __init__(self, packed: bytes, constants: Constants) -> None:
        try:
            self._arrays = unpack_arrays(packed)
        except Exception as error:  # The zip and NumPy formats each have exceptions of their own.
            raise StaleCheckpoint("it is damaged") from error
        if json.loads(str(self["constants"])) != constants.model_dump():
            raise StaleCheckpoint("its weights are in other units")

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._arrays:
            raise StaleCheckpoint(f"it lacks `{name}`")
        return self._arrays[name]

    def restore(self, name: str, like: T) -> T:
        """A tree with the structure and the shapes of `like`."""

        def leaf(path: str, expected: Any) -> Any:
            if self[path].shape != tuple(getattr(expected, "shape", ())):
                raise StaleCheckpoint(f"its `{path}` has another shape")
            return self[path] if isinstance(expected, np.ndarray) else type(expected)(self[path].item())

        return _map_leaves(like, name, leaf)


def _map_leaves(tree: Any, path: str, function: Callable[[str, Any], Any]) -> Any:
    if not isinstance(tree, tuple):
        return function(path, tree)
    names = getattr(tree, "_fields", range(len(tree)))
    parts = [_map_leaves(part, f"{path}.{name}", function) for name, part in zip(names, tree, strict=True)]
    return type(tree)(*parts) if hasattr(tree, "_fields") else tuple(parts)
