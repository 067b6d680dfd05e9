"""Work of the kind `surface`: a model's error over a grid of two weights."""

from bolddriver_answers.work import SurfaceGrid
from bolddriver_models.training.surface import error_surface
from bolddriver_store.orders import SurfaceOrder
from bolddriver_tables import cache

from .lease import Lease


def run(lease: Lease) -> None:
    store, claim = lease.store, lease.claim
    order = SurfaceOrder.model_validate(claim.request)

    def compute() -> SurfaceGrid:
        model = store.models.needed(claim.parent_id or "")
        file = store.datasets.table(store.datasets.reading(order.reading_id))
        return error_surface(store.models.stored(model), cache.load(file, model.columns), order.surface)

    with lease.timed("train"):
        surface = lease.patiently(compute)
    lease.commit(lambda: store.lifecycle.succeed(claim, surface))
