"""The moments that balance a background in what the model makes of its rows.

Balancing each column's mean and quantiles suits a linear model. A network may also follow a wave in a date,
or tell hundreds of shops apart. An effect curve fixes one column and averages over the others, so it is right
only if the background is like the table in each column's share of the prediction. A prediction is split so:

    prediction = mean + the column's main effect + the rest

A *main effect* is the mean prediction of the rows that have about the same cell in that column, less the mean
of all rows. The moments are the prediction, the main effects, and each main effect times its rest. That
product stands for the column's interactions with the others. None of this needs the model to run again.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Cells

from ..core.arrays import Numbering, Predicted, RowWeights
from ..validation.samples import at_random

# These are rules of thumb. A background has few rows, and can match only so many moments.
MOST_MAIN_EFFECTS = 6
MOST_BALANCED_OUTPUTS = 4
MAIN_EFFECT_BINS = 32
PRIOR_ROWS = 2
"""A main effect is shrunk towards 0 as if by so many more rows, so that a rare category's is small."""
EMPHASIS = 3
"""The standardised prediction counts so many times as much as a standardised column."""


def prediction_moments(
    predicted: Predicted, weights: RowWeights, columns: Sequence[Cells]
) -> Annotated[NDArray[np.float64], "rows moments"]:
    """Give each row's moments, whose weighted means are 0. `columns` come from the most important."""
    outputs = predicted[:, at_random(predicted.shape[1], MOST_BALANCED_OUTPUTS)].astype(np.float64)
    centred = outputs - np.average(outputs, axis=0, weights=weights)
    deviations = centred.std(axis=0)
    standardised = centred / np.where(deviations > 0, deviations, 1) / np.sqrt(outputs.shape[1])

    parts = [standardised]
    for cells in [each for each in columns if each.type not in ("text", "array")][:MOST_MAIN_EFFECTS]:
        bins = _bins_of(cells)
        rows = np.bincount(bins, weights) + PRIOR_ROWS * weights.mean()
        main_effect = np.column_stack([np.bincount(bins, weights * each) / rows for each in standardised.T])[
            bins
        ]
        parts += [main_effect, main_effect * (standardised - main_effect) / 2]
    moments = np.hstack(parts)
    return EMPHASIS * (moments - np.average(moments, axis=0, weights=weights))


def _bins_of(cells: Cells) -> Numbering:
    """Number the rows by their category, or by their quantile. Gaps sort last, and get a bin of their own."""
    if cells.spellings:
        return cells.values
    ordered = np.sort(cells.values)
    present = ordered[~np.isnan(ordered)]
    starts = present[:: 1 + len(present) // MAIN_EFFECT_BINS]
    return np.append(starts, np.nan).searchsorted(cells.values, "right")
