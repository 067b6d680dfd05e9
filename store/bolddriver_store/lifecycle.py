"""The queue of work, and every change in the state of a unit of work, such as a job or a sweep.

The queue is the table `work`. Each change is one UPDATE whose WHERE clause names the states that allow it. So
of two processes that race, one changes the row and the other finds nothing to change.

    queued ──claim──▶ running ──▶ succeeded, failed
      ▲ ▲              │ │ └─cancel─▶ cancelling ──release──▶ cancelled
      │ └───release────┘ └─pause─▶ pausing ──release──▶ paused
      └─────────────────────────resume, stop──────────────┘

A worker *claims* a unit, and holds it on a *lease* that it must keep renewing. If the lease runs out, the
unit goes back to the queue, and the next worker goes on from its last checkpoint. But the first worker may
only have been slow. So each claim raises the unit's `attempt`, and a worker's writes count only while the row
still has its attempt. This is called *fencing*.

A unit that a worker holds is only marked as pausing or cancelling, until that worker releases it. Any other
is paused or cancelled directly.

A unit can have *parts*, which are units too, as a sweep has groups of trials. It stays queued, and cannot be
claimed, until they have all ended. Its next worker finishes it, or delegates more parts. Parts stop and end
with their parent.
"""

import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext, suppress
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, and_, case, exc, exists, func, select, true

from bolddriver_answers.outcomes import ErrorCode
from bolddriver_answers.work import ENDED

from . import catalog, history, sources, webhooks
from .blobs import Blobs
from .broker import Broker
from .database import Database
from .errors import Changed, Conflict, Fenced, IdempotencyKeyReused, NotFound, QueueFull, Unavailable
from .ids import new_id
from .labels import Labels, labels_of
from .records import HELD, Idempotency, Order, Progress, Work, Worker
from .schema import datasets, models, needs, owners, work
from .settings import Settings
from .summaries import summarize
from .turns import take_turn

log = logging.getLogger(__name__)

PREFIXES = {"job": "job", "surface": "srf", "sweep": "swp", "group": "grp"}
"""The prefix of the ids of each kind of work."""
STATE = "state"
"""The name of the one file in a checkpoint's folder."""
MOST_WAKES = 32
"""One change wakes at most this many workers. Idle workers also look for work by themselves."""
EPOCHS_PER_DELETE = 5000
"""A long history is deleted this many epochs at a time."""

WAITING = ("queued", "paused")

status = work.c.status
ON_CANCEL = case((status.in_(HELD), "cancelling"), else_="cancelled")
ON_RELEASE = case({"running": "queued", "pausing": "paused", "cancelling": "cancelled"}, value=status)


