"""Keras' `predict` rounds arrays to float32 before a model sees them. Here that fails where it would matter.

Most inputs need none of this, since the model rounds them itself (see `data/numbers.py`).
"""

from collections.abc import Container, Sequence

import keras
from keras import ops

from ..data.encoding import Encoding
from ..data.names import unique
from ..data.numbers import through_float32
from .metadata import KERAS_PREDICT


def refusing_float32(
    encoding: Encoding, inputs: Sequence[keras.KerasTensor], output: keras.KerasTensor, taken: Container[str]
) -> keras.KerasTensor:
    """`output`, unless `predict` gives a batch in which no number has more digits than float32 holds."""
    given = list(zip(encoding.inputs, inputs, strict=True))
    fine = [each for code, each in given if code.needs_float64]
    if not fine:
        return output
    numbers = _flat([each for code, each in given if code.numbers])
    has_digits = ops.any(ops.abs(numbers - through_float32(numbers)) > 0)
    matters = ops.any(ops.abs(_flat(fine)) > 0)
    is_suspect = ops.reshape(
        ops.cast(ops.logical_and(matters, ops.logical_not(has_digits)), "float32"), (1,) * 4
    )

    # A direct call rounds nothing, and must never fail. Only there is a layer of augmentation at work.
    invert = keras.layers.RandomInvert((1.0, 1.0), value_range=(0, 1), name=unique("unless_direct", taken))
    fails = ops.reshape(ops.cast(is_suspect * invert(is_suspect), "int64"), (1,))

    # A strict lookup is the one stock layer that fails with words of our choice.
    name = next(code.name for code in encoding.inputs if code.needs_float64)
    verdicts = ["exact", f"{name} needs float64, and seems to be rounded to float32. Call {KERAS_PREDICT}"]
    tell = keras.layers.StringLookup(
        vocabulary=verdicts, invert=True, num_oov_indices=0, name=unique("verdict", taken)
    )
    check = keras.layers.StringLookup(vocabulary=verdicts[:1], num_oov_indices=0, name=unique("check", taken))
    return output + ops.cast(check(tell(fails)), "float64")


def _flat(tensors: Sequence[keras.KerasTensor]) -> keras.KerasTensor:
    return ops.concatenate([ops.reshape(each, (-1,)) for each in tensors])
