"""What a job with a `time_budget` may vary, and what cannot go with one."""

from contextlib import suppress
from typing import Any

from bolddriver_answers.paths import PathError, get

from ..methods.callbacks.time_limit import TimeLimit
from ..spec import JobRequest, Spec
from ..spec.job import VARIABLE
from ..spec.networks import Cascade
from .conflicts import refuse_if


def with_varied_fields(spec: Spec, request: JobRequest) -> Spec:
    """Unless the request lists them, they are all that can vary and that it leaves to the recipe."""
    if spec.time_budget is None:
        refuse_if(request.vary is not None, "/vary", "`vary` is for a job with a `time_budget`.")
        return spec
    _check(spec)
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
    taken = {path for path in variable if _value(asked, path) is not None}
    if _value(asked, "network.frequent_values") is not None:
        taken.add("network.bins")  # The two kinds of code are varied as one.
    return spec.model_copy(update={"vary": tuple(path for path in variable if path not in taken)})


def _check(spec: Spec) -> None:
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
    """A number varies by factors, so one that is 0 stays 0."""
    fields = spec.model_dump(mode="json")
    is_least_squares = spec.task == "regression" and spec.loss == "squared_error"
    needs = {
        "network.hidden": not (spec.network.shortcuts or spec.optimizer.dense_matrix),
        "network.screening": spec.network.screening == "auto",
        "loss": is_least_squares and spec.network.output == "linear" and not spec.optimizer.full_batch,
    }
    return [path for path in VARIABLE if _value(fields, path) and needs.get(path, True)]


def _value(fields: dict[str, Any], path: str) -> Any:
    with suppress(PathError):
        return get(fields, path)
    return None
