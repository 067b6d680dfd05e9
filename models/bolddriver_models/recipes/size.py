"""Estimating a job's weights and memory, and refusing a job that would pass the server's limits.

How many features a column becomes is known only once its encoding has been fitted, on a worker. But a job
that is too large should be refused when it is posted. So each type of column gives an upper bound from its
description alone, its `Width`, and the estimates here are built on those.

A job trains `spec.network_count` networks at once, one for each fold and ensemble member. They share the
encoded table, and each has its own weights.
"""

import math
from typing import NamedTuple

from ..core.errors import SpecError
from ..encoding.columns import COLUMN_CODES
from ..encoding.columns.base import Width
from ..encoding.prepared import MOST_CELLS_KEPT
from ..encoding.statistics.outcomes import count_outcomes
from ..encoding.statistics.target_encoding import most_pairs
from ..encoding.targets import class_outputs
from ..network.architecture import Architecture
from ..spec import Spec
from ..spec.networks import AnyNetwork, Cascade, Coding
from .context import JobContext
from .roles import Roles

DENSE_MATRIX_WEIGHTS = 2000
"""The most weights for a method that holds a matrix of weights × weights. One copy is then 32 MB."""


class Footprint(NamedTuple):
    """The memory that a job is estimated to take, in bytes."""

    data: int
    """The encoded rows, which all networks that train together share."""
    each_network: int
    """One network's weights, the optimizer's state for them, and its activations."""


def most_dense_weights(network_count: int) -> int:
    """Returns the most weights that each of so many networks may have, if each holds a dense matrix.

    A matrix grows with the square of the weights. Together they may be as large as one network's largest.
    """
    return int(DENSE_MATRIX_WEIGHTS / network_count**0.5)


def estimate_widths(roles: Roles, coding: Coding) -> list[Width]:
    """Returns, for each input column, the most that it can add to the network."""
    return [COLUMN_CODES[column.type].estimate(column, coding) for column in roles.inputs]


def estimate_architecture(network: AnyNetwork, roles: Roles) -> Architecture:
    """Returns the largest shape that the network can have once the encoding is fitted."""
    widths = estimate_widths(roles, network.coding)
    vectors = [width.vectors for width in widths if width.vectors]  # One count for each embedded column.
    outputs = _count_targets(roles)
    if roles.task == "classification":
        outputs = class_outputs(outputs, network.output)
    return Architecture(
        features=sum(width.features for width in widths) + _count_statistics(widths, roles),
        hidden=network.hidden,
        outputs=outputs,
        shortcuts=network.shortcuts,
        rescaled=network.rescaled,
        embedded=len(vectors),
        vectors=sum(vectors),
    )


def check_size(spec: Spec, roles: Roles, context: JobContext) -> Footprint:
    """Returns the job's estimated memory, and raises `SpecError` if the job passes any limit."""
    limits = context.limits
    architecture = estimate_architecture(spec.network, roles)
    # A job that continues a model has just that model's weights, unless it is a cascade and adds more.
    grows = isinstance(spec.network, Cascade)
    weights = context.parent.weight_count if context.parent and not grows else architecture.size
    if spec.epochs > limits.max_epochs:
        raise SpecError("/epochs", f"The limit is {limits.max_epochs:,} epochs.")
    if spec.regularization.bayesian and weights > DENSE_MATRIX_WEIGHTS:
        raise SpecError(
            "/regularization/bayesian",
            f"`bayesian` inverts a matrix of weights × weights. It takes at most {DENSE_MATRIX_WEIGHTS:,}, "
            f"and this network has {weights:,}. Make it smaller, or set `l2` and use `lbfgs`.",
        )
    if spec.optimizer.dense_matrix and weights > (most := most_dense_weights(spec.network_count)):
        raise SpecError(
            "/optimizer/type",
            f"`{spec.optimizer.type}` holds a matrix of weights × weights for each network, so here it takes "
            f"at most {most:,} weights, and this network has {weights:,}. Use `lbfgs`, or a smaller network.",
        )
    if (total := weights * spec.network_count) > limits.max_weights:
        raise SpecError(
            "/network",
            f"The model would have {total:,} weights, and the limit is {limits.max_weights:,}. "
            "Use fewer or smaller hidden layers.",
        )
    footprint = _footprint(spec, architecture, roles, weights)
    if (needed := footprint.data + footprint.each_network * spec.network_count) > limits.max_memory_bytes:
        raise SpecError(
            "/dataset_id" if footprint.data > needed / 2 else "/network",
            f"The job would need about {needed / 2**20:,.0f} MiB of memory, and the limit is "
            f"{limits.max_memory_bytes / 2**20:,.0f} MiB. Use fewer rows or columns, or a smaller network.",
        )
    return footprint


