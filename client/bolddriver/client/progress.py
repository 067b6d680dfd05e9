"""A progress bar for terminals and notebooks. In a log it is one plain line for each phase."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from bolddriver_answers.base import Json
from bolddriver_answers.figures import figure
from bolddriver_answers.results import Epoch
from bolddriver_answers.sweeps import Sweep
from bolddriver_answers.work import Job, Work

from .resources import Jobs

PHASES = {"prepare": "Preparing", "compile": "Compiling", "train": "Training", "export": "Exporting"}
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
"""Control characters, line separators, and the marks that reverse the direction of text."""


def printable(text: object) -> str:
    """Escapes the characters that a terminal would obey, since users' names may hold any."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


class Bar:
    """Shows the progress of one job or sweep on standard error."""

    def __init__(self, *, hidden: bool = False) -> None:
        self._console = Console(stderr=True, quiet=hidden, markup=False, highlight=False, emoji=False)
        self._progress = Progress(
            SpinnerColumn(finished_text=" "),
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=24),
            TextColumn("{task.fields[detail]}", markup=False),
            TimeElapsedColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._progress.add_task("", total=None, detail="")
        self._hidden = hidden
        self._step = ""
        self._cell: Any = None

    @contextmanager
    def shown(self) -> Iterator["Bar"]:
        """Keeps the bar on the screen while the block lasts."""
        if self._hidden or not (self._console.is_interactive or self._console.is_jupyter):
            yield self
        elif self._console.is_jupyter:
            # Rich's own live display needs ipywidgets there, and a display handle needs nothing.
            from IPython.display import display

            self._cell = display({"text/plain": ""}, raw=True, display_id=True)  # type: ignore[no-untyped-call, unused-ignore]
            try:
                yield self
            finally:
                self._cell.update({"text/plain": f"{self._step}"}, raw=True)
        else:
            with self._progress:
                yield self

    def show(self, step: str, detail: str = "", done: int = 0, total: int | None = None) -> None:
        """Updates the bar. Without a `total` it only shows that something is going on."""
        step = printable(step)
        self._progress.update(self._task, description=step, detail=detail, completed=done, total=total)
        if self._cell:
            self._cell.update(self._progress)
        elif step != self._step and not self._console.is_interactive:
            self._console.print(step, soft_wrap=True)
        self._step = step

    def show_job(self, jobs: Jobs, job: Job) -> None:
        """Shows a job's epochs, or the seconds of its budget, with the latest losses."""
        step, done, total = _step(job, job.spec), job.progress.epoch, job.progress.epochs
        if self._hidden or not done:
            return self.show(step)
        losses = _losses(epoch) if (epoch := jobs.epoch(job, done)) else ""
        if (seconds := job.progress.seconds) is not None:
            used, budget = round(seconds), round(job.spec["time_budget"])
            return self.show(step, f"{used:,}/{budget:,} s  {losses}", used, budget)
        return self.show(step, f"epoch {done:,}/{total:,}  {losses}", done, total)

    def show_sweep(self, sweep: Sweep) -> None:
        """Shows how many of a sweep's trials are done."""
        done, total = sweep.progress.trials_done, sweep.progress.trials
        self.show(_step(sweep, sweep.request["base"]), f"trial {done:,}/{total:,}", done, total)


def _step(work: Work, spec: Json) -> str:
    """Says in a few words what the work is doing or waiting for."""
    if work.status == "queued":
        device = spec.get("device", "auto")
        return "Waiting for a worker" if device == "auto" else f"Waiting for a {device.upper()} worker"
    if work.status == "running":
        return PHASES.get(work.phase or "", "Running")
    return work.status.capitalize()


def _losses(epoch: Epoch) -> str:
    losses = {"loss": epoch.train_loss, "validation": epoch.validation_loss}
    return "  ".join(f"{name} {figure(value)}" for name, value in losses.items() if value is not None)
