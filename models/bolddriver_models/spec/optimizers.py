"""The optimizers' settings. Each has its step in `optimizers/`, in the file named after its type."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from .base import Growth, NonNegative, Part, Positive, Share, Shrinkage, typed_as


class OptimizerBase(Part):
    full_batch: ClassVar[bool] = False
    """Needs every row in each step, and an objective that stands still."""
    curvature: ClassVar[bool] = False
    """Uses the objective's curvature, so needs it smooth, and runs in float64."""
    dense_matrix: ClassVar[bool] = False
    """Holds a matrix of weights × weights."""


class SGD(OptimizerBase):
    """Gradient descent, with momentum if asked."""

    type: Literal["sgd"] = "sgd"
    learning_rate: Positive = 0.05
    momentum: Share = 0.0
    nesterov: bool = False
    """Look ahead along the velocity. Needs `momentum`."""

    @model_validator(mode="after")
    def _nesterov_has_momentum(self) -> Self:
        if self.nesterov and not self.momentum:
            raise ValueError("`nesterov` changes nothing while `momentum` is 0. Set `momentum`, say to 0.9.")
        return self


class Adam(OptimizerBase):
    """Steps scaled by running means of the gradient and its square."""

    type: Literal["adam"] = "adam"
    learning_rate: Positive = 0.001
    beta_1: Share = 0.9
    beta_2: Share = 0.999
    epsilon: Positive = 1e-7
    weight_decay: NonNegative = 0.0
    ema_momentum: Share = 0.0
    """Above 0, the model is a running mean of the weights, which keeps this share of itself at each step."""


class RMSProp(OptimizerBase):
    """Steps divided by a running root mean square of the gradient."""

    type: Literal["rmsprop"] = "rmsprop"
    learning_rate: Positive = 0.001
    rho: Share = 0.9
    momentum: Share = 0.0
    epsilon: Positive = 1e-7
    centered: bool = False
    weight_decay: NonNegative = 0.0


class Langevin(OptimizerBase):
    """Gradient descent plus Gaussian noise that fades."""

    type: Literal["langevin"] = "langevin"
    learning_rate: Positive = 0.05
    noise: NonNegative = 0.003
    """The noise's standard deviation in the first epoch."""
    noise_decay: Annotated[float, Field(gt=0, le=1)] = 0.95


class Manhattan(OptimizerBase):
    """Steps of one size, against the gradient's sign."""

    type: Literal["manhattan"] = "manhattan"
    learning_rate: Positive = 0.003


class LocalRates(OptimizerBase):
    """One rate for each weight, which grows while its gradient keeps its sign."""

    full_batch = True
    type: Literal["local_rates"] = "local_rates"
    learning_rate: Positive = 0.05
    increase: Growth = 1.05
    decrease: Shrinkage = 0.5


class RProp(OptimizerBase):
    """One step size for each weight, adapted from the gradient's sign alone."""

    full_batch = True
    type: Literal["rprop"] = "rprop"
    variant: Literal["irprop-", "rprop-", "irprop+", "rprop+"] = "irprop-"
    initial_step: Positive = 0.01
    increase: Growth = 1.2
    decrease: Shrinkage = 0.5
    min_step: NonNegative = 1e-6
    max_step: Positive = 50.0

    @model_validator(mode="before")
    @classmethod
    def _defaults_give_way(cls, fields: object) -> object:
        if not isinstance(fields, dict):
            return fields
        names = ("min_step", "initial_step", "max_step")
        given = [value for name in names if isinstance(value := fields.get(name), int | float)]
        low, initial, high = (cls.model_fields[name].default for name in names)
        low, high = min([low, *given]), max([high, *given])
        bounds = {"min_step": low, "max_step": high, **fields}
        if all(isinstance(bounds[name], int | float) for name in ("min_step", "max_step")):
            initial = min(max(initial, bounds["min_step"]), bounds["max_step"])
        return {"initial_step": initial, **bounds}

    @model_validator(mode="after")
    def _steps_are_in_order(self) -> Self:
        if not self.min_step <= self.initial_step <= self.max_step:
            raise ValueError("The steps must be in order: `min_step` ≤ `initial_step` ≤ `max_step`.")
        return self


class Quickprop(OptimizerBase):
    """A jump to the minimum of a parabola fitted for each weight."""

    full_batch = True
    type: Literal["quickprop"] = "quickprop"
    learning_rate: Positive = 0.05
    max_growth: Growth = 1.75


class Newton(OptimizerBase):
    """Damped Newton steps with the exact Hessian."""

    full_batch = curvature = dense_matrix = True
    type: Literal["newton"] = "newton"
    damping: NonNegative = 0.01
    """What is added to the matrix's diagonal on each step's first try."""


class LevenbergMarquardt(OptimizerBase):
    """Damped Newton steps with the Gauss-Newton matrix."""

    full_batch = curvature = dense_matrix = True
    type: Literal["levenberg_marquardt"] = "levenberg_marquardt"
    damping: NonNegative = 0.001
    """What is added to the matrix's diagonal on each step's first try."""


class BFGS(OptimizerBase):
    """Line searches along a direction from a full estimate of the inverse Hessian."""

    full_batch = curvature = dense_matrix = True
    type: Literal["bfgs"] = "bfgs"


class LBFGS(OptimizerBase):
    """BFGS from the last few steps only, for networks of any size."""

    full_batch = curvature = True
    sizes = ("memory",)
    type: Literal["lbfgs"] = "lbfgs"
    memory: Annotated[int, Field(ge=1, le=100)] = 10
    """How many steps it remembers."""


class ConjugateGradient(OptimizerBase):
    """Polak-Ribière conjugate gradients with restarts."""

    full_batch = curvature = True
    type: Literal["conjugate_gradient"] = "conjugate_gradient"


AnyOptimizer = (
    SGD
    | Adam
    | RMSProp
    | Langevin
    | Manhattan
    | LocalRates
    | RProp
    | Quickprop
    | Newton
    | LevenbergMarquardt
    | BFGS
    | LBFGS
    | ConjugateGradient
)
Optimizer = Annotated[AnyOptimizer, Field(discriminator="type"), typed_as("adam")]
