"""A worker's hold on one unit of work, shared by the thread that trains and the thread that reports.

A worker holds work only for as long as it keeps renewing its lease in the store. Otherwise it is taken for
dead, and the work goes to another. One training step can outlast a lease, so a second thread does the
renewing. The two threads talk through a `Lease`:

- The working thread leaves its progress here, and calls `between_steps` after each step.
- The reporting thread calls `renew` several times a second. That sends the progress to the store, and learns
  whether someone has asked to pause, stop or cancel the work.

Work that has to leave gets a deadline. If the working thread reaches `between_steps` in time, it saves a
checkpoint and raises `Interrupted`, and nothing is lost. If not, the reporting thread hands the work back,
and all since the last checkpoint is trained again later. The working thread then gets `Fenced`, the error
that says that a claim is over.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from pydantic import BaseModel

from bolddriver_answers.findings import Finding
from bolddriver_answers.work import Phase
from bolddriver_models.core.findings import TrainingFinding
from bolddriver_store.errors import Fenced, MissingBlob, Unavailable
from bolddriver_store.records import Progress, Work
from bolddriver_store.store import Store

from .launch import SHUTDOWN_GRACE_SECONDS

T = TypeVar("T")

PAUSE_GRACE_SECONDS = 1.0
"""How long a pause waits for the current step to end, before it falls back on the last checkpoint."""
WORK_PER_CHECKPOINT = 25
"""Between checkpoints, work goes on for at least this many times as long as the last one took to save.

