"""Runs a lesson against the service at BOLDDRIVER_URL, and saves its plot in the working folder."""

import inspect
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bolddriver import Client

UNSCALED = {"inputs": "none", "target": "none"}


def curve(client, job, field):
    """One field of a job's history."""
    return np.array([getattr(epoch, field) for epoch in client.jobs.history(job)], dtype=float)


def run(lesson):
    figure, path = (
        Figure(figsize=(8, 3.6), layout="constrained"),
        Path(f"{Path(inspect.getfile(lesson)).stem}.png"),
    )
    with Client() as client:
        findings = lesson(client, figure)
    figure.savefig(path, dpi=90)
    for name, value in findings.items():
        print(f"{name}: {value:.4g}")
    print(f"Saved {path}")
    return findings
