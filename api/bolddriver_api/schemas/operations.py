"""The answers of the health probes, and of the list of workers."""

from datetime import datetime

from bolddriver_answers.base import Answer


class Health(Answer):
    """The answer of a probe that has passed. One that fails answers with a problem instead."""

    status: str = "ok"


class Worker(Answer):
    """A process that takes work from the queue, one piece at a time."""

    id: str
    host: str
    pid: int
    device: str
    """The kind of processor that it trains on: `cpu` or `gpu`."""
    device_name: str
    advice: str | None
    """What to install, if the worker sees a GPU that it cannot use."""
    busy: bool
    memory_bytes: int
    started_at: datetime
