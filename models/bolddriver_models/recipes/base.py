"""What all recipes share.

Each choice is the request's own fields laid over a default. A default may look at the choices before it, so
it gives way to whatever the person set, and only their own fields can conflict.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from bolddriver_answers.findings import Finding

from ..core.findings import TrainingFinding
from ..core.partial import Partial, given, overlay
from ..methods.callbacks import CALLBACKS
from ..methods.callbacks.base import CallbackSettings, Monitor, MonitorSettings
from ..methods.callbacks.bold_driver import NOISELESS_TOLERANCE, BoldDriver
from ..methods.callbacks.early_stopping import EarlyStopping
from ..methods.losses import LOSSES
from ..methods.losses.base import Output
from ..methods.optimizers import OPTIMIZERS
from ..methods.optimizers.adam import Adam
from ..methods.optimizers.base import OptimizerSettings
from ..methods.optimizers.manhattan import Manhattan
from ..spec import JobRequest, Spec
from ..spec.job import (
    FEWEST_ROWS_TO_SPLIT,
    HELD_OUT_SHARE,
    BatchSize,
    InputScaling,
    Regularization,
    Scaling,
    TargetScaling,
    Validation,
    count_folds,
)
from ..spec.networks import Activation, AnyNetwork
from ..spec.request import UNTYPED_OPTIMIZERS
from .roles import Roles
from .size import estimate_architecture, most_dense_weights

T = TypeVar("T")

LOSS_FOR_CLASSES = {"sigmoid": "cross_entropy", "softmax": "log_likelihood"}
LOSS_FOR_VALUES = {"exponential": "poisson"}


@dataclass
class Recipe:
    request: JobRequest
    roles: Roles
    findings: list[Finding]

    class_output: ClassVar[Output] = "softmax"
    input_scaling: ClassVar[InputScaling] = "robust"

    def spec(self) -> Spec:
        request = self.request
        self.output = self._output()
        self.loss = request.loss or (LOSS_FOR_CLASSES if self.classifies else LOSS_FOR_VALUES).get(
            self.output, "squared_error"
        )
        self.optimizer = overlay(request.optimizer, self.default_optimizer(self._optimizer_type()))
        self.validation = self._validation()
        self.network = overlay(request.network, self.default_network())
        self.regularization = overlay(request.regularization, self.default_regularization())
        self.batch_size = _or(request.batch_size, self.default_batch_size())
        self.epochs = _or(request.epochs, self.default_epochs())
        # Robust scaling clips, which would bend a linear model.
        input_scaling = "standard" if self.is_linear else self.input_scaling
        scaling = Scaling(inputs=input_scaling, target=self.default_target_scaling())
        return Spec.model_validate(
            {field: value for field, value in request if field in Spec.model_fields}
            | {
                "inputs": [column.name for column in self.roles.inputs],
                "ignore": self.roles.ignored,
                "task": self.roles.task,
                "validation": self.validation,
                "scaling": overlay(request.scaling, scaling),
                "network": self.network,
                "loss": self.loss,
                "optimizer": self.optimizer,
                "regularization": self.regularization,
                "callbacks": self._callbacks(),
                "epochs": self.epochs,
                "batch_size": self.batch_size,
                "calibrate": _or(request.calibrate, self.default_calibrate()),
            }
        )

    def check(self, spec: Spec) -> None:
        """Refuses what this type of network cannot do."""

    # The defaults, in the order that they are chosen. Where a recipe has none of its own, it has these.

    def default_optimizer_type(self) -> str:
        is_exact = self.request.batch_size in (None, "full") and not self.asked_regularization.noise
        is_free = self.request.optimizer is None
        return (
            "levenberg_marquardt" if self.asked_regularization.bayesian and is_exact and is_free else "adam"
        )

    def default_optimizer(self, kind: str) -> OptimizerSettings:
        rate = 0.01 if self.request.batch_size == "full" else 0.003  # Few, exact steps can be longer.
        # An `adam` that was asked for by name is as Keras has it.
        if kind == "adam" and not self.request.optimizer:
            return Adam(learning_rate=rate)
        return Manhattan(learning_rate=rate) if kind == "manhattan" else OPTIMIZERS[kind](type=kind)

    def default_split(self, asked: Validation) -> Validation:
        return Validation(fraction=HELD_OUT_SHARE)

    def default_network(self) -> AnyNetwork:
        raise NotImplementedError

    def default_regularization(self) -> Regularization:
        return Regularization()

    def default_batch_size(self) -> BatchSize:
        raise NotImplementedError

    def default_epochs(self) -> int:
        raise NotImplementedError

    def default_target_scaling(self) -> TargetScaling:
        return "standard" if self.output in ("linear", "exponential") and not self.classifies else "none"

    def default_patience(self) -> int:
        return 50 if self.batch_size == "full" else 20

    def default_callbacks(self) -> list[CallbackSettings]:
        return [EarlyStopping(patience=self.default_patience())] if self.validation else []

    def default_calibrate(self) -> bool:
        """Not for a method that was asked for by name, whose weights should be the textbook's."""
        request = self.request
        is_classic = "type" in given(request.optimizer) or self.is_linear or self.regularization.bayesian
        is_weighted = request.class_weights or request.row_weights
        gives_probabilities = self.classifies and self.loss in LOSS_FOR_CLASSES.values()
        return bool(
            gives_probabilities and self.validation and self.epochs and not (is_classic or is_weighted)
        )

    def listed_callbacks(self, listed: Sequence[Partial]) -> list[CallbackSettings]:
        """The job's callbacks, when the request lists some."""
        return [self.complete_callback(each) for each in listed]

    # What those go by.

    @property
    def classifies(self) -> bool:
        return self.roles.task == "classification"

    @property
    def is_linear(self) -> bool:
        return given(self.request.network).get("hidden") == ()

    @property
    def asked_regularization(self) -> Regularization:
        return overlay(self.request.regularization, Regularization())

    @property
    def training_rows(self) -> float:
        return self.roles.rows * self.request.subset * (1 - HELD_OUT_SHARE)

    @property
    def is_full_batch(self) -> bool:
        return self.optimizer.full_batch or self.request.batch_size == "full"

    @property
    def full_batch_epochs(self) -> int:
        return 300 if self.optimizer.curvature else 1000

    @property
    def activation(self) -> Activation:
        needs_smoothness = self.optimizer.curvature or self.asked_regularization.bayesian
        return "tanh" if needs_smoothness else "relu"

    @property
    def holds_dense_matrix(self) -> bool:
        return self.optimizer.dense_matrix or self.asked_regularization.bayesian

    def small_enough_for_dense_matrix(
        self, with_hidden: Callable[[tuple[int, ...]], AnyNetwork]
    ) -> AnyNetwork:
        for units in (16, 8, 4):
            network = overlay(self.request.network, with_hidden((units,)))
            most = most_dense_weights(count_folds(self.validation) * network.members)
            if estimate_architecture(network, self.roles).size <= most:
                return with_hidden((units,))
        return with_hidden((2,))

    def _output(self) -> Output:
        if output := given(self.request.network).get("output"):
            return output
        if self.request.loss:
            return LOSSES[self.request.loss].needs_output or ("sigmoid" if self.classifies else "linear")
        return self.class_output if self.classifies else "linear"

    def _optimizer_type(self) -> str:
        asked = given(self.request.optimizer)
        if "type" in asked:
            return asked["type"]
        kinds = (self.default_optimizer_type(), *UNTYPED_OPTIMIZERS)
        return next(kind for kind in kinds if asked.keys() <= OPTIMIZERS[kind].model_fields.keys())

    def _validation(self) -> Validation | None:
        asked = self.request.validation
        if asked is None:
            return None
        if asked.dataset_id is not None:
            return overlay(asked, Validation(refit=False))
        is_wanted = self.request.sets_validation or any(map(_needs_validation, self.request.callbacks or ()))
        if (rows := self.roles.rows) < FEWEST_ROWS_TO_SPLIT and not is_wanted:
            detail = f"With only {rows} rows none is held out, so the metrics are on training rows."
            self.findings.append(TrainingFinding.NO_VALIDATION.finding(detail))
            return None
        split = Validation() if asked.fraction or asked.folds else self.default_split(asked)
        unsaid = {"refit": asked.order_by is not None, "seed": self.request.seed}
        return overlay(asked, split.model_copy(update=unsaid))

    def _callbacks(self) -> list[CallbackSettings]:
        if self.request.callbacks is None:
            return [] if self.regularization.bayesian else self.default_callbacks()
        callbacks = self.listed_callbacks(self.request.callbacks) if self.request.callbacks else []
        if self.validation and not any(isinstance(each, EarlyStopping) for each in callbacks):
            detail = "`callbacks` replaces the recipe's list, so this job has no early stopping."
            self.findings.append(TrainingFinding.NO_EARLY_STOPPING.finding(detail))
        return callbacks

    def complete_callback(self, asked: Partial) -> CallbackSettings:
        kind = CALLBACKS[given(asked)["type"]]
        monitor: Monitor = "validation_loss" if self.validation else "train_loss"
        if kind is EarlyStopping:
            return overlay(asked, EarlyStopping(monitor=monitor, patience=self.default_patience()))
        if kind is BoldDriver:
            has_mini_batches = self.batch_size != "full" and self.batch_size < self.roles.rows
            is_noisy = has_mini_batches or self.regularization.noise or self.optimizer.type == "langevin"
            tolerance = LOSSES[self.loss].wander if is_noisy else NOISELESS_TOLERANCE
            return overlay(asked, BoldDriver(tolerance=tolerance))
        defaults = {"monitor": monitor} if issubclass(kind, MonitorSettings) else {}
        return kind.model_validate(defaults | given(asked))


def power_of_two(near: float, least: int, most: int) -> int:
    return 2 ** round(math.log2(min(max(near, least), most)))


def _or(asked: T | None, default: T) -> T:
    return default if asked is None else asked


def _needs_validation(callback: Partial) -> bool:
    return issubclass(callback.complete, MonitorSettings) and given(callback).get("monitor") != "train_loss"
