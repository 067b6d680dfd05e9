"""XLA's compiled programs on disk, for the workers that come after and beside this one.

XLA writes each file whole and finds it again by a digest of the program, so neither another worker nor a
change to the code can get a wrong one. It does not tell versions and processors apart, and never deletes.
"""

import errno
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from itertools import chain
from pathlib import Path
from typing import TypeVar

import psutil
import tensorflow as tf

T = TypeVar("T")

MOST_BYTES = 256 * 2**20

_root: Path | None = None


def keep_in(root: Path, threads: int | None) -> None:
    """Call it before TensorFlow looks for devices. A GPU's programs are not kept."""
    global _root
    _root = root
    folder = root / _setup_digest(threads)
    if '"' in str(folder):
        return  # The flag has no way to spell it.
    flags = os.getenv("TF_XLA_FLAGS", "")
    os.environ["TF_XLA_FLAGS"] = (
        f'--tf_xla_persistent_cache_directory="{folder}" --tf_xla_persistent_cache_device_types=CPU {flags}'
    )


def prune() -> None:
    """Keeps the newest files."""
    room = MOST_BYTES
    with suppress(FileNotFoundError):  # Another worker is at it.
        for file in sorted(_root.glob("*/*") if _root else (), key=os.path.getmtime, reverse=True):
            room -= file.stat().st_size
            if room < 0:
                file.unlink()


def named_by_content(graph: tf.compat.v1.GraphDef) -> tf.compat.v1.GraphDef:
    """TensorFlow numbers functions as they come, and XLA would not know a program again by other numbers."""
    graph.ClearField("debug_info")
    graph.library.function.sort(key=lambda each: int(each.signature.name.rpartition("_")[2]))
    for function in graph.library.function:
        for argument in function.signature.input_arg:
            argument.name = re.sub(r".*___(redundant_placeholder)", r"\1", argument.name)
    _rename_functions(graph, "function")
    digest = blake2b(graph.SerializeToString(deterministic=True), digest_size=16).hexdigest()
    _rename_functions(graph, f"function_{digest}")
    return graph


def _rename_functions(graph: tf.compat.v1.GraphDef, stem: str) -> None:
    functions = graph.library.function
    names = {each.signature.name: f"{stem}_{place}" for place, each in enumerate(functions)}
    for each in functions:
        each.signature.name = names[each.signature.name]
    for node in chain(graph.node, *(each.node_def for each in functions)):
        for attribute in node.attr.values():
            if attribute.HasField("func"):
                attribute.func.name = names[attribute.func.name]


def despite_the_disk(call: Callable[[], T]) -> T:
    """XLA fails a call whose program it cannot write. Then all files go, and the call has another try."""
    try:
        return call()
    except tf.errors.OpError:
        if _root is None:
            raise
        shutil.rmtree(_root, ignore_errors=True)
    try:
        return call()
    except tf.errors.OpError as failure:
        if os.strerror(errno.ENOSPC) in failure.message:
            raise OSError(errno.ENOSPC, failure.message) from failure
        raise


def _setup_digest(threads: int | None) -> str:
    """Of all that shapes the machine code, besides the program.

    The time of booting stands for the processor. It also leaves behind any file that a power cut has damaged.
    """
    flags = [flag for flag in os.getenv("XLA_FLAGS", "").split() if not flag.startswith("--xla_dump")]
    setup = tf.__version__, psutil.boot_time(), threads or os.cpu_count(), flags
    return blake2b(repr(setup).encode(), digest_size=8).hexdigest()
