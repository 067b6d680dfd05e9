"""Refusing combinations of settings that cannot work, each with the reason and what to use instead.

Pydantic has already checked each field alone. These checks compare the fields of a complete spec with each
other and with the table. A recipe's defaults give way to the request, so a conflict involves something that
a person set. The first that is found raises `SpecError`, with a JSON Pointer to the field to change.

Most checks are a call of `refuse_if(condition, pointer, message)`.
"""

import math

from bolddriver_answers.datasets import Column
from bolddriver_answers.figures import figure
from bolddriver_answers.findings import Finding

from ..core.errors import SpecError
from ..core.findings import TrainingFinding
from ..encoding.columns.array import image_shape
from ..encoding.targets import place_labels
from ..methods.callbacks.base import MonitorSettings
from ..methods.losses import LOSSES
from ..spec import Spec
from .context import JobContext, names_of
from .roles import Roles

TREND_OUTPUTS = ("linear", "exponential")
"""The output activations that are not bounded, so that a trend can be taken out of their targets."""


def check_conflicts(spec: Spec, roles: Roles) -> None:
    """Runs every check that needs only the spec and the roles of its columns."""
    _check_objective(spec, roles)
    _check_network(spec)
    _check_validation(spec, roles)
    _check_lookup(spec)
    _check_optimizer(spec, roles)
    _check_callbacks(spec)
    _check_augment(spec, roles)
    if spec.regularization.bayesian:
        _check_bayesian(spec)
    if spec.calibrate:
        _check_calibrate(spec)
    if spec.trend:
        _check_trend(spec)
    _check_rounds(spec)


def unused_class_weights(spec: Spec, context: JobContext) -> list[Finding]:
    """Warns of weights for classes that the rows lack.

    That is no error, since one spec may serve many tables, and a rare class need not be in each. But the name
    may be mistyped, so the warning lists the classes.
    """
    if not (spec.class_weights and isinstance(spec.class_weights, dict)):
        return []
    inherited = context.parent.classes if context.parent else None
    classes = inherited or list(context.counts_in(spec.targets[0]))
    places = zip(spec.class_weights, place_labels(spec.class_weights, classes), strict=True)
    if not (unused := [name for name, place in places if place is None]):
        return []
    detail = (
        f"The weights for {unused[:20]} in `class_weights` have no effect. The classes are {classes[:20]}."
    )
    return [TrainingFinding.UNUSED_CLASS_WEIGHT.finding(detail, spec.targets[0])]


def check_target_range(spec: Spec, context: JobContext) -> None:
    """Refuses targets that a `log` scaling or an exponential output cannot stand for.

    Those are dates, a column with a negative value, and a column without any value above 0.
    """
    if spec.scaling.target == "log":
        pointer, setting = "/scaling/target", "A `log` target"
    elif LOSSES[spec.loss].needs_output == "exponential":
        pointer, setting = "/loss", f"The loss `{spec.loss}`"
    elif spec.network.output == "exponential":
        pointer, setting = "/network/output", "An `exponential` output"
    else:
        return
    advice = "Use `squared_error` or `absolute_error`, with the default output and scaling."
    for name in spec.targets:
        column = context.data.column(name, "/target")
        refuse_if(
            column.type == "date", pointer, f"{setting} is for amounts, and {name!r} holds dates. {advice}"
        )
        for outline, where in ((context.data, ""), (context.validation, " in the validation data set")):
            least = (outline and outline.column(name, pointer).minimum) or 0
            refuse_if(
                least < 0,
                pointer,
                f"{setting} takes no negative values, and {name!r} goes down to {figure(least, 6)}{where}. "
                f"{advice}",
            )
        refuse_if(not column.maximum, pointer, f"{setting} needs a value above 0, and {name!r} has none.")


def refuse_if(condition: object, pointer: str, detail: str) -> None:
    """Raises `SpecError` if the condition is true. `pointer` names the field, and `detail` is for people."""
    if condition:
        raise SpecError(pointer, detail)


