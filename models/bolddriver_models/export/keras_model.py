"""The model that people download: stock layers only, from raw columns to predictions."""

from dataclasses import replace
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from ..encoding.description import Encoding
from ..encoding.layers import decode, encode
from ..encoding.names import unique
from ..networks.architecture import variable_names
from ..plans import Trainee
from ..plans.plan import Posterior
from ..results import Input
from ..spec.networks import Output


def input_dtype(entry: Input) -> str:
    return "string" if entry.type == "category" else "float64"


def output_names(encoding: Encoding) -> list[str]:
    """Only a Bayesian regression has the second."""
    taken = [entry.name for entry in encoding.inputs]
    return [unique(name, taken) for name in ("probabilities" if encoding.target.classes else "value", "std")]


def numeric_model(
    encoding: Encoding, output: Output, trainee: Trainee, members: list[dict[str, NDArray[Any]]]
) -> keras.Model:
    """Everything after the vocabularies: each category comes as its place in one."""
    inputs = [
        keras.Input(
            entry.shape or (1,),
            dtype="int64" if entry.type == "category" else "float64",
            name=f"input_{place}",
        )
        for place, entry in enumerate(encoding.inputs)
    ]
    features, predictions = encode(encoding, inputs), []
    for place, variables in enumerate(members):
        network = replace(trainee.architecture, dtype="float32").build(f"network_{place}")
        network.set_weights([variables[name] for name in variable_names(network)])
        logits, last_input = network(features)
        predictions.append(decode(encoding.target, output, logits))
    outputs = [ops.mean(ops.stack(predictions), axis=0) if len(predictions) > 1 else predictions[0]]
    if trainee.posterior:
        outputs.append(_std(trainee.posterior, last_input) * np.array(encoding.target.spread))
    return keras.Model(inputs, outputs, name=unique("numeric", [entry.name for entry in encoding.inputs]))


def with_lookups(encoding: Encoding, numeric: keras.Model) -> keras.Model:
    inputs = {
        entry.name: keras.Input(entry.shape or (1,), dtype=input_dtype(entry), name=entry.name)
        for entry in encoding.inputs
    }
    values = list(inputs.values())
    for code in encoding.categories:
        values[code.input] = keras.layers.StringLookup(
            vocabulary=list(code.ranks),
            oov_token=unique("[UNK]", code.ranks),
            name=unique(f"lookup_{code.input}", inputs),
        )(values[code.input])
    outputs = keras.tree.flatten(numeric(values))
    return keras.Model(inputs, outputs if len(outputs) > 1 else outputs[0], name="model")


def _std(posterior: Posterior, last_input: keras.KerasTensor) -> keras.KerasTensor:
    root = keras.layers.Dense(len(posterior.root), use_bias=False, dtype="float64", name="posterior")
    projected = root(ops.cast(ops.pad(last_input, [[0, 0], [0, 1]], constant_values=1.0), "float64"))
    root.set_weights([posterior.root])
    return ops.sqrt(ops.sum(projected * projected, axis=1, keepdims=True) + np.array([posterior.noise]))
