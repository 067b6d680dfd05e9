"""Runs one attempt at a claimed unit of work, and records how it ended.

An attempt ends in one of four ways:

- The work is done. The function for its kind has stored the result.
- It raises an error, and fails with a code and a sentence for the person who posted it.
- It is handed back unfinished, to go on later from its checkpoint. That follows a pause, a shutdown of the
  worker, or a full disk.
- The claim is over, because the work was cancelled or taken back. Any write then raises `Fenced`.
"""

import shutil
import tempfile
from collections.abc import Callable

from bolddriver_answers.outcomes import ErrorCode
from bolddriver_models.backend import is_out_of_memory
from bolddriver_models.core.errors import SpecError, TrainingError
from bolddriver_store.disk import NO_ROOM
from bolddriver_store.errors import Fenced, MissingBlob, StorageDenied, StorageFull
from bolddriver_store.records import Kind
from bolddriver_store.settings import MiB

from . import jobs, surfaces, sweeps
from .lease import Interrupted, Lease

KINDS: dict[Kind, Callable[[Lease], None]] = {
    "job": jobs.run,
    "surface": surfaces.run,
    "sweep": sweeps.run_sweep,
    "group": sweeps.run_group,
}
"""The function that does each kind of work."""


def attempt(lease: Lease) -> None:
    """Does the work that the lease is for, and logs how the attempt ended."""
    kind = lease.claim.kind
    lease.log.info("Started the %s at epoch %d", kind, lease.claim.epoch)
    try:
        lease.log.info("This attempt at the %s %s", kind, _run(lease))
    except Fenced:
        lease.log.info("This attempt is over: the %s was cancelled, paused or taken back", kind)
        # Cancelled work stays `cancelling` until its worker lets go of it, which this last renewal does.
        lease.renew()


def _run(lease: Lease) -> str:
    """Does the work, or fails it, or hands it back. Returns the words that tell the log which it was."""
    lifecycle, claim = lease.store.lifecycle, lease.claim
    try:
        KINDS[claim.kind](lease)
        return "is done"
    except Fenced:
        raise
    except Interrupted:
        pass
    except Exception as error:
        if not (isinstance(error, OSError) and error.errno in NO_ROOM):
            code, detail = _explain(error)
            if code == ErrorCode.INTERNAL_ERROR:
                lease.log.exception("Unexpected error")
            lease.commit(lambda: lifecycle.fail(claim, code, detail))
            return f"failed: {detail}"
        # The disk filled up, as it can while TensorFlow writes temporary files. That is not the job's
        # fault, so the worker waits for room and then hands the job back.
        lease.patiently(_check_room)
    return f"handed it back as {lease.patiently(lambda: lifecycle.release(claim)).status}"


def _check_room() -> None:
    """Raises `StorageFull` while the folder for temporary files has too little room to try again."""
    if shutil.disk_usage(tempfile.gettempdir()).free < 256 * MiB:
        raise StorageFull


def _explain(error: Exception) -> tuple[ErrorCode, str]:
    """Returns the code and the sentence that a person is shown for an error that ended their work."""
    match error:
        case TrainingError():
            return error.code, error.detail
        case SpecError():
            return ErrorCode.INVALID_SPEC, error.detail
        case MissingBlob():
            return ErrorCode.MISSING_FILE, str(error)
        case StorageDenied():
            return ErrorCode.STORAGE_DENIED, str(error)
        case _ if is_out_of_memory(error):
            advice = "Use a smaller network, batch or table."
            return ErrorCode.OUT_OF_MEMORY, f"The worker or its device ran out of memory. {advice}"
    detail = f"This is a fault in bolddriver. The worker's log has more: {error!r:.300}"
    return ErrorCode.INTERNAL_ERROR, detail
