"""Tensor operations that load Keras only when one of them is called.

The API reads the settings of every optimizer and column type, and must not load TensorFlow to do so. Yet each
of those keeps its settings and its formula in one file. So formulas import `ops` and `backend` from here, and
these stand-ins import the real modules on first use.

Within `using`, `ops` stands for another library with the same names. That is how one formula also runs on
NumPy, and is traced into an ONNX graph, without Keras being loaded at all.

The helpers below work on tensors whose first axis is the networks that train together; see `shapes.py`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")
Tensor = Any
"""An array of whichever library `ops` stands for."""
Tree = Any
"""Tensors in nested tuples, such as the state of a run."""


class Deferred:
    """Stands for a module, and imports it when one of its attributes is first used."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self._module), name)


_library: ContextVar[object] = ContextVar("library")
_keras_ops = Deferred("keras.ops")


class CurrentOps:
    """Stands for `keras.ops`, or for the library that this thread is `using`."""

    def __getattr__(self, name: str) -> Any:
        return getattr(_library.get(_keras_ops), name)


@contextmanager
def using(library: object) -> Iterator[None]:
    """Makes `ops` stand for `library` within the block, in this thread only."""
    token = _library.set(library)
    try:
        yield
    finally:
        _library.reset(token)


if TYPE_CHECKING:
    from keras import ops as ops
    from keras import tree

    from .. import backend as backend
else:
    ops = CurrentOps()
    tree = Deferred("keras.tree")
    backend = Deferred("bolddriver_models.backend")


def is_used(hyperparameter: Tensor) -> bool:
    """Tells whether a hyperparameter may have an effect, so that its code can be left out if not.

    The engine passes one that is 0 for every network as a plain float, and not as a tensor.
    """
    return not (isinstance(hyperparameter, float) and hyperparameter == 0)


def is_known(size: Tensor) -> bool:
    """Tells whether a size is a plain int while a program is traced into a graph. In a program that serves
    tables of many sizes, it is a tensor instead, whose value comes only when the program runs.
    """
    return isinstance(size, int)


def as_float(size: Tensor) -> Tensor:
    """Converts a size, known or not, to a float."""
    return float(size) if is_known(size) else ops.cast(size, "float32")


def larger(first: Tensor, second: Tensor) -> Tensor:
    """Gives the larger of two sizes, which is known while tracing if both are."""
    return max(first, second) if is_known(first) and is_known(second) else ops.maximum(first, second)


def count_parts(total: Tensor, size: Tensor) -> Tensor:
    """Tells how many parts of this size it takes to hold the total."""
    return (total + size - 1) // size


def choose(condition: Tensor, chosen: T, otherwise: T) -> T:
    """Picks between two trees of the same structure, for each network on its own. `condition` has one flag
    for each network.
    """

    def pick(first: Tensor, second: Tensor) -> Tensor:
        return ops.where(ops.reshape(condition, (-1,) + (1,) * (len(first.shape) - 1)), first, second)

    return tree.map_structure(pick, chosen, otherwise)


def halves_of(networks: int) -> tuple[slice, slice]:
    """Gives the slices of the first and the second half of so many networks."""
    return slice(None, networks // 2), slice(networks // 2, None)


def part_of(whole: T, networks: slice | Sequence[int]) -> T:
    """Takes some of the networks out of a tree. A leaf that all networks share stays whole."""
    return tree.map_structure(
        lambda leaf: leaf[networks] if len(leaf.shape) and leaf.shape[0] > 1 else leaf, whole
    )


def joined(parts: Sequence[T]) -> T:
    """Stacks the networks of several trees into one. Scalars are shared, so the first tree's are kept."""
    return tree.map_structure(
        lambda *leaves: ops.concatenate(leaves) if len(leaves[0].shape) else leaves[0], *parts
    )


def full_column(weights: Tensor, value: float = 0, dtype: str | None = None) -> Tensor:
    """Makes a column that holds `value` for each of the networks that `weights` has."""
    return ops.full((weights.shape[0], 1), value, dtype or weights.dtype)


def dot(first: Tensor, second: Tensor) -> Tensor:
    """Gives each network's dot product of two flat vectors, as a column."""
    return ops.sum(first * second, axis=1, keepdims=True)
