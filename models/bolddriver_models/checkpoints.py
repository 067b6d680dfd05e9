"""A training's state as bytes. Going on from part of it would give a model that no spec describes."""

import json
from typing import Any, NoReturn

from numpy.typing import NDArray

from .encoding.description import Constants
from .stored import pack_arrays, unpack_arrays


class StaleCheckpoint(Exception):
    """It is damaged, or from an engine whose state means something else."""


class Checkpoint(dict[str, NDArray[Any]]):
    def __missing__(self, name: str) -> NoReturn:
        raise StaleCheckpoint(f"it lacks `{name}`")


def pack_checkpoint(arrays: dict[str, Any], constants: Constants) -> bytes:
    return pack_arrays(arrays | {"constants": constants.model_dump_json()})


def unpack_checkpoint(packed: bytes, constants: Constants) -> Checkpoint:
    try:
        saved = Checkpoint(unpack_arrays(packed))
    except Exception as error:  # The zip and NumPy formats each have exceptions of their own.
        raise StaleCheckpoint("it is damaged") from error
    if json.loads(str(saved["constants"])) != constants.model_dump():
        raise StaleCheckpoint("its weights are in other units")
    return saved
