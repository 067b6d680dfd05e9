"""A claim, as the two threads of a worker share it: one does the work, and the other reports on it."""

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
# Work goes on this many times as long as the last checkpoint took, which keeps their share under 5%.
WORK_PER_CHECKPOINT = 25


class Interrupted(Exception):
    """The work has saved its state, and is to be handed back."""


class Lease:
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
        """When the claim ended, for whatever reason."""

        self._stop_epoch = claim.stop_epoch
        self._epoch = claim.epoch
        self._entries: list[bytes] = []
        self._reporting = threading.Lock()
        self._leave_by: float | None = None
        self._claimed_at = self._saved_at = time.monotonic()
        self._has_forgotten = False
        self._checkpoint_cost = 0.0
        self._saved_training = claim.timings.get("train", 0)

    # For the thread that works.

    @property
    def epoch(self) -> int:
        return self._epoch + len(self._entries)

    @property
    def seconds_held(self) -> float:
        """In this attempt, and in the earlier ones up to their last reports."""
        return self.claim.seconds_held + time.monotonic() - self._claimed_at

    @property
    def is_to_stop(self) -> bool:
        """A job that fell back on a checkpoint after a stop first trains up to where it was."""
        if self._stop_epoch is None:
            return False
        return self.claim.kind != "job" or self.epoch >= max(self._stop_epoch, 1)

    def record(self, epochs: Iterable[BaseModel]) -> None:
        self._entries.extend([epoch.__pydantic_serializer__.to_json(epoch) for epoch in epochs])

    def note(self, findings: Iterable[Finding]) -> None:
        self.findings = list(dict.fromkeys([*self.findings, *findings]))

    @contextmanager
    def timed(self, phase: Phase) -> Iterator[None]:
        self.phase, start = phase, time.perf_counter()
        yield
        self.timings = self.timings | {phase: self.timings.get(phase, 0) + time.perf_counter() - start}

    def last_checkpoint(self) -> bytes | None:
        if self._has_forgotten:
            return None
        try:
            return self.store.lifecycle.last_checkpoint(self.claim)
        except MissingBlob:
            # A restored backup can lack it.
            self.start_again("it is missing")
            return None

    def start_again(self, cause: str) -> None:
        note = f"Training started again from its spec, because its checkpoint cannot be used: {cause}."
        self.log.warning(note)
        self.note([TrainingFinding.STARTED_AGAIN.finding(note)])
        self.forget_checkpoint()

    def forget_checkpoint(self) -> None:
        """With the history that led to it."""
        with self._reporting:
            self.store.lifecycle.forget_checkpoint(self.claim)
            self._epoch = 0
        self._has_forgotten = True

    def between_steps(self, state: Callable[[], bytes]) -> None:
        """Checkpoints when it is time, and raises when the work is not to go on here."""
        if self._leave_by is not None:
            self.checkpoint(state)
            raise Interrupted
        self._check_held()
        self.checkpoint(state, worth=self.store.settings.checkpoint_seconds)

    def checkpoint(self, state: Callable[[], bytes], worth: float | None = None) -> None:
        """With `worth`, only if that many seconds of work are unsaved."""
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
        """Makes a change in the store, once all the history before it is there."""
        self.patiently(self._report)
        self.patiently(change)

    def patiently(self, action: Callable[[], T]) -> T:
        """Outlasts an outage of the database or the storage, for as long as the claim holds."""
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

    # For the thread that reports.

    def renew(self) -> None:
        """Sends progress, learns what the person wants, and lets go of work that does not yield in time."""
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
        deadline = time.monotonic() + within
        self._leave_by = min(deadline, self._leave_by or deadline)

    def _report(self) -> None:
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
        if self.over_since is not None:
            raise Fenced
