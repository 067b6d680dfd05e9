"""Does work of the kinds `group` and `sweep`: trains trials, and decides what follows from their scores.

A sweep is a search over settings. A *trial* is one choice of them, and a *group* is some trials that one
worker trains as one unit of work.

The sweep waits in the queue while its groups train, on any workers. Each time that they have all ended, a
worker claims the sweep itself and asks the tuner for more groups. When there are none, that worker makes the
model from the best trial, the *winner*. It goes on from that trial's checkpoint, or trains its spec afresh
where the tuner says so.
"""

from contextlib import suppress
from functools import partial

from bolddriver_answers.outcomes import ErrorCode, StopReason
from bolddriver_models.core.errors import TrainingError
from bolddriver_models.search.tuner import Conclusion, Tuner
from bolddriver_models.spec import Spec
from bolddriver_models.spec.sweep import SweepRequest
from bolddriver_models.training.trainer import GroupTrainer, JobTrainer
from bolddriver_store.errors import MissingBlob
from bolddriver_store.job_inputs import JobInputs
from bolddriver_store.orders import GroupOrder, GroupScores, JobOrder, SweepOrder, SweepResult, trials_of
from bolddriver_store.records import Work

from .jobs import drive, finish, publish, set_up, train
from .lease import Lease

ALL_DIVERGED = {"code": ErrorCode.DIVERGED, "detail": "Every trial diverged. Search lower learning rates."}


def run_group(lease: Lease) -> None:
    """Trains one group, and leaves its scores and its best trial's checkpoint for the sweep."""
    order = GroupOrder.model_validate(lease.claim.request)
    group = order.group
    trainer, _ = set_up(lease, partial(GroupTrainer, group), group.trials[0].spec, order.tables)
    drive(lease, trainer)
    result = trainer.result()
    scores = GroupScores(scores=result.scores, best=result.best)
    lease.commit(lambda: lease.store.lifecycle.succeed(lease.claim, scores, output=result.checkpoint))


def run_sweep(lease: Lease) -> None:
    """Queues the sweep's next groups, or else publishes its best trial as a model."""
    store, claim = lease.store, lease.claim
    order = SweepOrder.model_validate(claim.request)
    request = SweepRequest.model_validate(order.sweep)
    inputs = lease.patiently(lambda: JobInputs.fetch(store, order.tables, request.base.init_from))
    tuner = Tuner(request, inputs.context(store, order.limits))
    groups = lease.patiently(lambda: store.work.parts(claim.id))
    done = [(trial, score) for trial, score, _ in trials_of(groups) if score]

    if not lease.is_to_stop and (parts := order.parts(lease.patiently(lambda: tuner.next_groups(done)))):
        lease.commit(lambda: store.lifecycle.delegate(claim, parts))
        return

    if not any(score.may_win for _, score in done):
        error = next((group.error for group in groups if group.error), ALL_DIVERGED)
        raise TrainingError(ErrorCode(error["code"]), error["detail"])

    def train_winner(is_stopped: bool) -> tuple[Conclusion, JobTrainer]:
        conclusion = lease.patiently(lambda: tuner.conclude(done, is_stopped=is_stopped))
        best = conclusion.best
        start = None if conclusion.retrain else _checkpoint_of(lease, groups, best.number)
        if is_stopped:
            lease.patiently(lease.forget_checkpoint)
        winner = JobOrder(spec=Spec.model_validate(best.spec), tables=order.tables)
        return conclusion, train(lease, winner, start)[0]

    is_stopped = lease.is_to_stop
    conclusion, trainer = train_winner(is_stopped)
    if conclusion.retrain and trainer.is_stopped:
        # A stop has cut the winner's training on all rows short, so its trial is the better model.
        is_stopped = True
        conclusion, trainer = train_winner(is_stopped)
    lease.note(conclusion.findings)
    stop_reason = StopReason.STOPPED if is_stopped or trainer.is_stopped else None
    result = SweepResult(best=conclusion.best, capacity=conclusion.capacity, stop_reason=stop_reason)
    publish(lease, finish(lease, trainer), inputs, result)


def _checkpoint_of(lease: Lease, groups: list[Work], trial: int) -> bytes | None:
    """Fetches the checkpoint that a group left for this trial, or returns `None` if there is none."""
    for group in groups:
        if group.result and group.result["best"] == trial:
            with suppress(MissingBlob):  # Without its checkpoint, the trial is trained again.
                return lease.patiently(partial(lease.store.lifecycle.output, group))
    return None
