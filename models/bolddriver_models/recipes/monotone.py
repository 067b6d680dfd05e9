"""What `monotone` asks of the rest of a spec.

`network/monotone.py` makes the networks themselves monotone. This file closes the other ways by which an
input could move the prediction, and refuses the methods that cannot keep weights within bounds. A setting
that the request left to the recipe gives way. One that it set is refused, with the reason.
"""

from ..core.errors import SpecError
from ..methods.optimizers.base import Rule
from ..serving.reports import ModelCard
from ..spec import JobRequest, Spec
from .conflicts import refuse_if
from .context import JobContext
from .roles import Roles

POINTER = "/monotone"
ORDERED_TYPES = ("number", "date")
DIPPING_ACTIVATIONS = ("silu", "gelu")
"""These fall a little below 0 before they rise."""


def with_monotone_guarantee(spec: Spec, as_posted: JobRequest, roles: Roles, context: JobContext) -> Spec:
    """Returns the spec without the defaults that would break its `monotone`, or raises `SpecError`."""
    if not spec.monotone:
        return spec
    _check_columns(spec, context)
    _check_target(spec, roles, context.parent)
    _check_methods(spec)
    for field, reason in _in_the_way(spec, context.parent).items():
        refuse_if(getattr(as_posted, field), f"/{field}", f"{reason} Leave `{field}` out.")
        spec = spec.model_copy(update={field: False})
    return spec


def _check_columns(spec: Spec, context: JobContext) -> None:
    for name in spec.monotone:
        column = context.data.column(name, POINTER)
        refuse_if(name in spec.targets, POINTER, f"{name!r} is the target, and `monotone` is for inputs.")
        refuse_if(
            column.type not in ORDERED_TYPES,
            POINTER,
            f"{name!r} has type {column.type}, which has no order. `monotone` needs a number or a date.",
        )
        refuse_if(
            name not in spec.inputs,
            POINTER,
            f"{name!r} is not an input: `ignore` or `inputs` leaves it out. Take it out of `monotone` too.",
        )


def _check_target(spec: Spec, roles: Roles, parent: ModelCard | None) -> None:
    classes = len(parent.classes) if parent and parent.classes else roles.targets[0].distinct
    refuse_if(
        spec.task == "classification" and classes > 2,
        POINTER,
        f"`monotone` needs one number to rise or fall, and {spec.targets[0]!r} has {classes:,} classes. "
        "It is for a regression, or for two classes.",
    )


def _check_methods(spec: Spec) -> None:
    refuse_if(
        spec.network.type == "cascade",
        "/network/type",
        "A `cascade` fits its units without the bounds that `monotone` needs. Use `tabular` or `mlp`.",
    )
    refuse_if(
        spec.regularization.bayesian,
        "/regularization/bayesian",
        "`bayesian` takes every weight to be Gaussian, and `monotone` keeps weights on one side of 0.",
    )
    refuse_if(
        not isinstance(spec.optimizer, Rule),
        "/optimizer/type",
        f"`{spec.optimizer.type}` searches for its steps, and would cross the bounds that `monotone` puts on "
        "the weights. Use `adam`, or `rprop` for full batches.",
    )
    refuse_if(
        spec.network.hidden and spec.network.activation in DIPPING_ACTIVATIONS,
        "/network/activation",
        f"`{spec.network.activation}` falls before it rises, so `monotone` cannot hold. Use `relu` or `elu`.",
    )


def _in_the_way(spec: Spec, parent: ModelCard | None) -> dict[str, str]:
    """Finds the switches that are on and would let a constrained input bypass the networks, with the reason.

    A lookup by id is harmless: for each id it scales the networks' prediction by a positive factor and adds a
    constant. So does a trend, for each time. A parent's lookup was made under the same constraints or more.
    """
    reasons = {}
    is_keyed_by_free_id = spec.looked_up_column is not None and spec.looked_up_column not in spec.monotone
    if spec.lookup and not is_keyed_by_free_id and not (parent and parent.spec.lookup):
        reasons["lookup"] = (
            "`lookup` would answer a known row with its own target, whether or not that keeps to `monotone`."
        )
    if spec.trend and spec.validation and (time := spec.validation.order_by) in spec.monotone:
        reasons["trend"] = f"A `trend` in {time!r} may go either way, so it cannot be `monotone` too."
    return reasons


def inherited_monotone(request: JobRequest, parent: ModelCard) -> dict[str, str]:
    """Returns the constraints of a job with `init_from`. It may drop some of its parent's, but add none."""
    if request.monotone is None:
        return dict(parent.spec.monotone)
    for name, direction in request.monotone.items():
        if parent.spec.monotone.get(name) != direction:
            raise SpecError(
                POINTER,
                f"The model in `init_from` is not {direction} in {name!r}, and its weights would have to be "
                "wiped out to make it so. Train a new model with `monotone`.",
            )
    return dict(request.monotone)
