"""Work of the kind `job`: train a model, from the start or from a checkpoint."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from pydantic import BaseModel

from bolddriver_models.checkpoints import StaleCheckpoint
from bolddriver_models.resolve import needed_columns
from bolddriver_models.results import Trained
from bolddriver_models.spec import Spec
from bolddriver_models.sweeps.groups import GroupTraining
from bolddriver_models.training import Training
from bolddriver_store.kinds import JobOrder, JobResult, Tables
from bolddriver_store.materials import Materials
from bolddriver_tables import cache

from .lease import Lease

Engine = TypeVar("Engine", Training, GroupTraining)


def run(lease: Lease) -> None:
    order = JobOrder.model_validate(lease.claim.request)
    train_model(
        lease, order, lambda trained: JobResult(stop_reason=trained.stop_reason, result=trained.result)
    )


def train_model(
    lease: Lease, order: JobOrder, result_of: Callable[[Trained], BaseModel], start: bytes | None = None
) -> None:
    """Trains, exports and publishes. `start` is a checkpoint for work that has none of its own."""
    store, claim, spec = lease.store, lease.claim, order.spec
    training, materials = prepare(lease, partial(Training, spec), spec, order.tables, start)
    lease.note(training.notes)
    drive(lease, training)

    # The export takes a while too, and a crash in it should not cost the training.
    lease.checkpoint(training.checkpoint, worth=min(2, store.settings.checkpoint_seconds))
    with lease.timed("export"):
        if not training.finished:
            training.stop()
        trained = training.finish()
    lease.note(trained.notes)
    trained = trained.model_copy(update={"notes": lease.notes})

    def publish() -> None:
        with store.models.draft(claim, trained, materials.description) as model:
            store.lifecycle.succeed(claim, result_of(trained), publish=model)

    lease.commit(publish)


def prepare(
    lease: Lease, engine: Callable[..., Engine], spec: Spec, tables: Tables, start: bytes | None = None
) -> tuple[Engine, Materials]:
    store = lease.store

    def load() -> tuple[Engine, Materials]:
        materials = Materials.fetch(store, tables, spec.init_from)
        columns = needed_columns(spec, materials.training.description.columns)
        table, validation = cache.load(store.datasets.table(materials.training), columns), None
        if held_out := materials.validation:
            present = {column.name for column in held_out.description.columns}
            validation = cache.load(
                store.datasets.table(held_out), [name for name in columns if name in present]
            )
        parent = store.models.stored(materials.parent) if materials.parent else None
        begin = partial(engine, table, validation=validation, parent=parent)
        try:
            return begin(checkpoint=lease.last_checkpoint() or start), materials
        except StaleCheckpoint as stale:
            lease.start_again(str(stale))
            return begin(), materials

    with lease.timed("prepare"):
        return lease.patiently(load)


def drive(lease: Lease, engine: Training | GroupTraining) -> None:
    """Advances until the engine has finished, or the person asks for the result so far."""
    earlier = lease.claim.timings
    lease.phase = "compile"
    while not (engine.finished or lease.is_to_stop):
        lease.between_steps(engine.checkpoint)
        epochs = engine.advance()
        if lease.claim.kind == "job":
            lease.record(epochs or ())
        lease.phase = "train"
        lease.timings = lease.timings | {
            "compile": earlier.get("compile", 0) + engine.stopwatch.compiling,
            "train": earlier.get("train", 0) + engine.stopwatch.training,
        }