def _check_objective(spec: Spec, roles: Roles) -> None:
    """Checks that the loss, the output's activation and the target's scaling suit each other and the task."""
    output = spec.network.output
    needed = LOSSES[spec.loss].needs_output
    refuse_if(
        needed not in (None, output),
        "/loss",
        f"The loss `{spec.loss}` needs the output `{needed}`, not `{output}`. `squared_error` suits any.",
    )
    if spec.task == "multilabel":
        refuse_if(
            output != "sigmoid",
            "/loss" if needed else "/network/output",
            "Each of several labels has a probability of its own, so `multilabel` needs a `sigmoid` output, "
            "with `cross_entropy` or `squared_error`.",
        )
        refuse_if(
            spec.class_weights,
            "/class_weights",
            "`multilabel` takes no class weights. To find more of a rare label, predict with a lower "
            "`threshold` for it.",
        )
    if spec.task != "regression":
        refuse_if(
            not LOSSES[spec.loss].suits_classes,
            "/loss",
            f"The loss `{spec.loss}` is for regression, and {names_of(roles.targets)} is taken for classes.",
        )
        refuse_if(output == "exponential", "/network/output", "An `exponential` output is for regression.")
        refuse_if(
            spec.scaling.target != "none",
            "/scaling/target",
            "Classes cannot be scaled: `scaling.target` is for regression.",
        )
        return
    refuse_if(spec.class_weights, "/class_weights", "Regression has no classes. Use `row_weights`.")
    # If the loss dictates the output, the loss is the field to change.
    pointer = "/loss" if needed else "/network/output"
    refuse_if(
        output == "softmax",
        pointer,
        "A `softmax` output and `log_likelihood` are for classification. "
        "For regression use a `linear` output and `squared_error`.",
    )
    refuse_if(
        output == "exponential" and spec.scaling.target == "log",
        "/scaling/target",
        "The `exponential` output of `poisson` and `tweedie` works in logarithms already. "
        "Leave `scaling.target` out.",
    )
    if output == "sigmoid":
        outside = [column for column in roles.targets if not _lies_in_unit_interval(column)]
        refuse_if(
            outside,
            pointer,
            f"A `sigmoid` output and `cross_entropy` reach only values from 0 to 1, and {names_of(outside)} "
            "goes beyond. Use a `linear` output and `squared_error`.",
        )
        refuse_if(
            spec.scaling.target != "none",
            "/scaling/target",
            "A scaled target leaves the range of a `sigmoid` output. Set `scaling.target` to `none`.",
        )


def _lies_in_unit_interval(column: Column) -> bool:
    return column.type != "date" and (column.minimum or 0) >= 0 and (column.maximum or 0) <= 1


def _check_network(spec: Spec) -> None:
    """Refuses settings that this network would ignore."""
    refuse_if(
        spec.network.init_scale and spec.network.init != "uniform",
        "/network/init_scale",
        f"`init_scale` bounds the `uniform` initialisation, and means nothing to `{spec.network.init}`.",
    )
    refuse_if(
        spec.regularization.dropout and not spec.network.hidden,
        "/regularization/dropout",
        "Dropout leaves out hidden units, and this network has none. Use `input_noise` or `l2`.",
    )


def _check_lookup(spec: Spec) -> None:
    """Checks that held-out rows can tell how far to trust a lookup, unless `init_from` has told already."""
    validation = spec.validation
    can_try = spec.init_from or (validation and (validation.group_by or validation.goes_by_copies))
    refuse_if(
        spec.lookup and not can_try, "/lookup", "`lookup` needs a random split, or a `validation.group_by`."
    )


def _check_validation(spec: Spec, roles: Roles) -> None:
    """Checks that the validation rows are apart from the training rows, and that there are enough."""
    if spec.validation is None:
        return
    if spec.validation.dataset_id is not None:
        refuse_if(spec.validation.seed is not None, "/validation/seed", "A whole data set is not drawn.")
        refuse_if(
            spec.validation.dataset_id == spec.dataset_id,
            "/validation/dataset_id",
            "This is the training data set, so it cannot judge the model. Name another, or leave "
            "`validation` out to hold some rows out.",
        )
        return
    parts = max(2, spec.folds)  # A single split has two: the training rows and the held-out ones.
    refuse_if(
        spec.validation.group_by is not None and roles.groups < parts,
        "/validation/group_by",
        f"{spec.validation.group_by!r} has {roles.groups} different values, too few for {parts} parts.",
    )
    refuse_if(
        roles.rows < parts,
        "/validation",
        f"{roles.rows} rows cannot be split in {parts}. Set `validation` to null to train on them all.",
    )


