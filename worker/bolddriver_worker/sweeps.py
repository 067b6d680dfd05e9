"""Work of the kinds `group` and `sweep`: train trials, and decide what follows from their scores."""

from contextlib import suppress
from functools import partial

from bolddriver_models.results import TrainingError
from bolddriver_models.sweeps import SweepRequest
from bolddriver_models.sweeps.groups import GroupTraining
from bolddriver_store.errors import MissingBlob
from bolddriver_store.kinds import GroupOrder, GroupScores, JobOrder, SweepOrder, SweepResult, trials_of
from bolddriver_store.materials import Materials

from .jobs import drive, prepare, train_model
from .lease import Lease

ALL_DIVERGED = {"code": "diverged", "detail": "Every trial diverged. Search lower learning rates."}


def run_group(lease: Lease) -> None:
    order = GroupOrder.model_validate(lease.claim.request)
    group = order.group
    training, _ = prepare(lease, partial(GroupTraining, group), group.trials[0].spec, order.tables)
    drive(lease, training)
    result = training.finish()
    scores = GroupScores(scores=result.scores, best=result.best)
    lease.commit(lambda: lease.store.lifecycle.succeed(lease.claim, scores, output=result.checkpoint))


def run_sweep(lease: Lease) -> None:
    """A sweep is claimed each time that all its groups have ended."""
    store, claim = lease.store, lease.claim
    order = SweepOrder.model_validate(claim.request)
    request = SweepRequest.model_validate(order.sweep)
    materials = lease.patiently(lambda: Materials.fetch(store, order.tables, request.base.init_from))
    planner = materials.planner(request, order.limits)
    groups = lease.patiently(lambda: store.work.parts(claim.id))
    done = [(trial, score) for trial, score, _ in trials_of(groups) if score]

    if parts := order.parts(planner.next_groups(done)):
        lease.commit(lambda: store.lifecycle.delegate(claim, parts))
        return

    conclusion = planner.conclude(done)
    if (best := conclusion.best) is None:
        raise TrainingError(**next((group.error for group in groups if group.error), ALL_DIVERGED))
    lease.note(conclusion.notes)

    start = None
    for group in groups:
        if not conclusion.retrain and group.result and group.result["best"] == best.number:
            with suppress(MissingBlob):  # Then it is trained again.
                start = lease.patiently(partial(store.lifecycle.output, group))
    result = SweepResult(best=best, capacity=conclusion.capacity)
    train_model(lease, JobOrder(spec=best.spec, tables=order.tables), lambda _: result, start)
