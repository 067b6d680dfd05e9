"""Checks a job, a sweep or a surface against its data, so that nothing is queued that cannot be done."""

from dataclasses import replace

from pydantic import BaseModel

from bolddriver_models.encoding.targets import find_classes, weigh_classes
from bolddriver_models.resolve import JobLimits
from bolddriver_models.spec import Spec
from bolddriver_models.surface_spec import SurfaceRequest, check
from bolddriver_models.sweeps import SweepRequest
from bolddriver_store.kinds import JobOrder, SurfaceOrder, SweepOrder
from bolddriver_store.materials import Materials
from bolddriver_store.records import Kind, Order
from bolddriver_store.settings import Settings
from bolddriver_store.store import Store
from bolddriver_tables import cache

from .refusals import blaming
from .retrying import afresh
from .sources import new_notes, reading_for


@afresh
def plan_job(store: Store, owner: int, spec: Spec) -> Order:
    materials, notes = _gather(store, owner, spec)
    resolved = materials.resolve(spec, _limits(store.settings))
    _check_class_weights(store, resolved.spec, materials)
    request = JobOrder(spec=resolved.spec, tables=materials.tables)
    return _order("job", request, spec, materials, [*notes, *resolved.notes])


@afresh
def plan_sweep(store: Store, owner: int, sweep: SweepRequest) -> Order:
    materials, notes = _gather(store, owner, sweep.base, at="/base")
    given = sweep.model_dump(mode="json", exclude_unset=True)
    request = SweepOrder(sweep=given, tables=materials.tables, limits=_limits(store.settings))
    planner = materials.planner(sweep, request.limits)
    order = _order("sweep", request, sweep.base, materials, [*notes, *planner.check()])
    return replace(order, parts=request.parts(planner.next_groups([])))


def plan_surface(store: Store, owner: int, surface: SurfaceRequest, *, model_id: str) -> Order:
    model = store.models.get(owner, model_id)
    check(surface, model.card)
    dataset_id = model.card.spec.dataset_id if surface.dataset_id is None else surface.dataset_id
    reading, notes = reading_for(store, owner, dataset_id, model.description, model.columns)
    return Order(
        kind="surface",
        request=SurfaceOrder(surface=surface, reading_id=reading.id),
        notes=notes,
        parent_id=model.id,
        needs_readings=(reading,),
        needs_models=(model.id,),
    )


def _gather(store: Store, owner: int, spec: Spec, at: str = "") -> tuple[Materials, list[str]]:
    """Reads every table by the column types of the first that the model has met."""
    with blaming(f"{at}/init_from"):
        parent = None if spec.init_from is None else store.models.get(owner, spec.init_from)

    with blaming(f"{at}/dataset_id"):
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
        with blaming(f"{at}/validation/dataset_id"):
            other = store.datasets.get(owner, spec.validation.dataset_id)
            held_out = store.datasets.read_like(other, like, columns)
        notes += [f"In the validation data set: {note}" for note in new_notes(other, held_out)]
    return Materials(reading, held_out, parent), notes


def _check_class_weights(store: Store, spec: Spec, materials: Materials) -> None:
    """The one check that needs a column's values, and not just its description."""
    if spec.class_weights and spec.class_weights != "balanced":
        inherited = materials.parent.card.classes if materials.parent else None
        (target,) = cache.load(store.datasets.table(materials.training), spec.targets).values()
        weigh_classes(spec.class_weights, inherited or find_classes(target))


def _order(kind: Kind, request: BaseModel, spec: Spec, materials: Materials, notes: list[str]) -> Order:
    return Order(
        kind=kind,
        request=request,
        device=spec.device,
        notes=notes,
        needs_readings=tuple(each for each in (materials.training, materials.validation) if each),
        needs_models=(materials.parent.id,) if materials.parent else (),
    )


def _limits(settings: Settings) -> JobLimits:
    return JobLimits(
        settings.max_weights, settings.max_epochs, settings.max_job_memory_bytes, settings.max_trials
    )
