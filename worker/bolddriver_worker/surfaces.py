"""Does work of the kind `surface`: computes a trained model's error on a grid around its weights.

The grid spans two weights, or two random directions. The dashboard draws it as a contour map.
"""

from bolddriver_answers.work import SurfaceGrid
from bolddriver_models.training.surface import error_surface
from bolddriver_store.orders import SurfaceOrder
from bolddriver_tables import cache

from .lease import Lease


def run(lease: Lease) -> None:
    """Computes the claimed surface, and stores it as the work's result."""
    store, claim = lease.store, lease.claim
    order = SurfaceOrder.model_validate(claim.request)

    def compute() -> SurfaceGrid:
        model = store.models.needed(claim.parent_id or "")
        file = store.datasets.table(store.datasets.reading(order.reading_id))
        return error_surface(store.models.stored(model), cache.load(file, model.columns), order.surface)

    with lease.timed("train"):
        surface = lease.patiently(compute)
    lease.commit(lambda: store.lifecycle.succeed(claim, surface))