class Lifecycle:
    """Changes units of work on behalf of people, of workers, and of the recovery from a worker's death."""

    def __init__(self, settings: Settings, database: Database, blobs: Blobs, broker: Broker) -> None:
        self._settings = settings
        self._database = database
        self._blobs = blobs
        self._broker = broker

    # The API calls the following methods for what people ask.

    def submit(
        self,
        owner: int,
        order: Order,
        *,
        idempotency: Idempotency | None = None,
        posted_by: str | None = None,
    ) -> Work:
        """Queues the order with its parts and its webhook, and returns the new unit.

        The tables and models that it needs cannot be deleted until it ends. If one is gone already, this
        raises `Changed`. A request that repeats an earlier one's `idempotency` gets that one's unit instead.
        `posted_by` names the private service, if any, that took the order.
        """
        with self._database.write() as connection:
            # The lock makes one owner's orders take turns. Otherwise two could pass the next checks at once.
            take_turn(connection, owner)
            if idempotency and (earlier := _earlier(connection, owner, idempotency)):
                return earlier
            waiting = select(func.count()).where(
                status == "queued", work.c.owner_id == owner, work.c.kind != "group"
            )
            if connection.execute(waiting).scalar_one() >= self._settings.max_queued_jobs:
                raise QueueFull(
                    f"You have {self._settings.max_queued_jobs:,} jobs waiting, which is the limit "
                    "(BOLDDRIVER_MAX_QUEUED_JOBS). Post this one when some have started."
                )
            queued = self._insert(
                connection,
                order,
                owner_id=owner,
                parent_id=order.parent_id,
                posted_by=posted_by,
                idempotency_key=idempotency and idempotency.key,
                fingerprint=idempotency and idempotency.fingerprint,
            )
            self._insert_parts(connection, queued, order.parts)
            if order.webhook:
                webhooks.add(connection, queued, order.webhook)
            try:
                for reading in order.needs_readings:
                    needed = {"dataset_id": reading.dataset_id, "reading_id": reading.id}
                    connection.execute(needs.insert().values(work_id=queued.id, **needed))
                    # A key's own upload becomes the team's, so that the key cannot change what a model needs.
                    its_own = (datasets.c.id == reading.dataset_id) & datasets.c.key_id.is_not(None)
                    connection.execute(datasets.update().where(its_own).values(key_id=None))
                for model_id in order.needs_models:
                    connection.execute(needs.insert().values(work_id=queued.id, model_id=model_id))
            except exc.IntegrityError:
                raise Changed from None
            sources.note_work(connection, queued.id, {each.dataset_id for each in order.needs_readings})
        log.info("Queued the %s", queued.kind, extra={"job_id": queued.id, "owner_id": owner})
        self._wake(order.parts or [queued])
        return queued

    def submitted(self, owner: int, idempotency: Idempotency) -> Work | None:
        """Returns the unit that an earlier request with this idempotency key made, if there is one."""
        with self._database.read() as connection:
            return _earlier(connection, owner, idempotency)

    def cancel(self, unit: Work) -> Work:
        """Ends the unit without a model, at once or as soon as its worker lets go of it."""
        return self._request(unit, "cancelled", status.not_in(ENDED), status=ON_CANCEL)

    def pause(self, unit: Work) -> Work:
        """Keeps the unit from being claimed until it is resumed. A worker that holds it hands it back."""
        return self._request(
            unit,
            "paused",
            status.in_(("queued", "running", "pausing")),
            status=case((status.in_(HELD), "pausing"), else_="paused"),
        )

    def resume(self, unit: Work) -> Work:
        """Puts a paused unit back in the queue."""
        return self._request(unit, "resumed", status == "paused", status="queued")

    def stop(self, unit: Work) -> Work:
        """Asks the unit to end early and keep the model that it has so far.

        Making that model takes a worker, so a paused unit is queued again.
        """
        with self._database.write() as connection:
            this = work.c.id == unit.id
            changed = self._change(
                connection,
                this & ((status == "running") | (status.in_(WAITING) & _has_trained())),
                status=case((status == "paused", "queued"), else_=status),
                stop_epoch=work.c.epoch,
            )
            if changed:
                self._stop_parts(connection, unit)
            elif connection.scalar(select(status).where(this)) in WAITING:
                raise Conflict(
                    f"This {unit.kind} has not trained yet, so it has no model to keep. Cancel it."
                )
            else:
                raise _refusal(connection, unit, "stopped")
        log.info("The %s is to be stopped", unit.kind, extra={"job_id": unit.id})
        self._wake(changed)
        return changed[0]

    def relabel(self, unit: Work, change: Callable[[Labels], Labels]) -> Work:
        """Changes the name and the tags of a job or a sweep, in any status. Its model's follow them."""
        with self._database.write() as connection:
            # A model is locked before its job, as when it is deleted. The job's lock keeps it from ending.
            model_id = select(work.c.model_id).where(work.c.id == unit.id).scalar_subquery()
            its_model = models.select().where(models.c.id == model_id).with_for_update()
            connection.execute(its_model)
            row = connection.execute(work.select().where(work.c.id == unit.id).with_for_update()).first()
            if row is None:
                raise NotFound(unit.kind, unit.id)
            before = labels_of(row._asdict())
            after = change(before)
            if found := connection.execute(its_model).first():
                model = found._asdict()
                catalog.relabel(connection, model, labels_of(model).following(before, after))
            return Work.of(catalog.relabel(connection, row._asdict(), after))

    def delete(self, unit: Work) -> None:
        """Deletes a unit that has ended, with its parts and its history. Its model stays."""
        if unit.status in ENDED:
            # The history goes in pieces, because SQLite's log grows by all that one transaction deletes.
            for epoch in range(unit.epoch - EPOCHS_PER_DELETE, 0, -EPOCHS_PER_DELETE):
                with self._database.write(frees_room=True) as connection:
                    history.truncate(connection, unit.id, epoch)
        with self._database.write(frees_room=True) as connection:
            if not self.delete_within(connection, [unit.id]):
                raise _refusal(connection, unit, "deleted. Cancel it first")

    def delete_within(self, connection: Connection, ids: Collection[str]) -> Sequence[str]:
        """Deletes those of the units that have ended, in the caller's transaction, and returns their ids."""
        ended = work.delete().where(work.c.id.in_(ids), work.c.finished_at.is_not(None))
        gone = connection.scalars(ended.returning(work.c.id)).all()
        parts = work.delete().where(work.c.parent_id.in_(gone)).returning(work.c.checkpoint)
        self._blobs.discard(connection, connection.scalars(parts).all())
        return gone

    # Workers call the following methods. The `Work` that `claim` returns is their proof of the claim.

    def claim(self, worker: Worker) -> Work | None:
        """Gives the worker the next unit that it can do, or `None`.

        Owners take turns: the one who was served longest ago comes first. Of their units, one that needs this
        very device comes before one that any will do for, and then the oldest.
        """
        best = (
            select(work.c.seq)
            .join(owners)
            .where(_claimable_by(worker))
            .order_by(owners.c.served_at, work.c.device == "auto", work.c.seq)
            .limit(1)
            .with_for_update(of=work, skip_locked=True)
            .correlate(None)
        )
        now = self._database.now
        with self._database.write() as connection:
            claimed = self._change(
                connection,
                (work.c.seq == best.scalar_subquery()) & (status == "queued"),
                status="running",
                phase="prepare",
                attempt=work.c.attempt + 1,
                worker_id=worker.id,
                ran_on=worker.device_name,
                lease_ends=now + self._settings.lease_seconds,
                started_at=func.coalesce(work.c.started_at, now),
            )
            for unit in claimed:
                connection.execute(owners.update().where(owners.c.id == unit.owner_id).values(served_at=now))
        if claimed and claimed[0].kind == "group":
            # A sweep starts with its first group. That takes a transaction of its own, because a cancel
            # locks the sweep before its groups, and the other order would deadlock with it.
            with suppress(Unavailable), self._database.write() as connection:
                parent = work.update().where(work.c.id == claimed[0].parent_id, work.c.started_at.is_(None))
                started = parent.values(started_at=now, ran_on=worker.device_name).returning(work)
                for row in connection.execute(started).all():
                    catalog.note_status(connection, row.id, Work.of(row._asdict()).shown_status)
        return claimed[0] if claimed else None

    def report(self, claim: Work, progress: Progress) -> Work:
        """Records a worker's progress and renews its lease.

        It returns the unit as it is now, which shows whether someone has asked to pause, stop or cancel it.
        """
        with self._database.write() as connection:
            unit = self._fenced(
                connection,
                claim,
                lease_ends=self._database.now + self._settings.lease_seconds,
                epoch=progress.after_epoch + len(progress.entries),
                seconds_held=progress.seconds_held,
                ran_on=claim.ran_on,
                phase=progress.phase,
                timings=progress.timings,
                findings=progress.findings,
            )
            history.append(connection, claim.id, progress.after_epoch, progress.entries)
        return unit

    def checkpoint(self, claim: Work, state: bytes, progressed: bool) -> None:
        """Saves the state after the last epoch that was reported, in place of the previous checkpoint.

        If the unit has `progressed` since that one, its count of lost workers starts again.
        """
        with self._blobs.draft("checkpoints", {STATE: state}) as folder, self._database.write() as connection:
            earlier = connection.scalar(select(work.c.checkpoint).where(work.c.id == claim.id))
            self._fenced(
                connection,
                claim,
                checkpoint=folder,
                checkpoint_epoch=work.c.epoch,
                crashes=0 if progressed else work.c.crashes,
            )
            self._blobs.keep(connection, folder)
            self._blobs.discard(connection, [earlier])

    def forget_checkpoint(self, claim: Work) -> None:
        """Discards the unit's checkpoint and its history, so that it starts from the beginning."""
        with self._database.write() as connection:
            earlier = connection.scalar(select(work.c.checkpoint).where(work.c.id == claim.id))
            self._fenced(connection, claim, checkpoint=None, checkpoint_epoch=0, epoch=0)
            history.truncate(connection, claim.id, 0)
            self._blobs.discard(connection, [earlier])

    def last_checkpoint(self, claim: Work) -> bytes | None:
        """Returns the state that a claimed unit goes on from, if it has saved one."""
        return self._blobs.read(f"{claim.checkpoint}/{STATE}") if claim.checkpoint else None

    def output(self, part: Work) -> bytes | None:
        """Returns the file that a part left for its parent when it succeeded, if it left one."""
        return self._blobs.read(f"{part.output}/{STATE}") if part.output else None

    def succeed(
        self,
        claim: Work,
        result: BaseModel,
        *,
        publish: Callable[[Connection], str] | None = None,
        output: bytes | None = None,
    ) -> None:
        """Ends the unit with its result, unless it is being cancelled.

        `publish` inserts its model in the same transaction, and returns the model's id. `output` is a file
        that a part leaves for its parent.
        """
        draft = self._blobs.draft("checkpoints", {STATE: output}) if output else nullcontext()
        with draft as folder, self._database.write() as connection:
            self._fenced(
                connection,
                claim,
                status != "cancelling",
                status="succeeded",
                result=result.model_dump(mode="json"),
                model_id=publish and publish(connection),
                output=folder,
            )
            if folder:
                self._blobs.keep(connection, folder)

    def delegate(self, claim: Work, parts: Sequence[Order]) -> None:
        """Puts the unit back in the queue, behind new parts unless it has been asked to stop meanwhile."""
        with self._database.write() as connection:
            parent = self._fenced(connection, claim, status == "running", status="queued", crashes=0)
            if parent.stop_epoch is None:
                self._insert_parts(connection, parent, parts)
        self._wake(parts)

    def fail(self, claim: Work, code: ErrorCode, detail: str) -> None:
        """Ends the unit with an error, unless it is being cancelled."""
        with self._database.write() as connection:
            error = {"code": code, "detail": detail}
            self._fenced(connection, claim, status != "cancelling", status="failed", error=error)

    def release(self, claim: Work) -> Work:
        """Lets go of unfinished work, which will go on from its last checkpoint."""
        with self._database.write() as connection:
            released = self._fenced(connection, claim, status=ON_RELEASE)
        self._wake([released])
        return released

    # The following methods deal with the work of workers that are gone.

    def recover(self, cause: str, worker_id: str | None = None) -> list[Work]:
        """Takes work back from a worker that is known to be dead, or else from all whose lease has run out.

        A unit fails once it has lost `max_crashes` workers without progress, since it may be what kills them.
        `cause` then ends its error's message. The units that changed are returned.
        """
        holder = work.c.worker_id == worker_id if worker_id else work.c.lease_ends < self._database.now
        lost = status.in_(HELD) & holder
        with self._database.read() as connection:
            statuses = set(connection.scalars(select(status).where(lost)))
        if not statuses:
            return []
        limit = self._settings.max_crashes
        hopeless = lost & (status == "running") & (work.c.crashes + 1 >= limit)
        detail = f"Its worker was lost {limit} times without any progress between. The last time, {cause}"
        with self._database.write(frees_room="cancelling" in statuses) as connection:
            error = {"code": ErrorCode.WORKER_LOST, "detail": detail}
            failed = self._change(connection, hopeless, status="failed", error=error)
            released = self._change(connection, lost, crashes=work.c.crashes + 1, status=ON_RELEASE)
        self._wake(released)
        return failed + released

    def fail_unclaimed(self, posted_by: str, code: ErrorCode, detail: str) -> None:
        """Fails the queued work of a private service, whose only worker cannot start."""
        with self._database.write() as connection:
            waiting = (status == "queued") & (work.c.posted_by == posted_by)
            self._change(connection, waiting, status="failed", error={"code": code, "detail": detail})

    def _insert(self, connection: Connection, order: Order, **values: Any) -> Work:
        insert = work.insert().values(created_at=self._database.now).returning(work)
        row = _row_for(order) | values
        trains_on = order.needs_readings if order.kind in catalog.LISTED_WORK else ()
        if trains_on:
            row["dataset_name"] = catalog.dataset_name(connection, trains_on[0].dataset_id)
        row = connection.execute(insert, row).one()._asdict()
        if trains_on:
            catalog.add(connection, row)
        return Work.of(row)

    def _insert_parts(self, connection: Connection, parent: Work, parts: Sequence[Order]) -> None:
        inherited = {"owner_id": parent.owner_id, "parent_id": parent.id, "posted_by": parent.posted_by}
        if rows := [_row_for(part) | inherited for part in parts]:
            connection.execute(work.insert().values(created_at=self._database.now), rows)

    def _wake(self, units: Sequence[Order | Work]) -> None:
        """Wakes a worker for each of these units that waits in the queue, up to `MOST_WAKES`."""
        for unit in units[:MOST_WAKES]:
            if isinstance(unit, Order) or unit.status == "queued":
                self._broker.wake(unit.device)

    def _request(self, unit: Work, verb: str, allowed: ColumnElement[bool], **values: Any) -> Work:
        """Makes a change that a person asked for, or raises `Conflict` if it is not `allowed` now."""
        # Cancelling must work on a full disk, since a job keeps its data set from being deleted.
        with self._database.write(frees_room=verb == "cancelled") as connection:
            changed = self._change(connection, (work.c.id == unit.id) & allowed, **values)
            if not changed:
                raise _refusal(connection, unit, verb)
        log.info("The %s is to be %s", unit.kind, verb, extra={"job_id": unit.id})
        self._wake(changed)
        return changed[0]

    def _fenced(
        self, connection: Connection, claim: Work, *guards: ColumnElement[bool], **values: Any
    ) -> Work:
        """Changes a claimed unit, or raises `Fenced` if the claim is over or a guard does not hold."""
        current = and_(work.c.id == claim.id, work.c.attempt == claim.attempt, status.in_(HELD), *guards)
        if changed := self._change(connection, current, **values):
            return changed[0]
        raise Fenced(f"Attempt {claim.attempt} at {claim.id} is over.")

    def _change(self, connection: Connection, guard: ColumnElement[bool], **values: Any) -> list[Work]:
        """Sets the values in all units that match the guard, and returns those units as they then are."""
        rows = connection.execute(work.update().where(guard).values(values).returning(work)).all()
        units = [self._tidy(connection, Work.of(row._asdict())) for row in rows]
        if "status" in values:
            for unit in units:
                catalog.note_status(connection, unit.id, unit.shown_status)
        return units

    def _tidy(self, connection: Connection, unit: Work) -> Work:
        """Brings the rest of a unit into line with its new status, whichever change led to that.

        One that has ended frees all that it held. One that waits again goes back to its checkpoint's epoch.
        """
        if unit.status in HELD:
            return unit
        values: dict[str, Any] = {"phase": None, "worker_id": None, "lease_ends": None}
        if unit.status in ENDED:
            values |= {"checkpoint": None, "finished_at": self._database.now}
            values |= {"summary": summarize(work.name, vars(unit))}
            connection.execute(needs.delete().where(needs.c.work_id == unit.id))
            self._blobs.discard(connection, [unit.checkpoint])
            self._end_parts(connection, unit)
        else:
            values |= {"epoch": unit.checkpoint_epoch}
            history.truncate(connection, unit.id, unit.checkpoint_epoch)
        update = work.update().where(work.c.id == unit.id).values(values).returning(work)
        tidied = Work.of(connection.execute(update).one()._asdict())
        webhooks.make_due_if_ended(connection, tidied)
        return tidied

    def _stop_parts(self, connection: Connection, parent: Work) -> None:
        """Asks the parts that have begun to hand in what they have, and cancels the others."""
        unfinished = work.update().where(work.c.parent_id == parent.id, work.c.finished_at.is_(None))
        unbegun = unfinished.where(status == "queued", work.c.checkpoint.is_(None))
        connection.execute(unbegun.values(status="cancelled", finished_at=self._database.now))
        connection.execute(unfinished.values(stop_epoch=work.c.epoch))

    def _end_parts(self, connection: Connection, parent: Work) -> None:
        """Cancels a unit's unfinished parts, and discards their files.

        Each statement covers all parts, because there may be thousands, and other writers wait meanwhile.
        """
        its_parts = work.c.parent_id == parent.id
        unfinished = work.update().where(its_parts, work.c.finished_at.is_(None))
        if connection.execute(unfinished.values(status=ON_CANCEL)).rowcount:
            unheld = status == "cancelled"
            self._blobs.discard(
                connection, connection.scalars(select(work.c.checkpoint).where(its_parts, unheld)).all()
            )
            connection.execute(
                unfinished.where(unheld).values(checkpoint=None, finished_at=self._database.now)
            )
        self._blobs.discard(connection, connection.scalars(select(work.c.output).where(its_parts)).all())


