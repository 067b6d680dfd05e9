"""Writes a `.keras` file without loading Keras, which takes seconds and is slow with many inputs.

Such a file is a zip. Its `config.json` lists a model's operations, each with its class, its settings and the
tensors that it is called with. Its `model.weights.h5` has the weights. Keras builds the model from those two,
and infers every type and shape again as it does so. So a graph needs only to be noted down:

    x = symbolic_input("x", "float32", (3,))
    layer = Operation("keras.layers", "Dense", {"units": 1}, "dense", weights=[kernel, bias])
    y = layer(x, example=np.zeros((1, 1), np.float32))
    content = archive(Model("model", x, y))

The layout is the one that Keras 3.16 saves, and later versions go on reading what earlier ones saved. The
tests load these files with stock Keras, save them again, and compare the two.
"""

import io
import json
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ..core.tensors import ops

KERAS_VERSION = "3.16.0"
LAYERS = "keras.layers"


@dataclass(frozen=True, eq=False)
class Symbolic:
    """A tensor in the graph, which is one output of a call. Arithmetic on it goes to `ops`."""

    call: "Call"
    output: int
    example: NDArray[Any]
    """The tensor's value for one made-up row. It tells formulas the type and the fixed sizes."""

    __array_ufunc__ = None  # So that an array on the left leaves the operator to this class.

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.example.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.example.shape

    def __add__(self, other: Any) -> Any:
        return ops.add(self, other)

    def __radd__(self, other: Any) -> Any:
        return ops.add(other, self)

    def __sub__(self, other: Any) -> Any:
        return ops.subtract(self, other)

    def __rsub__(self, other: Any) -> Any:
        return ops.subtract(other, self)

    def __mul__(self, other: Any) -> Any:
        return ops.multiply(self, other)

    def __rmul__(self, other: Any) -> Any:
        return ops.multiply(other, self)

    def __truediv__(self, other: Any) -> Any:
        return ops.true_divide(self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return ops.true_divide(other, self)

    def __mod__(self, other: Any) -> Any:
        return ops.mod(self, other)

    def __neg__(self) -> Any:
        return ops.negative(self)

    def __getitem__(self, slices: tuple[slice, ...]) -> Any:
        return ops.get_item(self, slices)


Ends = Symbolic | Sequence[Symbolic] | Mapping[str, Symbolic]
"""A model's inputs or outputs. The loaded model takes or gives them in the same form."""


@dataclass(eq=False)
class Operation:
    """A stock layer or operation, by the module and the name of its class. It may be called many times."""

    module: str
    class_name: str
    settings: Mapping[str, Any]
    name: str = ""
    """Without one, it is named after its class when the file is written."""
    weights: Sequence[NDArray[Any]] = ()

    def __call__(self, *arguments: Any, example: Any, **keywords: Any) -> Any:
        """Notes a call down, and returns its output. A list of examples stands for a list of outputs."""
        call = Call(self, arguments, keywords)
        if isinstance(example, list):
            return [Symbolic(call, output, each) for output, each in enumerate(example)]
        return Symbolic(call, 0, example)


@dataclass(frozen=True, eq=False)
class Call:
    """One use of an operation, which Keras calls a node."""

    operation: Operation
    arguments: Sequence[Any]
    keywords: Mapping[str, Any]

    @property
    def parents(self) -> list["Call"]:
        return [tensor.call for tensor in tensors_in(self.arguments)]


class Model(Operation):
    """A functional model, which may be called within another."""

    def __init__(self, name: str, inputs: Ends, outputs: Ends) -> None:
        super().__init__("keras.src.models.functional", "Functional", {}, name)
        calls = _calls_in_order([*tensors_in([outputs]), *tensors_in([inputs])])
        self.operations = list(calls)
        _name_the_nameless(self.operations)
        numbers = {call: number for each in calls.values() for number, call in enumerate(each)}

        def spelled(ends: Ends) -> Any:
            if isinstance(ends, Symbolic):
                # In this one place Keras counts a model's calls from 1.
                operation = ends.call.operation
                return [operation.name, numbers[ends.call] + isinstance(operation, Model), ends.output]
            if isinstance(ends, Mapping):
                return {key: spelled(tensor) for key, tensor in ends.items()}
            return list(map(spelled, ends))

        layers = []
        for operation, own in calls.items():
            nodes = [{"args": call.arguments, "kwargs": call.keywords} for call in own if call.arguments]
            layers.append(_entry(operation) | {"inbound_nodes": _as_json(nodes, numbers)})
        self.settings = {"layers": layers, "input_layers": spelled(inputs), "output_layers": spelled(outputs)}


def symbolic_input(name: str, dtype: str, shape: Sequence[int]) -> Symbolic:
    """Declares an input for any count of rows, each of this `shape`."""
    layer = Operation(LAYERS, "InputLayer", {"batch_shape": [None, *shape], "dtype": dtype}, name)
    return layer(example=np.zeros((1, *shape), str if dtype == "string" else dtype))


def tensors_in(values: Iterable[Any]) -> Iterator[Symbolic]:
    """Yields the tensors among a call's arguments, also those within a list or a dict."""
    for value in values:
        if isinstance(value, Symbolic):
            yield value
        elif isinstance(value, list | tuple):
            yield from tensors_in(value)
        elif isinstance(value, dict):
            yield from tensors_in(value.values())


def archive(model: Model) -> bytes:
    """Returns the content of the model's `.keras` file."""
    weights, content = io.BytesIO(), io.BytesIO()
    with h5py.File(weights, "w") as file:
        for path, array in _weights_by_path(model):
            file[path] = array
    about = {"keras_version": KERAS_VERSION, "date_saved": f"{datetime.now():%Y-%m-%d@%H:%M:%S}"}
    with zipfile.ZipFile(content, "w") as members:
        members.writestr("metadata.json", json.dumps(about))
        members.writestr("config.json", json.dumps(_entry(model)))
        members.writestr("model.weights.h5", weights.getvalue())
    return content.getvalue()


def _weights_by_path(model: Model) -> Iterator[tuple[str, NDArray[Any]]]:
    """Keras finds a layer's weights by its class and its place in the model, as in `layers/dense_2`."""
    counts: Counter[str] = Counter()
    for operation in model.operations:
        folder = "layers/" + _numbered(operation.class_name.lower(), counts)
        for place, array in enumerate(operation.weights):
            yield f"{folder}/vars/{place}", array
        if isinstance(operation, Model):
            yield from ((f"{folder}/{path}", array) for path, array in _weights_by_path(operation))


def _calls_in_order(ends: list[Symbolic]) -> dict[Operation, list[Call]]:
    """Finds the calls that lead to `ends`, by operation, in the order that Keras gives a model's layers.

    The order must be exactly that one, since weights are found by it. Operations are sorted by their *depth*,
    the longest path to an output, with the deepest first. Ties go to the one that a depth-first search from
    the outputs meets first.
    """
    met: dict[Operation, list[Call]] = {}
    finished: dict[Call, None] = {}

    def search(call: Call) -> None:
        if call not in finished:
            own = met.setdefault(call.operation, [])
            for parent in call.parents:
                search(parent)
            own.append(call)
            finished[call] = None

    for tensor in ends:
        search(tensor.call)

    depths: dict[Call | Operation, int] = defaultdict(int)
    for call in reversed(finished):
        # A call is at least as deep as the later calls of the same operation.
        depth = depths[call.operation] = max(depths[call], depths[call.operation])
        for parent in call.parents:
            depths[parent] = max(depths[parent], depth + 1)
    return dict(sorted(met.items(), key=lambda item: -depths[item[0]]))


def _name_the_nameless(operations: Sequence[Operation]) -> None:
    counts: Counter[str] = Counter()
    taken = {operation.name for operation in operations}
    for operation in operations:
        while not operation.name:
            name = _numbered(operation.class_name.lower(), counts)
            operation.name = "" if name in taken else name


def _numbered(stem: str, counts: Counter[str]) -> str:
    """Returns `stem` the first time, and then `stem_1`, `stem_2` and so on."""
    counts[stem] += 1
    return stem if counts[stem] == 1 else f"{stem}_{counts[stem] - 1}"


def _entry(operation: Operation) -> dict[str, Any]:
    settings = operation.settings if isinstance(operation, Model) else _as_json(operation.settings, {})
    return {
        "module": operation.module,
        "class_name": operation.class_name,
        "config": {"name": operation.name, **settings},
        "registered_name": None if operation.module == LAYERS else operation.class_name,
        "name": operation.name,
    }


def _as_json(value: Any, numbers: Mapping[Call, int]) -> Any:
    """Spells a setting or an argument as Keras does. `numbers` numbers the calls of each operation."""
    match value:
        case Symbolic(call, output, example):
            # Keras wants a shape and a type here, but goes by the history alone.
            history = [call.operation.name, numbers[call], output]
            config = {"shape": [None] * example.ndim, "dtype": None, "keras_history": history}
            return {"class_name": "__keras_tensor__", "config": config}
        case np.ndarray() if value.ndim:
            return {"class_name": "__numpy__", "config": {"value": value.tolist(), "dtype": value.dtype.name}}
        case np.ndarray() | np.generic():
            return value.item()
        case np.dtype():
            return value.name
        case slice():
            bounds = {"start": value.start, "stop": value.stop, "step": value.step}
            return {"class_name": "__slice__", "config": _as_json(bounds, numbers)}
        case list() | tuple():
            return [_as_json(each, numbers) for each in value]
        case dict():
            return {key: _as_json(each, numbers) for key, each in value.items()}
    return value
