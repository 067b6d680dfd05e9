"""Losses measure how wrong a network's outputs are. Formulas write t for a target, and y for an output."""

from ...core.settings import register
from .base import Loss

LOSSES: dict[str, type[Loss]] = register(
    __name__,
    Loss,
    ["squared_error", "cross_entropy", "log_likelihood", "absolute_error", "poisson", "tweedie"],
)
