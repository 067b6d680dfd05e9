"""Tensor operations that load Keras only when one is called.

So a method or a column type keeps its settings and its formula in one file, and the API can still read the
settings without TensorFlow. Weights are [K, P] for K networks, and a value for each network is [K, 1].

Within `using`, the same formula runs on another library, and Keras is not loaded at all.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

__all__ = [
    "Tensor",
    "Tree",
    "as_float",
    "backend",
    "choose",
    "count_parts",
    "dot",
    "for_each_network",
    "halves_of",
    "is_known",
    "is_used",
    "joined",
    "larger",
    "ops",
    "part_of",
    "using",
]

T = TypeVar("T")
Tensor = Any
Tree = Any
"""Tensors in nested tuples."""


class Deferred:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self._module), name)


_library: ContextVar[object] = ContextVar("library")
_keras_ops = Deferred("keras.ops")


class CurrentOps:
    def __getattr__(self, name: str) -> Any:
        return getattr(_library.get(_keras_ops), name)


@contextmanager
def using(library: object) -> Iterator[None]:
    """In this thread, `ops` stands for another library with the names of `keras.ops`."""
    token = _library.set(library)
    try:
        yield
    finally:
        _library.reset(token)


if TYPE_CHECKING:
    from keras import ops, tree

    from .. import backend
else:
    ops = CurrentOps()
    tree = Deferred("keras.tree")
    backend = Deferred("bolddriver_models.backend")


def is_used(hyperparameter: Tensor) -> bool:
    """False only where it is 0 for every network, which is known before the program is compiled."""
    return not (isinstance(hyperparameter, float) and hyperparameter == 0)


def is_known(size: Tensor) -> bool:
    """A size is a tensor in a program that serves tables of many sizes."""
    return isinstance(size, int)


def as_float(size: Tensor) -> Tensor:
    return float(size) if is_known(size) else ops.cast(size, "float32")


def larger(first: Tensor, second: Tensor) -> Tensor:
    """Of two sizes. It is known if both are."""
    return max(first, second) if is_known(first) and is_known(second) else ops.maximum(first, second)


def count_parts(total: Tensor, size: Tensor) -> Tensor:
    """How many parts of this size it takes to hold the total."""
    return (total + size - 1) // size


def choose(condition: Tensor, chosen: T, otherwise: T) -> T:
    """Each network's part of one tree or the other."""

    def pick(first: Tensor, second: Tensor) -> Tensor:
        return ops.where(ops.reshape(condition, (-1,) + (1,) * (len(first.shape) - 1)), first, second)

    return tree.map_structure(pick, chosen, otherwise)


def halves_of(networks: int) -> tuple[slice, slice]:
    return slice(None, networks // 2), slice(networks // 2, None)


def part_of(whole: T, networks: slice | Sequence[int]) -> T:
    """Of a tree. What all networks share stays whole."""
    return tree.map_structure(
        lambda leaf: leaf[networks] if len(leaf.shape) and leaf.shape[0] > 1 else leaf, whole
    )


def joined(parts: Sequence[T]) -> T:
    """One tree for the networks of all parts, which share their scalars."""
    return tree.map_structure(
        lambda *leaves: ops.concatenate(leaves) if len(leaves[0].shape) else leaves[0], *parts
    )


def for_each_network(weights: Tensor, value: float = 0, dtype: str | None = None) -> Tensor:
    return ops.full((weights.shape[0], 1), value, dtype or weights.dtype)


def dot(first: Tensor, second: Tensor) -> Tensor:
    return ops.sum(first * second, axis=1, keepdims=True)
