from pathlib import Path

import keras
import tensorflow as tf


def write_saved_model(model: keras.Model, folder: Path) -> None:
    signature = {name: tf.TensorSpec(each.shape, each.dtype, name) for name, each in model.input.items()}
    model.export(str(folder), "tf_saved_model", verbose=False, input_signature=[signature])