def _count_targets(roles: Roles) -> int:
    """Returns the number of values that a regression predicts, or the number of labels or classes."""
    if roles.task != "classification":
        return sum(math.prod(column.shape or []) for column in roles.targets)
    return roles.targets[0].distinct


def _count_statistics(widths: list[Width], roles: Roles) -> int:
    """Returns how many features are computed from the target, by target encoding and by models of text.

    Each statistic is kept for several *outcomes*: the classes or target values, up to a limit. A text column
    gets a score for each outcome. A *large* column, one with too many categories for one-hot features, gets a
    mean for each outcome and a count. So does each pair that it forms with another category column.
    """
    outcomes = count_outcomes(_count_targets(roles), classifies=roles.task == "classification")
    large = sum(width.has_means for width in widths)
    categories = sum(column.type == "category" for column in roles.inputs)
    pairs = min(large * (categories - 1), most_pairs(roles.rows, outcomes))
    return outcomes * sum(width.is_text for width in widths) + (1 + outcomes) * (large + pairs)


def _footprint(spec: Spec, architecture: Architecture, roles: Roles, weights: int) -> Footprint:
    """Estimates the bytes that training holds at once, by counting its floats.

    The factors 3, 4 and 6 are rough allowances for the temporary copies of an array.
    """
    rows = roles.rows
    bytes_each = 8 if spec.dtype == "float64" else 4
    row_width = architecture.fan_in + architecture.outputs

    # A network holds its optimizer's state, any dense matrices, the activations and gradients of a chunk of
    # at most 2,048 rows, and a few values for each row of the table.
    matrices = 6 * weights**2 if spec.optimizer.dense_matrix or spec.regularization.bayesian else 0
    activations = 4 * (row_width + sum(architecture.hidden)) * min(rows, 2048)
    each_network = spec.optimizer.copies_of_weights * weights + matrices + activations + 4 * rows

    # The rows are held encoded, or in a compact *packed* form if that would be too large. Features that are
    # computed from the target differ between the folds, so each fold has its own. A refit, which trains on
    # all rows once the model is scored, encodes the table a second time.
    # A backtest encodes the rows anew for each fold.
    copies = spec.folds if spec.is_ordered and spec.init_from is None else 1
    is_packed = copies * rows * architecture.features > MOST_CELLS_KEPT and not isinstance(
        spec.network, Cascade
    )
    held_width = _count_packed(roles, spec.network.coding) + architecture.outputs if is_packed else row_width
    statistics = spec.folds * _count_statistics(estimate_widths(roles, spec.network.coding), roles)
    data = 3 * rows * (copies * held_width + statistics) + min(rows * row_width, MOST_CELLS_KEPT)
    encodings = 2 if spec.refits else 1
    return Footprint(data=encodings * bytes_each * data, each_network=bytes_each * each_network)


def _count_packed(roles: Roles, coding: Coding) -> int:
    """Returns how many values a row has when it is packed, as `encoding/packing.py` does for a large table.

    A category takes at most two. A number takes at most four: itself, whether it is a gap, its position
    among the bins, and which of the frequent values it is. A column without such numbers keeps its features.
    """
    widths = zip(roles.inputs, estimate_widths(roles, coding), strict=True)
    return sum(
        2 if column.type == "category" else min(width.features, 4 * width.binned or width.features)
        for column, width in widths
    )
