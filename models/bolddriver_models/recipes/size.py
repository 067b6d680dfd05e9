"""How large a job is, estimated from above before any row is read, and the limits on that."""

import math
from typing import NamedTuple

from ..core.errors import SpecError
from ..encoding.columns import COLUMN_CODES
from ..encoding.columns.base import Width
from ..encoding.prepared import MOST_CELLS_KEPT
from ..encoding.statistics.lesson import count_outcomes
from ..encoding.statistics.target_encoding import most_pairs
from ..encoding.targets import class_outputs
from ..network.architecture import Architecture
from ..spec import Spec
from ..spec.networks import AnyNetwork, Cascade, Coding
from .context import JobContext
from .roles import Roles

DENSE_MATRIX_WEIGHTS = 2000
"""The most weights for a method that holds a matrix of weights × weights; 32 MB for each copy."""


class Footprint(NamedTuple):
    """In bytes."""

    data: int
    each_network: int


def most_dense_weights(network_count: int) -> int:
    return int(DENSE_MATRIX_WEIGHTS / network_count**0.5)


def estimate_widths(roles: Roles, coding: Coding) -> list[Width]:
    return [COLUMN_CODES[column.type].estimate(column, coding) for column in roles.inputs]


def estimate_architecture(network: AnyNetwork, roles: Roles) -> Architecture:
    widths = estimate_widths(roles, network.coding)
    vectors = [width.vectors for width in widths if width.vectors]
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
    limits = context.limits
    architecture = estimate_architecture(spec.network, roles)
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
    """Values, or classes."""
    if roles.task == "regression":
        return sum(math.prod(column.shape or []) for column in roles.targets)
    return roles.targets[0].distinct


def _count_statistics(widths: list[Width], roles: Roles) -> int:
    outcomes = count_outcomes(_count_targets(roles), classifies=roles.task == "classification")
    large = sum(width.has_means for width in widths)
    categories = sum(column.type == "category" for column in roles.inputs)
    pairs = min(large * (categories - 1), most_pairs(roles.rows, outcomes))
    return outcomes * sum(width.is_text for width in widths) + (1 + outcomes) * (large + pairs)


def _footprint(spec: Spec, architecture: Architecture, roles: Roles, weights: int) -> Footprint:
    rows = roles.rows
    by_fold = spec.folds * _count_statistics(estimate_widths(roles, spec.network.coding), roles)
    bytes_each = 8 if spec.dtype == "float64" else 4
    ends = architecture.fan_in + architecture.outputs
    activations = 4 * (ends + sum(architecture.hidden)) * min(rows, 2048)
    matrices = 6 * weights**2 if spec.optimizer.dense_matrix or spec.regularization.bayesian else 0
    values = spec.optimizer.copies_of_weights * weights + matrices + activations + 4 * rows
    encodings = 2 if spec.refits else 1
    held = ends
    if rows * architecture.features > MOST_CELLS_KEPT and not isinstance(spec.network, Cascade):
        held = _count_packed(roles, spec.network.coding) + architecture.outputs
    data = encodings * bytes_each * (3 * rows * (held + by_fold) + min(rows * ends, MOST_CELLS_KEPT))
    return Footprint(data=data, each_network=bytes_each * values)


def _count_packed(roles: Roles, coding: Coding) -> int:
    """The values in a packed row. A number has itself, a flag, its bin and its frequent value."""
    widths = zip(roles.inputs, estimate_widths(roles, coding), strict=True)
    return sum(
        2 if column.type == "category" else min(width.features, 4 * width.binned or width.features)
        for column, width in widths
    )
