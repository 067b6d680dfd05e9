"""The backend on TensorFlow. `on_jax.py` has the same names, and the docstrings here hold for both."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from contextvars import ContextVar, copy_context
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf

from . import kept_programs
from .graph_names import named_by_content

T = TypeVar("T")

# Otherwise a session takes the threads of whatever ran first.
os.environ["TF_OVERRIDE_GLOBAL_THREADPOOL"] = "1"

_is_interpreted = ContextVar("is_interpreted", default=False)
_device = "/CPU:0"
_device_scope = ExitStack()


def start(threads: int | None, programs: Path | None) -> None:
    """Set the library up, before anything is computed. Compiled programs are kept under `programs`."""
    folder = programs and kept_programs.keep_in(programs, (tf.__version__, threads or os.cpu_count()))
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
    """Copy an array to the device now. TensorFlow would otherwise wait for its first use."""
    try:
        return tf.identity(array)
    except tf.errors.InternalError as failure:  # This is how it reports a copy that has no room.
        raise MemoryError(failure.message) from failure


def jit(function: Callable[..., T]) -> Callable[..., T]:
    """Compile a function of trees of tensors with XLA, once for each device and set of shapes.

    This is `tf.function(jit_compile=True)`, with a detour through `named_by_content` so that a program which
    another process has compiled is found on disk.
    """
    traced = tf.function(function, jit_compile=True, autograph=False)
    programs: dict[str, tuple[Callable[..., list[Any]], T]] = {}

    def program(arguments: Any, specs: list[tf.TensorSpec]) -> tuple[Callable[..., list[Any]], T]:
        graph = tf.Graph()
        inputs, outputs = _trace(graph, traced, arguments, specs)
        definition = named_by_content(graph.as_graph_def())
        input_names, output_names = (
            [each.name for each in tf.nest.flatten(end)] for end in (inputs, outputs)
        )

        def imported(*leaves: Any) -> list[Any]:
            return tf.import_graph_def(definition, dict(zip(input_names, leaves, strict=True)), output_names)

        structure = tf.nest.map_structure(lambda _: None, outputs)
        return tf.compat.v1.wrap_function(imported, specs), structure

    def call(*arguments: Any) -> T:
        leaves = [tf.convert_to_tensor(each) for each in tf.nest.flatten(arguments)]
        specs = [tf.TensorSpec(each.shape, each.dtype) for each in leaves]
        if (key := _signature(arguments, specs)) not in programs:
            programs[key] = program(arguments, specs)
        compiled, structure = programs[key]
        with tf.device(_device):  # The scope of `use_gpu` does not reach other threads.
            return tf.nest.pack_sequence_as(structure, kept_programs.guarded(lambda: compiled(*leaves)))

    return call


def interpret(
    function: Callable[..., T], shapes: Callable[..., Sequence[tuple[int | None, ...]]]
) -> Callable[..., T]:
    """Trace a function once for many shapes, and run its graph on the CPU without compiling it.

    `shapes` is called with the arguments, and gives the shape of each of their leaves, with None for a length
    that may vary. The results are NumPy arrays.
    """
    session = _session()
    traces: dict[str, tuple[list[Any], T]] = {}

    def trace(arguments: Any, specs: list[tf.TensorSpec]) -> tuple[list[Any], T]:
        _is_interpreted.set(True)
        return _trace(session.graph, function, arguments, specs)

    def call(*arguments: Any) -> T:
        leaves = [np.asarray(memoryview(each)) for each in tf.nest.flatten(arguments)]
        specs = [*map(tf.TensorSpec, shapes(*arguments), (each.dtype for each in leaves))]
        if (key := _signature(arguments, specs)) not in traces:
            traces[key] = copy_context().run(trace, arguments, specs)
        inputs, outputs = traces[key]
        feed = dict(zip(inputs, leaves, strict=True))
        return kept_programs.guarded(lambda: session.run(outputs, feed))

    return call


def _signature(arguments: Any, specs: list[tf.TensorSpec]) -> str:
    return repr((_device, tf.nest.pack_sequence_as(arguments, specs)))


def _trace(
    graph: tf.Graph, function: Callable[..., T], arguments: Any, specs: list[tf.TensorSpec]
) -> tuple[list[Any], T]:
    """Add the function to the graph, and give its inputs and outputs there."""
    with graph.as_default():
        inputs = [tf.compat.v1.placeholder(spec.dtype, spec.shape) for spec in specs]
        return inputs, function(*tf.nest.pack_sequence_as(arguments, inputs))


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
    return tf.while_loop(condition, lambda carry: [body(carry)], [carry])[0]


def cond(predicate: Any, then: Callable[[T], T], operand: T) -> T:
    """Give `then(operand)` if the predicate holds, and otherwise the operand as it is."""
    return tf.cond(predicate, lambda: then(operand), lambda: operand)


def cholesky_solve(matrices: Any, vectors: Any) -> Any:
    """Solve one linear system for each network. A matrix that is not positive definite gives NaN."""
    return tf.linalg.cholesky_solve(tf.linalg.cholesky(matrices), vectors[..., None])[..., 0]
