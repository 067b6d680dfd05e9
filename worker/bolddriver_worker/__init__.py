"""The worker: a process that claims work from the queue, trains it, saves checkpoints and publishes models.

To follow a job through it, read `process.py` (the threads), `attempt.py` (one try at a unit of work),
`jobs.py` (the training) and `lease.py` (the reports and checkpoints), in that order.
"""
