"""Builds the answer that shows a job, and the fields that it shares with sweeps and error surfaces.

The store keeps all three as one kind of record, `Work`, whose request and result are plain JSON.
"""

from collections.abc import Collection
from itertools import accumulate
from typing import Any, TypeVar

from pydantic import BaseModel

from bolddriver_answers.work import Job, Progress
from bolddriver_models.core.findings import TrainingFinding
from bolddriver_models.encoding.targets import main_metric
from bolddriver_models.spec.job import metric_for
from bolddriver_models.spec.rounds import round_lengths
from bolddriver_store.labels import Row, labels_of, spec_of, targets_of
from bolddriver_store.records import ListedModel, Work, Worker

Listed = TypeVar("Listed", bound=BaseModel)

TIMED_PHASES = ("prepare", "compile", "train", "export")
"""Every answer has a time for each of these phases, which is 0 until a worker reports one."""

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
"""Requests for a job, which the page at `/docs` offers to try."""


def as_listed(answer: Listed, record: Work | ListedModel) -> Listed:
    """Marks an entry of a list as `abridged` if the store gave only a summary of its large record."""
    return answer.model_copy(update={"abridged": record.summary is not None})


def labelled(row: Row) -> dict[str, Any]:
    """Gives the fields that tell a job, a sweep or a model apart from others, from its row's documents."""
    spec = spec_of(row)
    return vars(labels_of(row)) | {"dataset_id": spec["dataset_id"], "targets": targets_of(spec)}


def state_of(unit: Work, workers: Collection[Worker] | None = None) -> dict[str, Any]:
    """Gives the fields that the answers for jobs, sweeps and error surfaces have in common.

    If `workers` lists those that are alive, queued work that none of them could take gets a finding which
    says so.
    """
    findings = unit.findings
    if unit.status == "queued" and workers is not None and not any(each.may_take(unit) for each in workers):
        wanted = "worker" if unit.device == "auto" else f"{unit.device.upper()} worker"
        detail = f"It waits for a {wanted}, and none is ready. `bolddriver worker` starts one."
        findings = [*findings, TrainingFinding.NO_WORKER.finding(detail)]
    queued = unit.started_at - unit.created_at if unit.started_at else 0
    return vars(unit) | {
        "status": unit.shown_status,
        "stopping": unit.stop_epoch is not None and unit.status in ("queued", "running"),
        "device": unit.ran_on,
        "findings": findings,
        "timings": {"queued": queued} | dict.fromkeys(TIMED_PHASES, 0) | unit.timings,
    }


def show_job(job: Work, workers: Collection[Worker] | None = None) -> Job:
    """Builds the answer for a job. With the `workers` that are alive, it says if none could take the job."""
    # A spec that was stored before there were tags has none.
    spec = {"tags": {}} | job.request["spec"]
    return Job.model_validate(
        state_of(job, workers)
        | labelled(vars(job))
        | {"spec": spec, "request": job.request.get("posted"), "rows": job.request.get("rows")}
        | {"progress": _progress(job), "reading": job.request.get("reading")}
        | {"checkpoint_epoch": job.checkpoint_epoch if job.checkpoint else None}
        | (job.result or {"stop_reason": None, "result": None})
    )


def _progress(job: Work) -> Progress:
    """Says how many epochs the job has run, and how many it plans to run.

    A job with a time budget has no fixed count, so its progress is in seconds too.
    """
    spec = job.request["spec"]
    if spec.get("time_budget"):
        metric = metric_for(spec["task"], spec["loss"], spec["scaling"]["target"])
        return Progress(
            epoch=job.epoch,
            epochs=max(job.epoch, spec["epochs"]),
            seconds=job.seconds_held,
            metric=main_metric(metric, targets_of(spec)),
        )
    return Progress(epoch=job.epoch, epochs=planned_epochs(spec, job.epoch))


def planned_epochs(spec: dict[str, Any], epochs_run: int) -> int:
    """Gives the epoch by which a job that has come so far will end, unless it begins a further round.

    Most jobs end after their first round, so a later one counts only once the job has run into it.
    """
    lengths = round_lengths(spec.get("first_epochs") or 0, spec["epochs"])
    # A refit trains once more on all rows, which can double the epochs.
    passes = 2 if spec["validation"] and spec["validation"]["refit"] else 1
    ends = [passes * end for end in accumulate(lengths)]
    # Only twins lead beyond the last round's end. They train in a first round of their own.
    return next((end for end in ends if end >= epochs_run), ends[-1] + lengths[0])
