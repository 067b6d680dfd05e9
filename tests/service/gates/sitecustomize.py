"""Holds a worker in a phase while a file of that name is in TEST_GATES, so that no test races its speed.

Python runs this at the start of each process that has this folder on its PYTHONPATH.
"""

import os
import sys
import time
from contextlib import contextmanager
from pathlib import Path


def is_closed(phase):
    return (Path(os.environ["TEST_GATES"]) / phase).exists()


def wait_at(phase):
    """Like a long step, this answers nothing."""
    while is_closed(phase):
        time.sleep(0.02)


def has_progressed(lease):
    trained = lease.timings.get("train", 0) > lease.claim.timings.get("train", 0)
    return trained and (lease.claim.kind != "job" or lease.epoch > lease.claim.epoch)


def install():
    from bolddriver_worker.lease import Lease

    timed, between_steps = Lease.timed, Lease.between_steps

    @contextmanager
    def timed_behind_gate(lease, phase):
        with timed(lease, phase):
            wait_at(phase)
            yield

    def between_steps_behind_gate(lease, state):
        """Like endless training, this goes on checkpointing and heeding requests."""
        if lease.phase == "compile":
            wait_at("compile")
        between_steps(lease, state)
        while is_closed("train") and has_progressed(lease) and not lease.is_to_stop:
            time.sleep(0.02)
            between_steps(lease, state)

    Lease.timed, Lease.between_steps = timed_behind_gate, between_steps_behind_gate


if "bolddriver_worker" in sys.orig_argv:
    install()
