"""Stands in for `keras.ops`, and notes each operation down for a `.keras` file (see `keras_file.py`).

In a saved model, the call `ops.clip(x, 0, 1)` is an object `Clip(x_min=0, x_max=1)` that is called with `x`.
So each function needs the name of its class, and which of its arguments are that class's settings. A formula
that takes a new operation needs a line in `OPERATIONS`.
"""

from collections.abc import Callable
from functools import partial
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from ..core.on_host import NumpyOps
from .keras_file import Operation, Symbolic, tensors_in


class Signature(NamedTuple):
    """How a function of `keras.ops` is saved. Its first arguments are `operands`, and the rest `settings`."""

    class_name: str
    operands: int = 1
    settings: tuple[str, ...] = ()
    module: str = "keras.src.ops.numpy"


_activation = partial(Signature, module="keras.src.ops.nn")

OPERATIONS = {
    "abs": Signature("Absolute"),
    "add": Signature("Add", 2),
    "cast": Signature("Cast", 1, ("dtype",), "keras.src.ops.core"),
    "clip": Signature("Clip", 1, ("x_min", "x_max")),
    "concatenate": Signature("Concatenate", 1, ("axis",)),
    "cos": Signature("Cos"),
    "cumsum": Signature("Cumsum", 1, ("axis",)),
    "diff": Signature("Diff"),
    "elu": _activation("Elu"),
    "equal": Signature("Equal", 2),
    "exp": Signature("Exp"),
    "expand_dims": Signature("ExpandDims", 1, ("axis",)),
    "floor": Signature("Floor"),
    "gelu": _activation("Gelu", 1, ("approximate",)),
    "get_item": Signature("GetItem", 2),
    "greater": Signature("Greater", 2),
    "greater_equal": Signature("GreaterEqual", 2),
    "isnan": Signature("Isnan"),
    "less": Signature("Less", 2),
    "less_equal": Signature("LessEqual", 2),
    "logical_and": Signature("LogicalAnd", 2),
    "logical_or": Signature("LogicalOr", 2),
    "matmul": Signature("Matmul", 2),
    "max": Signature("Max", 1, ("axis", "keepdims", "initial")),
    "maximum": Signature("Maximum", 2),
    "mean": Signature("Mean", 1, ("axis", "keepdims")),
    "minimum": Signature("Minimum", 2),
    "mod": Signature("Mod", 2),
    "multiply": Signature("Multiply", 2),
    "negative": Signature("Negative"),
    "nonzero": Signature("Nonzero"),
    "not_equal": Signature("NotEqual", 2),
    "pad": Signature("Pad", 1, ("pad_width",)),
    "relu": _activation("Relu"),
    "reshape": Signature("Reshape", 1, ("newshape",)),
    "searchsorted": Signature("SearchSorted", 2),
    "selu": _activation("Selu"),
    "sigmoid": _activation("Sigmoid"),
    "silu": _activation("Silu"),
    "sin": Signature("Sin"),
    "softmax": _activation("Softmax"),
    "softplus": _activation("Softplus"),
    "softsign": _activation("Softsign"),
    "split": Signature("Split", 1, ("indices_or_sections", "axis")),
    "sqrt": Signature("Sqrt"),
    "squeeze": Signature("Squeeze", 1, ("axis",)),
    "stack": Signature("Stack", 1, ("axis",)),
    "subtract": Signature("Subtract", 2),
    "sum": Signature("Sum", 1, ("axis", "keepdims")),
    "take": Signature("Take", 2, ("axis",)),
    "tanh": Signature("Tanh"),
    "true_divide": Signature("TrueDivide", 2),
    "where": Signature("Where", 3),
    "zeros_like": Signature("ZerosLike", 1, ("dtype",)),
}


class KerasOps:
    """Has the functions that `OPERATIONS` lists. Those of constants alone are computed at once, by NumPy."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(_apply, name)


def _apply(name: str, *arguments: Any, **keywords: Any) -> Any:
    compute = getitem if name == "get_item" else getattr(NumpyOps(), name)
    with np.errstate(all="ignore"):
        example = compute(*map(_example_of, arguments), **keywords)
    if not any(tensors_in(arguments)):
        return example
    class_name, operands, names, module = OPERATIONS[name]
    settings = dict(zip(names[: len(arguments) - operands], arguments[operands:], strict=True))
    settings |= {key: keywords.pop(key) for key in names if key in keywords}
    operation = Operation(module, class_name, settings)
    return operation(*arguments[:operands], example=_listed(example), **keywords)


def _example_of(argument: Any) -> Any:
    if isinstance(argument, list | tuple):
        return type(argument)(map(_example_of, argument))
    return argument.example if isinstance(argument, Symbolic) else argument


def _listed(example: Any) -> Any:
    """NumPy gives the outputs of `nonzero` as a tuple, and those of `split` as a list."""
    return list(example) if isinstance(example, tuple) else example
