"""Has a child process open an uploaded bundle, within the limits on memory and time that a table has.

Parsed JSON takes many times its own size, and ONNX Runtime is native code. In a child, neither can bring the
API down. The child's own code is in `__main__.py`.
"""

from pathlib import Path

from bolddriver_tables.child_process import ChildProcess, SpareChild
from bolddriver_tables.options import ReadLimits
from bolddriver_tables.parser_process import ask

from ...serving.reports import ModelRecord
from .archive import BundleError, BundleTooLarge
from .opening import BundleLimits

MODULE = "bolddriver_models.export.bundle"
IDLE_SECONDS = 60
"""A child is kept so long for the next bundle, since starting one takes longer than most bundles do."""
MOST_IDLE_BYTES = 512 * 2**20


class Importers(SpareChild):
    """Opens bundles for any number of threads. Each takes the idle child, or else starts one."""

    def __init__(self) -> None:
        super().__init__(IDLE_SECONDS)

    def open(self, upload: Path, folder: Path, limits: BundleLimits, read_limits: ReadLimits) -> ModelRecord:
        """Writes the model's files into `folder` and returns its record, or raises `BundleError`."""
        child = self.take()
        if child and not child.is_worth_keeping(MOST_IDLE_BYTES):
            child.close()
            child = None
        child = child or ChildProcess(MODULE, environment={})
        answer = None
        try:
            answer = ask(child, {"upload": str(upload), "folder": str(folder), "limits": limits}, read_limits)
        finally:
            if answer and child.is_worth_keeping(MOST_IDLE_BYTES):
                self.keep(child)
            else:
                child.close()
        match answer:
            case {"record": record}:
                return ModelRecord.model_validate_json(record)
            case {"too_large": detail}:
                raise BundleTooLarge(detail)
            case {"refused": detail}:
                raise BundleError(detail)
            case {"os_error": reason}:
                raise OSError(*reason)
        raise BundleError("The process that opened the bundle crashed. The bundle may be damaged.")
