"""Shapley values by permutation sampling: what each input column adds to one prediction.

A prediction is explained against the *background*, a small weighted sample of the training rows. A *walk*
starts at a background row, and replaces its cells with the explained row's, one at a time in some order:

    background row   (a,  b,  c )   predicts 10
    take over b      (a,  B,  c )   predicts 13   b is credited with +3
    take over a      (A,  B,  c )   predicts 12   a is credited with −1
    take over c      (A,  B,  C )   predicts 17   c is credited with +5

So the credits of every walk add up to the prediction less the background row's. A column's contribution is
its mean credit over walks from every background row, weighted as those rows are. The orders are random, but
the same for every request. Each order is also walked backwards from the same row, which makes the mean
exact unless three or more columns act together.

A *step* is one line of the picture, and costs one prediction. So a walk has one more step than there are
input columns.
"""

import numpy as np

from bolddriver_tables.table import Table

from ..core.arrays import Predicted
from ..network.predicted import PredictedRows
from .background import MOST_BACKGROUND_ROWS, Background
from .explanation import Explanation
from .mixing import Fed, mix
from .predictor import Predictor

AFFORDABLE_STEPS = 4096
"""Each background row gets one order, whatever that costs, and more as long as the steps stay within this."""
STEPS_AT_ONCE = 1024
"""To bound the memory, one run of the graph predicts at most so many steps, or else a single walk."""
NEGLIGIBLE_CONTRIBUTION = 1e-9
"""A contribution below this share of the prediction's size is a rounding error, and is given as 0."""


def count_steps(inputs: int, rows: int = MOST_BACKGROUND_ROWS) -> int:
    """Count the predictions that one explanation takes, with a background of so many rows."""
    one_order = 2 * rows * (inputs + 1)  # Each row walks its order forwards and backwards.
    return one_order * max(1, AFFORDABLE_STEPS // one_order)


class Explainer:
    """Explains one model's predictions. It draws the walks once, so equal rows get equal explanations."""

    def __init__(self, predictor: Predictor, background: Background) -> None:
        self._predictor = predictor
        self._encoding = predictor.encoding
        self._background = background
        inputs = len(predictor.columns)
        rows = len(background.weights)
        walks = count_steps(inputs, rows) // (inputs + 1)
        forwards = np.random.default_rng(0).random((walks // 2, inputs)).argsort(axis=1)
        self._turns = np.vstack([forwards, inputs - 1 - forwards])
        """For each walk and input, this is how many other cells are taken over before that input's."""
        self._starts = np.arange(walks) % rows
        """This is the index of the background row at which each walk starts."""
        self._weights = background.weights[self._starts] * rows / walks
        """A background row's weight is shared evenly among its walks."""
        self._walks_at_once = max(1, min(STEPS_AT_ONCE, predictor.rows_at_once) // (inputs + 1))

    def explain(self, row: Table, predicted: PredictedRows) -> Explanation:
        """Explain a table of one row, given what the model predicted for it."""
        cells = self._encoding.feed(row)
        # The background is stored as one matrix. This splits it into arrays like those of `cells`.
        background = self._background.shaped_like(cells)
        (value,) = _explained(predicted.values, predicted)
        base = np.zeros_like(value)
        contributions = np.zeros((len(self._encoding.inputs), len(value)))
        for first in range(0, len(self._weights), self._walks_at_once):
            walks = slice(first, first + self._walks_at_once)
            outputs, *_ = self._predictor.run(self._steps(walks, cells, background))
            # The axes are the walks (w), their steps or inputs (i), and the explained values (v).
            values = _explained(outputs, predicted).reshape(-1, len(contributions) + 1, len(value))
            credits = np.take_along_axis(np.diff(values, axis=1), self._turns[walks, :, None], axis=1)
            base += np.einsum("w,wv->v", self._weights[walks], values[:, 0])
            contributions += np.einsum("w,wiv->iv", self._weights[walks], credits)
        negligible = NEGLIGIBLE_CONTRIBUTION * np.maximum(np.abs(value), np.abs(base))
        contributions[np.abs(contributions) <= negligible] = 0
        # In float32, a row's prediction rounds differently alone and in a batch. The largest contribution
        # absorbs the difference, so that `base` and the contributions add up to the prediction. If all of
        # them are 0, they stay so.
        largest = np.abs(contributions).argmax(axis=0), np.arange(len(value))
        difference = value - base - contributions.sum(axis=0)
        contributions[largest] += np.where(contributions[largest], difference, 0)
        return Explanation(self._predictor.columns, base, contributions, self._predictor.value_names)

    def _steps(self, walks: slice, cells: Fed, background: Fed) -> Fed:
        """Make the rows along these walks, one walk after another, ready for the graph."""
        inputs = len(self._encoding.inputs)
        is_taken = (self._turns[walks, None, :] < np.arange(inputs + 1)[:, None]).reshape(-1, inputs)
        starts = np.repeat(self._starts[walks], inputs + 1)
        return mix(self._encoding, [each[starts] for each in background], cells, is_taken)


def _explained(values: Predicted, predicted: PredictedRows) -> Predicted:
    """Pick, from any rows' predictions, the figure that the explanation of the `predicted` row is about.

    For a classifier that is the probability of the class that was predicted for that row, or the expected
    value if the classes are a rating such as 1 to 5. For a regression it is all of its values.
    """
    target = predicted.target
    if target.is_rating:
        return target.expected_rating(values)[:, None]
    return values[:, predicted.chosen] if target.classes else values
