"""Shapley values by permutation sampling: what each input column adds to one prediction.

A prediction is explained against the *background*, a small weighted sample of the training rows. A *walk*
starts at a background row, and replaces its cells with the explained row's, one at a time in some order:

    background row   (a,  b,  c )   predicts 10
    take over b      (a,  B,  c )   predicts 13   b is credited with +3
    take over a      (A,  B,  c )   predicts 12   a is credited with −1
    take over c      (A,  B,  C )   predicts 17   c is credited with +5

So the credits of every walk add up to the prediction less the background row's. A column's contribution is
its mean credit over walks from every background row. The orders are random, but the same for every request.
Each order is also walked backwards, which makes the mean exact unless three or more columns act together.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Table

from ..core.arrays import Predicted
from ..network.predicted import PredictedRows
from .background import MOST_BACKGROUND_ROWS, Background
from .explanation import Explanation
from .predictor import Predictor

Fed = list[NDArray[Any]]
"""The arrays that a model's graph takes, as `Encoding.feed` gives them."""

FEWEST_WALKED_STEPS = 4096
"""An explanation may always take about so many predictions, so with few inputs it gets more orders."""
STEPS_AT_ONCE = 1024
"""At most so many steps are predicted in one run of the graph, to bound the memory."""
NEGLIGIBLE_CONTRIBUTION = 1e-9
"""A contribution below this share of the prediction's size is a rounding error, and is given as 0."""


def count_steps(inputs: int, rows: int = MOST_BACKGROUND_ROWS) -> int:
    """Count the predictions that one explanation takes, with a background of so many rows."""
    one_order = 2 * rows * (inputs + 1)
    return one_order * max(1, FEWEST_WALKED_STEPS // one_order)


class _Walks(NamedTuple):
    starts: Annotated[NDArray[np.intp], "walks"]
    """This is the index of the background row at which each walk starts."""
    turns: Annotated[NDArray[np.intp], "walks inputs"]
    """This is the step, from 0, at which each walk takes over each input's cell."""


class Explainer:
    """Explains one model's predictions. It draws the walks once, so that equal rows get equal
    explanations."""

    def __init__(self, predictor: Predictor, background: Background) -> None:
        self._predictor = predictor
        self._encoding = predictor.encoding
        self._background = background
        inputs = len(predictor.columns)
        rows = len(background.weights)
        count = count_steps(inputs, rows) // (inputs + 1)
        turns = np.random.default_rng(0).random((count // 2, inputs)).argsort(axis=1)
        self._walks = _Walks(np.arange(count) % rows, np.vstack([turns, inputs - 1 - turns]))
        self._weights = background.weights[self._walks.starts] * rows / count
        self._walks_at_once = max(1, min(STEPS_AT_ONCE, predictor.rows_at_once) // (inputs + 1))

    def explain(self, row: Table, predicted: PredictedRows) -> Explanation:
        """Explain a table of one row, given what the model predicted for it."""
        cells = self._encoding.feed(row)
        background = self._background.shaped_like(cells)
        (value,) = _explained(predicted.values, predicted)
        base = np.zeros_like(value)
        contributions = np.zeros((len(self._encoding.inputs), len(value)))
        for first in range(0, len(self._weights), self._walks_at_once):
            part = slice(first, first + self._walks_at_once)
            walks = _Walks(*(each[part] for each in self._walks))
            outputs, *_ = self._predictor.run(self._steps(walks, cells, background))
            values = _explained(outputs, predicted).reshape(len(walks.starts), -1, len(value))
            credits = np.take_along_axis(np.diff(values, axis=1), walks.turns[:, :, None], axis=1)
            base += np.einsum("w,wv->v", self._weights[part], values[:, 0])
            contributions += np.einsum("w,wiv->iv", self._weights[part], credits)
        negligible = NEGLIGIBLE_CONTRIBUTION * np.maximum(np.abs(value), np.abs(base))
        contributions[np.abs(contributions) <= negligible] = 0
        # In float32, a row's prediction rounds differently alone and in a batch. The largest contribution
        # absorbs the difference, so that the sum is exactly the prediction.
        largest = np.abs(contributions).argmax(axis=0), np.arange(len(value))
        difference = value - base - contributions.sum(axis=0)
        contributions[largest] += np.where(contributions[largest], difference, 0)
        return Explanation(self._predictor.columns, base, contributions, self._predictor.value_names)

    def _steps(self, walks: _Walks, cells: Fed, background: Fed) -> Fed:
        """Make the rows along these walks, one walk after another, ready for the graph."""
        inputs = len(self._encoding.inputs)
        is_taken = (walks.turns[:, None, :] < np.arange(inputs + 1)[:, None]).reshape(-1, inputs)
        starts = np.repeat(walks.starts, inputs + 1)
        steps = [background[index][starts] for index in range(inputs)]
        for index, column in enumerate(steps):
            column[is_taken[:, index]] = cells[index]
        if not (statistics := self._encoding.statistics):
            return steps
        # The last array holds the statistics of the target. A text's scores depend on its own cell alone.
        parts = []
        if statistics.text:
            owners = statistics.text.owners
            scores = slice(len(owners))
            parts.append(np.where(is_taken[:, owners], cells[-1][:, scores], background[-1][starts, scores]))
        if statistics.means:
            # The target's mean for a pair of categories depends on two cells, so it is looked up anew.
            parts.append(statistics.means.look_up(dict(enumerate(steps))))
        return [*steps, np.hstack(parts, dtype=np.float64)]


def _explained(values: Predicted, predicted: PredictedRows) -> Predicted:
    """Pick, from any rows' predictions, the figure that the explanation of the `predicted` row is about.

    That is a rating's expected value, the probability of that row's label, or all of a regression's values.
    """
    target = predicted.target
    if target.is_rating:
        return target.expected_rating(values)[:, None]
    return values[:, predicted.chosen] if target.classes else values
