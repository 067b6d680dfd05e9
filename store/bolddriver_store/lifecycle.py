"""Every change in the state of a unit of work. Each is one UPDATE, guarded by the state that allows it.

    queued ──claim──▶ running ──▶ succeeded, failed
      ▲ ▲              │ │ └─cancel─▶ cancelling ──release──▶ cancelled
      │ └───release────┘ └─pause─▶ pausing ──release──▶ paused
      └─────────────────────────resume, stop──────────────┘

Work that no worker holds is paused or cancelled directly. A claim raises `attempt` and takes a lease, and
each of the worker's later writes is fenced by that attempt. So a worker that was given up for dead, and was
only slow, can change nothing.

A unit can have parts, as a sweep has groups of trials. It stays queued, and cannot be claimed, until they
have all ended. Its next worker finishes it, or delegates more parts. Parts stop and end with their parent.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, and_, case, exc, exists, func, select, true

from bolddriver_answers.outcomes import ErrorCode
from bolddriver_answers.work import ENDED

from . import history, webhooks
from .blobs import Blobs
from .broker import Broker
from .database import Database
from .errors import Changed, Conflict, Fenced, IdempotencyKeyReused, NotFound, QueueFull, Unavailable
from .ids import new_id
from .records import HELD, Idempotency, Order, Progress, Work, Worker
from .schema import needs, owners, work
from .settings import Settings
from .summaries import summarize

log = logging.getLogger(__name__)

PREFIXES = {"job": "job", "surface": "srf", "sweep": "swp", "group": "grp"}
STATE = "state"
MOST_WAKES = 32
EPOCHS_PER_DELETE = 5000

WAITING = ("queued", "paused")

status = work.c.status
ON_CANCEL = case((status.in_(HELD), "cancelling"), else_="cancelled")
ON_RELEASE = case({"running": "queued", "pausing": "paused", "cancelling": "cancelled"}, value=status)


class Lifecycle:
    def __init__(self, settings: Settings, database: Database, blobs: Blobs, broker: Broker) -> None:
        self._settings = settings
        self._database = database
        self._blobs = blobs
        self._broker = broker

    # What people ask for.

    def submit(
        self,
        owner: int,
        order: Order,
        *,
        idempotency: Idempotency | None = None,
        posted_by: str | None = None,
    ) -> Work:
        with self._database.write() as connection:
            # One owner's orders take turns, so that neither a repeat nor the limit can be raced.
            connection.execute(select(owners).where(owners.c.id == owner).with_for_update(key_share=True))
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
                for model_id in order.needs_models:
                    connection.execute(needs.insert().values(work_id=queued.id, model_id=model_id))
            except exc.IntegrityError:
                raise Changed from None
        log.info("Queued the %s", queued.kind, extra={"job_id": queued.id, "owner_id": owner})
        self._wake(order.parts or [queued])
        return queued

    def submitted(self, owner: int, idempotency: Idempotency) -> Work | None:
        with self._database.read() as connection:
            return _earlier(connection, owner, idempotency)

    def cancel(self, unit: Work) -> Work:
        return self._request(unit, "cancelled", status.not_in(ENDED), status=ON_CANCEL)

    def pause(self, unit: Work) -> Work:
        return self._request(
            unit,
            "paused",
            status.in_(("queued", "running", "pausing")),
            status=case((status.in_(HELD), "pausing"), else_="paused"),
        )

    def resume(self, unit: Work) -> Work:
        return self._request(unit, "resumed", status == "paused", status="queued")

    def stop(self, unit: Work) -> Work:
        """Asks for the result so far, which takes a worker even when the work is paused."""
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

    def delete(self, unit: Work) -> None:
        if unit.status in ENDED:
            # In pieces, because SQLite's log needs as much room as one transaction deletes.
            for epoch in range(unit.epoch - EPOCHS_PER_DELETE, 0, -EPOCHS_PER_DELETE):
                with self._database.write(frees_room=True) as connection:
                    history.truncate(connection, unit.id, epoch)
        with self._database.write(frees_room=True) as connection:
            if not connection.execute(work.delete().where(work.c.id == unit.id, status.in_(ENDED))).rowcount:
                raise _refusal(connection, unit, "deleted. Cancel it first")
            parts = work.delete().where(work.c.parent_id == unit.id).returning(work.c.checkpoint)
            self._blobs.discard(connection, connection.scalars(parts).all())

    # What workers do. The `Work` that `claim` returns is the proof of the claim.

    def claim(self, worker: Worker) -> Work | None:
        """Serves the owner served longest ago: first what needs this device, then the oldest."""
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
            # Apart from the claim, because a cancel locks the parent first and would deadlock with it.
            with suppress(Unavailable), self._database.write() as connection:
                parent = work.update().where(work.c.id == claimed[0].parent_id, work.c.started_at.is_(None))
                connection.execute(parent.values(started_at=now, ran_on=worker.device_name))
        return claimed[0] if claimed else None

    def report(self, claim: Work, progress: Progress) -> Work:
        """Renews the lease. The answer shows what the person has asked for meanwhile."""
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
        """Saves the state that follows the last epoch reported."""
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
        with self._database.write() as connection:
            earlier = connection.scalar(select(work.c.checkpoint).where(work.c.id == claim.id))
            self._fenced(connection, claim, checkpoint=None, checkpoint_epoch=0, epoch=0)
            history.truncate(connection, claim.id, 0)
            self._blobs.discard(connection, [earlier])

    def last_checkpoint(self, claim: Work) -> bytes | None:
        return self._blobs.read(f"{claim.checkpoint}/{STATE}") if claim.checkpoint else None

    def output(self, part: Work) -> bytes | None:
        return self._blobs.read(f"{part.output}/{STATE}") if part.output else None

    def succeed(
        self,
        claim: Work,
        result: BaseModel,
        *,
        publish: Callable[[Connection], str] | None = None,
        output: bytes | None = None,
    ) -> None:
        """`publish` adds a model in the same transaction and gives its id. `output` is for a parent."""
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
        with self._database.write() as connection:
            error = {"code": code, "detail": detail}
            self._fenced(connection, claim, status != "cancelling", status="failed", error=error)

    def release(self, claim: Work) -> Work:
        """Lets go of unfinished work, which will go on from its last checkpoint."""
        with self._database.write() as connection:
            released = self._fenced(connection, claim, status=ON_RELEASE)
        self._wake([released])
        return released

    # What happens to the work of workers that are gone.

    def recover(self, cause: str, worker_id: str | None = None) -> list[Work]:
        """Takes work back from a worker that is known to be dead, or from all whose lease has run out."""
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
        """For a private service whose only worker cannot start."""
        with self._database.write() as connection:
            waiting = (status == "queued") & (work.c.posted_by == posted_by)
            self._change(connection, waiting, status="failed", error={"code": code, "detail": detail})

    def _insert(self, connection: Connection, order: Order, **values: Any) -> Work:
        insert = work.insert().values(created_at=self._database.now).returning(work)
        return Work.of(connection.execute(insert, _row_for(order) | values).one()._asdict())

    def _insert_parts(self, connection: Connection, parent: Work, parts: Sequence[Order]) -> None:
        inherited = {"owner_id": parent.owner_id, "parent_id": parent.id, "posted_by": parent.posted_by}
        if rows := [_row_for(part) | inherited for part in parts]:
            connection.execute(work.insert().values(created_at=self._database.now), rows)

    def _wake(self, units: Sequence[Order | Work]) -> None:
        for unit in units[:MOST_WAKES]:
            if isinstance(unit, Order) or unit.status == "queued":
                self._broker.wake(unit.device)

    def _request(self, unit: Work, verb: str, allowed: ColumnElement[bool], **values: Any) -> Work:
        # What a job needs can be deleted only once the job is cancelled.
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
        current = and_(work.c.id == claim.id, work.c.attempt == claim.attempt, status.in_(HELD), *guards)
        if changed := self._change(connection, current, **values):
            return changed[0]
        raise Fenced(f"Attempt {claim.attempt} at {claim.id} is over.")

    def _change(self, connection: Connection, guard: ColumnElement[bool], **values: Any) -> list[Work]:
        rows = connection.execute(work.update().where(guard).values(values).returning(work)).all()
        return [self._tidy(connection, Work.of(row._asdict())) for row in rows]

    def _tidy(self, connection: Connection, unit: Work) -> Work:
        """Brings the rest into line with a new status, whichever change led to it."""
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
        """Those that have begun are to hand in what they have, and the others are cancelled."""
        unfinished = work.update().where(work.c.parent_id == parent.id, work.c.finished_at.is_(None))
        unbegun = unfinished.where(status == "queued", work.c.checkpoint.is_(None))
        connection.execute(unbegun.values(status="cancelled", finished_at=self._database.now))
        connection.execute(unfinished.values(stop_epoch=work.c.epoch))

    def _end_parts(self, connection: Connection, parent: Work) -> None:
        """All at once, because there may be thousands, and other writers wait meanwhile."""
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
    """Whether a waiting unit, or one of its parts, has anything to make a model of."""
    part = work.alias("part")
    has_begun = part.c.status.in_(("running", "succeeded")) | part.c.checkpoint.is_not(None)
    return work.c.checkpoint.is_not(None) | exists().where(part.c.parent_id == work.c.id, has_begun)


def _claimable_by(worker: Worker) -> ColumnElement[bool]:
    ours = work.c.posted_by == worker.only_posted_by if worker.only_posted_by else true()
    part = work.alias("part")
    waits = exists().where(part.c.parent_id == work.c.id, part.c.finished_at.is_(None))
    return (status == "queued") & work.c.device.in_(("auto", worker.device)) & ours & ~waits


def _earlier(connection: Connection, owner: int, idempotency: Idempotency) -> Work | None:
    same = work.select().where(work.c.owner_id == owner, work.c.idempotency_key == idempotency.key)
    if (row := connection.execute(same).first()) is None:
        return None
    if row.fingerprint != idempotency.fingerprint:
        raise IdempotencyKeyReused(f"This Idempotency-Key was used for another request, which made {row.id}.")
    return Work.of(row._asdict())


def _refusal(connection: Connection, unit: Work, verb: str) -> Exception:
    current = connection.scalar(select(status).where(work.c.id == unit.id))
    if current is None:
        return NotFound(unit.kind, unit.id)
    return Conflict(f"This {unit.kind} has the status {current}, so it cannot be {verb}.")
