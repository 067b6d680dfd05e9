"""The checkpoint: all that training needs in order to go on, as one flat archive of named arrays.

It holds two kinds of thing. The state of the compiled training loop is a tree of tuples, and each of its
arrays is named by the fields that lead to it. What the Python code around the loop keeps track of is in
*records*. Each is a `SavedRecord`, and is stored as one JSON text. The arrays inside a record are stored
beside it, and its text holds their names:

    search                             {"epochs": 12, "best": {"networks": {"weights": "array.1", ...
    array.1                            the weights of the best networks so far
    search.round                       {"seconds": 0.4, "trend": ...
    search.round.state.best.weights    an array of the loop's state

Renaming any of these fields changes the stored format, and needs a step in `bolddriver_store.formats`.
A checkpoint is used whole or not at all, since going on from a part would give a model that no spec
describes.
"""

import json
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, ValidationError

from ..encoding.constants import Constants
from ..network.fitted import FittedNetworks, Posterior
from ..serving.stored import pack_arrays, unpack_arrays


class StaleCheckpoint(Exception):
    """The checkpoint is damaged, or comes from an engine whose state means something else."""


class SavedRecord(BaseModel):
    """Something that changes as training goes on, and is therefore saved in the checkpoint."""

    model_config = ConfigDict(ser_json_inf_nan="constants")


R = TypeVar("R", bound=SavedRecord)
T = TypeVar("T")


def pack_checkpoint(constants: Constants, parts: dict[str, Any]) -> bytes:
    """Pack records and trees of arrays under their names.

    The `constants` are the fixed factors and sizes that the encoding and the network were built with. Under
    others the same weights would mean something else, so they are stored too, and compared on reading.
    """
    arrays = {"constants": constants.model_dump_json()}
    for name, part in parts.items():
        if isinstance(part, SavedRecord):
            arrays[name] = part.model_dump_json(context=arrays)
        else:
            _map_arrays(part, name, arrays.setdefault)
    return pack_arrays(arrays)


class Checkpoint:
    """A checkpoint that is being read. Whatever is amiss in it raises `StaleCheckpoint`."""

    def __init__(self, packed: bytes, constants: Constants) -> None:
        try:
            self._arrays = unpack_arrays(packed)
        except Exception as error:  # The zip and NumPy formats each have exceptions of their own.
            raise StaleCheckpoint("it is damaged") from error
        if json.loads(str(self["constants"])) != constants.model_dump():
            raise StaleCheckpoint("its weights are in other units")

    def __contains__(self, name: str) -> bool:
        """Tell whether anything is stored under this name, or under this name followed by a dot and more."""
        return any(f"{each}.".startswith(f"{name}.") for each in self._arrays)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._arrays:
            raise StaleCheckpoint(f"it lacks `{name}`")
        return self._arrays[name]

    def record(self, name: str, kind: type[R], networks: Callable[..., FittedNetworks] | None = None) -> R:
        """Read a record. If it holds fitted networks, `networks` makes those from their stored fields."""
        try:
            return kind.model_validate_json(str(self[name]), context=(self, networks))
        except ValidationError as error:
            raise StaleCheckpoint(f"its `{name}` has other fields") from error

    def tree(self, name: str, like: T) -> T:
        """Read a tree of arrays, which must have the structure and the shapes of `like`."""

        def read(path: str, expected: NDArray[Any]) -> NDArray[Any]:
            if self[path].shape != expected.shape:
                raise StaleCheckpoint(f"its `{path}` has another shape")
            return self[path]

        return _map_arrays(like, name, read)


def _map_arrays(tree: Any, path: str, function: Callable[[str, Any], Any]) -> Any:
    """Rebuild a tree of tuples, with `function(path, array)` in place of each array."""
    if not isinstance(tree, tuple):
        return function(path, tree)
    names = getattr(tree, "_fields", range(len(tree)))
    parts = [_map_arrays(part, f"{path}.{name}", function) for name, part in zip(names, tree, strict=True)]
    return type(tree)(*parts) if hasattr(tree, "_fields") else tuple(parts)


# Pydantic hands a `context` to the four functions below. On saving, it is the archive's dict of arrays, which
# they add to. On loading, it is a pair: the `Checkpoint`, and the function that makes networks.
# A record that is made in code has no context, and takes its arrays and networks as they are.


def _save_array(array: NDArray[Any], info: Any) -> str:
    name = f"array.{len(info.context)}"
    info.context[name] = array
    return name


def _load_array(value: Any, info: Any) -> NDArray[Any]:
    return info.context[0][value] if info.context else np.asarray(value)


def _save_networks(networks: FittedNetworks, info: Any) -> dict[str, Any]:
    """Leave out the encoding and the loss, which follow from the job."""
    fields = {name: getattr(networks, name) for name in ("epoch", "hidden_units", "l2", "gamma")}
    if posterior := networks.posterior:
        fields["posterior"] = [posterior.noise, _save_array(posterior.root, info)]
    return fields | {"weights": _save_array(networks.weights, info), "hidden": networks.architecture.hidden}


def _load_networks(value: Any, info: Any) -> FittedNetworks:
    if not info.context:
        return value
    checkpoint, make_networks = info.context
    if posterior := value.get("posterior"):
        value["posterior"] = Posterior(posterior[0], checkpoint[posterior[1]])
    return make_networks(**value | {"weights": checkpoint[value["weights"]]})


SavedArray = Annotated[NDArray[Any], PlainValidator(_load_array), PlainSerializer(_save_array)]
"""The type of a record's field that holds an array."""
SavedNetworks = Annotated[FittedNetworks, PlainValidator(_load_networks), PlainSerializer(_save_networks)]
"""The type of a record's field that holds fitted networks."""
