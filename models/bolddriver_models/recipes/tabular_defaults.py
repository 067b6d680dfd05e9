"""The tuned values of the default recipe, as one table. `tabular.py` turns it into a spec.

`Defaults` holds the values for a small classification table that trains with the optimizer Muon. Each row of
`RULES` names some cases, such as "regression" and "10,000 rows or more", and the values that change when all
of those cases hold. The rows apply from the top down, so a later one overrules an earlier one. A row changes
only the fields that it spells out.

The values were found by trial, on rows held out from the training files of the benchmark's tables. Those for
500,000 rows or more were tried on made-up tables alone. After changing one, run the tests in
`tests/service/test_accuracy.py`, and `python -m docs.generate`, which writes this table into the manual.
"""

from collections.abc import Callable
from typing import NamedTuple

from ..core.settings import Settings
from ..spec.networks import Init, Screening
from .base import Recipe

WIDEST_FOR_MUON = 256
"""Wider layers get Adam by default: Muon's cost grows with the cube of the width, Adam's with the square."""

TUNED_OPTIMIZERS: dict[str, dict[str, float]] = {
    "muon": {"learning_rate": 0.1, "beta_2": 0.95, "ema_momentum": 0.98, "iterations": 3},
    "adam": {"learning_rate": 0.03, "beta_2": 0.95, "ema_momentum": 0.99},
    "rmsprop": {"learning_rate": 0.02},
    "manhattan": {"learning_rate": 0.02},
    "sgd": {"learning_rate": 0.3},
    "langevin": {"learning_rate": 0.3},
}
"""The optimizers that take mini-batches, each with the fields in which it departs from its class."""


class Defaults(Settings):
    """The values that a spec is computed from. A pair is a range, and n is the number of rows."""

    folds: int = 5
    """The folds of the cross-validation, or fewer if there are fewer groups of rows. A target that moves
    with a date gets no folds: the latest fifth is held out."""
    held_out_rows: int | None = None
    """If set, so many rows are held out in place of the folds, unless there is a `group_by` or `order_by`."""
    members: int = 4
    """The networks in the ensemble where there are no folds. With folds, each fold has one."""
    hidden: tuple[int, ...] = (64, 64)
    """The units in each hidden layer."""
    bins: tuple[int, int] = (16, 48)
    """The range for the quantile bins of a number. A bin needs 8 rows, and under 4 bins become none."""
    bins_factor: float = 0.25
    """Within that range, the bins are this times √n."""
    frequent_values: tuple[int, int] = (4, 64)
    """The range for how many of a number's commonest values get a one-hot feature."""
    rows_per_frequent_value: int = 400
    """Within that range, the frequent values are n divided by this."""
    holidays: int = 32
    """The most holidays that a regression finds for each date column."""
    features: int = 1000
    """Many number columns get fewer bins and frequent values, so as to stay near this many features."""
    screening: Screening = "auto"
    """Whether networks without the columns that look useless are tried too."""
    init: Init = "scaled"
    """How the initial weights are drawn."""
    muon_fields: dict[str, float] = {}  # noqa: RUF012
    """The fields in which `muon` departs from its values below."""
    rate_factor: float = 1.0
    """The optimizer's learning rate is multiplied by this."""
    weight_decay: float = 0.12
    """The weight decay, for the optimizers that have one."""
    dropout: float = 0.15
    """The share of hidden units that each step leaves out."""
    batch_size: tuple[int, int] = (32, 1024)
    """The range for the batch size, which is a power of two."""
    batch_factor: float = 2.0
    """Within that range, the batch size is nearest to this times √(0.8 n)."""
    epochs: tuple[int, int] = (12, 100)
    """The range for a single round's epochs with mini-batches. Full batches get as many as in `mlp`."""
    steps: int = 1200
    """Within that range, there are enough epochs for so many steps."""
    first_round_divisor: int = 1
    """A job that trains in rounds has those epochs divided by this as its `first_epochs`."""
    warmup: float = 0.1
    """The share of the epochs over which the learning rate rises, before it falls along a cosine."""
    patience_share: float = 0.2
    """The patience of early stopping, as a share of the epochs."""
    least_patience: int = 8
    """The fewest epochs that the patience may be."""


