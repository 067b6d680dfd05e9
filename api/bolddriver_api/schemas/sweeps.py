from collections import Counter
from collections.abc import Collection
from typing import Any

from bolddriver_answers.sweeps import Sweep, SweepProgress, Trial
from bolddriver_store.orders import trials_of
from bolddriver_store.records import PartProgress, Work, Worker

from .jobs import state_of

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
            trial.model_dump(mode="json")
            | {
                "status": "cancelled" if group.status == "cancelling" else group.status,
                "score": None,
                "error": None,
                "metric": group.request["group"]["yardstick"]["metric"],
            }
            | dict(score or {})
        )
        for trial, score, group in trials_of(groups)
    ]
