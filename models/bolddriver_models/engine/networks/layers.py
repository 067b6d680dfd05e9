"""The Keras model that has an architecture."""

import keras
from keras import ops

from ...model.architecture import Architecture


def build_model(architecture: Architecture, name: str = "network", *, masked: bool = False) -> keras.Model:
    """From features to logits and to what the last layer sees. `masked` adds dropout masks as inputs."""
    dtype = architecture.dtype

    def dense(layer: int, units: int, activation: str) -> keras.Layer:
        return keras.layers.Dense(
            units, activation, kernel_initializer="zeros", dtype=dtype, name=f"dense_{layer}"
        )

    features = keras.Input((architecture.features,), dtype=dtype, name="features")
    masks = [keras.Input((units,), dtype=dtype) for units in architecture.hidden if masked]
    signal = _embed(architecture, features) if architecture.embedded else features
    for layer, units in enumerate(architecture.hidden):
        hidden = dense(layer, units, architecture.activation)(signal)
        hidden = hidden * masks[layer] if masked else hidden
        signal = ops.concatenate([signal, hidden], axis=1) if architecture.shortcuts else hidden
    logits = dense(len(architecture.hidden), architecture.outputs, "linear")(signal)
    return keras.Model([features, *masks], [logits, signal], name=name)


def variable_names(model: keras.Model) -> list[str]:
    """The keys in `Architecture.shapes` of the model's variables, in Keras' order."""
    return [f"{each.name}_{layer.name.split('_')[1]}" for layer in model.layers for each in layer.weights]


def _embed(architecture: Architecture, features: keras.KerasTensor) -> keras.KerasTensor:
    size = architecture.constants.embedding_size
    table = keras.layers.Embedding(
        architecture.vectors, size, "zeros", dtype=architecture.dtype, name="table_0"
    )
    plain, rows = ops.split(features, [architecture.features - architecture.embedded], axis=1)
    vectors = ops.reshape(table(ops.cast(rows, "int32")), (-1, architecture.embedded * size))
    return ops.concatenate([plain, vectors], axis=1)
