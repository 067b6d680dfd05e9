"""Whether a budget's blend is really better than the model that the job would have without a budget.

That model is called the *default*. Of many candidates some will seem to beat it by luck, so it is kept unless
the blend passes two tests on the held-out rows. Neither model has trained on those, and no row has helped to
choose the networks that predict it.

The first is a paired test of the two models' errors, row by row.

The second is for classes that are easily told apart. If the held-out rows happen to hold no hard case, a
model lowers its log loss merely by being surer of every row, and so passes the paired test. The first hard
case among new rows then costs it more than it has gained. By Laplace's rule of succession, n rows without a
surprise leave a chance of about 1/n for one in each later row. So both models are charged for one more row,
which they get wrong with their usual confidence. On a large table that charge hardly counts.
"""

import numpy as np

from ...evaluation.comparison import paired_difference
from ...evaluation.judged import JudgedRows
from ...evaluation.row_errors import log_losses

SIGNIFICANCE = 0.05
"""This is the customary level, for a one-sided test."""


def is_really_better(blend: JudgedRows, default: JudgedRows) -> bool:
    """Tell whether the blend beats the default by more than chance. Both have the same held-out rows."""
    if len(default) < 2:
        return False
    difference = paired_difference(default.errors(), blend.errors())
    if not (difference.second < difference.first and difference.p_value / 2 < SIGNIFICANCE):
        return False
    return not default.target.vocabulary or _with_one_surprise(blend) < _with_one_surprise(default)


def _with_one_surprise(rows: JudgedRows) -> float:
    """Give the log loss with one more row, for which the class that the model is usually sure of is wrong."""
    errors = rows.errors()
    surprise = log_losses(1 - np.median(rows.as_classes().predicted.max(axis=1)))
    return float(np.average([errors.mean, surprise], weights=[errors.effective_rows, 1]))
