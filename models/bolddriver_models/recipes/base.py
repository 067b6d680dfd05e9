"""The textbook recipe, `mlp`, which is also the base class of the others.

A recipe fills in the hyperparameters that a request leaves out. `Recipe.spec` chooses the parts of a spec one
after another: the output, the loss, the optimizer, the validation, the network and so on. For each it asks a
`default_…` method, and lays over the answer whatever fields the request has set.

A default may depend on the parts that were chosen before it. A request for the optimizer `lbfgs`, say, gets
full batches and smooth `tanh` units. So the defaults give way to what a person asked for. Whatever still
cannot work together is refused afterwards, by `conflicts.py`.

Two helpers recur. `given(part)` is a dict of the fields that a part of the request sets, and
`overlay(part, defaults)` is a copy of `defaults` with those fields replaced.

The defaults here give a plain multilayer perceptron, with nothing added to its objective. They are customary
values. `TabularRecipe` and `CascadeRecipe` override the ones in which they differ.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from bolddriver_answers.findings import Finding

from ..core.findings import TrainingFinding
from ..core.partial import Partial, given, overlay
from ..methods.callbacks import CALLBACKS
from ..methods.callbacks.base import CallbackSettings, MonitorSettings
from ..methods.callbacks.bold_driver import NOISELESS_TOLERANCE, BoldDriver
from ..methods.callbacks.early_stopping import EarlyStopping
from ..methods.losses import LOSSES
from ..methods.losses.base import Output
from ..methods.optimizers import OPTIMIZERS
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
from ..spec.networks import Activation, AnyNetwork, Mlp
from ..spec.request import UNTYPED_OPTIMIZERS
from ..spec.rounds import epochs_for_rounds
from .roles import Roles
from .size import estimate_architecture, most_dense_weights

# The loss that is the negative log likelihood of each output. Any other output gets the squared error.
LOSS_FOR_CLASSES = {"sigmoid": "cross_entropy", "softmax": "log_likelihood"}
LOSS_FOR_VALUES = {"exponential": "poisson"}

TINY_TABLE_ROWS = 200
"""With so few training rows an epoch is only a few steps, so the job gets the epochs of full batches."""
ROUNDS = 3
"""With `first_epochs`, the default `epochs` leave room for so many rounds."""
BATCHES_PER_EPOCH = 64
"""The size of a mini-batch is chosen so that an epoch has about this many steps."""


@dataclass
class Recipe:
    """Makes the spec for one request. `spec` sets an attribute for each part as it is chosen."""

    request: JobRequest
    roles: Roles
    """The task, the number of rows, and which columns are the targets and the inputs."""
    findings: list[Finding]
    """The recipe appends to this list what the person should know about its choices."""
    most_epochs: int
    """The server's limit, which the default `epochs` keep to."""

    class_output: ClassVar[Output] = "softmax"
    """The last layer's activation for a classifier whose request names neither an output nor a loss."""
    input_scaling: ClassVar[InputScaling] = "robust"

    def spec(self) -> Spec:
        """Chooses every part, each from the request and the parts before it. The order matters."""
        request = self.request
        self.output = self._output()
        losses = LOSS_FOR_CLASSES if self.classifies else LOSS_FOR_VALUES
        self.loss = request.loss or losses.get(self.output, "squared_error")
        self.optimizer_type = self._optimizer_type()
        optimizer = OPTIMIZERS[self.optimizer_type].model_validate(self.default_optimizer_fields())
        self.optimizer = overlay(request.optimizer, optimizer)
        self.validation = self._validation()
        self.network = overlay(request.network, self.default_network())
        self.regularization = overlay(request.regularization, self.default_regularization())
        self.batch_size = request.batch_size or self.default_batch_size()
        self.first_epochs = (
            self.default_first_epochs() if request.first_epochs is None else request.first_epochs
        )
        self.epochs = self._epochs()
        # Robust scaling clips large values, which would bend a linear model.
        input_scaling = "standard" if self.is_linear else self.input_scaling
        scaling = Scaling(inputs=input_scaling, target=self.default_target_scaling())
        chosen = {
            "inputs": [column.name for column in self.roles.inputs],
            "ignore": self.roles.ignored,
            "task": self.roles.task,
            "monotone": request.monotone or {},
            "validation": self.validation,
            "scaling": overlay(request.scaling, scaling),
            "network": self.network,
            "loss": self.loss,
            "optimizer": self.optimizer,
            "regularization": self.regularization,
            "callbacks": self._callbacks(),
            "epochs": self.epochs,
            "first_epochs": self.first_epochs,
            "adapt_weight_decay": self._adapts_weight_decay(),
            "batch_size": self.batch_size,
            "lookup": self.default_lookup() if request.lookup is None else request.lookup,
            "calibrate": self.default_calibrate() if request.calibrate is None else request.calibrate,
            "trend": self.default_trend() if request.trend is None else request.trend,
        }
        copied = {field: value for field, value in request if field in Spec.model_fields}
        return Spec.model_validate(copied | chosen)

    def check(self, spec: Spec) -> None:
        """Raises `SpecError` for what this type of network cannot do, beyond what `conflicts.py` refuses."""

    # The defaults, in the order in which they are chosen.

    def default_optimizer_type(self) -> str:
        """Returns `adam`, or `levenberg_marquardt` for a Bayesian network.

        That one needs exact gradients. So it is not chosen if the request asks for mini-batches, for noise
        such as dropout, or for anything of the optimizer.
        """
        asked = self.asked_regularization
        has_exact_gradients = self.request.batch_size in (None, "full") and not asked.noise
        suits_curvature = asked.bayesian and has_exact_gradients and self.request.optimizer is None
        return "levenberg_marquardt" if suits_curvature else "adam"

    def default_optimizer_fields(self) -> dict[str, float]:
        """Returns the fields in which the optimizer departs from the defaults of its own class."""
        # An `adam` that the request names or adjusts keeps the rate that it has in Keras.
        is_unasked_adam = self.optimizer_type == "adam" and not self.request.optimizer
        if is_unasked_adam or self.optimizer_type == "manhattan":
            # Full batches give few steps, but exact ones, which can be longer.
            return {"learning_rate": 0.01 if self.request.batch_size == "full" else 0.003}
        return {}

    def default_split(self, asked: Validation) -> Validation:
        """Returns the `fraction` or the `folds`, for a request that gives neither."""
        return Validation(fraction=HELD_OUT_SHARE)

    def default_network(self) -> AnyNetwork:
        network = Mlp(hidden=(64, 64), activation=self.activation, output=self.output, members=1)
        return self.shrunk_for_dense_matrix(network)

    def default_regularization(self) -> Regularization:
        return Regularization()

    def default_batch_size(self) -> BatchSize:
        return "full" if self.optimizer.full_batch else self.default_mini_batch_size()

    def default_mini_batch_size(self) -> int:
        return power_of_two(self.training_rows / BATCHES_PER_EPOCH, least=16, most=256)

    def default_first_epochs(self) -> int:
        """Returns 0, since a textbook network trains in one round."""
        return 0

    def default_epochs(self) -> int:
        """Returns more epochs where each is few steps, unless those steps use the curvature and so go far."""
        if self.optimizer.curvature:
            return 300
        is_full_batch = self.optimizer.full_batch or self.batch_size == "full"
        return 1000 if is_full_batch or self.training_rows <= TINY_TABLE_ROWS else 200

    def default_target_scaling(self) -> TargetScaling:
        is_unbounded = self.output in ("linear", "exponential")
        return "standard" if is_unbounded and not self.classifies else "none"

    def default_patience(self) -> int:
        """Returns the epochs that early stopping waits. With full batches an epoch is only one step."""
        return 50 if self.batch_size == "full" else 20

    def default_callbacks(self) -> list[CallbackSettings]:
        return [EarlyStopping(patience=self.default_patience())] if self.validation else []

    def default_calibrate(self) -> bool:
        """Returns whether the logits are to be scaled by a temperature that the validation rows choose.

        That changes the last layer's weights. So it is off for someone who names an optimizer, or asks for a
        linear or Bayesian model: they expect the weights that the textbook's method gives. It is also off
        with class weights, which skew the probabilities on purpose.
        """
        request = self.request
        is_textbook = "type" in given(request.optimizer) or self.is_linear or self.regularization.bayesian
        gives_probabilities = self.classifies and self.loss in LOSS_FOR_CLASSES.values()
        can_calibrate = gives_probabilities and self.validation is not None and self.epochs > 0
        return can_calibrate and not is_textbook and not request.class_weights

    def default_trend(self) -> bool:
        """Returns whether to look for a trend. A textbook network learns the target as it is."""
        return False

    def default_lookup(self) -> bool:
        """Returns whether the model may remember copied rows. A textbook network is nothing but a network."""
        return False

    def listed_callbacks(self, listed: Sequence[Partial]) -> list[CallbackSettings]:
        """Returns the job's callbacks when the request lists some. Here they replace the recipe's."""
        return [self.complete_callback(each) for each in listed]

    # Facts about the job that the defaults depend on.

    @property
    def classifies(self) -> bool:
        """Whether the job predicts classes or labels, and not amounts."""
        return self.roles.task != "regression"

    @property
    def is_linear(self) -> bool:
        """Whether the request asks for no hidden layers."""
        return given(self.request.network).get("hidden") == ()

    @property
    def asked_regularization(self) -> Regularization:
        """The regularization as the request has it, for the choices that come before the recipe adds any."""
        return overlay(self.request.regularization, Regularization())

    @property
    def holds_rows_out(self) -> bool:
        """Whether there are validation rows. A tiny table has none, unless the request sets `validation` or
        has a setting that goes by such rows.
        """
        request = self.request
        watches_rows = any(map(_needs_validation, request.callbacks or ())) or bool(request.first_epochs)
        is_wanted = request.sets_validation or watches_rows
        return request.validation is not None and (is_wanted or self.roles.rows >= FEWEST_ROWS_TO_SPLIT)

    @property
    def training_rows(self) -> float:
        """About how many rows one network trains on. It assumes the usual split, whatever the job's is."""
        return self.roles.rows * self.request.subset * (1 - HELD_OUT_SHARE)

    @property
    def activation(self) -> Activation:
        """The hidden units' activation. A method that uses second derivatives needs a smooth one."""
        needs_smoothness = self.optimizer.curvature or self.asked_regularization.bayesian
        return "tanh" if needs_smoothness else "relu"

    @property
    def holds_dense_matrix(self) -> bool:
        """Whether training keeps a matrix of weights × weights, such as the Hessian."""
        return OPTIMIZERS[self.optimizer_type].dense_matrix or self.asked_regularization.bayesian

    def shrunk_for_dense_matrix(self, network: AnyNetwork) -> AnyNetwork:
        """Gives the network one hidden layer that is narrow enough, if training holds a dense matrix.

        The result is only a default, so a request's own `hidden` still replaces it. If even two units are too
        many, `size.py` refuses the job later.
        """
        if self.holds_dense_matrix:
            for units in (16, 8, 4, 2):
                network = network.model_copy(update={"hidden": (units,)})
                as_asked = overlay(self.request.network, network)
                most = most_dense_weights(count_folds(self.validation) * as_asked.members)
                if estimate_architecture(as_asked, self.roles).size <= most:
                    break
        return network

    # The parts that take more than laying the request over a default.

    def _output(self) -> Output:
        """Returns the last layer's activation: the one asked for, or one that suits the loss and task."""
        if output := given(self.request.network).get("output"):
            return output
        if self.request.loss:
            return LOSSES[self.request.loss].needs_output or ("sigmoid" if self.classifies else "linear")
        if self.roles.task == "multilabel":
            return "sigmoid"
        return self.class_output if self.classifies else "linear"

    def _optimizer_type(self) -> str:
        """Returns the type that the request names, or else the recipe's.

        A request may set a field that the recipe's optimizer lacks, such as Muon's `kernel_rate`. It then
        gets the first of `UNTYPED_OPTIMIZERS` that has all of its fields.
        """
        asked = given(self.request.optimizer)
        if "type" in asked:
            return asked["type"]
        kinds = (self.default_optimizer_type(), *UNTYPED_OPTIMIZERS)
        return next(kind for kind in kinds if asked.keys() <= OPTIMIZERS[kind].model_fields.keys())

    def _validation(self) -> Validation | None:
        """Returns how rows are held out, or None if none are."""
        asked = self.request.validation
        if asked is None:
            return None
        if asked.dataset_id is not None:
            return overlay(asked, Validation(refit=False))
        if not self.holds_rows_out:
            detail = (
                f"With only {self.roles.rows} rows none is held out, so the metrics are on training rows."
            )
            self.findings.append(TrainingFinding.NO_VALIDATION.finding(detail))
            return None
        is_chosen = asked.fraction or asked.folds or asked.horizon
        split = Validation() if is_chosen else self.default_split(asked)
        # A split in time holds out the latest rows, which matter most, so a refit then learns from them too.
        # Likewise, a model that looks entities up should know all of them.
        misses_entities = self.request.lookup and asked.group_by and not (asked.folds or split.folds)
        refits = bool(asked.order_by is not None or misses_entities)
        defaults = split.model_copy(update={"refit": refits, "seed": self.request.seed})
        return overlay(asked, defaults)

    def _epochs(self) -> int:
        """Returns the request's epochs, or else enough for all the rounds that `first_epochs` may lead to."""
        if self.request.epochs is not None:
            return self.request.epochs
        in_rounds = epochs_for_rounds(self.first_epochs, ROUNDS)
        return min(in_rounds or self.default_epochs(), self.most_epochs)

    def _adapts_weight_decay(self) -> bool:
        """Returns whether longer rounds get less weight decay. By default, only the recipe's own may fall."""
        # Someone who turns the rounds off in a resolved spec need not turn off what belongs to them too.
        if self.request.first_epochs == 0:
            return False
        if self.request.adapt_weight_decay is not None:
            return self.request.adapt_weight_decay
        is_recipes_own = "weight_decay" not in given(self.request.optimizer)
        return bool(self.first_epochs and is_recipes_own and getattr(self.optimizer, "weight_decay", 0))

    def _callbacks(self) -> list[CallbackSettings]:
        """Returns the recipe's callbacks if the request leaves them out, and none for an empty list."""
        if self.request.callbacks is None:
            # A Bayesian network is regularised by its evidence, and decides for itself when to stop.
            return [] if self.regularization.bayesian else self.default_callbacks()
        callbacks = self.listed_callbacks(self.request.callbacks) if self.request.callbacks else []
        if self.validation and not any(isinstance(each, EarlyStopping) for each in callbacks):
            detail = "`callbacks` replaces the recipe's list, so this job has no early stopping."
            self.findings.append(TrainingFinding.NO_EARLY_STOPPING.finding(detail))
        return callbacks

    def complete_callback(self, asked: Partial) -> CallbackSettings:
        """Fills in those fields of a listed callback whose defaults depend on the job."""
        kind = CALLBACKS[given(asked)["type"]]
        defaults: dict[str, object] = {}
        if issubclass(kind, MonitorSettings):
            defaults["monitor"] = "validation_loss" if self.validation else "train_loss"
        if kind is EarlyStopping:
            defaults["patience"] = self.default_patience()
        if kind is BoldDriver:
            # The bold driver undoes an epoch whose objective rises, so it must tolerate what noise adds.
            has_mini_batches = self.batch_size != "full" and self.batch_size < self.roles.rows
            is_noisy = has_mini_batches or self.regularization.noise or self.optimizer_type == "langevin"
            defaults["tolerance"] = LOSSES[self.loss].noisy_tolerance if is_noisy else NOISELESS_TOLERANCE
        return kind.model_validate(defaults | given(asked))


def clip(value: int, least: int, most: int) -> int:
    return min(max(value, least), most)


def power_of_two(near: float, least: int, most: int) -> int:
    """Returns the power of two that is nearest by ratio, within bounds that are powers of two themselves."""
    return min(2 ** round(math.log2(max(near, least))), most)


def _needs_validation(callback: Partial) -> bool:
    """Returns whether the callback watches the validation rows, as it does unless told otherwise."""
    return issubclass(callback.complete, MonitorSettings) and given(callback).get("monitor") != "train_loss"
