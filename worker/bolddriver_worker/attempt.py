"""One attempt at a unit of work, and each way in which it can end."""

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


def attempt(lease: Lease) -> None:
    kind = lease.claim.kind
    lease.log.info("Started the %s at epoch %d", kind, lease.claim.epoch)
    try:
        lease.log.info("This attempt at the %s %s", kind, _run(lease))
    except Fenced:
        lease.log.info("This attempt is over: the %s was cancelled, paused or taken back", kind)
        # If a cancel is what refused the last write, it is still to be confirmed.
        lease.renew()


def _run(lease: Lease) -> str:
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
        # TensorFlow writes temporary files. A full disk is not the job's fault.
        lease.patiently(_check_room)
    return f"handed it back as {lease.patiently(lambda: lifecycle.release(claim)).status}"


def _check_room() -> None:
    if shutil.disk_usage(tempfile.gettempdir()).free < 256 * MiB:
        raise StorageFull


def _explain(error: Exception) -> tuple[ErrorCode, str]:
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
