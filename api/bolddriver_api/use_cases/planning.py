"""Checks a job, a sweep or an error surface against its data, so that nothing is queued that cannot be done.

Each `plan_…` function turns a request into an `Order`, which the store can queue, or raises a refusal that
points at the field at fault. None of them queues anything, so they also serve `validate_only`.

An order pins down all that could change while it waits. An alias is replaced by its model's id. A data set is
replaced by a "reading", which is its file parsed in one particular way, and which never changes. The order
lists the readings and models that it needs, and the store refuses to delete those until the work has ended.
"""

from dataclasses import replace

from pydantic import BaseModel

from bolddriver_answers.datasets import ColumnType, TableReading
from bolddriver_answers.findings import Finding
from bolddriver_models.recipes import resolve
from bolddriver_models.recipes.context import JobLimits
from bolddriver_models.recipes.row_counts import count_rows, lost_rows_findings
from bolddriver_models.search.tuner import Tuner
from bolddriver_models.spec import JobRequest
from bolddriver_models.spec.job import MOST_TAGS
from bolddriver_models.spec.surface import SurfaceRequest
from bolddriver_models.spec.sweep import SweepRequest
from bolddriver_store.job_inputs import JobInputs
from bolddriver_store.orders import JobOrder, SurfaceOrder, SweepOrder
from bolddriver_store.records import Dataset, Kind, Model, Order, Reading
from bolddriver_store.settings import Settings
from bolddriver_store.store import Store
from bolddriver_tables.matching import loose_name

from .expected_reading import current_reading
from .refusals import ProblemCode, Refusal, blaming, invalid
from .retrying import afresh, unless_deleted
from .sources import find_model, new_findings, reading_for
from .webhooks import allowed_receiver, allowed_receiver_of


@afresh
def plan_job(store: Store, owner: int, job: JobRequest, expected_reading: str | None = None) -> Order:
    """Resolves the request to a full spec, in which the recipe has filled in all that was left out.

    The webhook's URL may hold a token. So it is kept out of the stored request, which answers show.
    """
    webhook = allowed_receiver(store.settings, job.webhook_url)
    job = _pinned(store, owner, job)
    inputs, reading, findings = _gather(store, owner, job, expected_reading)
    job = _with_trained_names(job, inputs.training)
    context = inputs.context(store, _limits(store.settings))
    resolved = resolve(job, context)
    rows = count_rows(resolved.spec, context, inputs.training.description.skipped)
    findings += [*lost_rows_findings(rows), *resolved.findings]
    posted = job.model_dump(mode="json", exclude_unset=True, exclude={"webhook_url"})
    request = JobOrder(spec=resolved.spec, tables=inputs.tables, posted=posted, rows=rows, reading=reading)
    return replace(_order("job", request, job, inputs, findings), webhook=webhook)


@afresh
def plan_sweep(store: Store, owner: int, sweep: SweepRequest, expected_reading: str | None = None) -> Order:
    """Checks the sweep's trials, and gives its order with the first groups of trials as its parts."""
    webhook = allowed_receiver_of(store.settings, sweep)
    sweep = sweep.model_copy(update={"base": _pinned(store, owner, sweep.base, at="/base")})
    inputs, reading, findings = _gather(store, owner, sweep.base, expected_reading, at="/base")
    sweep = sweep.model_copy(update={"base": _with_trained_names(sweep.base, inputs.training)})
    given = sweep.model_dump(
        mode="json", exclude_unset=True, exclude={"webhook_url": True, "base": {"webhook_url"}}
    )
    tags = sweep.base.tags | sweep.tags
    if len(tags) > MOST_TAGS:
        raise invalid("/tags", f"A sweep may have {MOST_TAGS} tags, with those of its `base`.")
    labels = {"name": sweep.name or sweep.base.name, "tags": tags}
    given |= {field: value for field, value in labels.items() if value}
    context = inputs.context(store, _limits(store.settings))
    tuner = Tuner(sweep, context)
    findings += tuner.check()
    groups = tuner.next_groups([])
    rows = count_rows(groups[0].trials[0].spec, context, inputs.training.description.skipped)
    request = SweepOrder(sweep=given, tables=inputs.tables, limits=context.limits, rows=rows, reading=reading)
    order = _order("sweep", request, sweep.base, inputs, [*lost_rows_findings(rows), *findings])
    return replace(order, parts=request.parts(groups), webhook=webhook)


def plan_surface(store: Store, owner: int, surface: SurfaceRequest, *, model_id: str) -> Order:
    """Checks a request for an error surface, by default against the model's training data set."""
    model = store.models.get(owner, model_id)
    surface.check(model.card.spec.network_count, model.card.weight_count)
    dataset_id = model.card.spec.dataset_id if surface.dataset_id is None else surface.dataset_id
    reading, findings = reading_for(store, owner, dataset_id, model.description, model.columns)
    if surface.dataset_id is None:
        _check_is_training_table(model, reading)
    return Order(
        kind="surface",
        request=SurfaceOrder(surface=surface, reading_id=reading.id),
        findings=findings,
        parent_id=model.id,
        needs_readings=(reading,),
        needs_models=(model.id,),
    )


