"""Shapley values: what each input adds to one prediction, beside the mean prediction for the background.

A *walk* starts at a background row, and takes over the explained row's cells one at a time. Each input is
credited with the step that its cell causes, so the credits of every walk add up. The value is their mean over
walks from every background row, in random orders that are the same for every request. Each order is also
walked backwards, which makes the mean exact unless three or more inputs act together.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Table

from ..encoding.numbers import Values
from ..network.predicted import PredictedRows
from .background import MOST_ROWS, Background
from .explanation import Explanation
from .predictor import Predictor

Fed = list[NDArray[Any]]

FEWEST_STEPS = 4096
"""With few inputs, each background row gets more orders."""
STEPS_AT_ONCE = 1024
ROUNDING = 1e-9
"""Of a prediction's size. A smaller contribution is 0."""


def count_steps(inputs: int, rows: int = MOST_ROWS) -> int:
    """The predictions that one explanation takes, from a background of so many rows."""
    one_order = 2 * rows * (inputs + 1)
    return one_order * max(1, FEWEST_STEPS // one_order)


class _Walks(NamedTuple):
    starts: NDArray[np.intp]
    """Each one's background row."""
    turns: NDArray[np.intp]
    """[walks, inputs]: from 0, the step at which each input's cell is taken over."""


class Explainer:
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
        """For a table of one row, and its prediction."""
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
        contributions[np.abs(contributions) <= ROUNDING * np.maximum(np.abs(value), np.abs(base))] = 0
        # Float32 rounds a row alone otherwise than in a batch. The largest contribution takes that up.
        largest = np.abs(contributions).argmax(axis=0), np.arange(len(value))
        contributions[largest] += np.where(
            contributions[largest], value - base - contributions.sum(axis=0), 0
        )
        return Explanation(self._predictor.columns, base, contributions, self._predictor.value_names)

    def _steps(self, walks: _Walks, cells: Fed, background: Fed) -> Fed:
        """The rows along these walks, end to end."""
        inputs = len(self._encoding.inputs)
        is_taken = (walks.turns[:, None, :] < np.arange(inputs + 1)[:, None]).reshape(-1, inputs)
        starts = np.repeat(walks.starts, inputs + 1)
        steps = [background[place][starts] for place in range(inputs)]
        for place, column in enumerate(steps):
            column[is_taken[:, place]] = cells[place]
        if not (statistics := self._encoding.statistics):
            return steps
        parts = []
        if statistics.text:
            owners = statistics.text.owners
            scores = slice(len(owners))
            parts.append(np.where(is_taken[:, owners], cells[-1][:, scores], background[-1][starts, scores]))
        if statistics.means:
            # Those of a pair depend on two cells.
            parts.append(statistics.means.look_up(dict(enumerate(steps))))
        return [*steps, np.hstack(parts, dtype=np.float64)]


def _explained(values: Values, predicted: PredictedRows) -> Values:
    """Of any rows' outputs, those that the explanation of this one row is about."""
    target = predicted.target
    if target.is_rating:
        return target.expected_rating(values)[:, None]
    return values[:, predicted.chosen] if target.classes else values
