"""Every way in which a job can end. The manual's tables are written from these."""

from enum import StrEnum
from typing import Self


class Outcome(StrEnum):
    """A code that carries the sentence which explains it in the manual."""

    meaning: str

    def __new__(cls, code: str, meaning: str = "") -> Self:
        member = str.__new__(cls, code)
        member._value_ = code
        member.meaning = meaning
        return member


class StopReason(Outcome):
    """Why a job that succeeded trained no further."""

    # A checkpoint holds a reason as its place in this list, so add new ones at the end.
    MAX_EPOCHS = "max_epochs", "All `epochs` have run."
    EARLY_STOPPING = "early_stopping", "The monitored value did not improve for `patience` epochs."
    CONVERGED = "converged", "The gradient vanished, or the evidence settled."
    STALLED = "stalled", "No step lowers the objective any more."
    DIVERGED = "diverged", "Training blew up, and the model is from an earlier, sound epoch."
    MIN_RATE = "min_rate", "`reduce_on_plateau` reached its lowest rate."
    ALL_CORRECT = "all_correct", "A cascade classifies every training row rightly."
    MAX_UNITS = "max_units", "A cascade has `max_units` hidden units."
    TIME_LIMIT = "time_limit", "The `time_limit` callback's seconds are used up."
    STOPPED = "stopped", "It was asked to stop."
    TIME_BUDGET = "time_budget", "The `time_budget` is spent."


class ErrorCode(Outcome):
    """Why a job failed."""

    DIVERGED = "diverged", "The model is not finite, or has over ten times its initial training loss."
    OUT_OF_MEMORY = "out_of_memory", "An allocation failed."
    TOO_FEW_ROWS = "too_few_rows", "The rows that have a target cannot be split as `validation` says."
    BAD_TARGET = "bad_target", "No row has a usable target, or it has another width than the model's."
    NEW_CLASS = (
        "new_class",
        "Only on jobs of 0.1.0: the data had a class that the model in `init_from` lacks.",
    )
    SEEN_ROWS = "seen_rows", "The validation data set repeats the training rows, or a sweep has no new rows."
    UNKNOWN_CLASS = (
        "unknown_class",
        "In a job of an earlier release, `class_weights` named a class that the data lacked.",
    )
    BAD_ROW_WEIGHTS = "bad_row_weights", "A row's weight is negative or missing, or all are 0."
    INVALID_SPEC = "invalid_spec", "Another fault that only the rows could show."
    WORKER_LOST = "worker_lost", "Three workers died under it with no progress between. `detail` says how."
    MISSING_FILE = "missing_file", "The worker's storage lacks the data. Check its `BOLDDRIVER_STORAGE_URL`."
    STORAGE_DENIED = "storage_denied", "The storage refuses the worker permission. Check its credentials."
    INTERNAL_ERROR = "internal_error", "A fault in bolddriver. The worker's log has the traceback."
