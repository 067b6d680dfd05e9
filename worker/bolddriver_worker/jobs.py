"""Work of the kind `job`: train a model, from the start or from a checkpoint."""

from bolddriver_models.resolve import needed_columns
from bolddriver_models.stored import StoredModel
from bolddriver_models.training import Training
from bolddriver_store.kinds import JobRequest, JobResult
from bolddriver_tables import cache
from bolddriver_tables.options import Description
from bolddriver_tables.table import Table

from .lease import Lease


def run(lease: Lease) -> None:
    store, claim = lease.store, lease.claim
    with lease.timed("prepare"):
        training, description = lease.patiently(lambda: _prepare(lease))
    lease.note(training.notes)

    lease.phase = "compile"
    while not (training.finished or lease.stop_requested):
        lease.between_steps(training.checkpoint)
        lease.record(training.advance())
        lease.phase = "train"
        lease.timings = lease.timings | {
            "compile": claim.timings.get("compile", 0) + training.compile_seconds,
            "train": claim.timings.get("train", 0) + training.train_seconds,
        }

    # The export takes a while too, and a crash in it should not cost the training.
    lease.checkpoint(training.checkpoint, worth=min(2, store.settings.checkpoint_seconds))
    with lease.timed("export"):
        if not training.finished:
            training.stop()
        trained = training.finish()
    lease.note(trained.notes)
    trained = trained.model_copy(update={"notes": lease.notes})
    result = JobResult(stop_reason=trained.stop_reason, result=trained.result)

    def publish() -> None:
        with store.models.draft(claim, trained, description) as model:
            store.lifecycle.succeed(claim, result, model)

    lease.commit(publish)


def _prepare(lease: Lease) -> tuple[Training, Description]:
    """Also gives the description by which data will be read for the new model."""
    store, request = lease.store, JobRequest.model_validate(lease.claim.request)
    reading = store.datasets.reading(request.reading_id)
    description = reading.description
    columns = needed_columns(request.spec, description.columns)
    table = cache.load(store.datasets.table(reading), columns)

    validation: Table | None = None
    if request.validation_reading_id:
        other = store.datasets.reading(request.validation_reading_id)
        present = {column.name for column in other.description.columns}
        validation = cache.load(store.datasets.table(other), [name for name in columns if name in present])

    parent: StoredModel | None = None
    if request.spec.init_from:
        model = store.models.get(lease.claim.owner_id, request.spec.init_from)
        parent, description = store.models.stored(model), model.description

    checkpoint = lease.last_checkpoint()
    training = Training(request.spec, table, validation=validation, parent=parent, checkpoint=checkpoint)
    return training, description