That keeps their share of the time under 5%.
"""


class Interrupted(Exception):
    """The work has saved its state, and is to be handed back."""


class Lease:
    """Holds a claimed unit's progress, and makes the worker's reports and checkpoints for it."""

    def __init__(self, store: Store, claim: Work) -> None:
        self.store = store
        self.claim = claim
        self.log = logging.LoggerAdapter(
            logging.getLogger(__name__),
            {"job_id": claim.id, "attempt": claim.attempt}
            | ({"parent_id": claim.parent_id} if claim.parent_id else {}),
        )
        self.phase: Phase = "prepare"
        self.timings = dict(claim.timings)
        self.findings = list(claim.findings)
        self.over_since: float | None = None
        """When the claim ended, by `time.monotonic`. It is `None` while the claim holds."""

        self._stop_epoch = claim.stop_epoch
        # The store has the history up to `_epoch`. `_entries` holds the later epochs, as JSON.
        self._epoch = claim.epoch
        self._entries: list[bytes] = []
        self._reporting = threading.Lock()
        self._leave_by: float | None = None
        self._claimed_at = self._saved_at = time.monotonic()
        self._has_forgotten = False
        self._checkpoint_cost = 0.0
        self._saved_training = claim.timings.get("train", 0)

    # The working thread calls the following methods.

    @property
    def epoch(self) -> int:
        """Counts the epochs that have been trained, whether or not they are reported yet."""
        return self._epoch + len(self._entries)

    @property
    def seconds_held(self) -> float:
        """Gives the time spent on the work: in this attempt, and in earlier ones up to their last reports."""
        return self.claim.seconds_held + time.monotonic() - self._claimed_at

    @property
    def is_to_stop(self) -> bool:
        """Tells whether the work should now end early and keep the model that it has.

        A job may have fallen back on a checkpoint since it was asked to stop. It then first trains up to the
        epoch at which it was asked, so that the person gets the model that they saw.
        """
        if self._stop_epoch is None:
            return False
        return self.claim.kind != "job" or self.epoch >= max(self._stop_epoch, 1)

    def record(self, epochs: Iterable[BaseModel]) -> None:
        """Adds finished epochs to the history that the next report sends."""
        self._entries.extend([epoch.__pydantic_serializer__.to_json(epoch) for epoch in epochs])

    def note(self, findings: Iterable[Finding]) -> None:
        """Adds findings to the work's own, leaving out any that it already has."""
        self.findings = list(dict.fromkeys([*self.findings, *findings]))

    @contextmanager
    def timed(self, phase: Phase) -> Iterator[None]:
        """Shows the work as being in this phase, and adds the time of the block to that phase's total."""
        self.phase, start = phase, time.perf_counter()
        yield
        self.timings = self.timings | {phase: self.timings.get(phase, 0) + time.perf_counter() - start}

    def last_checkpoint(self) -> bytes | None:
        """Returns the checkpoint that the work had when it was claimed, or `None` to start afresh."""
        if self._has_forgotten:
            return None
        try:
            return self.store.lifecycle.last_checkpoint(self.claim)
        except MissingBlob:
            # A data directory that was restored from a backup can lack the checkpoint's file.
            self.start_again("it is missing")
            return None

    def start_again(self, cause: str) -> None:
        """Discards a checkpoint that cannot be used, and tells the person why in a finding."""
        note = f"Training started again from its spec, because its checkpoint cannot be used: {cause}."
        self.log.warning(note)
        self.note([TrainingFinding.STARTED_AGAIN.finding(note)])
        self.forget_checkpoint()

    def forget_checkpoint(self) -> None:
        """Discards the work's checkpoint, and the history that led to it."""
        with self._reporting:
            self.store.lifecycle.forget_checkpoint(self.claim)
            self._epoch = 0
        self._has_forgotten = True

    def between_steps(self, state: Callable[[], bytes]) -> None:
        """Saves a checkpoint if one is due, and raises if the work is not to go on in this worker.

        `state` packs the trainer's state, and is called only if a checkpoint is saved.
        """
        if self._leave_by is not None:
            self.checkpoint(state)
            raise Interrupted
        self._check_held()
        self.checkpoint(state, worth=self.store.settings.checkpoint_seconds)

    def checkpoint(self, state: Callable[[], bytes], worth: float | None = None) -> None:
        """Saves what `state` returns as the work's checkpoint.

        With `worth`, it does so only if at least that many seconds of work are unsaved, and enough of them to
        repay the saving (`WORK_PER_CHECKPOINT`).
        """
        start = time.monotonic()
        if worth and start - self._saved_at < max(worth, WORK_PER_CHECKPOINT * self._checkpoint_cost):
            return
        self._check_held()
        saved, training = state(), self.timings.get("train", 0)
        packing = time.monotonic() - start

        def save() -> None:
            # Only the try that succeeds is timed: an outage says nothing about the next checkpoint's cost.
            began = time.monotonic()
            self.store.lifecycle.checkpoint(self.claim, saved, training > self._saved_training)
            self._checkpoint_cost = min(packing + time.monotonic() - began, 60)

        self.commit(save)
        self._saved_at, self._saved_training = time.monotonic(), training

    def commit(self, change: Callable[[], object]) -> None:
        """Makes a change in the store, after reporting all the history that came before it."""
        self.patiently(self._report)
        self.patiently(change)

    def patiently(self, action: Callable[[], T]) -> T:
        """Calls `action` and returns its result. While the database or the storage is down, it tries again.

        It gives up, with `Fenced`, only when the claim is over.
        """
        phase = self.phase
        while True:
            self._check_held()
            try:
                outcome = action()
            except Unavailable as error:
                if self.phase == phase:
                    self.log.warning("%s Waiting. %s", error, error.__cause__)
                self.phase = "waiting_for_storage"
                time.sleep(0.5)
            else:
                self.phase = phase
                return outcome

    # The reporting thread calls the following methods.

    def renew(self) -> None:
        """Reports progress and renews the lease. Hands back work that has missed its deadline to leave."""
        if self.over_since is not None:
            return
        try:
            with suppress(Unavailable):
                self._report()
                if self._leave_by is not None and time.monotonic() >= self._leave_by:
                    self.log.info("Left the work as %s", self.store.lifecycle.release(self.claim).status)
                    self.over_since = time.monotonic()
        except Fenced:
            self.over_since = time.monotonic()

    def leave(self, within: float = SHUTDOWN_GRACE_SECONDS) -> None:
        """Asks for the work to be handed back within so many seconds. An earlier deadline stands."""
        deadline = time.monotonic() + within
        self._leave_by = min(deadline, self._leave_by or deadline)

    def _report(self) -> None:
        """Sends the progress to the store, and takes note of any request to stop, pause or cancel."""
        with self._reporting:
            entries = self._entries[:]
            progress = Progress(
                self.phase, self.timings, self.findings, self._epoch, entries, self.seconds_held
            )
            unit = self.store.lifecycle.report(self.claim, progress)
            del self._entries[: len(entries)]
            self._epoch = unit.epoch
        self._stop_epoch = unit.stop_epoch
        if unit.status != "running":
            self.leave(within=PAUSE_GRACE_SECONDS if unit.status == "pausing" else 0)

    def _check_held(self) -> None:
        """Raises `Fenced` if the claim is over."""
        if self.over_since is not None:
            raise Fenced
