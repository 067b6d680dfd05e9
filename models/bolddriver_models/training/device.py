"""Starting TensorFlow quietly, on the best device at hand."""

import importlib
import logging
import os
from pathlib import Path


def prepare(threads: int | None = None, programs: Path | None = None) -> str:
    """Gives `cpu`, or `gpu` and the card's name. Call it once, after any fork and before Keras loads.

    Compiled programs are kept in the folder `programs`.
    """
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow as tf

    from ..backend import kept_programs

    if programs:
        kept_programs.keep_in(programs, threads)
    tf.config.experimental.enable_tensor_float_32_execution(False)
    if threads:
        tf.config.threading.set_intra_op_parallelism_threads(threads)
    gpus = tf.config.list_physical_devices("GPU")[:1]
    tf.config.set_visible_devices(gpus, "GPU")
    for gpu in gpus:
        tf.config.experimental.set_memory_growth(gpu, True)
    importlib.import_module(".trainer", __package__)  # So that the first job does not wait for it.
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    # A level would not last: libraries set absl's as they go.
    logging.getLogger("absl").addFilter(lambda record: record.levelno >= logging.ERROR)
    return f"gpu ({tf.config.experimental.get_device_details(gpus[0])['device_name']})" if gpus else "cpu"
