"""Resolving the part of a request that concerns its `time_budget`.

A job with a budget spends it on training variants of its own spec, and blends the best of them. The spec's
`vary` lists the fields in which a variant may differ, as dotted paths such as `optimizer.learning_rate`. This
module fills that list in, and refuses the settings with which no such search can work.
"""

from contextlib import suppress
from typing import Any

from bolddriver_answers.paths import PathError, get

from ..methods.callbacks.time_limit import TimeLimit
from ..spec import JobRequest, Spec
from ..spec.job import VARIABLE
from ..spec.networks import Cascade
from .conflicts import refuse_if


def with_varied_fields(spec: Spec, request: JobRequest) -> Spec:
    """Returns the spec with `vary` checked, or filled in if the request leaves it out.

    By default every field varies that can, except those that the request sets: a person's own value holds
    for all variants. A request that lists `vary` may name such a field all the same.
    """
    if spec.time_budget is None:
        refuse_if(request.vary is not None, "/vary", "`vary` is for a job with a `time_budget`.")
        return spec
    _check_budget(spec)
    variable = _variable_fields(spec)
    if request.vary is not None:
        for place, path in enumerate(request.vary):
            refuse_if(
                path not in variable,
                f"/vary/{place}",
                f"`{path}` cannot vary in this job. These can: {', '.join(variable) or 'none'}.",
            )
        return spec
    asked = request.as_json()
    fixed = {path for path in variable if _value(asked, path) is not None}
    if _value(asked, "network.frequent_values") is not None:
        # The search varies the bins and the frequent values together, under the name of the bins.
        fixed.add("network.bins")
    return spec.model_copy(update={"vary": tuple(path for path in variable if path not in fixed)})


def _check_budget(spec: Spec) -> None:
    """Refuses a job whose networks cannot be compared and blended, or that has a second time limit."""

    def refuse(condition: object, reason: str) -> None:
        refuse_if(condition, "/time_budget", f"`time_budget` {reason}")

    limit = "To cap the time of one training, use the `time_limit` callback instead."
    refuse(spec.validation is None, f"weighs networks by validation rows, and this job has none. {limit}")
    refuse(isinstance(spec.network, Cascade), f"cannot blend cascades, which grow their own shapes. {limit}")
    refuse(spec.regularization.bayesian, f"makes a blend, and `bayesian` is for one network. {limit}")
    refuse(spec.init_from, f"trains networks afresh, so it cannot go on from `init_from`. {limit}")
    refuse(spec.callback(TimeLimit), "and the `time_limit` callback both set the time. Give one of them.")
    refuse(spec.epochs == 0, "has nothing to be spent on when `epochs` is 0.")


def _variable_fields(spec: Spec) -> list[str]:
    """Returns the paths that a search could vary in this spec.

    They are those of `VARIABLE` that this spec has, and that are neither 0 nor empty: a number is varied by
    multiplying it. The fields in `can_vary` must meet the condition there too.
    """
    fields = spec.model_dump(mode="json")
    is_least_squares = spec.task == "regression" and spec.loss == "squared_error"
    can_vary = {
        "network.hidden": not (spec.network.shortcuts or spec.optimizer.dense_matrix),
        "network.screening": spec.network.screening == "auto",
        # The other loss that is tried is the absolute error.
        "loss": is_least_squares and spec.network.output == "linear" and not spec.optimizer.full_batch,
    }
    return [path for path in VARIABLE if _value(fields, path) and can_vary.get(path, True)]


def _value(fields: dict[str, Any], path: str) -> Any:
    """Returns the value at a dotted path, or None if there is no such field."""
    with suppress(PathError):
        return get(fields, path)
    return None
