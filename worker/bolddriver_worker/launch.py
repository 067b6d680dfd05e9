"""What the supervisor, which starts and replaces worker processes, has to agree on with them."""

from pydantic import BaseModel

from bolddriver_store.settings import Settings

SHUTDOWN_GRACE_SECONDS = 5.0
"""How long a worker that is told to shut down waits for its current training step.

After that it hands the work back as it is, and the next worker goes on from the last checkpoint.
"""


class Launch(BaseModel):
    """The message that a new worker reads from the first line of its standard input."""

    worker_id: str
    settings: Settings
    only_posted_by: str | None
    """The private service that started the worker, if one did. The worker then takes only that one's work."""
