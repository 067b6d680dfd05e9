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


def output_names(encoding: Encoding) -> list[str]:
    """Only a Bayesian regression has the second."""
    taken = [entry.name for entry in encoding.inputs]
    return [unique(name, taken) for name in ("probabilities" if encoding.target.classes else "value", "std")]


def numeric_model(networks: FittedNetworks, variables: list[dict[str, NDArray[Any]]]) -> keras.Model:
    """Everything after the vocabularies: each category comes as its place in one."""
    encoding = networks.encoding
    inputs = [
        keras.Input(code.shape or (1,), dtype="int64" if code.category else code.dtype, name=f"input_{place}")
        for place, code in enumerate(encoding.inputs)
    ]
    features = encoding.encode(inputs)
    predictions = []
    for place, values in enumerate(variables):
        network = build_model(replace(networks.architecture, dtype="float32"), f"network_{place}")
        network.set_weights([values[name] for name in variable_names(network)])
        logits, last_input = network(features)
        predictions.append(encoding.target.decode(logits, networks.loss.activation))
    outputs = [ops.mean(ops.stack(predictions), axis=0) if len(predictions) > 1 else predictions[0]]
    if networks.posterior:
        outputs.append(_std(networks.posterior, last_input) * np.array(encoding.target.spread))
    return keras.Model(inputs, outputs, name=unique("numeric", [entry.name for entry in encoding.inputs]))


def with_lookups(encoding: Encoding, numeric: keras.Model) -> keras.Model:
    inputs = {
        entry.name: keras.Input(entry.shape or (1,), dtype=entry.dtype, name=entry.name)
        for entry in encoding.inputs
    }
    values = list(inputs.values())
    for place, code in encoding.categories.items():
        values[place] = keras.layers.StringLookup(
            vocabulary=list(code.ranks),
            oov_token=unique("[UNK]", code.ranks),
            name=unique(f"lookup_{place}", inputs),
        )(values[place])
    outputs = keras.tree.flatten(numeric(values))
    return keras.Model(inputs, outputs if len(outputs) > 1 else outputs[0], name="model")


def _std(posterior: Posterior, last_input: keras.KerasTensor) -> keras.KerasTensor:
    root = keras.layers.Dense(len(posterior.root), use_bias=False, dtype="float64", name="posterior")
    projected = root(ops.cast(ops.pad(last_input, [[0, 0], [0, 1]], constant_values=1.0), "float64"))
    root.set_weights([posterior.root])
    return ops.sqrt(ops.sum(projected * projected, axis=1, keepdims=True) + np.array([posterior.noise]))
