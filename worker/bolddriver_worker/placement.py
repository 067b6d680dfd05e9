"""Decides whether a worker that has a GPU trains a unit of work on that card or on its CPU.

Small networks on small tables end sooner on the CPU, so having a card is no reason to use it.
"""

from bolddriver_models.recipes.context import Outline
from bolddriver_models.training.device import is_faster_on_a_gpu
from bolddriver_store.orders import GroupOrder, JobOrder
from bolddriver_store.records import Work
from bolddriver_store.store import Store


def belongs_on_the_gpu(store: Store, unit: Work) -> bool:
    """Tells whether the work asks for a GPU, or leaves the device open and should end sooner on one."""
    if unit.device != "auto":
        return unit.device == "gpu"
    if unit.kind == "job":
        job = JobOrder.model_validate(unit.request)
        spec, tables, models = job.spec, job.tables, 1
    elif unit.kind == "group":
        order = GroupOrder.model_validate(unit.request)
        spec, tables, models = order.group.trials[0].spec, order.tables, unit.size * order.group.repeats
    elif unit.kind == "sweep" and (groups := store.work.parts(unit.id)):
        # A sweep itself trains only its winner, which is about as large as any trial.
        order = GroupOrder.model_validate(groups[-1].request)
        spec, tables, models = order.group.trials[0].spec, order.tables, 1
    else:
        return False
    table = store.datasets.reading(tables.training).description
    return is_faster_on_a_gpu(spec, Outline(table.rows, table.columns), models)
