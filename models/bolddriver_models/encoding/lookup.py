"""A table of the targets that training has seen, by entity or by row, which is blended into predictions.

Validation keeps a customer's rows, and a row's copies, on one side of the split. So the networks learn only
what holds for new customers and new rows, and stop before they have learned any by heart. But a later row may
well be of a known customer, or a copy of a known row. For such a row the model predicts

    (sum of the n targets that were seen + prior_rows × the networks' prediction) / (n + prior_rows)

where a class counts as its one-hot code. Any other row gets the networks' prediction unchanged, so the
validation score is exactly that of the model on new rows. `evaluation/lookup.py` fills the table.

A row is recognised by a *key*, which is a hash of its entity's id or of all its inputs. The hash takes only
arithmetic that is exact, so the service and every download agree on it.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from ..core.tensors import Tensor, ops
from .numbers import LARGEST_INPUT, WORD_SPACING, through_float32
from .sorted_keys import PutTable, find_keys
from .statistics.arrays import StoredArray

PRIMES = (2**31 - 1, 2_097_143)
"""A key is made of two hashes, modulo these. Their product is below 2⁵³, so float64 holds a key exactly."""
MULTIPLIER = 3**39
"""Each value of a row is multiplied by another power of this. Any number far above the primes would do."""
LARGEST_WHOLE = 2.0**52
"""A value is scaled to a whole number within ± this. A gap counts as the next one above."""


class Lookup(BaseModel):
    """The fitted table, and how a row's key is made."""

    places: list[int]
    """The indices of the inputs that make the key."""
    scales: list[float]
    """For each value of those inputs, the power of two that makes it a whole number."""
    rounded: bool
    """Whether the values are first rounded to float32, as some runtimes do anyway. An id never is."""
    prior_rows: float
    """The networks' prediction counts as so many rows."""
    keys: Annotated[StoredArray, "keys"] = np.zeros(0, np.int64)
    """The keys that were seen, in rising order."""
    sums: Annotated[StoredArray, "keys counts+values"] = np.zeros((0, 1))
    """For each key, its counts of rows and then the sums of their targets."""
    counts: int = 1
    """How many counts a key has: one for all values, or one for each if several targets have gaps."""
    keeps_single_rows: bool = False
    """Whether it has keys that only one training row had. Such an entry tells that row's target."""

    @classmethod
    def keyed_by(
        cls, places: list[int], fed: Sequence[NDArray[Any]], prior_rows: float, *, rounded: bool
    ) -> Self:
        """Gives an empty table, with scales that suit these arrays of `Encoding.feed`."""
        sizes = np.abs(np.hstack([fed[place].reshape(len(fed[place]), -1) for place in places]))
        # Gaps, and the huge numbers that stand for words, have no say.
        largest = np.max(sizes, axis=0, where=sizes < WORD_SPACING / 2, initial=0)
        scales = np.ldexp(LARGEST_WHOLE, -np.frexp(np.maximum(largest, 1 / LARGEST_INPUT))[1])
        return cls(places=places, scales=scales.tolist(), rounded=rounded, prior_rows=prior_rows)

    @property
    def tables(self) -> dict[str, NDArray[Any]]:
        """Gives the large arrays by name, for a download to hold."""
        return {"lookup_keys": self.keys, "lookup_sums": self.sums}

    def keys_of(self, fed: Sequence[Tensor]) -> Annotated[Tensor, "rows 1"]:
        """Hashes each row, from a tensor for each array of `Encoding.feed`."""
        columns = [ops.reshape(fed[place], (-1, math.prod(fed[place].shape[1:]))) for place in self.places]
        values = ops.concatenate([ops.cast(each, "float64") for each in columns], axis=1)
        scaled = (through_float32(values) if self.rounded else values) * np.array(self.scales)
        for_gaps = np.full(len(self.scales), LARGEST_WHOLE + 1)
        bounded = ops.where(ops.isnan(values), for_gaps, ops.clip(scaled, -LARGEST_WHOLE, LARGEST_WHOLE))
        whole = ops.cast(bounded, "int64")
        first, second = (self._hash(whole, prime) for prime in PRIMES)
        return first * PRIMES[1] + second

    def blend(self, fed: Sequence[Tensor], predicted: Tensor, put_table: PutTable) -> Tensor:
        """Blends the table into the networks' predictions for the same rows, within a model's graph."""
        places = find_keys(self.keys, self.keys_of(fed), put_table, "lookup_keys")
        # An unseen key gets this extra last row, which leaves its prediction as it is.
        sums = np.vstack([self.sums, np.zeros(self.sums.shape[1])])
        terms = put_table(blending_terms(sums, self.counts, self.prior_rows), "lookup_terms")(places)
        return blended(predicted, ops.cast(ops.squeeze(terms, 1), "float64"), self.counts)

    def _hash(self, whole: Annotated[Tensor, "rows values"], prime: int) -> Annotated[Tensor, "rows 1"]:
        factors = np.array([pow(MULTIPLIER, place + 1, prime) for place in range(len(self.scales))], np.int64)
        return ops.sum(whole % prime * factors % prime, axis=1, keepdims=True) % prime


def blending_terms(
    sums: Annotated[NDArray[np.float64], "rows counts+values"], counts: int, prior_rows: float
) -> Annotated[NDArray[np.float64], "rows counts+values"]:
    """Turns counts and sums into the factors for the networks' prediction, and then what is added to it."""
    rows = sums[:, :counts] + prior_rows
    return np.hstack([prior_rows / rows, sums[:, counts:] / rows])


def blended(predicted: Tensor, terms: Annotated[Tensor, "rows counts+values"], counts: int) -> Tensor:
    """Applies `blending_terms` to the networks' predictions."""
    return predicted * terms[:, :counts] + terms[:, counts:]
