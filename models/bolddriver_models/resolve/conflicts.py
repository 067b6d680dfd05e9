"""Combinations that cannot work, each refused with the reason and what to use instead."""

import math

from bolddriver_tables.table import Column

from ..encoding.description import image_shape
from ..spec import Spec, SpecError
from .columns import Roles, quote


def check_conflicts(spec: Spec, roles: Roles) -> None:
    _check_objective(spec, roles)
    _check_network(spec)
    _check_validation(spec, roles)
    _check_optimizer(spec, roles)
    _check_callbacks(spec)
    _check_augment(spec, roles)
    if spec.regularization.bayesian:
        _check_bayesian(spec)
    if spec.network.type == "cascade":
        _check_cascade(spec)


def _refuse(condition: object, pointer: str, detail: str) -> None:
    if condition:
        raise SpecError(pointer, detail)


def _check_objective(spec: Spec, roles: Roles) -> None:
    output = spec.network.output
    needed = {"cross_entropy": "sigmoid", "log_likelihood": "softmax"}.get(spec.loss, output)
    _refuse(
        output != needed,
        "/loss",
        f"The loss `{spec.loss}` needs the output `{needed}`, not `{output}`. `squared_error` suits any.",
    )
    if spec.task == "classification":
        _refuse(
            spec.scaling.target != "none",
            "/scaling/target",
            "Classes cannot be scaled: `scaling.target` is for regression.",
        )
        return
    _refuse(spec.class_weights, "/class_weights", "Regression has no classes. Use `row_weights`.")
    pointer = "/network/output" if spec.loss == "squared_error" else "/loss"
    _refuse(
        output == "softmax",
        pointer,
        "A `softmax` output and `log_likelihood` are for classification. "
        "For regression use a `linear` output and `squared_error`.",
    )
    if output == "sigmoid":
        outside = [column for column in roles.targets if not _lies_in_unit_interval(column)]
        _refuse(
            outside,
            pointer,
            f"A `sigmoid` output and `cross_entropy` reach only values from 0 to 1, and {quote(outside)} "
            "goes beyond. Use a `linear` output and `squared_error`.",
        )
        _refuse(
            spec.scaling.target != "none",
            "/scaling/target",
            "A standardised target leaves the range of a `sigmoid` output. Set `scaling.target` to `none`.",
        )


def _lies_in_unit_interval(column: Column) -> bool:
    return column.type != "date" and (column.minimum or 0) >= 0 and (column.maximum or 0) <= 1


def _check_network(spec: Spec) -> None:
    _refuse(
        spec.network.init_scale and spec.network.init != "uniform",
        "/network/init_scale",
        f"`init_scale` bounds the `uniform` initialisation, and means nothing to `{spec.network.init}`.",
    )
    _refuse(
        spec.regularization.dropout and getattr(spec.network, "hidden", None) == (),
        "/regularization/dropout",
        "Dropout leaves out hidden units, and this network has none. Use `input_noise` or `l2`.",
    )


def _check_validation(spec: Spec, roles: Roles) -> None:
    if spec.validation is None:
        return
    if spec.validation.dataset_id is not None:
        _refuse(spec.validation.seed is not None, "/validation/seed", "A whole data set is not drawn.")
        return
    parts = max(2, spec.folds)
    _refuse(
        spec.validation.group_by is not None and roles.groups < parts,
        "/validation/group_by",
        f"{spec.validation.group_by!r} has {roles.groups} different values, too few for {parts} parts.",
    )
    _refuse(
        roles.rows < parts,
        "/validation",
        f"{roles.rows} rows cannot be split in {parts}. Set `validation` to null to train on them all.",
    )


def _check_optimizer(spec: Spec, roles: Roles) -> None:
    name = spec.optimizer.type
    if spec.optimizer.full_batch:
        _refuse(
            isinstance(spec.batch_size, int) and spec.batch_size < roles.rows,
            "/batch_size",
            f"`{name}` compares one step's gradient with the next, so it needs the whole batch. "
            'Set `batch_size` to "full", or use `adam` or `sgd` for mini-batches.',
        )
        for field in spec.regularization.noise:
            raise SpecError(
                f"/regularization/{field}",
                f"`{name}` needs an objective that stands still, and `{field}` changes it at every step. "
                "Use `l2` instead, or the optimizer `adam` or `sgd`.",
            )
    _refuse(
        spec.optimizer.curvature and spec.regularization.l1,
        "/regularization/l1",
        f"`{name}` needs a smooth objective, and `l1` has a corner at 0. Use `l2`, or `rprop` or `adam`.",
    )