def _check_optimizer(spec: Spec, roles: Roles) -> None:
    """Checks what the full-batch optimizers assume of the objective.

    They compare gradients across steps, so the objective must be the same function at each step. Those that
    use its curvature also need it to be smooth.
    """
    name = spec.optimizer.type
    if spec.optimizer.full_batch:
        refuse_if(
            isinstance(spec.batch_size, int) and spec.batch_size < roles.rows,
            "/batch_size",
            f"`{name}` compares one step's gradient with the next, so it needs the whole batch. "
            'Set `batch_size` to "full", or use `adam` or `sgd` for mini-batches.',
        )
        for field in spec.regularization.noise:  # The first of dropout, input noise and `augment` in use.
            raise SpecError(
                f"/regularization/{field}",
                f"`{name}` needs an objective that stands still, and `{field}` changes it at every step. "
                "Use `l2` instead, or the optimizer `adam` or `sgd`.",
            )
    refuse_if(
        spec.optimizer.curvature and not LOSSES[spec.loss].smooth,
        "/loss",
        f"`{name}` needs a smooth objective, and `{spec.loss}` has a corner. Use `adam` or `rprop`.",
    )
    refuse_if(
        spec.optimizer.curvature and spec.regularization.l1,
        "/regularization/l1",
        f"`{name}` needs a smooth objective, and `l1` has a corner at 0. Use `l2`, or `rprop` or `adam`.",
    )


def _check_callbacks(spec: Spec) -> None:
    """Checks that no two callbacks do the same job, and that what each sets or watches exists."""
    for position, callback in enumerate(spec.callbacks):
        pointer = f"/callbacks/{position}"
        earlier = spec.callbacks[:position]
        refuse_if(
            any(each.type == callback.type for each in earlier),
            pointer,
            f"`{callback.type}` is listed twice.",
        )
        if callback.sets_rate:
            for rival in (each for each in earlier if each.sets_rate):
                raise SpecError(pointer, f"`{rival.type}` and `{callback.type}` both set the rate. Keep one.")
            refuse_if(
                not spec.optimizer.rate,
                pointer,
                f"`{callback.type}` sets the learning rate, and `{spec.optimizer.type}` has none: it sizes "
                "its own steps. Drop the callback, or use `sgd` or `adam`.",
            )
        monitor = callback.monitor if isinstance(callback, MonitorSettings) else "train_loss"
        refuse_if(
            monitor != "train_loss" and spec.validation is None,
            f"{pointer}/monitor",
            f"`{monitor}` needs validation rows, and `validation` is null. Monitor `train_loss` instead.",
        )
        refuse_if(
            monitor == "validation_accuracy" and spec.task == "regression",
            f"{pointer}/monitor",
            "Regression has no accuracy. Monitor `validation_loss` instead.",
        )


def _check_augment(spec: Spec, roles: Roles) -> None:
    """Checks that image augmentation has some distortion to make, and one column of images to make it in."""
    if augment := spec.regularization.augment:
        refuse_if(
            not (augment.shift or augment.rotate or augment.elastic),
            "/regularization/augment",
            "Give `shift`, `rotate` or `elastic` a value above 0, or leave `augment` out.",
        )
        images = [column for column in roles.inputs if image_shape(column.shape)]
        # The smallest image that can be distorted has 2 × 2 pixels.
        refuse_if(
            len(images) != 1 or math.prod(images[0].shape or []) < 4,
            "/regularization/augment",
            "`augment` needs exactly one array column of images, with rows of shape (height, width) "
            f"or (height, width, channels), and the inputs have {len(images)}.",
        )


