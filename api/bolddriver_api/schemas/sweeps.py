from collections import Counter
from collections.abc import Collection
from typing import Any, Literal

from pydantic import JsonValue

from bolddriver_models.core.outcomes import ErrorCode
from bolddriver_models.spec import Spec
from bolddriver_models.sweeps.trials import Best, CapacityFit
from bolddriver_store.orders import trials_of
from bolddriver_store.records import PartProgress, Work, Worker

from .base import Answer
from .jobs import WorkState, state_of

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


class SweepProgress(Answer):
    trials_done: int
    trials: int
    """Planned so far. `decades` plans more as it learns."""


class Sweep(WorkState):
    """Its timings are summed over all its trials, on however many workers."""

    name: str | None
    request: dict[str, JsonValue]
    """As it was posted."""
    progress: SweepProgress
    best: Best | None
    capacity: CapacityFit | None
    model_id: str | None


class ValidatedSweep(Answer):
    notes: list[str]


class Trial(Answer):
    number: int
    params: dict[str, JsonValue]
    status: Literal["queued", "running", "succeeded", "failed", "pruned", "cancelled"]
    score: float | None
    """The log loss, or the RMSE in the target's units. A pruned trial's is from when it was dropped."""
    error: ErrorCode | None
    """A job's `error.code`."""
    spec: Spec
    """It can be posted as a job."""


def show_sweep(sweep: Work, groups: list[PartProgress], workers: Collection[Worker] | None = None) -> Sweep:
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
        | {"name": request.get("name"), "request": request, "progress": progress, "timings": timings}
        | (sweep.result or {"best": None, "capacity": None})
    )


def show_trials(groups: list[Work]) -> list[Trial]:
    return [
        Trial.model_validate(
            dict(trial)
            | {
                "status": "cancelled" if group.status == "cancelling" else group.status,
                "score": None,
                "error": None,
            }
            | dict(score or {})
        )
        for trial, score, group in trials_of(groups)
    ]
