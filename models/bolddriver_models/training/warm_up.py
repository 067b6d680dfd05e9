"""The default job on a few made-up rows, so that a real one finds its graph traced."""

import numpy as np

from bolddriver_answers.datasets import Column
from bolddriver_answers.models import Task
from bolddriver_tables.table import Cells

from ..encoding.prepared import prepare
from ..recipes import resolve
from ..recipes.context import JobContext, Outline
from ..spec import JobRequest
from .trainer import JobTrainer

ROWS = 400
VALUES = 3
REHEARSALS: tuple[tuple[Task, int], ...] = (
    ("classification", 32),
    ("regression", 64),
    ("classification", 128),
    ("regression", 256),
)
"""Each task has a graph, and each batch size has small compiled programs that both graphs call."""


def rehearse(task: Task, batch_size: int) -> None:
    random = np.random.default_rng(0)
    table = {name: Cells("number", random.integers(VALUES, size=ROWS).astype(float)) for name in "abcdy"}
    columns = [Column(name=name, type="number", missing=0, distinct=VALUES, whole=True) for name in table]
    request = JobRequest(dataset_id="rehearsal", target="y", task=task, epochs=1, batch_size=batch_size)
    spec = resolve(request, JobContext(Outline(ROWS, columns), table.__getitem__)).spec
    trainer = JobTrainer(spec, prepare(spec, table))
    while not trainer.finished:
        trainer.advance()
    trainer.judge()
