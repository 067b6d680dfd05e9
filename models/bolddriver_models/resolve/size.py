"""How large a job is, estimated from above before any row is read, and the limits on that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bolddriver_tables.table import Column

from ..encoding.description import CONSTANTS, CYCLES, ONE_HOT_LIMITS, is_image
from ..results import ModelCard
from ..spec import Spec, SpecError
from .columns import Roles

DENSE_MATRIX_WEIGHTS = 2000
"""The most weights for a method that holds a matrix of weights × weights; 32 MB for each copy."""


@dataclass(frozen=True)
class JobLimits:
    max_weights: int = 50_000_000
    max_epochs: int = 10_000_000
    max_memory_bytes: int = 16 * 2**30
    max_trials: int = 2048


def most_dense_weights(spec: Spec) -> int:
    return int(DENSE_MATRIX_WEIGHTS / spec.members**0.5)


def count_numbers(inputs: Sequence[Column]) -> int:
    """The numbers in a row that the tabular recipe would code in bins."""
    return sum(_elements(column) for column in inputs if not is_image(column.shape))


def count_features(spec: Spec, roles: Roles) -> int:
    """The inputs of the first layer."""
    network, features = spec.network, 0
    for column in roles.inputs:
        if column.type == "category":
            features += min(column.distinct + bool(column.missing), ONE_HOT_LIMITS[network.type])
            features += CONSTANTS.embedding_size * _is_embedded(spec, column)
            continue
        each = 1 + bool(column.missing)
        if network.type == "tabular" and not is_image(column.shape):
            values = math.inf if column.type == "array" else column.distinct
            each += int(min(network.bins, values) + min(network.frequent_values, values))
        features += each * _elements(column)
    return features


def count_weights(spec: Spec, roles: Roles) -> int:
    """The weights and biases of one network."""
    network = spec.network
    hidden = (1,) * network.max_units if network.type == "cascade" else network.hidden
    weights = sum(
        CONSTANTS.embedding_size * (column.distinct + 1)
        for column in roles.inputs
        if _is_embedded(spec, column)
    )
    fan_in = count_features(spec, roles)
    for units in (*hidden, _count_outputs(spec, roles)):
        weights += (fan_in + 1) * units
        fan_in = fan_in + units if getattr(network, "shortcuts", network.type == "cascade") else units
    return weights


def estimate_memory(spec: Spec, roles: Roles, weights: int) -> tuple[int, int]:
    """Bytes for the data, and for each network."""
    size = 8 if spec.optimizer.curvature or spec.regularization.bayesian else 4
    features, outputs = count_features(spec, roles), _count_outputs(spec, roles)
    units = features + sum(getattr(spec.network, "hidden", ())) + outputs
    copies = 16 + 4 * getattr(spec.optimizer, "memory", 0)
    matrices = 6 * weights**2 if spec.optimizer.dense_matrix or spec.regularization.bayesian else 0
    network = size * (copies * weights + matrices + 4 * units * min(roles.rows, 2048) + 4 * roles.rows)
    return 3 * size * roles.rows * (features + outputs), network


def check_size(spec: Spec, roles: Roles, parent: ModelCard | None, limits: JobLimits) -> tuple[int, int]:
    """Gives the estimate of memory."""
    inherited = parent and spec.network.type != "cascade"
    weights = parent.weight_count if parent and inherited else count_weights(spec, roles)
    if spec.epochs > limits.max_epochs:
        raise SpecError("/epochs", f"The limit is {limits.max_epochs:,} epochs.")
    if spec.regularization.bayesian and weights > DENSE_MATRIX_WEIGHTS:
        raise SpecError(
            "/regularization/bayesian",
            f"`bayesian` inverts a matrix of weights × weights. It takes at most {DENSE_MATRIX_WEIGHTS:,}, "
            f"and this network has {weights:,}. Make it smaller, or set `l2` and use `lbfgs`.",
        )
    if spec.optimizer.dense_matrix and weights > (most := most_dense_weights(spec)):
        raise SpecError(
            "/optimizer/type",
            f"`{spec.optimizer.type}` holds a matrix of weights × weights for each network, so here it takes "
            f"at most {most:,} weights, and this network has {weights:,}. Use `lbfgs`, or a smaller network.",
        )
    if weights * spec.members > limits.max_weights:
        raise SpecError(
            "/network",
            f"The model would have {weights * spec.members:,} weights, and the limit is "
            f"{limits.max_weights:,}. Use fewer or smaller hidden layers.",
        )
    data, network = estimate_memory(spec, roles, weights)
    if (memory := data + network * spec.members) > limits.max_memory_bytes:
        raise SpecError(
            "/dataset_id" if data > memory / 2 else "/network",
            f"The job would need about {memory / 2**20:,.0f} MiB of memory, and the limit is "
            f"{limits.max_memory_bytes / 2**20:,.0f} MiB. Use fewer rows or columns, or a smaller network.",
        )
    return data, network


def _elements(column: Column) -> int:
    if column.type == "date":
        return 1 + 3 * len(CYCLES)
    return 0 if column.type == "category" else math.prod(column.shape or [])


def _is_embedded(spec: Spec, column: Column) -> bool:
    crowded = column.type == "category" and column.distinct > ONE_HOT_LIMITS["tabular"]
    return crowded and spec.network.type == "tabular"


def _count_outputs(spec: Spec, roles: Roles) -> int:
    if roles.task == "regression":
        return sum(math.prod(column.shape or []) for column in roles.targets)
    classes = roles.targets[0].distinct
    return 1 if classes == 2 and spec.network.output == "sigmoid" else classes
