"""Work of the kind `job`: train a model, from the start or from a checkpoint."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from pydantic import BaseModel

from bolddriver_models.encoding.prepared import TrainingData, columns_to_read, prepare
from bolddriver_models.serving.reports import JobReport
from bolddriver_models.serving.stored import StoredModel
from bolddriver_models.spec import Spec
from bolddriver_models.training.checkpoints import StaleCheckpoint
from bolddriver_models.training.trainer import JobTrainer, Trainer
from bolddriver_store.job_inputs import JobInputs
from bolddriver_store.orders import JobOrder, JobResult, Tables
from bolddriver_store.records import Reading
from bolddriver_tables import cache
from bolddriver_tables.table import Table

from . import sweep_rows
from .lease import Lease

T = TypeVar("T", bound=Trainer)


def run(lease: Lease) -> None:
    order = JobOrder.model_validate(lease.claim.request)
    trainer, inputs = train(lease, order)
    publish(lease, finish(lease, trainer), inputs)


def train(lease: Lease, order: JobOrder, start: bytes | None = None) -> tuple[JobTrainer, JobInputs]:
    """`start` is a checkpoint for work that has none of its own."""
    trainer, inputs = set_up(lease, partial(JobTrainer, order.spec), order.spec, order.tables, start)
    with lease.timed("prepare"):
        lease.note(trainer.findings)
    drive(lease, trainer)
    return trainer, inputs


def finish(lease: Lease, trainer: JobTrainer) -> JobReport:
    # Judging a large table takes a while too, and a crash in it should not cost the training.
    lease.checkpoint(trainer.checkpoint, worth=min(2, lease.store.settings.checkpoint_seconds))
    with lease.timed("export"):
        trainer.stop()
        return trainer.judge()


def publish(lease: Lease, report: JobReport, inputs: JobInputs, result: BaseModel | None = None) -> None:
    """`result` is for work that is no job."""
    store, claim = lease.store, lease.claim
    result = result or JobResult(stop_reason=report.stop_reason, result=report.result)
    lease.note(report.findings)
    report = report.model_copy(update={"findings": lease.findings})

    def succeed() -> None:
        with store.models.draft(claim, report, inputs.description) as model:
            store.lifecycle.succeed(claim, result, publish=model)

    lease.commit(succeed)


def set_up(
    lease: Lease,
    trainer_for: Callable[[TrainingData, StoredModel | None, bytes | None], T],
    spec: Spec,
    tables: Tables,
    start: bytes | None = None,
) -> tuple[T, JobInputs]:
    store = lease.store

    def read(reading: Reading, parent: StoredModel | None) -> Table:
        present = [column.name for column in reading.description.columns]
        return cache.load(store.datasets.table(reading), columns_to_read(spec, parent, present))

    def read_and_prepare(inputs: JobInputs, parent: StoredModel | None) -> TrainingData:
        validation = read(inputs.validation, parent) if inputs.validation else None
        return prepare(spec, read(inputs.training, parent), validation, parent)

    def load() -> tuple[T, JobInputs]:
        inputs = JobInputs.fetch(store, tables, spec.init_from)
        parent = store.models.stored(inputs.parent) if inputs.parent else None
        afresh = partial(read_and_prepare, inputs, parent)
        data = sweep_rows.prepared(spec, tables, afresh, keep=lease.claim.kind == "group")
        try:
            return trainer_for(data, parent, lease.last_checkpoint() or start), inputs
        except StaleCheckpoint as stale:
            lease.start_again(str(stale))
            return trainer_for(data, parent, None), inputs

    with lease.timed("prepare"):
        return lease.patiently(load)


def may_stop(lease: Lease, trainer: Trainer) -> bool:
    """Whether the person has asked for the result so far, and there is one."""
    return lease.is_to_stop and trainer.has_learned


def drive(lease: Lease, trainer: Trainer, until: Callable[[], bool] | None = None) -> None:
    """Advances until the trainer has finished, or `until` holds: by default, until it may stop."""
    until = until or partial(may_stop, lease, trainer)
    earlier = lease.claim.timings
    if lease.phase == "prepare":  # A job with a budget is driven in several stretches.
        lease.phase = "compile"
    while not (trainer.finished or until()):
        lease.between_steps(trainer.checkpoint)
        epochs = trainer.advance()
        if lease.claim.kind == "job":
            lease.record(epochs)
        lease.phase = "train"
        lease.timings = lease.timings | {
            "compile": earlier.get("compile", 0) + trainer.stopwatch.compiling,
            "train": earlier.get("train", 0) + trainer.stopwatch.training,
        }