def _check_calibrate(spec: Spec) -> None:
    """Checks that temperature scaling has unweighted probabilities to fit, and held-out rows to fit on."""
    pointer = "/calibrate"
    refuse_if(
        spec.task == "regression", pointer, "`calibrate` is for probabilities. A regression has `interval`."
    )
    refuse_if(
        spec.validation is None, pointer, "`calibrate` goes by held-out rows, so it needs `validation`."
    )
    refuse_if(spec.network.output == "linear", pointer, "`calibrate` needs a `softmax` or `sigmoid` output.")
    refuse_if(
        spec.class_weights,
        pointer,
        "Class weights skew the probabilities on purpose, and `calibrate` would work against them.",
    )


def _check_trend(spec: Spec) -> None:
    """Checks that there is an amount that could have a trend, and a time for it to go by."""
    pointer = "/trend"
    refuse_if(
        spec.task != "regression" or spec.network.output not in TREND_OUTPUTS,
        pointer,
        "`trend` is for a regression with a `linear` or `exponential` output.",
    )
    refuse_if(
        spec.regularization.bayesian, pointer, "A `bayesian` model's `std` would leave out the `trend`."
    )
    # The model in `init_from` may bring a trend, and with it the column of time.
    takes_time = spec.init_from or (spec.validation and spec.validation.order_by in spec.inputs)
    refuse_if(not takes_time, pointer, "`trend` needs a `validation.order_by` that is one of the inputs.")


def _check_bayesian(spec: Spec) -> None:
    """Checks the assumptions of MacKay's evidence approximation.

    It reads the objective as the negative log posterior of one network. So the loss must be a likelihood, and
    the `l2` penalty, which is a Gaussian prior, must be the only regulariser.
    """
    pointer = "/regularization/bayesian"
    refuse_if(spec.network.type != "mlp", pointer, f"`bayesian` needs an `mlp`, not a `{spec.network.type}`.")
    refuse_if(
        spec.network_count > 1,
        pointer,
        "`bayesian` weighs the evidence for one network on all its rows. It takes no `folds` or `members`.",
    )
    if spec.task != "regression":
        is_likelihood = spec.loss in ("cross_entropy", "log_likelihood")
    else:
        is_likelihood = spec.loss == "squared_error" and spec.network.output == "linear"
    refuse_if(
        not is_likelihood,
        pointer,
        "`bayesian` needs a loss that is a likelihood: `cross_entropy` or `log_likelihood` for classes, "
        "and `squared_error` on a `linear` output for regression.",
    )
    refuse_if(
        spec.scaling.target == "log",
        pointer,
        "`bayesian` gives error bars that are alike on both sides, and a `log` target's are not.",
    )
    for field in [*spec.regularization.noise, *(["l1"] if spec.regularization.l1 else [])]:
        raise SpecError(
            f"/regularization/{field}",
            f"`bayesian` accounts for the `l2` penalty alone. Leave `{field}` out.",
        )
    allow_only_callbacks(spec, ("time_limit",), "`bayesian` changes the objective until the evidence settles")


def allow_only_callbacks(spec: Spec, allowed: tuple[str, ...], reason: str) -> None:
    """Refuses any callback whose type is not in `allowed`. `reason` begins the message."""
    for position, callback in enumerate(spec.callbacks):
        refuse_if(
            callback.type not in allowed,
            f"/callbacks/{position}",
            f"{reason}, so `{callback.type}` does not apply. It takes `{'` and `'.join(allowed)}`.",
        )


def _check_rounds(spec: Spec) -> None:
    """Refuses rounds where there is no validation loss to go by, or where training has stages of its own."""
    if not spec.first_epochs:
        detail = "`adapt_weight_decay` is for the rounds that follow `first_epochs`, and this job has none."
        refuse_if(spec.adapt_weight_decay, "/adapt_weight_decay", detail)
        return
    pointer, advice = "/first_epochs", "Set it to 0, for a single round."
    refuse_if(spec.validation is None, pointer, f"`first_epochs` needs validation rows. {advice}")
    has_stages = spec.network.type == "cascade" or spec.regularization.bayesian
    refuse_if(has_stages, pointer, f"A cascade or a Bayesian fit sets its own length. {advice}")
