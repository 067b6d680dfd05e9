"""Work of the kinds `group` and `sweep`: train trials, and decide what follows from their scores."""

from contextlib import suppress
from functools import partial

from bolddriver_answers.outcomes import ErrorCode
from bolddriver_models.core.errors import TrainingError
from bolddriver_models.spec import Spec
from bolddriver_models.spec.sweep import SweepRequest
from bolddriver_models.sweeps.tuner import Tuner
from bolddriver_models.training.groups.trainer import GroupTrainer
from bolddriver_store.errors import MissingBlob
from bolddriver_store.job_inputs import JobInputs
from bolddriver_store.orders import GroupOrder, GroupScores, JobOrder, SweepOrder, SweepResult, trials_of

from .jobs import drive, set_up, train_model
from .lease import Lease

ALL_DIVERGED = {"code": ErrorCode.DIVERGED, "detail": "Every trial diverged. Search lower learning rates."}


def run_group(lease: Lease) -> None:
    order = GroupOrder.model_validate(lease.claim.request)
    group = order.group
    trainer, _ = set_up(lease, partial(GroupTrainer, group), group.trials[0].spec, order.tables)
    drive(lease, trainer)
    result = trainer.result()
    scores = GroupScores(scores=result.scores, best=result.best)
    lease.commit(lambda: lease.store.lifecycle.succeed(lease.claim, scores, output=result.checkpoint))


def run_sweep(lease: Lease) -> None:
    """A sweep is claimed each time that all its groups have ended."""
    store, claim = lease.store, lease.claim
    order = SweepOrder.model_validate(claim.request)
    request = SweepRequest.model_validate(order.sweep)
    inputs = lease.patiently(lambda: JobInputs.fetch(store, order.tables, request.base.init_from))
    tuner = Tuner(request, inputs.context(store, order.limits))
    groups = lease.patiently(lambda: store.work.parts(claim.id))
    done = [(trial, score) for trial, score, _ in trials_of(groups) if score]

    if parts := order.parts(lease.patiently(lambda: tuner.next_groups(done))):
        lease.commit(lambda: store.lifecycle.delegate(claim, parts))
        return

    conclusion = lease.patiently(lambda: tuner.conclude(done))
    if (best := conclusion.best) is None:
        error = next((group.error for group in groups if group.error), ALL_DIVERGED)
        raise TrainingError(ErrorCode(error["code"]), error["detail"])
    lease.note(conclusion.findings)

    start = None
    for group in groups:
        if not conclusion.retrain and group.result and group.result["best"] == best.number:
            with suppress(MissingBlob):  # Then it is trained again.
                start = lease.patiently(partial(store.lifecycle.output, group))
    result = SweepResult(best=best, capacity=conclusion.capacity)
    train_model(
        lease, JobOrder(spec=Spec.model_validate(best.spec), tables=order.tables), lambda _: result, start
    )