def _row_for(order: Order) -> dict[str, Any]:
    row = {
        "id": new_id(PREFIXES[order.kind]),
        "kind": order.kind,
        "device": order.device,
        "size": order.size,
        "created_by": order.created_by,
        "status": "queued",
        "attempt": 0,
        "crashes": 0,
        "epoch": 0,
        "checkpoint_epoch": 0,
        "timings": {},
        "findings": order.findings,
        "request": order.request.model_dump(mode="json"),
        "result": None,
    }
    return row | {"summary": summarize(work.name, row)}


def _has_trained() -> ColumnElement[bool]:
    """Returns the condition that a waiting unit, or one of its parts, has anything to make a model of."""
    part = work.alias("part")
    has_begun = part.c.status.in_(("running", "succeeded")) | part.c.checkpoint.is_not(None)
    return work.c.checkpoint.is_not(None) | exists().where(part.c.parent_id == work.c.id, has_begun)


def _claimable_by(worker: Worker) -> ColumnElement[bool]:
    """Returns the condition that a unit is queued, suits this worker, and has no unfinished parts."""
    ours = work.c.posted_by == worker.only_posted_by if worker.only_posted_by else true()
    part = work.alias("part")
    waits = exists().where(part.c.parent_id == work.c.id, part.c.finished_at.is_(None))
    return (status == "queued") & work.c.device.in_(("auto", worker.device)) & ours & ~waits


def _earlier(connection: Connection, owner: int, idempotency: Idempotency) -> Work | None:
    """Returns the unit that has this idempotency key, and raises if it was made for another request."""
    same = work.select().where(work.c.owner_id == owner, work.c.idempotency_key == idempotency.key)
    if (row := connection.execute(same).first()) is None:
        return None
    if row.fingerprint != idempotency.fingerprint:
        raise IdempotencyKeyReused(f"This Idempotency-Key was used for another request, which made {row.id}.")
    return Work.of(row._asdict())


def _refusal(connection: Connection, unit: Work, verb: str) -> Exception:
    """Returns the error that says why a person's request changed nothing."""
    current = connection.scalar(select(status).where(work.c.id == unit.id))
    if current is None:
        return NotFound(unit.kind, unit.id)
    return Conflict(f"This {unit.kind} has the status {current}, so it cannot be {verb}.")
