"""Checks a spec against its data, so that nothing is queued that cannot be trained."""

from bolddriver_models.resolve import JobLimits, Outline, resolve
from bolddriver_models.spec import Spec
from bolddriver_store.kinds import JobRequest
from bolddriver_store.records import Order, Reading
from bolddriver_store.store import Store

from .problems import blaming
from .sources import new_notes


def plan_job(store: Store, owner: int, spec: Spec) -> tuple[Spec, Order]:
    """Gives the resolved spec, and the order that would train it."""
    with blaming("/init_from"):
        parent = None if spec.init_from is None else store.models.get(owner, spec.init_from)

    with blaming("/dataset_id"):
        dataset = store.datasets.get(owner, spec.dataset_id)
        reading = dataset.reading
        like = reading.description
        columns = [column.name for column in like.columns if column.name not in spec.ignore]
        if parent:
            like, columns = parent.description, parent.columns
            reading = store.datasets.read_like(dataset, like, columns)
    notes = new_notes(dataset, reading)

    held_out = None
    if spec.validation and spec.validation.dataset_id is not None:
        with blaming("/validation/dataset_id"):
            other = store.datasets.get(owner, spec.validation.dataset_id)
            held_out = store.datasets.read_like(other, like, columns)
        notes += [f"In the validation data set: {note}" for note in new_notes(other, held_out)]

    settings = store.settings
    resolved = resolve(
        spec,
        _outline(reading),
        validation=_outline(held_out) if held_out else None,
        parent=parent.card if parent else None,
        limits=JobLimits(settings.max_weights, settings.max_epochs, settings.max_job_memory_bytes),
    )
    return resolved.spec, Order(
        kind="job",
        request=JobRequest(
            spec=resolved.spec, reading_id=reading.id, validation_reading_id=held_out.id if held_out else None
        ),
        device=resolved.spec.device,
        notes=[*notes, *resolved.notes],
        needs_datasets=tuple(each.dataset_id for each in (reading, held_out) if each),
        needs_models=(parent.id,) if parent else (),
    )


def _outline(reading: Reading) -> Outline:
    return Outline(reading.description.rows, reading.description.columns)
