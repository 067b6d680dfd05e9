"""The backend on JAX. The functions of the same names in `on_tensorflow.py` say what each one does."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import jax
import keras

from . import kept_programs

T = TypeVar("T")


def start(threads: int | None, programs: Path | None) -> None:
    # Otherwise JAX takes three quarters of the card's memory at once.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if threads:
        os.environ["PJRT_NPROC"] = str(threads)
    # Keras' own switch for float64 is not enough: without this one, `argmax` fails on such values.
    jax.config.update("jax_enable_x64", True)
    # The default on a GPU is TF32, which rounds the factors to about three decimal digits.
    jax.config.update("jax_default_matmul_precision", "float32")
    if folder := programs and kept_programs.keep_in(programs, (jax.__version__, threads or os.cpu_count())):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        # JAX also compiles each operation outside a program, and a job has about a hundred of those.
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        # XLA's own caches change their files in place, which a checksum would take for damage.
        jax.config.update("jax_persistent_cache_enable_xla_caches", "none")


def gpu_name() -> str | None:
    return jax.devices()[0].device_kind if jax.default_backend() == "gpu" else None


def use_gpu(wanted: bool) -> None:
    jax.config.update("jax_default_device", "gpu" if wanted else "cpu")


def uses_gpu() -> bool:
    return jax.config.values["jax_default_device"] == "gpu"


def is_out_of_memory(error: BaseException) -> bool:
    """JAX has no class of error for it, so the status at the start of the message tells."""
    return isinstance(error, MemoryError) or str(error).startswith("RESOURCE_EXHAUSTED")


def has_spare_core() -> bool:
    return False


def can_interpret() -> bool:
    """JAX can trace a function only for known shapes."""
    return False


def place(array: Any) -> Any:
    return keras.ops.convert_to_tensor(array, array.dtype.name).block_until_ready()


def jit(function: Callable[..., T], key: str = "") -> Callable[..., T]:
    compiled = jax.jit(function)
    # JAX returns before it has computed. Waiting makes an error, such as a lack of memory, come from this
    # call.
    return lambda *arguments: kept_programs.guarded(lambda: jax.block_until_ready(compiled(*arguments)))


def interpret(function: Callable[..., T], shapes: Any, key: str) -> Callable[..., T]:
    return function


def fused(function: Callable[..., T]) -> Callable[..., T]:
    return function


def grad(function: Callable[[Any], Any], at: Any) -> tuple[Any, Any]:
    value, pull_back = jax.vjp(function, at)
    return value, pull_back(jax.numpy.ones_like(value))[0]


def split(rows: Any, sizes: Sequence[Any]) -> list[Any]:
    return list(jax.lax.split(rows, sizes, axis=1))


def take(values: Any, places: Any, axis: int = 0) -> Any:
    return jax.numpy.take(values, places, axis=axis, mode="clip")


def while_loop(condition: Callable[[T], Any], body: Callable[[T], T], carry: T) -> T:
    return jax.lax.while_loop(condition, body, carry)


def cond(predicate: Any, then: Callable[[T], T], operand: T) -> T:
    return jax.lax.cond(predicate, then, lambda operand: operand, operand)


def cholesky_solve(matrices: Any, vectors: Any) -> Any:
    factors = jax.numpy.linalg.cholesky(matrices)
    return jax.scipy.linalg.cho_solve((factors, True), vectors[..., None])[..., 0]