class Case(NamedTuple):
    """A condition on a job, with the words in which the manual states it."""

    description: str
    holds: Callable[[Recipe], object]


def at_least(rows: int) -> Case:
    return Case(f"{rows:,} rows or more", lambda job: job.roles.rows >= rows)


MEDIUM, LARGE, HUGE = at_least(10_000), at_least(100_000), at_least(500_000)
REGRESSION = Case("regression", lambda job: not job.classifies)
MANY_CLASSES = Case("over 10 classes", lambda job: job.classifies and job.roles.targets[0].distinct > 10)
NOT_MUON = Case("any optimizer but `muon`", lambda job: job.optimizer_type != "muon")
UNTUNED = Case(
    "an optimizer that is not listed below", lambda job: job.optimizer_type not in TUNED_OPTIMIZERS
)
DENSE_MATRIX = Case("an optimizer with a matrix of weights × weights", lambda job: job.holds_dense_matrix)
AUGMENTED = Case("`augment`", lambda job: job.asked_regularization.augment)
LINEAR = Case("a linear model (`hidden: []`)", lambda job: job.is_linear)
CONTINUED = Case("`init_from`", lambda job: job.request.init_from)
BRIEF = Case(
    "`muon` from fresh weights on under 100,000 rows",
    lambda job: not any(case.holds(job) for case in (NOT_MUON, CONTINUED, LARGE)),
)

RULES: dict[tuple[Case, ...], Defaults] = {
    (MANY_CLASSES,): Defaults(hidden=(128, 128)),
    (MEDIUM,): Defaults(weight_decay=0.04),
    (LARGE,): Defaults(bins=(16, 16), epochs=(6, 100)),
    # On so many rows the networks hardly differ, and a small part of the rows scores them well enough.
    (HUGE,): Defaults(held_out_rows=50_000, members=2, dropout=0.03),
    (REGRESSION,): Defaults(weight_decay=0.06, dropout=0.03),
    (REGRESSION, MEDIUM): Defaults(weight_decay=0.02),
    (REGRESSION, HUGE): Defaults(dropout=0),
    # A first round has few steps. So the learning rate is higher, and momentum and averaging forget sooner.
    (BRIEF,): Defaults(
        init="small_first",
        muon_fields={"learning_rate": 0.24, "kernel_rate": 0.06, "beta_1": 0.8, "ema_momentum": 0.9},
        weight_decay=0.085,
        dropout=0.09,
        batch_size=(64, 1024),
        batch_factor=4,
        epochs=(15, 120),
        steps=720,
        first_round_divisor=3,
    ),
    (BRIEF, MEDIUM): Defaults(weight_decay=0.028),
    (BRIEF, REGRESSION): Defaults(
        weight_decay=0.04, dropout=0.02, batch_size=(32, 1024), batch_factor=2, steps=1440
    ),
    (BRIEF, REGRESSION, MEDIUM): Defaults(weight_decay=0.014),
    # The other optimizers need more steps than Muon, and on a larger problem wider layers, to learn as much.
    (NOT_MUON,): Defaults(weight_decay=0.1, dropout=0.1, epochs=(25, 100), steps=3000),
    (NOT_MUON, MANY_CLASSES): Defaults(weight_decay=0.02),
    (NOT_MUON, MEDIUM): Defaults(hidden=(128, 128), weight_decay=0.02),
    # The full-batch optimizers compare one step's gradient with the next, which dropout's noise would spoil.
    (UNTUNED,): Defaults(screening="never", dropout=0),
    # The matrix grows with the square of the number of weights, so there must be few.
    (DENSE_MATRIX,): Defaults(members=1, bins=(0, 0), frequent_values=(0, 0), holidays=0),
    (AUGMENTED,): Defaults(screening="never"),
    # People read a linear model's coefficients, so each number keeps one, and nothing shrinks it.
    (LINEAR,): Defaults(
        bins=(0, 0), frequent_values=(0, 0), holidays=0, screening="never", weight_decay=0, dropout=0
    ),
    # The full rate would wipe out what the model has learned already.
    (CONTINUED,): Defaults(rate_factor=0.25),
}
