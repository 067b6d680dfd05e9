"""Why a request or a training cannot give a model."""

from bolddriver_answers.findings import abridge
from bolddriver_answers.outcomes import ErrorCode


class SpecError(ValueError):
    """A request that cannot be trained. `pointer` is a JSON Pointer to the field at fault."""

    def __init__(self, pointer: str, detail: str) -> None:
        detail = abridge(detail)
        super().__init__(detail)
        self.pointer = pointer
        self.detail = detail


class TrainingError(Exception):
    """Training cannot give a model, for a reason that the person can act on."""

    def __init__(self, code: ErrorCode, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
