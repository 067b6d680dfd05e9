"""What the supervisor, which starts and replaces worker processes, has to agree on with them.

A worker that has grown too large is replaced. A new one takes seconds to start, so where there is room for
both, the old one works on meanwhile:

1. The old worker says `GROWN`, and the supervisor starts a *successor*.
2. The successor loads its backend, warms up, says `STANDING_BY`, and waits.
3. The supervisor tells the old worker to `RETIRE`. It finishes the work in hand, and exits.
4. The supervisor tells the successor to `BEGIN`. So the two never work at the same time.

Each message is a line. A worker writes to its standard error, and reads from its standard input.
"""

from pydantic import BaseModel

from bolddriver_store.settings import Settings

SHUTDOWN_GRACE_SECONDS = 5.0
"""How long a worker that is told to shut down waits for its current training step.

After that it hands the work back as it is, and the next worker goes on from the last checkpoint.
"""

GROWN = "bolddriver: grown"
STANDING_BY = "bolddriver: standing by"
RETIRE = "retire"
BEGIN = "begin"


class Launch(BaseModel):
    """The message that a new worker reads from the first line of its standard input."""

    worker_id: str
    settings: Settings
    only_posted_by: str | None
    """The private service that started the worker, if one did. The worker then takes only that one's work."""
    is_successor: bool = False
    """Whether it is to stand by until the worker that it replaces has exited."""
