"""The model that people download: stock layers only, from raw columns to predictions."""

from dataclasses import replace
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from ..data.encoding import Encoding
from ..data.names import unique
from ..engine.networks.layers import build_model, variable_names
from ..evaluation.fitted import FittedNetworks, Posterior
from ..model.numeric_graph import input_name
from .characters import split_in_keras
from .narrowing import float64_check
from .spellings import Spellings


def numeric_model(networks: FittedNetworks, variables: list[dict[str, NDArray[Any]]]) -> keras.Model:
    """Everything after the spellings: each category comes as its position."""
    encoding = networks.encoding
    inputs = [
        keras.Input(
            code.shape or (1,), dtype="int64" if code.category else code.dtype, name=input_name(place)
        )
        for place, code in enumerate(encoding.inputs)
    ]
    features = encoding.encode(inputs)
    logits = []
    for place, values in enumerate(variables):
        network = build_model(replace(networks.architecture, dtype="float32"), f"network_{place}")
        network.set_weights([values[name] for name in variable_names(network)])
        own_logits, last_input = network(features)
        logits.append(own_logits)
    predictions = encoding.target.decode(ops.concatenate(logits), networks.loss.activation)
    outputs = [ops.mean(ops.reshape(predictions, (len(logits), -1, predictions.shape[1])), axis=0)]
    if networks.posterior:
        outputs.append(_std(networks.posterior, last_input) * np.array(encoding.target.spread))
    return keras.Model(inputs, outputs, name=unique("numeric", [entry.name for entry in encoding.inputs]))


def whole_model(encoding: Encoding, numeric: keras.Model, spellings: Spellings | None) -> keras.Model:
    """All its operations are in inner models, since their own names could be those of columns."""
    inputs = {
        entry.name: keras.Input(entry.shape or (1,), dtype=entry.dtype, name=entry.name)
        for entry in encoding.inputs
    }
    values = list(inputs.values())
    if spellings:
        positions = _spellings_model(spellings, unique("spellings", inputs))(
            [values[place] for place in spellings.places]
        )
        for place, column in zip(spellings.places, keras.tree.flatten(positions), strict=True):
            values[place] = column
    outputs = keras.tree.flatten(numeric(values))
    if any(code.needs_float64 for code in encoding.inputs):
        numbers = [inputs[code.name] for code in encoding.inputs if code.numbers]
        outputs[0] = float64_check(encoding, unique("float64_check", inputs))([outputs[0], *numbers])
    return keras.Model(inputs, outputs if len(outputs) > 1 else outputs[0], name="model")


def _spellings_model(spellings: Spellings, name: str) -> keras.Model:
    strings = [keras.Input((1,), dtype="string") for _ in spellings.places]
    cells = ops.reshape(ops.concatenate(strings, axis=1), (-1, 1))
    positions = spellings.positions(split_in_keras(spellings.alphabet, cells))
    return keras.Model(strings, ops.split(positions, len(strings), axis=1), name=name)


def _std(posterior: Posterior, last_input: keras.KerasTensor) -> keras.KerasTensor:
    root = keras.layers.Dense(len(posterior.root), use_bias=False, dtype="float64", name="posterior")
    projected = root(ops.cast(ops.pad(last_input, [[0, 0], [0, 1]], constant_values=1.0), "float64"))
    root.set_weights([posterior.root])
    return ops.sqrt(ops.sum(projected * projected, axis=1, keepdims=True) + np.array([posterior.noise]))
