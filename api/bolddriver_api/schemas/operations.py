from datetime import datetime

from bolddriver_answers.base import Answer


class Health(Answer):
    status: str = "ok"


class Worker(Answer):
    id: str
    host: str
    pid: int
    device: str
    """`cpu` or `gpu`."""
    device_name: str
    advice: str | None
    """What to install, when it sees a GPU that it cannot use."""
    busy: bool
    memory_bytes: int
    started_at: datetime
