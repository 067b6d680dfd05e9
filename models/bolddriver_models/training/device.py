"""Starting TensorFlow quietly, on the best device at hand."""

import importlib
import logging
import os
from pathlib import Path
from typing import NamedTuple


class Device(NamedTuple):
    name: str
    """`cpu`, or `gpu` and the card's name."""
    advice: str | None


def prepare(threads: int | None = None) -> Device:
    """Call once in a process, after any fork and before anything imports Keras."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow as tf

    tf.config.experimental.enable_tensor_float_32_execution(False)
    if threads:
        tf.config.threading.set_intra_op_parallelism_threads(threads)
    gpus = tf.config.list_physical_devices("GPU")[:1]
    tf.config.set_visible_devices(gpus, "GPU")
    for gpu in gpus:
        tf.config.experimental.set_memory_growth(gpu, True)
    for module in (".trainer", ".files"):  # So that the first job does not wait for them.
        importlib.import_module(module, __package__)
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    # A level would not last: libraries set absl's as they go.
    logging.getLogger("absl").addFilter(lambda record: record.levelno >= logging.ERROR)
    if gpus:
        return Device(f"gpu ({tf.config.experimental.get_device_details(gpus[0])['device_name']})", None)
    return Device("cpu", gpu_advice(Path("/dev")))


def gpu_advice(devices: Path) -> str | None:
    """What to install, where a GPU is present and wanted but TensorFlow has not found it."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if hidden or not any(devices.glob("nvidia[0-9]*")):
        return None
    return (
        "This machine has an NVIDIA GPU that TensorFlow cannot use, so jobs train on the CPU. Install the "
        "`gpu` extra (`uv sync --extra gpu`, or `pip install '.[gpu]'`) and a current NVIDIA driver."
    )