def _check_is_training_table(model: Model, reading: Reading) -> None:
    """Refuses the model's own data set if that now stands for other rows, such as another sheet's."""
    # A model that continues another keeps that one's description, so there is nothing to compare with.
    if model.card.spec.init_from:
        return
    before, now = model.description, reading.description
    if (before.rows, before.layout.sheet) != (now.rows, now.layout.sheet):
        raise Refusal(
            ProblemCode.READING_CHANGED,
            "The model's data set is now read in another way, and has other rows than it was trained on. "
            "Change it back, or name it in `dataset_id` to use those rows.",
        )


def _pinned(store: Store, owner: int, job: JobRequest, at: str = "") -> JobRequest:
    """Replaces an alias in `init_from` by the id of the model that it points at now.

    `at` is the JSON Pointer to the job within the request, which for a sweep is `/base`.
    """
    if job.init_from is None:
        return job
    with blaming(f"{at}/init_from"):
        return job.model_copy(update={"init_from": find_model(store, owner, job.init_from).id})


def _with_trained_names(job: JobRequest, reading: Reading) -> JobRequest:
    """Renames the columns that a request calls as its file does, where they were read under a model's names.

    With `init_from`, a file's `PRICE` is the model's `price`, and the request may say either.
    """
    trained = {written: name for name, written in reading.description.written_names.items()}
    if not trained:
        return job
    fields = job.as_json()
    for part, names in (
        (fields, ("target", "inputs", "ignore", "row_weights")),
        (fields.get("validation") or {}, ("group_by", "order_by")),
    ):
        for field in part.keys() & names:
            given = part[field]
            part[field] = (
                [trained.get(each, each) for each in given]
                if isinstance(given, list)
                else trained.get(given, given)
            )
    if job.monotone:
        fields["monotone"] = {trained.get(name, name): direction for name, direction in job.monotone.items()}
    return JobRequest.model_validate(fields)


def _gather(
    store: Store, owner: int, job: JobRequest, expected_reading: str | None, at: str = ""
) -> tuple[JobInputs, TableReading, list[Finding]]:
    """Fetches what the job trains on: its table, any validation table, and any model in `init_from`.

    A column must mean the same in all of them. So the tables are read with the column types of the
    `init_from` model's training table, or without one with those of the job's own table. The findings tell
    what reading a file again in that way has decided. The `TableReading` has the data set's own options.
    """
    with unless_deleted():
        parent = None if job.init_from is None else store.models.get(owner, job.init_from)

    with blaming(f"{at}/dataset_id"):
        dataset = store.datasets.get(owner, job.dataset_id)
        as_set = current_reading(dataset, expected_reading)
        reading = dataset.reading if parent else _with_numbers(store, dataset, dataset.reading, job)
        like = reading.description
        columns = [column.name for column in like.columns if column.name not in job.ignore]
        if job.inputs:
            wanted = {*job.inputs, *job.targets, job.row_weights}
            columns = [name for name in columns if name in wanted]
        if parent:
            like, columns = parent.description, parent.columns
            reading = store.datasets.read_like(dataset, like, [*columns, *_group_column(parent, reading)])
            reading = _with_numbers(store, dataset, reading, job)
    findings = new_findings(dataset, reading)

    held_out = None
    if job.validation and job.validation.dataset_id is not None:
        with blaming(f"{at}/validation/dataset_id"):
            other = store.datasets.get(owner, job.validation.dataset_id)
            held_out = store.datasets.read_like(
                other, like, [*columns, *_group_column(parent, other.reading)]
            )
        findings += [
            finding.model_copy(update={"detail": f"In the validation data set: {finding.detail}"})
            for finding in new_findings(other, held_out)
        ]
    return JobInputs(reading, held_out, parent), as_set, findings


def _with_numbers(store: Store, dataset: Dataset, reading: Reading, job: JobRequest) -> Reading:
    """Reads as numbers those columns that the reader took for codes, but that the job needs as numbers.

    The reader goes by a name such as `product`, and cannot know that the column will be the target, order the
    rows or weigh them. As a category, a target could be no regression's, however many values it had.
    """
    request = reading.request
    needed = {*job.targets, job.row_weights, job.validation and job.validation.order_by}
    types: dict[str, ColumnType] = {
        name: "number"
        for name, notation in reading.description.notations.items()
        if notation.is_code and name in needed
    }
    if not types:
        return reading
    options = request.options.model_copy(update={"types": request.options.types | types})
    return store.datasets.read(dataset, request.model_copy(update={"options": options}))


def _group_column(parent: Model | None, reading: Reading) -> set[str]:
    """Names the column that the parent model's validation grouped rows by, if this table has it too.

    That column is no input, but must be read as the parent read it. Or the group `007` might now be the
    number 7, and would not be recognised as one that the parent has learned from.
    """
    if parent is None or (validation := parent.card.spec.validation) is None:
        return set()
    before = {column.name for column in parent.description.columns}
    now = {loose_name(column.name) for column in reading.description.columns}
    return {name for name in before if name == validation.group_by and loose_name(name) in now}


def _order(
    kind: Kind, request: BaseModel, job: JobRequest, inputs: JobInputs, findings: list[Finding]
) -> Order:
    """Builds the order for a job or a sweep, with the readings and the model that must outlast it."""
    return Order(
        kind=kind,
        request=request,
        device=job.device,
        findings=findings,
        needs_readings=tuple(each for each in (inputs.training, inputs.validation) if each),
        needs_models=(inputs.parent.id,) if inputs.parent else (),
    )


def _limits(settings: Settings) -> JobLimits:
    return JobLimits(
        settings.max_weights, settings.max_epochs, settings.max_job_memory_bytes, settings.max_trials
    )
