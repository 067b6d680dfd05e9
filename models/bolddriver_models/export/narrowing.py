"""Keras' `predict` rounds arrays to float32 before a model sees them. Here that fails where it would matter.

Most inputs need none of this, since the model rounds them itself (see `data/numbers.py`).
"""

from collections.abc import Sequence

import keras
from keras import ops

from ..data.encoding import Encoding
from ..data.numbers import through_float32
from .metadata import KERAS_PREDICT


def float64_check(encoding: Encoding, name: str) -> keras.Model:
    """Takes a prediction and the inputs that are numbers, and gives the prediction back.

    It fails if `predict` calls it with a batch in which no number has more digits than float32 holds.
    """
    codes = [code for code in encoding.inputs if code.numbers]
    prediction = keras.Input((len(encoding.target.guess),), dtype="float64")
    inputs = [keras.Input(code.shape or (1,), dtype="float64") for code in codes]
    fine = {code.name: each for code, each in zip(codes, inputs, strict=True) if code.needs_float64}

    numbers = _flat(inputs)
    has_digits = ops.any(ops.abs(numbers - through_float32(numbers)) > 0)
    matters = ops.any(ops.abs(_flat([*fine.values()])) > 0)
    is_suspect = ops.cast(ops.logical_and(matters, ops.logical_not(has_digits)), "float32")

    # A direct call rounds nothing, and must never fail. There alone is a layer of augmentation at work.
    pixel = ops.reshape(is_suspect, (1, 1, 1, 1))
    inverted_if_direct = keras.layers.RandomInvert((1.0, 1.0), value_range=(0, 1))(pixel)
    fails = ops.reshape(ops.cast(pixel * inverted_if_direct, "int64"), (1,))

    # A strict lookup is the one stock layer that fails with words of our choice.
    verdicts = ["exact", f"{min(fine)} needs float64, and seems rounded to float32. Call {KERAS_PREDICT}"]
    verdict = keras.layers.StringLookup(vocabulary=verdicts, invert=True, num_oov_indices=0)(fails)
    zero = keras.layers.StringLookup(vocabulary=verdicts[:1], num_oov_indices=0)(verdict)
    return keras.Model([prediction, *inputs], prediction + ops.cast(zero, "float64"), name=name)


def _flat(tensors: Sequence[keras.KerasTensor]) -> keras.KerasTensor:
    return ops.concatenate([ops.reshape(each, (-1,)) for each in tensors])
