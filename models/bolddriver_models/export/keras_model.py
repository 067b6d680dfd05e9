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
from .characters import Alphabet, split_in_keras
from .narrowing import float64_check
from .spellings import Spellings
from .statistics import StatisticsReader


def numeric_model(networks: FittedNetworks, variables: list[dict[str, NDArray[Any]]]) -> keras.Model:
    """Everything after the strings: each comes as its position, and any statistics come last."""
    encoding = networks.encoding
    inputs = [
        keras.Input(
            code.shape or (1,), dtype="int64" if code.category else code.dtype, name=input_name(place)
        )
        for place, code in enumerate(encoding.inputs)
    ]
    if encoding.statistics:
        inputs.append(keras.Input((encoding.statistic_count,), dtype="float64", name=input_name(len(inputs))))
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


def whole_model(
    encoding: Encoding, numeric: keras.Model, spellings: Spellings | None, reader: StatisticsReader | None
) -> keras.Model:
    """All its operations are in inner models, since their own names could be those of columns."""
    inputs = {
        entry.name: keras.Input(entry.shape or (1,), dtype=entry.dtype, name=entry.name)
        for entry in encoding.inputs
    }
    values = list(inputs.values())
    if spellings:
        model = _strings_model(spellings, reader, unique("strings", inputs))
        read = keras.tree.flatten(model([values[place] for place in spellings.places]))
        for place in spellings.places:
            values[place] = read.pop(0)
        values += read
    outputs = keras.tree.flatten(numeric(values))
    if any(code.needs_float64 for code in encoding.inputs):
        numbers = [inputs[code.name] for code in encoding.inputs if code.numbers]
        outputs[0] = float64_check(encoding, unique("float64_check", inputs))([outputs[0], *numbers])
    return keras.Model(inputs, outputs if len(outputs) > 1 else outputs[0], name="model")


def _strings_model(spellings: Spellings, reader: StatisticsReader | None, name: str) -> keras.Model:
    """Gives each string's position, and then any statistics."""
    strings = {place: keras.Input((1,), dtype="string") for place in spellings.places}

    def codes(places: list[int], alphabet: Alphabet) -> keras.KerasTensor:
        cells = ops.concatenate([strings[place] for place in places], axis=1)
        return split_in_keras(alphabet, ops.reshape(cells, (-1, 1)))

    positions = spellings.positions(codes(spellings.places, spellings.alphabet))
    outputs = [*ops.split(positions, len(strings), axis=1)]
    if reader:
        text = [codes(reader.places, reader.alphabet)] if reader.alphabet else []
        outputs.append(reader.model([positions, *text]))
    return keras.Model([*strings.values()], outputs, name=name)


def _std(posterior: Posterior, last_input: keras.KerasTensor) -> keras.KerasTensor:
    root = keras.layers.Dense(len(posterior.root), use_bias=False, dtype="float64", name="posterior")
    projected = root(ops.cast(ops.pad(last_input, [[0, 0], [0, 1]], constant_values=1.0), "float64"))
    root.set_weights([posterior.root])
    return ops.sqrt(ops.sum(projected * projected, axis=1, keepdims=True) + np.array([posterior.noise]))
