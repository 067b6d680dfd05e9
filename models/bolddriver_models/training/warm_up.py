"""The default job on a few made-up rows, which an idle worker runs so that a real job starts sooner.

TensorFlow must trace the training loop into a graph before it can run it, which takes about two seconds. One
graph for each task serves every small table, and the process keeps it. Small jobs train on the CPU on any
worker, so the warm-up does too. A GPU is warmed up when `device.py` tests that it can train.
"""

import numpy as np

from bolddriver_answers.datasets import Column
from bolddriver_answers.models import Task
from bolddriver_tables.table import Cells

from .. import backend
from ..backend import kept_programs
from ..encoding.prepared import prepare
from ..recipes import resolve
from ..recipes.context import JobContext, Outline
from ..spec import JobRequest
from .trainer import JobTrainer

ROWS = 800
"""Each fold trains on enough of these to fill the largest batch below."""
VALUES = 3
"""Each made-up column, the target included, draws its cells from this many whole numbers."""
WARM_UP_JOBS: tuple[tuple[Task, int], ...] = (
    ("classification", 64),
    ("regression", 32),
    ("classification", 128),
    ("regression", 256),
    ("classification", 512),
)
"""The task and the batch size of each warm-up. Each task has a graph, and each batch size has small compiled
programs that both graphs call. So these five cover all ten pairs."""


def warm_up(task: Task, batch_size: int) -> None:
    """Train and judge a job of one epoch, and throw its model away. Only the compiled programs remain."""
    kept_programs.check()
    backend.use_gpu(False)
    random = np.random.default_rng(0)
    table = {name: Cells("number", random.integers(VALUES, size=ROWS).astype(float)) for name in "abcdy"}
    columns = [Column(name=name, type="number", missing=0, distinct=VALUES, whole=True) for name in table]
    request = JobRequest(dataset_id="warm-up", target="y", task=task, epochs=1, batch_size=batch_size)
    spec = resolve(request, JobContext(Outline(ROWS, columns), table.__getitem__)).spec
    trainer = JobTrainer(spec, prepare(spec, table))
    while not trainer.finished:
        trainer.advance()
    trainer.judge()
