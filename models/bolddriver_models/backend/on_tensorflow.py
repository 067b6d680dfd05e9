"""The backend on TensorFlow. `on_jax.py` has the same names, and the docstrings here hold for both."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from contextvars import ContextVar, copy_context
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import keras
import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.device_properties_pb2 import NamedDevice
from tensorflow.python.grappler.cluster import Cluster
from tensorflow.python.grappler.tf_optimizer import OptimizeGraph

from . import kept_programs
from .graph_names import named_by_content

T = TypeVar("T")

TURNS_AT_ONCE = 2
"""How many turns of an interpreted loop may be under way. With two, a spare core can gather the next batch.
With TensorFlow's default of ten, the batches are gathered so early that they have left the cache when they
are used, which took about a tenth more CPU time on three of the benchmark's tables.
"""

# Otherwise a session takes the threads of whatever ran first.
os.environ["TF_OVERRIDE_GLOBAL_THREADPOOL"] = "1"

_is_interpreted = ContextVar("is_interpreted", default=False)
_device = "/CPU:0"
_device_scope = ExitStack()


def start(threads: int | None, programs: Path | None) -> None:
    """Set the library up, before anything is computed. Compiled programs are kept under `programs`."""
    of_keras = keras.__version__, keras.config.floatx(), keras.config.epsilon()
    setup = tf.__version__, np.__version__, of_keras, threads or os.cpu_count()
    folder = programs and kept_programs.keep_in(programs, setup)
    if folder and '"' not in str(folder):  # The flag has no way to spell a quotation mark.
        flags = os.getenv("TF_XLA_FLAGS", "")
        os.environ["TF_XLA_FLAGS"] = f'--tf_xla_persistent_cache_directory="{folder}" {flags}'
    # TF32 would round the factors of a GPU's matrix products to about three decimal digits.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    if threads:
        tf.config.threading.set_intra_op_parallelism_threads(threads)
    gpus = tf.config.list_physical_devices("GPU")[:1]
    tf.config.set_visible_devices(gpus, "GPU")
    for gpu in gpus:
        tf.config.experimental.set_memory_growth(gpu, True)
    logging.getLogger("tensorflow").setLevel(logging.ERROR)


def gpu_name() -> str | None:
    """Give the name of the card that the library sees, if it sees one."""
    gpus = tf.config.get_visible_devices("GPU")
    return tf.config.experimental.get_device_details(gpus[0])["device_name"] if gpus else None


def use_gpu(wanted: bool) -> None:
    """Compute on the GPU from now on, or on the CPU. Call it from the thread that trains."""
    global _device
    _device = "/GPU:0" if wanted else "/CPU:0"
    _device_scope.close()
    if not wanted:  # Left to itself, TensorFlow puts on the GPU whatever can run there.
        _device_scope.enter_context(tf.device(_device))


def uses_gpu() -> bool:
    return _device == "/GPU:0"


def has_spare_core() -> bool:
    """Tell whether a second program may run beside the first."""
    return not uses_gpu() and tf.config.threading.get_intra_op_parallelism_threads() != 1


def can_interpret() -> bool:
    """Tell whether `interpret` is worth using. A GPU would wait for the host at every operation."""
    return not uses_gpu()


def is_out_of_memory(error: BaseException) -> bool:
    """Tell whether an error means that the host or the device has no memory left."""
    return isinstance(error, MemoryError | tf.errors.ResourceExhaustedError)


def place(array: Any) -> Any:
    """Put an array on the device now. TensorFlow would otherwise wait for its first use.

    On the CPU the tensor may share the array's memory, so the array must not change afterwards.
    """
    try:
        return tf.raw_ops.Identity(input=array)  # `tf.identity` would first make a copy on the host.
    except tf.errors.InternalError as failure:  # This is how it reports a copy that has no room.
        raise MemoryError(failure.message) from failure


def jit(function: Callable[..., T], key: str = "") -> Callable[..., T]:
    """Compile a function of trees of tensors with XLA, once for each device and set of shapes.

    This is `tf.function(jit_compile=True)`, with a detour through `named_by_content` so that a program which
    another process has compiled is found on disk. With a `key`, which must tell all that the function depends
    on besides its arguments, its traced graph is found there too.
    """
    compiling = tf.function(function, jit_compile=True, autograph=False)
    programs: dict[str, tuple[Callable[..., list[Any]], T]] = {}

    def call(*arguments: Any) -> T:
        leaves = [tf.convert_to_tensor(each) for each in tf.nest.flatten(arguments)]
        specs = [tf.TensorSpec(each.shape, each.dtype) for each in leaves]
        if (signature := _signature(arguments, specs)) not in programs:
            trace = partial(_trace, compiling, arguments, specs)
            traced = kept_programs.recall(f"compiled {key} {signature}", trace) if key else trace()
            programs[signature] = tf.compat.v1.wrap_function(traced.apply, specs), traced.outputs
        compiled, structure = programs[signature]
        with tf.device(_device):  # The scope of `use_gpu` does not reach other threads.
            return tf.nest.pack_sequence_as(structure, kept_programs.guarded(lambda: compiled(*leaves)))

    return call


def interpret(
    function: Callable[..., T], shapes: Callable[..., Sequence[tuple[int | None, ...]]], key: str
) -> Callable[..., T]:
    """Trace a function once for many shapes, and run its graph on the CPU without compiling it.

    `shapes` is called with the arguments, and gives the shape of each of their leaves, with None for a length
    that may vary. `key` is as in `jit`. The results are NumPy arrays.
    """
    session = _session()
    graphs: dict[str, tuple[list[Any], T]] = {}

    def trace(arguments: Any, specs: list[tf.TensorSpec]) -> TracedGraph:
        _is_interpreted.set(True)
        return _optimized(_trace(function, arguments, specs))

    def add_to_session(traced: TracedGraph) -> tuple[list[Any], T]:
        with session.graph.as_default():
            ends = tf.import_graph_def(traced.graph, return_elements=traced.ends)
        count = len(traced.inputs)
        return ends[:count], tf.nest.pack_sequence_as(traced.outputs, ends[count:])

    def call(*arguments: Any) -> T:
        leaves = [np.asarray(memoryview(each)) for each in tf.nest.flatten(arguments)]
        specs = [*map(tf.TensorSpec, shapes(*arguments), (each.dtype for each in leaves))]
        if (signature := _signature(arguments, specs)) not in graphs:
            afresh = partial(copy_context().run, trace, arguments, specs)
            graphs[signature] = add_to_session(kept_programs.recall(f"interpreted {key} {signature}", afresh))
        inputs, outputs = graphs[signature]
        feed = dict(zip(inputs, leaves, strict=True))
        return kept_programs.guarded(lambda: session.run(outputs, feed))

    return call


class TracedGraph(NamedTuple):
    """A traced function as plain data, which can be kept on disk."""

    graph: tf.compat.v1.GraphDef
    inputs: list[str]
    """The name of the tensor for each leaf of the arguments."""
    outputs: Any
    """The function's result, with a tensor's name for each leaf."""

    @property
    def ends(self) -> list[str]:
        """The names of all inputs, and then of all outputs."""
        return [*self.inputs, *tf.nest.flatten(self.outputs)]

    def apply(self, *leaves: Any) -> list[Any]:
        """Copy the graph into the one that is being traced, and give the leaves of its result there."""
        inputs = dict(zip(self.inputs, leaves, strict=True))
        return tf.import_graph_def(self.graph, inputs, tf.nest.flatten(self.outputs))


def _signature(arguments: Any, specs: list[tf.TensorSpec]) -> str:
    return repr((_device, tf.nest.pack_sequence_as(arguments, specs)))


def _trace(function: Callable[..., Any], arguments: Any, specs: list[tf.TensorSpec]) -> TracedGraph:
    with tf.Graph().as_default() as graph:
        inputs = [tf.compat.v1.placeholder(spec.dtype, spec.shape) for spec in specs]
        outputs = function(*tf.nest.pack_sequence_as(arguments, inputs))
    input_names, output_names = tf.nest.map_structure(lambda each: each.name, (inputs, outputs))
    return TracedGraph(named_by_content(graph.as_graph_def()), input_names, output_names)


def _optimized(traced: TracedGraph) -> TracedGraph:
    """Simplify the graph as a session would before its first run, so that the result can be kept too."""
    # A made-up processor keeps the result the same on all machines. Without a speed, it is warned about.
    properties = {"type": "CPU", "num_cores": 1, "frequency": 1000}
    cpu = NamedDevice(name="/job:localhost/replica:0/task:0/device:CPU:0", properties=properties)
    whole = tf.compat.v1.MetaGraphDef(graph_def=traced.graph)
    # Some operations are merged only where the device is known.
    for node in whole.graph_def.node:
        node.device = cpu.name
    # The optimizer reads from this list which tensors must stay.
    whole.collection_def["train_op"].node_list.value.extend(traced.ends)
    graph = OptimizeGraph(tf.compat.v1.ConfigProto(), whole, cluster=Cluster(devices=[cpu]))
    return traced._replace(graph=named_by_content(graph))


@cache
def _session() -> tf.compat.v1.Session:
    """Make the session that runs all interpreted graphs.

    Their operations are too small to share out among cores. So each takes one core, and independent ones run
    side by side. Only a session can have such thread settings of its own, which is why this uses the older
    API.
    """
    side_by_side = tf.config.threading.get_intra_op_parallelism_threads()
    config = tf.compat.v1.ConfigProto(
        intra_op_parallelism_threads=1, inter_op_parallelism_threads=side_by_side, device_count={"GPU": 0}
    )
    config.graph_options.rewrite_options.disable_meta_optimizer = True  # `_optimized` has done that.
    return tf.compat.v1.Session(graph=tf.Graph(), config=config)


def fused(function: Callable[..., T]) -> Callable[..., T]:
    """Have XLA compile this function by itself where it is called within an interpreted graph.

    That suits a chain of small operations whose shapes most tables share. Elsewhere it changes nothing.
    """
    return _compiled_once(function) if _is_interpreted.get() else function


@cache
def _compiled_once(function: Callable[..., T]) -> Callable[..., T]:
    return tf.function(function, jit_compile=True, autograph=False)


def grad(function: Callable[[Any], Any], at: Any) -> tuple[Any, Any]:
    """Give `function(at)`, and the gradient of its sum with respect to `at`."""
    with tf.GradientTape() as tape:
        tape.watch(at)
        value = function(at)
    return value, tape.gradient(value, at, unconnected_gradients="zero")


def split(rows: Any, sizes: Sequence[Any]) -> list[Any]:
    """Split a matrix into blocks of columns, of these widths. A width may be a tensor."""
    return tf.split(rows, list(sizes), axis=1)


def take(values: Any, places: Any, axis: int = 0) -> Any:
    """Gather as `keras.ops.take` does, but without the operations that it spends on negative indices."""
    return tf.gather(values, places, axis=axis)


def while_loop(condition: Callable[[T], Any], body: Callable[[T], T], carry: T) -> T:
    """Replace `carry` by `body(carry)` for as long as `condition(carry)` holds, within the program."""
    return tf.while_loop(condition, lambda carry: [body(carry)], [carry], parallel_iterations=TURNS_AT_ONCE)[
        0
    ]


def cond(predicate: Any, then: Callable[[T], T], operand: T) -> T:
    """Give `then(operand)` if the predicate holds, and otherwise the operand as it is."""
    return tf.cond(predicate, lambda: then(operand), lambda: operand)


def cholesky_solve(matrices: Any, vectors: Any) -> Any:
    """Solve one linear system for each network. A matrix that is not positive definite gives NaN."""
    return tf.linalg.cholesky_solve(tf.linalg.cholesky(matrices), vectors[..., None])[..., 0]