def _check_callbacks(spec: Spec) -> None:
    for position, callback in enumerate(spec.callbacks):
        pointer, earlier = f"/callbacks/{position}", spec.callbacks[:position]
        _refuse(
            any(each.type == callback.type for each in earlier),
            pointer,
            f"`{callback.type}` is listed twice.",
        )
        if callback.sets_rate:
            for rival in (each for each in earlier if each.sets_rate):
                raise SpecError(pointer, f"`{rival.type}` and `{callback.type}` both set the rate. Keep one.")
            _refuse(
                not hasattr(spec.optimizer, "learning_rate"),
                pointer,
                f"`{callback.type}` sets the learning rate, and `{spec.optimizer.type}` has none: it sizes "
                "its own steps. Drop the callback, or use `sgd` or `adam`.",
            )
        monitor = getattr(callback, "monitor", "train_loss")
        _refuse(
            monitor != "train_loss" and spec.validation is None,
            f"{pointer}/monitor",
            f"`{monitor}` needs validation rows, and `validation` is null. Monitor `train_loss` instead.",
        )
        _refuse(
            monitor == "validation_accuracy" and spec.task == "regression",
            f"{pointer}/monitor",
            "Regression has no accuracy. Monitor `validation_loss` instead.",
        )


def _check_augment(spec: Spec, roles: Roles) -> None:
    if augment := spec.regularization.augment:
        _refuse(
            not (augment.shift or augment.rotate or augment.elastic),
            "/regularization/augment",
            "Give `shift`, `rotate` or `elastic` a value above 0, or leave `augment` out.",
        )
        images = [column for column in roles.inputs if image_shape(column.shape)]
        _refuse(
            len(images) != 1 or math.prod(images[0].shape or []) < 4,
            "/regularization/augment",
            "`augment` needs exactly one array column of images, with rows of shape (height, width) "
            f"or (height, width, channels), and the inputs have {len(images)}.",
        )


def _check_bayesian(spec: Spec) -> None:
    pointer = "/regularization/bayesian"
    _refuse(spec.network.type != "mlp", pointer, f"`bayesian` needs an `mlp`, not a `{spec.network.type}`.")
    _refuse(
        spec.members > 1,
        pointer,
        "`bayesian` weighs the evidence for one network on all its rows. It takes no `folds` or `members`.",
    )
    _refuse(
        spec.loss == "squared_error" if spec.task == "classification" else spec.network.output != "linear",
        pointer,
        "`bayesian` needs a loss that is a likelihood: `cross_entropy` or `log_likelihood` for classes, "
        "and `squared_error` on a `linear` output for regression.",
    )
    for field in [*spec.regularization.noise, *(["l1"] if spec.regularization.l1 else [])]:
        raise SpecError(
            f"/regularization/{field}",
            f"`bayesian` accounts for the `l2` penalty alone. Leave `{field}` out.",
        )
    _only_callbacks(spec, ("time_limit",), "`bayesian` changes the objective until the evidence settles")


def _check_cascade(spec: Spec) -> None:
    _refuse(
        spec.optimizer.type not in ("rprop", "quickprop"),
        "/optimizer/type",
        f"A cascade trains with `rprop` or `quickprop`, not `{spec.optimizer.type}`.",
    )
    _refuse(
        spec.members > 1,
        "/validation/folds" if spec.folds > 1 else "/network/members",
        "Cascades grow to different sizes, so several cannot train as one. Validate with `fraction`.",
    )
    _only_callbacks(spec, ("early_stopping", "time_limit"), "A cascade runs many short phases")


def _only_callbacks(spec: Spec, allowed: tuple[str, ...], reason: str) -> None:
    for position, callback in enumerate(spec.callbacks):
        _refuse(
            callback.type not in allowed,
            f"/callbacks/{position}",
            f"{reason}, so `{callback.type}` does not apply. It takes `{'` and `'.join(allowed)}`.",
        )
