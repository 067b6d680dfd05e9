"""The HTTP plumbing that all routes share.

- Who is asking: `guard.py`.
- Reading a request: `routing.py`, `aliasing.py` and `pointers.py`.
- Writing an answer: `problems.py`, `predictions.py`, `events.py`, `files.py` and `prefix.py`.
- Waiting, for a thread or for a job: `turns.py` and `watcher.py`.
- Measuring: `metrics.py`.
"""
