"""The defaults. Each is chosen knowing what the person set, so that it never conflicts with that."""

import math
from typing import Any

from ..spec import Spec
from ..spec.callbacks import BoldDriver
from .columns import Roles
from .size import count_numbers, count_weights, most_dense_weights

Fields = dict[str, Any]

FEWEST_ROWS_TO_SPLIT = 20
NOISY_TOLERANCES = {"squared_error": 0.4, "cross_entropy": 0.1, "log_likelihood": 0.1}
"""A squared error can come close to 0, so it wanders by a larger share of itself."""
TABULAR_OPTIMIZERS: dict[str, Fields] = {
    "adam": {"learning_rate": 0.03, "beta_2": 0.95, "weight_decay": 0.02, "ema_momentum": 0.99},
    "rmsprop": {"learning_rate": 0.02, "weight_decay": 0.02},
    "manhattan": {"learning_rate": 0.02},
    "sgd": {"learning_rate": 0.3},
    "langevin": {"learning_rate": 0.3},
}


def fill_in(given: Spec, roles: Roles, notes: list[str]) -> Spec:
    """Defaults depend on earlier choices, so each step sees the spec as the steps before left it."""
    spec = given.model_copy(update={"ignore": tuple(roles.ignored), "task": roles.task})
    for step in (_network, _objective, _optimizer, _validation, _size, _duration, _callbacks):
        spec = _with_defaults(spec, step(spec, roles, notes))
    if given.given("callbacks") and given.validation and not _has(spec, "early_stopping"):
        notes.append("`callbacks` replaces the recipe's list, so this job has no early stopping.")
    return Spec.model_validate(spec.model_dump())


def _with_defaults(spec: Spec, defaults: Fields) -> Spec:
    return Spec.model_validate(_merge(defaults, spec.model_dump(exclude_unset=True)))


def _merge(defaults: Any, given: Any) -> Any:
    if isinstance(defaults, dict) and isinstance(given, dict):
        return defaults | {
            field: _merge(defaults[field], value) if field in defaults else value
            for field, value in given.items()
            if value is not None or field not in defaults or field == "validation"
        }
    if isinstance(defaults, list) and isinstance(given, tuple):
        return [_merge(default, value) for default, value in zip(defaults, given, strict=True)]
    return given


def _has(spec: Spec, callback: str) -> bool:
    return any(each.type == callback for each in spec.callbacks)


def _is_small(roles: Roles) -> bool:
    return roles.rows < 10_000 and roles.targets[0].distinct * (roles.task == "classification") <= 10


def _is_full_batch(spec: Spec) -> bool:
    return spec.optimizer.full_batch or (spec.given("batch_size") and spec.batch_size == "full")


def _network(spec: Spec, roles: Roles, notes: list[str]) -> Fields:
    textbook = spec.given("network") or spec.given("optimizer") or spec.regularization.bayesian
    network: Fields = {"type": spec.network.type if textbook else "tabular"}
    if spec.network.given("init_scale") and spec.network.init_scale:
        network["init"] = "uniform"
    elif spec.network.init == "uniform":
        network["init_scale"] = 0.1
    return {"network": network}


def _objective(spec: Spec, roles: Roles, notes: list[str]) -> Fields:
    """The output, the loss and the scaling, which must suit each other."""
    outputs = {"cross_entropy": "sigmoid", "log_likelihood": "softmax"}
    losses = {"sigmoid": "cross_entropy", "softmax": "log_likelihood", "linear": "squared_error"}
    classes = spec.task == "classification"
    if spec.network.given("output"):
        output: str = spec.network.output
    elif spec.given("loss"):
        output = outputs.get(spec.loss, "sigmoid" if classes else "linear")
    elif classes:
        output = "sigmoid" if spec.network.type == "cascade" else "softmax"
    else:
        output = "linear"
    return {
        "network": {"output": output},
        "loss": losses[output] if classes else "squared_error",
        "scaling": {
            "inputs": "standard" if spec.network.type == "cascade" else "robust",
            "target": "standard" if output == "linear" and not classes else "none",
        },
    }


def _optimizer(spec: Spec, roles: Roles, notes: list[str]) -> Fields:
    if spec.given("optimizer"):
        kind: str = spec.optimizer.type
    elif spec.network.type == "cascade":
        kind = "rprop"
    elif spec.regularization.bayesian and spec.batch_size == "full" and not spec.regularization.noise:
        kind = "levenberg_marquardt"
    else:
        kind = "adam"
    if spec.network.type != "tabular":
        # Few, exact steps can be longer. An `adam` that was asked for by name is as Keras has it.
        is_hasty = (kind == "adam" and not spec.given("optimizer")) or kind == "manhattan"
        rate = {"learning_rate": 0.01 if _is_full_batch(spec) else 0.003} if is_hasty else {}
        return {"optimizer": {"type": kind, **rate}}
    settings = dict(TABULAR_OPTIMIZERS.get(kind, {}))
    if "weight_decay" in settings and _is_small(roles):
        settings["weight_decay"] = 0.1
    if spec.init_from and settings:
        settings["learning_rate"] /= 4  # The full rate would wipe out what the model knows.
    return {
        "optimizer": {"type": kind, **settings},
        "regularization": {"dropout": 0.1 if settings and spec.network.hidden else 0.0},
    }


