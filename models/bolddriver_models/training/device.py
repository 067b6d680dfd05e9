"""Starting the backend, and judging whether a job is worth a GPU.

A GPU has to compile a program for each job's shapes, and each step costs it a fixed time however few rows the
batch has. A small job is over on the CPU before the GPU has compiled. So a process that has a card still
trains on its CPU, unless the job asks for the GPU or is expected to finish sooner there.

This module loads without Keras, because `prepare` has to tell Keras which library to load.
"""

import importlib
import logging
import os
from pathlib import Path
from typing import Literal

import numpy as np

from ..core.tensors import backend, count_parts, ops
from ..encoding.columns import COLUMN_CODES
from ..network.architecture import Architecture
from ..recipes.context import Outline
from ..spec import Spec

OPERATIONS_FOR_A_WEIGHT = 6
"""For each row, a weight is multiplied and added once going forward and twice going back."""
CPU_OPERATIONS_PER_SECOND_AND_CORE = 50e9
"""About half of the peak that `benchmarks/epochs.py` measured, which only wide networks reach."""
# These two are guesses that lean towards the CPU. `benchmarks/gpu.py` shows whether they choose well.
GPU_SECONDS_TO_COMPILE = 15.0
GPU_SECONDS_FOR_A_STEP = 3e-4

_threads: int | None = None


def prepare(
    library: Literal["tensorflow", "jax"] = "tensorflow",
    *,
    threads: int | None = None,
    programs: Path | None = None,
    gpu: bool = False,
) -> str:
    """Start the backend quietly, and give `cpu`, or `gpu` and the card's name.

    Call it once, before Keras loads.

    Args:
        library: What Keras and the engine run on.
        threads: How many cores to compute on. The default is all.
        programs: The folder in which compiled programs are kept.
        gpu: Whether to use a card. It must then prove that it can compute, or this raises.
    """
    global _threads
    _threads = threads
    os.environ |= {"KERAS_BACKEND": library, "KERAS_X64_MODE": "explicit_x64"}
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if not gpu:
        os.environ |= {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
    elif os.getenv("JAX_PLATFORMS") in ("cuda", "gpu"):
        # JAX starts only the platforms that are listed, and small jobs need the CPU.
        os.environ["JAX_PLATFORMS"] += ",cpu"
    backend.start(threads, programs)
    importlib.import_module(".trainer", __package__)  # So that the first job does not wait for it.
    # A level would not last, since libraries set absl's as they go.
    logging.getLogger("absl").addFilter(lambda record: record.levelno >= logging.ERROR)
    if gpu:
        _prove_gpu()
    return f"gpu ({backend.gpu_name()})" if gpu else "cpu"


def is_faster_on_a_gpu(spec: Spec, table: Outline, models: int = 1) -> bool:
    """Tell whether this many models of the spec, side by side, are expected to train sooner on a GPU.

    Both times are rough: the arithmetic is taken to be all of the CPU's time, and to be free on a GPU.
    """
    inputs = [column for column in table.columns if column.name in spec.inputs]
    widths = [COLUMN_CODES[column.type].estimate(column, spec.network.coding) for column in inputs]
    network = Architecture(sum(width.features for width in widths), spec.network.hidden, outputs=1)
    weights = models * spec.network_count * network.size
    rows = round(table.rows * spec.subset)
    epochs = spec.round_lengths[0]
    operations = OPERATIONS_FOR_A_WEIGHT * weights * rows * epochs
    steps = epochs * (1 if spec.batch_size == "full" else count_parts(rows, spec.batch_size))
    cores = _threads or os.cpu_count() or 1
    on_the_cpu = operations / (CPU_OPERATIONS_PER_SECOND_AND_CORE * cores)
    saved = on_the_cpu - steps * GPU_SECONDS_FOR_A_STEP
    if spec.time_budget and spec.time_budget < on_the_cpu:
        # The budget cuts the job short, so only the steps that fit in it can repay the compiling.
        saved *= spec.time_budget / on_the_cpu
    return saved > GPU_SECONDS_TO_COMPILE


def _prove_gpu() -> None:
    """Raise unless the card gets a small product right, both eagerly and as a compiled program.

    A card can be listed and still lack kernels, a compiler or a library. This also loads them all for the
    first job.
    """
    if not backend.gpu_name():
        raise RuntimeError("The backend finds no GPU.")
    backend.use_gpu(True)
    matrix = np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)

    def formula(values: object) -> object:
        # XLA takes the exponential and the logarithm from CUDA's `libdevice`, which is often missing.
        return ops.log(1 + ops.exp(ops.matmul(values, values) / 8))

    for way in (formula, backend.jit(formula)):
        result = ops.convert_to_numpy(way(backend.place(matrix)))
        if not np.allclose(result, np.logaddexp(0, matrix @ matrix / 8), atol=1e-4):
            raise RuntimeError("The GPU gives a wrong matrix product.")
