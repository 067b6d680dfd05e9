"""Keras' `predict` rounds arrays to float32 before a model sees them. Here that fails where it would matter.

Most inputs need none of this, since the model rounds them itself (see `encoding/numbers.py`).
"""

from collections.abc import Mapping, Sequence

import keras
from keras import ops

from ..encoding.numbers import through_float32
from .metadata import KERAS_PREDICT


def float64_check(
    inputs: Sequence[keras.KerasTensor], fine: Mapping[str, keras.KerasTensor]
) -> keras.KerasTensor:
    """A zero to add to the prediction. `inputs` hold all numbers, and `fine` those that need float64.

    It fails if `predict` calls it with a batch in which no number has more digits than float32 holds.
    """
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
    return ops.cast(zero, "float64")


def _flat(tensors: Sequence[keras.KerasTensor]) -> keras.KerasTensor:
    return ops.concatenate([ops.reshape(each, (-1,)) for each in tensors])
