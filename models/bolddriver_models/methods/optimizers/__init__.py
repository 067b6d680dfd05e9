"""Optimizers move the weights: either by a rule from gradient to step, or by a search for a lower point."""

from ...core.settings import register
from .base import OptimizerSettings

OPTIMIZERS: dict[str, type[OptimizerSettings]] = register(
    __name__,
    OptimizerSettings,
    [
        "sgd",
        "adam",
        "muon",
        "rmsprop",
        "langevin",
        "manhattan",
        "local_rates",
        "rprop",
        "quickprop",
        "newton",
        "levenberg_marquardt",
        "bfgs",
        "lbfgs",
        "conjugate_gradient",
    ],
)
