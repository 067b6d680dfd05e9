"""Does work of the kind `job`: trains a model, from the start or from a checkpoint.

The learning itself is in `bolddriver_models`. This module loads the rows, calls that library's trainer for a
moment at a time, and publishes the model. Between two calls the worker can save a checkpoint, or heed a
request to pause or stop. A sweep's groups of trials and its winner go through the same functions.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from pydantic import BaseModel

from bolddriver_models.encoding.prepared import TrainingData, columns_to_read, prepare
from bolddriver_models.fitting.checkpoints import StaleCheckpoint
from bolddriver_models.search.budget.schedule import Allowance
from bolddriver_models.serving.reports import JobReport
from bolddriver_models.serving.stored import StoredModel
from bolddriver_models.spec import Spec
from bolddriver_models.training.trainer import JobTrainer, Trainer
from bolddriver_store.formats import has_same_rows
from bolddriver_store.job_inputs import JobInputs
from bolddriver_store.orders import JobOrder, JobResult, Tables
from bolddriver_store.records import Reading
from bolddriver_tables import cache
from bolddriver_tables.table import Table

from . import sweep_rows
from .lease import Lease

T = TypeVar("T", bound=Trainer)


def run(lease: Lease) -> None:
    """Trains the claimed job, and publishes its model."""
    order = JobOrder.model_validate(lease.claim.request)
    trainer, inputs = train(lease, order)
    publish(lease, finish(lease, trainer), inputs)


def train(lease: Lease, order: JobOrder, start: bytes | None = None) -> tuple[JobTrainer, JobInputs]:
    """Trains the order's spec to its end, or until it is stopped. Returns the trainer and what it read.

    `start` is a checkpoint to begin from if the work has none of its own. A sweep's winner gets its trial's.
    """
    allowance = Allowance(
        lambda: lease.seconds_held, lease.store.settings.max_weights, lease.claim.seconds_held
    )
    trainer_for = partial(JobTrainer, order.spec, allowance=allowance)
    trainer, inputs = set_up(lease, trainer_for, order.spec, order.tables, start)
    with lease.timed("prepare"):
        lease.note(trainer.findings)
    drive(lease, trainer)
    return trainer, inputs


def finish(lease: Lease, trainer: JobTrainer) -> JobReport:
    """Scores the trained networks, and returns the report from which the model is stored."""
    # Scoring a large table takes a while too, and a crash during it should not cost the training.
    lease.checkpoint(trainer.checkpoint, worth=min(2, lease.store.settings.checkpoint_seconds))
    with lease.timed("export"):
        return trainer.judge()


def publish(lease: Lease, report: JobReport, inputs: JobInputs, result: BaseModel | None = None) -> None:
    """Stores the model and ends the work, in one transaction. A sweep gives a `result` of its own."""
    store, claim = lease.store, lease.claim
    result = result or JobResult(stop_reason=report.stop_reason, result=report.result)
    lease.note(report.findings)
    # The card names the files, so that the model can tell what it learned from after they are deleted.
    readings = {"training_file": inputs.training, "validation_file": inputs.validation}
    files = lease.patiently(
        lambda: {role: store.datasets.file_of(reading) for role, reading in readings.items() if reading}
    )
    card = report.card.model_copy(update=files)
    report = report.model_copy(update={"findings": lease.findings, "card": card})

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
    """Loads and prepares the rows, and makes their trainer. Returns it with the inputs that were fetched.

    `trainer_for` is called with the prepared rows, the model that the spec's `init_from` names, if any, and
    the checkpoint to go on from, if any. If that checkpoint cannot be used, training starts again.
    """
    store = lease.store

    def read(reading: Reading, parent: StoredModel | None) -> Table:
        present = [column.name for column in reading.description.columns]
        return cache.load(store.datasets.table(reading), columns_to_read(spec, parent, present))

    def read_and_prepare(inputs: JobInputs, parent: StoredModel | None) -> TrainingData:
        validation = read(inputs.validation, parent) if inputs.validation else None
        validation_id = store.datasets.table_id(inputs.validation) if inputs.validation else ""
        return prepare(spec, read(inputs.training, parent), validation, parent, validation_id)

    def load() -> tuple[T, JobInputs]:
        inputs = JobInputs.fetch(store, tables, spec.init_from)
        parent = store.models.stored(inputs.parent) if inputs.parent else None
        afresh = partial(read_and_prepare, inputs, parent)
        data = sweep_rows.prepared(spec, tables, afresh, keep=lease.claim.kind == "group")
        checkpoint = lease.last_checkpoint() or start
        try:
            if checkpoint and not has_same_rows(checkpoint, spec, data):
                raise StaleCheckpoint("an earlier release may have prepared its rows in another way")
            return trainer_for(data, parent, checkpoint), inputs
        except StaleCheckpoint as stale:
            lease.start_again(str(stale))
            return trainer_for(data, parent, None), inputs

    with lease.timed("prepare"):
        return lease.patiently(load)


def drive(lease: Lease, trainer: Trainer) -> None:
    """Advances the trainer to its end. Between its steps, records progress and saves checkpoints.

    A request to stop ends the training early. A pause, a cancel or a shutdown makes the lease raise.
    """
    earlier = lease.claim.timings
    lease.phase = "compile"
    while True:
        # A request to stop waits until there is something to make a model of.
        if lease.is_to_stop and trainer.has_learned:
            trainer.stop()
        if trainer.finished:
            return
        lease.between_steps(trainer.checkpoint)
        epochs = trainer.advance()
        if lease.claim.kind == "job":
            lease.record(epochs)
        lease.phase = "train"
        lease.timings = lease.timings | {
            "compile": earlier.get("compile", 0) + trainer.stopwatch.compiling,
            "train": earlier.get("train", 0) + trainer.stopwatch.training,
        }