def _validation(spec: Spec, roles: Roles, notes: list[str]) -> Fields:
    asked = spec.validation
    if asked is None or asked.dataset_id is not None:
        return {}
    watched = any(getattr(each, "monitor", "train_loss") != "train_loss" for each in spec.callbacks)
    if roles.rows < FEWEST_ROWS_TO_SPLIT and not spec.given("validation") and not watched:
        notes.append(f"With only {roles.rows} rows none is held out, so the metrics are on training rows.")
        return {"validation": None}
    way: Fields = {"fraction": 0.2}
    if asked.fraction or asked.folds:
        way = {}
    elif spec.network.type == "tabular" and asked.order_by is None and not spec.regularization.bayesian:
        way = {"folds": max(2, min(10 if 500 <= roles.rows < 10_000 else 5, roles.groups))}
    return {"validation": {**way, "seed": spec.seed}}


def _size(spec: Spec, roles: Roles, notes: list[str]) -> Fields:
    if spec.network.type == "cascade":
        return {}
    network: Fields = {}
    if spec.optimizer.curvature or spec.regularization.bayesian:
        network["activation"] = "tanh"  # They assume a smooth objective.
    if spec.network.type == "tabular":
        numbers = max(1, count_numbers(roles.inputs))
        # Codes multiply the inputs, so they get what is left of 1,000 inputs and of 250 million cells.
        room = int(min(1000, 2.5e8 / roles.rows) / numbers)
        bins = min(max(round(roles.rows**0.5 / 4), 16), 48, room * 2 // 3, roles.rows // 8)
        network |= {
            "hidden": (64, 64) if _is_small(roles) else (128, 128),
            "bins": bins if bins >= 4 else 0,
            "frequent_values": min(max(roles.rows // 400, 4), 64, room // 2),
            "members": 1 if spec.folds > 1 or spec.optimizer.dense_matrix else 4,
        }
    if spec.optimizer.dense_matrix or spec.regularization.bayesian:
        if spec.network.type == "tabular":
            network |= {"bins": 0, "frequent_values": 0}
        for hidden in ((16,), (8,), (4,), (2,)):
            network["hidden"] = hidden
            sized = _with_defaults(spec, {"network": network})
            if count_weights(sized, roles) <= most_dense_weights(sized):
                break
    return {"network": network}


def _duration(spec: Spec, roles: Roles, notes: list[str]) -> Fields:
    if spec.network.type == "cascade":
        return {"batch_size": "full", "epochs": 20_000}
    if _is_full_batch(spec):
        return {"batch_size": "full", "epochs": 300 if spec.optimizer.curvature else 1000}
    rows = roles.rows * spec.subset * 0.8
    if spec.network.type == "tabular":
        batch = _power_of_two(2 * rows**0.5, 32, 1024)
        steps = math.ceil(rows / (spec.batch_size if isinstance(spec.batch_size, int) else batch))
        return {"batch_size": batch, "epochs": min(max(round(3000 / steps), 25), 100)}
    batch = _power_of_two(rows / 64, 16, 256)
    return {"batch_size": batch, "epochs": 200 if rows > 200 else 1000}


def _power_of_two(near: float, least: int, most: int) -> int:
    return 2 ** round(math.log2(min(max(near, least), most)))


def _callbacks(spec: Spec, roles: Roles, notes: list[str]) -> Fields:
    if spec.given("callbacks"):
        return {"callbacks": [_callback_defaults(spec, roles, each) for each in spec.callbacks]}
    callbacks: list[Fields] = []
    if spec.regularization.bayesian:
        return {"callbacks": callbacks}
    scheduled = spec.network.type == "tabular" and spec.optimizer.type in TABULAR_OPTIMIZERS
    if scheduled:
        callbacks.append({"type": "cosine_decay", "warmup": 0.1})
    if spec.validation:
        patience = min(max(spec.epochs // 5, 8), 10_000_000) if scheduled else _patience(spec)
        callbacks.append({"type": "early_stopping", "patience": patience})
    return {"callbacks": callbacks}


def _callback_defaults(spec: Spec, roles: Roles, callback: Any) -> Fields:
    defaults: Fields = {}
    if isinstance(callback, BoldDriver):
        mini_batches = isinstance(spec.batch_size, int) and spec.batch_size < roles.rows
        if mini_batches or spec.regularization.noise or spec.optimizer.type == "langevin":
            defaults["tolerance"] = NOISY_TOLERANCES[spec.loss]
    if callback.type == "early_stopping":
        defaults["patience"] = _patience(spec)
    if hasattr(callback, "monitor") and spec.validation is None:
        defaults["monitor"] = "train_loss"
    return defaults


def _patience(spec: Spec) -> int:
    if spec.network.type == "cascade":
        return 400  # About four units.
    return 50 if spec.batch_size == "full" else 20
