from collections.abc import Collection
from datetime import datetime
from typing import Any, TypeVar

from pydantic import BaseModel

from bolddriver_models.core.outcomes import ErrorCode, StopReason
from bolddriver_models.model.reports import Result
from bolddriver_models.spec import Spec
from bolddriver_store.records import ListedModel, Phase, Status, Work, Worker

from .base import Answer

Listed = TypeVar("Listed", bound=BaseModel)

EXAMPLES: dict[str, Any] = {
    "defaults": {
        "summary": "Name a target, and leave the rest to the recipe",
        "value": {"dataset_id": "ds_…", "target": "species"},
    },
    "bold_driver": {
        "summary": "A textbook network under the bold driver",
        "value": {
            "dataset_id": "ds_…",
            "target": "body_mass_g",
            "network": {"type": "mlp", "hidden": [8], "activation": "tanh"},
            "optimizer": {"type": "sgd", "learning_rate": 0.01, "momentum": 0.9},
            "callbacks": [{"type": "bold_driver"}],
            "batch_size": "full",
            "epochs": 200,
        },
    },
}


class Error(Answer):
    code: ErrorCode
    detail: str


class Progress(Answer):
    epoch: int
    epochs: int
    """The most that will run."""


class Timings(Answer):
    """Seconds, summed over the attempts."""

    queued: float = 0
    """Until it first started."""
    prepare: float = 0
    compile: float = 0
    train: float = 0
    export: float = 0


class WorkState(Answer):
    """What jobs share with all other work that a worker does."""

    id: str
    status: Status
    phase: Phase | None
    error: Error | None
    timings: Timings
    device: str | None
    """Where it last ran."""
    notes: list[str]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    abridged: bool = False
    """In a list, whether its longest arrays were emptied. Get it by its id to see them."""


class Job(WorkState):
    spec: Spec
    """With every field filled in. Posting it again trains the same model."""
    progress: Progress
    attempt: int
    """How many times a worker has taken it up."""
    checkpoint_epoch: int | None
    """Where it would go on from after a crash or a pause."""
    stop_reason: StopReason | None
    model_id: str | None
    """Null again once the model is deleted."""
    result: Result | None


class Validated(Answer):
    spec: Spec
    notes: list[str]


def as_listed(answer: Listed, record: Work | ListedModel) -> Listed:
    return answer.model_copy(update={"abridged": record.summary is not None})


def state_of(unit: Work, workers: Collection[Worker] | None = None) -> dict[str, Any]:
    """Given the workers that are alive, it also notes when none of them could take the work."""
    notes = unit.notes
    if unit.status == "queued" and workers is not None and not any(each.may_take(unit) for each in workers):
        wanted = "worker" if unit.device == "auto" else f"{unit.device.upper()} worker"
        notes = [*notes, f"It waits for a {wanted}, and none is ready. `bolddriver worker` starts one."]
    queued = unit.started_at - unit.created_at if unit.started_at else 0
    return vars(unit) | {
        "status": unit.shown_status,
        "device": unit.ran_on,
        "notes": notes,
        "timings": unit.timings | {"queued": queued},
    }


def show_job(job: Work, workers: Collection[Worker] | None = None) -> Job:
    spec = job.request["spec"]
    return Job.model_validate(
        state_of(job, workers)
        | {"spec": spec, "progress": {"epoch": job.epoch, "epochs": spec["epochs"]}}
        | {"checkpoint_epoch": job.checkpoint_epoch if job.checkpoint else None}
        | (job.result or {"stop_reason": None, "result": None})
    )
