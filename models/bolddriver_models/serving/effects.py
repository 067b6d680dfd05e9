"""Effect curves: how a model's mean prediction changes as one input takes each of some values.

This is partial dependence, as in scikit-learn. Every row of the *background*, the small weighted sample that
a model keeps of its training rows, is given the same value in one column, and the predictions are averaged:

    background          with age = 30       with age = 40
    (25, north)         (30, north) → 10    (40, north) → 12
    (61, south)         (30, south) → 20    (40, south) → 26
    the curve                         15                  19

The values come from the model's histograms (see `grids.py`), so no data set is needed.

Where two inputs go together, a curve passes through rows that never occur. So it shows what the model does,
and not what causes the target.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bolddriver_answers.effects import Effect
from bolddriver_tables.options import Description
from bolddriver_tables.records import from_records, to_values
from bolddriver_tables.table import Cells

from ..core.errors import SpecError
from ..core.parallel import in_parallel
from ..evaluation.figures import as_figure, figure_names, predicted_figures
from .background import Background
from .grids import MOST_VALUES, date_grid, known_categories, number_grid
from .histograms import Categories, Histograms, Numbers
from .mixing import mix
from .predictor import Predictor

TYPES_WITH_EFFECTS = ("number", "date", "category")
ROWS_IN_A_RUN = 256
"""The graph runs on about so many rows at a time, which stay in the processor's cache."""


@dataclass(frozen=True)
class Effects:
    """Computes the effect curves of one model."""

    predictor: Predictor
    background: Background
    histograms: Histograms
    description: Description
    """This describes the training table, whose way of writing cells the values follow."""

    def curve(self, column: str, may_spell: Callable[[int], bool] = lambda rank: True) -> Effect:
        """Computes a column's curve over its usual values. `may_spell` picks categories by their rank."""
        place = self._place_of(column)
        code = self.predictor.encoding.inputs[place]
        gaps, histogram = self.histograms.inputs[place]
        left_out = 0
        values: list[Any]
        if isinstance(histogram, Categories):
            known = known_categories(code, histogram)
            values = [histogram.written(code, rank) for rank in [*filter(may_spell, known)][:MOST_VALUES]]
            left_out = len(known) - len(values)
        else:
            assert isinstance(histogram, Numbers)
            grid = date_grid(histogram) if code.type == "date" else number_grid(histogram)
            values = to_values(Cells(code.type, grid), self.description.notations.get(column))
        has_gaps = gaps.counts[1] > 0
        effect = self.at(column, [*values, None] if has_gaps else values)
        changes = {
            "values": values,
            "predictions": effect.predictions[: len(values)],
            "gap": effect.predictions[-1] if has_gaps else None,
            "categories_left_out": left_out or None,
        }
        return effect.model_copy(update=changes)

    def at(self, column: str, values: list[Any]) -> Effect:
        """Computes a column's curve at these cells, which are read as those of a prediction's rows are."""
        place = self._place_of(column)
        target = self.predictor.target
        predictions = [as_figure(target, each) for each in self._means(place, values)] if values else []
        return Effect(column=column, values=values, predictions=predictions, names=figure_names(target))

    def _means(self, place: int, values: list[Any]) -> Any:
        """Gives the mean of each predicted figure over the background, as an array [values, figures]."""
        encoding, columns = self.predictor.encoding, self.predictor.columns
        records = [dict.fromkeys(columns) | {columns[place]: value} for value in values]
        donors = encoding.feed(from_records(records, self.description, columns))
        background = self.background.shaped_like(donors)
        weights = self.background.weights
        # The rows to predict are each value with each background row, one value after another.
        value_of, row_of = np.divmod(np.arange(len(values) * len(weights)), len(weights))
        size = min(ROWS_IN_A_RUN, self.predictor.rows_at_once)

        def predict(start: int) -> Any:
            rows, given = row_of[start : start + size], value_of[start : start + size]
            is_taken = np.broadcast_to(np.arange(len(columns)) == place, (len(rows), len(columns)))
            fed = mix(
                encoding, [each[rows] for each in background], [each[given] for each in donors], is_taken
            )
            return predicted_figures(encoding.target, self.predictor.run(fed)[0])

        figures = np.concatenate(list(in_parallel(predict, range(0, len(row_of), size))))
        return weights @ figures.reshape(len(values), len(weights), -1)

    def _place_of(self, column: str) -> int:
        """Finds the column among the inputs, or raises `SpecError` if it can have no curve."""
        columns = self.predictor.columns
        if column not in columns:
            listed = ", ".join(map(repr, columns[:10])) + (", …" if len(columns) > 10 else "")
            raise SpecError("/column", f"{column[:100]!r} is not one of the model's inputs: {listed}.")
        place = columns.index(column)
        if (type := self.predictor.encoding.inputs[place].type) not in TYPES_WITH_EFFECTS:
            raise SpecError(
                "/column",
                f"Effects are for a number, a date or a category, and {column!r} is of type {type}.",
            )
        return place
