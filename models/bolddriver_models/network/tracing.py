"""Turns a formula that is written on `keras.ops` into an ONNX graph, without Keras or TensorFlow.

A finished model's arithmetic is written once, on `core.tensors.ops`. That is `keras.ops`, unless `using` puts
another object in its place. `Graph` has methods with the same names, but each appends an ONNX node and
returns a symbolic tensor, a `Traced`, in place of computing. So running the formula on a `Graph` records
it, in milliseconds:

    graph = Graph()
    x = graph.input("x", "float32", [3])
    with using(graph):
        y = ops.relu(2 * x - 1)
    model = graph.model({"y": y}, width=3)

NumPy arrays and Python numbers become constants of the graph. ONNX's own inference gives each value its type
and shape. Only the operations and arguments that finished models use are here, so a formula that takes a new
one needs it added.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import helper, numpy_helper

OPSET = 18
"""The version of ONNX's standard operators that the nodes are written for."""
LARGEST = np.iinfo(np.int64).max
"""It stands for "to the end" in a slice, and for a key above all others in a search."""

Operand: TypeAlias = "Traced | ArrayLike"


def _operator(operation: str, *, reflected: bool = False) -> Callable[["Traced", Operand], "Traced"]:
    """Makes a method such as `__add__`. A reflected one, such as `__rsub__`, swaps its operands."""

    def apply(value: "Traced", other: Operand) -> "Traced":
        return value.graph.combine(operation, *((other, value) if reflected else (value, other)))

    return apply


@dataclass(frozen=True, eq=False)
class Traced:
    """A tensor in the graph. It has a type and a shape but no numbers, and arithmetic on it adds nodes."""

    graph: "Graph"
    name: str
    type: onnx.TypeProto

    __array_ufunc__ = None  # So that an array on the left leaves the operator to this class.

    @property
    def dtype(self) -> np.dtype[Any]:
        return helper.tensor_dtype_to_np_dtype(self.type.tensor_type.elem_type)

    @property
    def shape(self) -> tuple[int | None, ...]:
        """A size is `None` if it is not known until the graph runs, as the count of rows is."""
        sizes = self.type.tensor_type.shape.dim
        return tuple(size.dim_value if size.HasField("dim_value") else None for size in sizes)

    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__ = _operator("Sub")
    __rsub__ = _operator("Sub", reflected=True)
    __truediv__ = _operator("Div")
    __rtruediv__ = _operator("Div", reflected=True)
    __mod__ = _operator("Mod")

    def __neg__(self) -> "Traced":
        return self.graph.node("Neg", self)

    def __getitem__(self, slices: tuple[slice, ...]) -> "Traced":
        starts = [each.start or 0 for each in slices]
        stops = [LARGEST if each.stop is None else each.stop for each in slices]
        steps = [each.step or 1 for each in slices]
        return self.graph.node("Slice", self, starts, stops, range(len(slices)), steps)


def _unary(operation: str) -> Callable[["Graph", Traced], Traced]:
    """Makes a method of `Graph` for an ONNX operator that takes one tensor."""
    return lambda graph, values: graph.node(operation, values)


def _binary(operation: str) -> Callable[["Graph", Operand, Operand], Traced]:
    """Makes a method of `Graph` for an ONNX operator that takes two tensors of one type."""
    return lambda graph, first, second: graph.combine(operation, first, second)


def _reduction(operation: str) -> Callable[..., Traced]:
    """Makes a method of `Graph` for an ONNX operator that reduces one axis."""

    def reduce(graph: "Graph", values: Traced, axis: int, keepdims: bool = False) -> Traced:
        return graph.node(operation, values, [axis], keepdims=int(keepdims))

    return reduce


