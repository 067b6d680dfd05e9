"""What the API and the workers share: the database, the files, and the message that wakes a worker.

The API and the workers never talk to each other directly. The API stores what people ask for, a worker stores
what it has made, and both do so through the `Store` in `store.py`. The database is the only record of what
exists and of what state it is in, so any process can be killed at any time.

Start with `lifecycle.py`, which is the queue of work, and `blobs.py`, which keeps files in step with rows.
"""
