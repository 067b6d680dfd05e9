"""Builds the answers that show a sweep and its trials.

A sweep's trials are trained in groups, and each group is a unit of work of its own in the store. A trial has
no record apart from its group's. So its status is the group's, and a sweep's progress is a sum over groups.
"""

from collections import Counter
from collections.abc import Collection
from typing import Any

from bolddriver_answers.results import MetricName
from bolddriver_answers.sweeps import Sweep, SweepProgress, Trial
from bolddriver_answers.work import ValidatedSweep
from bolddriver_models.search.strategies import most_trials
from bolddriver_models.search.trials import Scoring
from bolddriver_models.spec.sweep import Decades, SweepRequest
from bolddriver_store.orders import GroupOrder, trials_of
from bolddriver_store.records import Order, PartProgress, Work, Worker

from .jobs import labelled, state_of

EXAMPLES: dict[str, Any] = {
    "grid": {
        "summary": "Three rates and two penalties",
        "value": {
            "base": {"dataset_id": "ds_…", "target": "species", "network": {"type": "mlp"}, "epochs": 50},
            "search": {
                "type": "grid",
                "space": {"optimizer.learning_rate": [0.001, 0.01, 0.1], "regularization.l2": [0, 1]},
            },
        },
    }
}
"""Requests for a sweep, which the page at `/docs` offers to try."""


def show_sweep(sweep: Work, groups: list[PartProgress], workers: Collection[Worker] | None = None) -> Sweep:
    """Builds the answer for a sweep. Its timings add up those of all groups, even of ones that ran at once.

    With the `workers` that are alive, it also says if none of them could take the sweep.
    """
    state, request = state_of(sweep, workers), sweep.request["sweep"]
    timings = Counter(state["timings"])
    for group in groups:
        timings.update(group.timings)
    progress = SweepProgress(
        trials_done=sum(group.size for group in groups if group.status in ("succeeded", "failed")),
        trials=sum(group.size for group in groups),
    )
    return Sweep.model_validate(
        state
        | labelled(vars(sweep))
        | {"request": request, "progress": progress, "timings": timings}
        | {"rows": sweep.request.get("rows"), "reading": sweep.request.get("reading")}
        | (sweep.result or {"best": None, "capacity": None})
    )


def show_plan(request: SweepRequest, order: Order) -> ValidatedSweep:
    """Builds the answer to `validate_only`, from the order that would have been queued."""
    trials = sum(group.size for group in order.parts)
    first = GroupOrder.model_validate(order.parts[0].request).group.trials[0]
    return ValidatedSweep(
        spec=first.spec.model_dump(mode="json"),
        trials=trials,
        most_trials=most_trials(request.search) if isinstance(request.search, Decades) else trials,
        findings=order.findings,
    )


def _metric_of(group: Work) -> MetricName:
    return Scoring.model_validate(group.request["group"]["scoring"]).name


def show_trials(groups: list[Work]) -> list[Trial]:
    """Lists the trials of these groups. A trial's score or error is null until its group has reported one."""
    return [
        Trial.model_validate(
            trial.model_dump(mode="json")
            | {
                "status": "cancelled" if group.status == "cancelling" else group.status,
                "score": None,
                "error": None,
                "metric": _metric_of(group),
            }
            | dict(score or {})
        )
        for trial, score, group in trials_of(groups)
    ]