class Graph:
    """An ONNX graph that is being written, which can stand in for `keras.ops`."""

    def __init__(self) -> None:
        self._inputs: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, onnx.TensorProto] = {}
        self._opsets = {"": OPSET}
        self._numbers = count()

    # These methods build the graph.

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int]) -> Traced:
        """Declares an input for any count of rows, each of this `shape`."""
        self._inputs.append(helper.make_value_info(name, _tensor_type(dtype, ["rows", *shape])))
        return Traced(self, name, self._inputs[-1].type)

    def node(self, operation: str, *operands: Operand, **attributes: Any) -> Traced:
        """Appends a node of the ONNX operator with this name, and returns its only output."""
        (output,) = self._outputs(operation, operands, 1, attributes)
        return output

    def combine(self, operation: str, *operands: Operand, **attributes: Any) -> Traced:
        """Appends a node after casting its operands to one type, which ONNX does not do by itself."""
        return self.node(operation, *self._promoted(*operands), **attributes)

    def call(self, part: onnx.GraphProto, values: Traced, opsets: Mapping[str, int]) -> Traced:
        """Copies in a ready-made graph of one input and one output, and applies it to `values`.

        `opsets` has the version of each set of operators that it needs, by the set's domain.
        """
        part = onnx.compose.add_prefix_graph(part, self._name(part.name) + "/")
        self._nodes += [helper.make_node("Identity", [values.name], [part.input[0].name]), *part.node]
        self._constants |= {each.name: each for each in part.initializer}
        self._opsets |= opsets
        return Traced(self, part.output[0].name, part.output[0].type)

    def model(self, outputs: Mapping[str, Traced], width: int) -> onnx.ModelProto:
        """Returns the finished model with these named outputs, each of the shape [rows, width]."""
        naming = [helper.make_node("Identity", [value.name], [name]) for name, value in outputs.items()]
        declared = [
            helper.make_value_info(name, _tensor_type(value.dtype, ["rows", width]))
            for name, value in outputs.items()
        ]
        constants = list(self._constants.values())
        opsets = [helper.make_opsetid(*each) for each in self._opsets.items()]
        return helper.make_model(
            helper.make_graph([*self._nodes, *naming], "model", self._inputs, declared, constants),
            opset_imports=opsets,
            # The first set is the standard one. Its oldest file format lets older runtimes read the model.
            ir_version=helper.find_min_ir_version_for(opsets[:1]),
            producer_name="bolddriver",
        )

    def _outputs(
        self, operation: str, operands: Sequence[Operand], how_many: int, attributes: Mapping[str, Any]
    ) -> list[Traced]:
        """Appends a node with `how_many` outputs, and has ONNX infer their types and shapes."""
        inputs = [self.convert_to_tensor(each) for each in operands]
        names = [self._name(operation) for _ in range(how_many)]
        node = helper.make_node(operation, [each.name for each in inputs], names, **attributes)
        self._nodes.append(node)
        types = {each.name: each.type for each in inputs}
        # Inference needs the contents of small constants, such as the shape that is given to Reshape.
        # It never needs those of a matrix, which would be slow to pass.
        known = {each.name: self._constants[each.name] for each in inputs[1:] if self._is_flat_constant(each)}
        schema = onnx.defs.get_schema(operation, OPSET)
        inferred = onnx.shape_inference.infer_node_outputs(schema, node, types, known)
        return [Traced(self, name, inferred[name]) for name in names]

    def _name(self, operation: str) -> str:
        """Returns a new name for a tensor. Its slash keeps it apart from the inputs', which have none."""
        return f"{operation}/{next(self._numbers)}"

    def _columns(self, matrix: Traced, places: NDArray[np.integer]) -> Traced:
        """Returns `matrix[:, places]`, by GatherElements.

        The plain Gather copies each cell by itself, which would take a quarter of a prediction's time.
        """
        shape = self.concatenate([self.node("Shape", matrix, end=1), self.convert_to_tensor([len(places)])])
        picked = self.node("GatherElements", matrix, self.node("Expand", places, shape), axis=1)
        return Traced(self, picked.name, _tensor_type(matrix.dtype, ["rows", len(places)]))

    def _is_flat_constant(self, value: Traced) -> bool:
        return value.name in self._constants and len(value.shape) <= 1

    def _promoted(self, *operands: Any) -> list[Operand]:
        """Casts operands to their common type by NumPy's rules, so a Python number widens no tensor."""
        dtype = np.result_type(*{getattr(each, "dtype", each) for each in operands})
        return [self.cast(each, dtype) for each in operands]

    # These methods mean what their namesakes in `keras.ops` do.

    abs = _unary("Abs")
    cos = _unary("Cos")
    elu = _unary("Elu")
    exp = _unary("Exp")
    floor = _unary("Floor")
    isnan = _unary("IsNaN")
    relu = _unary("Relu")
    selu = _unary("Selu")
    sigmoid = _unary("Sigmoid")
    sin = _unary("Sin")
    softmax = _unary("Softmax")
    softplus = _unary("Softplus")
    softsign = _unary("Softsign")
    sqrt = _unary("Sqrt")
    tanh = _unary("Tanh")

    equal = _binary("Equal")
    greater = _binary("Greater")
    greater_equal = _binary("GreaterOrEqual")
    less = _binary("Less")
    less_equal = _binary("LessOrEqual")
    logical_and = _binary("And")
    logical_or = _binary("Or")
    matmul = _binary("MatMul")
    maximum = _binary("Max")
    minimum = _binary("Min")
    mod = _binary("Mod")

    mean = _reduction("ReduceMean")
    sum = _reduction("ReduceSum")

    def cast(self, values: Operand, dtype: DTypeLike) -> Operand:
        if not isinstance(values, Traced):
            return np.asarray(values, dtype)
        if values.dtype == dtype:
            return values
        return self.node("Cast", values, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def clip(self, values: Traced, lowest: float, highest: float) -> Traced:
        return self.combine("Clip", values, lowest, highest)

    def concatenate(self, parts: Sequence[Traced], axis: int = 0) -> Traced:
        return self.combine("Concat", *parts, axis=axis)

    def convert_to_tensor(self, values: Operand) -> Traced:
        if isinstance(values, Traced):
            return values
        array = np.asarray(values)
        name = self._name("constant")
        self._constants[name] = numpy_helper.from_array(array, name)
        return Traced(self, name, _tensor_type(array.dtype, array.shape))

    def cumsum(self, values: Traced, axis: int = 0) -> Traced:
        return self.node("CumSum", values, axis)

    def diff(self, values: Traced) -> Traced:
        return values[1:,] - values[:-1,]

    def expand_dims(self, values: Traced, axis: int) -> Traced:
        return self.node("Unsqueeze", values, [axis])

    def gelu(self, values: Traced, approximate: bool) -> Traced:
        assert not approximate
        return 0.5 * values * (1.0 + self.node("Erf", values * 0.5**0.5))

    def max(self, values: Traced, axis: int, initial: float) -> Traced:
        return self.maximum(self.node("ReduceMax", values, [axis], keepdims=0), initial)

    def nonzero(self, values: Traced) -> list[Traced]:
        """Returns the indices of a vector's non-zero entries. It does not serve tensors with more axes."""
        return [self.reshape(self.node("NonZero", values), (-1,))]

    def not_equal(self, first: Operand, second: Operand) -> Traced:
        return self.node("Not", self.combine("Equal", first, second))

    def pad(self, values: Traced, widths: Sequence[Sequence[int]], constant_values: float = 0) -> Traced:
        return self.node("Pad", values, np.transpose(widths).ravel(), np.array(constant_values, values.dtype))

    def reshape(self, values: Operand, shape: Sequence[int]) -> Traced:
        return self.node("Reshape", values, shape)

    def searchsorted(self, keys: NDArray[np.int64], wanted: Traced) -> Traced:
        """Counts the keys below each wanted value. ONNX cannot search, so a binary search is unrolled."""
        # A probe past the last key meets `LARGEST`, which is below no wanted value.
        bounded = self.convert_to_tensor(np.append(keys, LARGEST))
        places = wanted * 0
        for step in (2**power for power in reversed(range(len(keys).bit_length()))):
            probes = self.take(bounded, self.minimum(places + (step - 1), len(keys)))
            places = self.where(self.less(probes, wanted), places + step, places)
        return places

    def silu(self, values: Traced) -> Traced:
        return values * self.sigmoid(values)

    def split(self, values: Traced, bounds: int | Sequence[int], axis: int) -> list[Traced]:
        """Splits into `bounds` equal parts if that is a number, and otherwise at those indices."""
        if isinstance(bounds, int):
            return self._outputs("Split", [values], bounds, {"axis": axis, "num_outputs": bounds})
        spans = pairwise([0, *bounds, LARGEST])
        return [self.node("Slice", values, [start], [stop], [axis]) for start, stop in spans]

    def squeeze(self, values: Traced, axis: int) -> Traced:
        return self.node("Squeeze", values, [axis])

    def take(self, values: Operand, places: Operand, axis: int = 0) -> Traced:
        values = self.convert_to_tensor(values)
        if isinstance(places, np.ndarray) and axis == 1 and len(values.shape) == 2:
            return self._columns(values, places)
        return self.node("Gather", values, places, axis=axis)

    def where(self, condition: Operand, chosen: Operand, otherwise: Operand) -> Traced:
        return self.node("Where", condition, *self._promoted(chosen, otherwise))


def _tensor_type(dtype: DTypeLike, shape: Sequence[int | str]) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
