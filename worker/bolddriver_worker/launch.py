"""What a supervisor tells a worker process."""

from pydantic import BaseModel

from bolddriver_store.settings import Settings

# How long a worker that is told to stop waits for its current step, before it falls back on the checkpoint.
SHUTDOWN_GRACE_SECONDS = 5.0


class Launch(BaseModel):
    worker_id: str
    settings: Settings
    only_posted_by: str | None
