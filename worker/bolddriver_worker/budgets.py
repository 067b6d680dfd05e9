"""A job with a `time_budget`."""

import time

from bolddriver_answers.outcomes import StopReason
from bolddriver_models.training.budget.clock import Clock
from bolddriver_models.training.budget.trainer import BudgetTrainer
from bolddriver_store.orders import JobOrder

from .jobs import drive, finish, may_stop, publish, set_up
from .lease import Lease
from .searches import Borrowed

FIRST_RESERVE = 0.05
"""Of the budget, for judging and publishing, until a rehearsal has shown what they take."""
REHEARSAL = (0.5, 0.8)
"""The shares of the budget between which it may begin."""
PUBLISHING_SECONDS = 0.2


def run(lease: Lease) -> None:
    order = JobOrder.model_validate(lease.claim.request)
    spec, most_weights = order.spec, lease.store.settings.max_weights
    assert spec.time_budget
    reserve = FIRST_RESERVE * spec.time_budget
    clock = Clock(spec.time_budget, lambda: lease.seconds_held, reserve, lease.claim.seconds_held)
    borrowed = Borrowed(lease, order)
    if lease.claim.checkpoint is None:  # Otherwise the search may be over. If it is not, it asks later.
        borrowed.ask(clock.left)
    trainer, inputs = set_up(
        lease,
        lambda data, _, saved: BudgetTrainer(spec, data, saved, clock, most_weights),
        spec,
        order.tables,
    )
    with lease.timed("prepare"):
        lease.note(trainer.findings)
    search = trainer.search

    def has_searched() -> bool:
        borrowed.tend(search)
        return search.finished or may_stop(lease, trainer)

    def is_time_to_rehearse() -> bool:
        return bool(search.blend.entries) and REHEARSAL[0] <= clock.used() / clock.budget <= REHEARSAL[1]

    drive(lease, trainer, until=lambda: has_searched() or is_time_to_rehearse())
    if not (search.finished or lease.is_to_stop):
        clock.reserve = _seconds_to_finish(trainer)
        drive(lease, trainer, until=has_searched)
    search.stop()
    if not trainer.has_begun_refit:
        borrowed.gather(search)
    # A stop ends the search but not its refit, or the model would be worse than one without a budget.
    has_own = search.tally.own_cut_short_at is None
    drive(
        lease,
        trainer,
        until=(lambda: False) if has_own and search.stop_reason == StopReason.STOPPED else None,
    )
    publish(lease, finish(lease, trainer), inputs)


def _seconds_to_finish(trainer: BudgetTrainer) -> float:
    """Beyond what the search allows for. Only trying tells, since it depends on the table and the machine."""
    started = time.monotonic()
    trainer.judge()
    seconds = 1.25 * (time.monotonic() - started)
    return max(seconds - trainer.search.scheduler.seconds_to_predict, 0) + PUBLISHING_SECONDS
