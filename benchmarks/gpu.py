"""Real jobs on a card, checked against the CPU and timed beside Keras `fit` and PyTorch on that card.

benchmarks/gpu.sh [--cpu] [--quick] [--threads N] [JOB ...]

It runs on JAX, and needs no service. Each job goes from a made-up table to its validation log loss by the
calls that a worker makes. The command fails if the two devices disagree, or if either does no better than
guessing.
"""

import sys
import traceback
from typing import NamedTuple

import numpy as np

from benchmarks import epochs as peers
from benchmarks.common import arguments, header, row, timed
from bolddriver_answers.datasets import Column
from bolddriver_models.core.tensors import backend
from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.recipes import resolve
from bolddriver_models.recipes.context import JobContext, Outline
from bolddriver_models.search.tuner import Tuner
from bolddriver_models.spec import JobRequest
from bolddriver_models.spec.sweep import SweepRequest
from bolddriver_models.training import device
from bolddriver_tables.table import Cells

TOLERANCE = 0.1
"""How far two devices' log losses may differ, as a share. Rounding can send a run down another path."""
QUICK_ROWS = 1500
QUICK_EPOCHS = 20


class Job(NamedTuple):
    rows: int
    columns: int
    classes: int
    request: dict
    search: dict | None = None

    def table(self):
        """Make a table whose classes follow from a few of its columns, with noise."""
        random = np.random.default_rng(0)
        x = random.normal(size=(self.rows, self.columns)).astype(np.float32)
        if self.columns == 784:  # As in a picture, neighbours are alike.
            x = x[:, :16].repeat(49, axis=1) + x / 2
        telling = np.tanh(x[:, :: self.columns // 8] @ random.normal(size=(8, 16)))
        logits = telling @ random.normal(size=(16, self.classes))
        y = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
        return {"x": Cells("array", x), "y": Cells("number", y.astype(float))}

    def context(self, table):
        """Describe the table by hand, since the reader needs Polars, which is too large to bring."""
        x = Column(name="x", type="array", missing=0, distinct=self.rows, shape=[self.columns])
        y = Column(name="y", type="number", missing=0, distinct=self.classes, whole=True)
        return JobContext(Outline(self.rows, [x, y]), table.__getitem__)

    def fields(self):
        return {"dataset_id": "made-up", "target": "y", "task": "classification", **self.request}

    def groups(self, table):
        request = SweepRequest.model_validate({"base": self.fields(), "search": self.search})
        return Tuner(request, self.context(table)).next_groups([])

    def shortened(self):
        request = self.request | {"epochs": min(self.request.get("epochs", QUICK_EPOCHS), QUICK_EPOCHS)}
        search = self.search and self.search | {"trials": 8}
        return self._replace(rows=min(self.rows, QUICK_ROWS), request=request, search=search)


JOBS = {
    "small": Job(2000, 16, 2, {}),
    "large": Job(1_000_000, 32, 2, {}),
    "bold_driver": Job(
        60_000,
        784,
        10,
        {
            "network": {"hidden": [100]},
            "optimizer": {"type": "sgd"},
            "callbacks": [{"type": "bold_driver"}, {"type": "early_stopping"}],
            "epochs": 30,
        },
    ),
    "rprop": Job(
        100_000, 16, 3, {"network": {"hidden": [32]}, "optimizer": {"type": "rprop"}, "epochs": 300}
    ),
    "lbfgs": Job(
        100_000, 16, 3, {"network": {"hidden": [32]}, "optimizer": {"type": "lbfgs"}, "epochs": 300}
    ),
    "cascade": Job(20_000, 16, 2, {"network": {"type": "cascade", "max_units": 3}}),
    "sweep": Job(
        20_000,
        8,
        2,
        # Asking for a GPU lets all 512 trials be one group, on either device.
        {"network": {"type": "mlp", "hidden": [32]}, "batch_size": 32, "epochs": 5, "device": "gpu"},
        {
            "type": "random",
            "trials": 512,
            "space": {"optimizer.learning_rate": {"min": 1e-4, "max": 1e-2, "log": True}},
        },
    ),
}


class Outcome(NamedTuple):
    spec: object
    log_loss: float
    compiling: float
    epoch_seconds: float
    """The time in the training loop, divided by the epochs and by the networks."""


def finished(trainer):
    while not trainer.finished:
        trainer.advance()
    return trainer


def train_job(job, table):
    # The trainers load Keras, so they wait for `device.prepare`.
    from bolddriver_models.training.trainer import JobTrainer

    spec = resolve(JobRequest.model_validate(job.fields()), job.context(table)).spec
    trainer = finished(JobTrainer(spec, prepare(spec, table)))
    result, stopwatch = trainer.judge().result, trainer.stopwatch
    epoch_seconds = stopwatch.training / result.epochs_run / spec.network_count
    return Outcome(spec, result.metrics.validation.log_loss, stopwatch.compiling, epoch_seconds)


def train_sweep(job, table):
    """Train the trials. The log loss is the best one's."""
    from bolddriver_models.training.trainer import GroupTrainer

    (group,) = job.groups(table)
    spec = group.trials[0].spec
    trainer = finished(GroupTrainer(group, prepare(spec, table)))
    best = min(each.score for each in trainer.result().scores if each.score is not None)
    epoch_seconds = trainer.stopwatch.training / spec.epochs / spec.network_count / len(group.trials)
    return Outcome(spec, best, trainer.stopwatch.compiling, epoch_seconds)


def peers_epoch_seconds(job, spec):
    """Time one plain network of the same layers and batch size, with Adam and without validation."""
    rows = round(job.rows * (1 - (1 / spec.folds if spec.folds > 1 else spec.validation.fraction)))
    batch = rows if spec.batch_size == "full" else spec.batch_size
    load = peers.Workload(rows, (job.columns, *spec.network.hidden, job.classes), batch, "adam")
    seconds = []
    for peer in (peers.keras_fit, peers.keras_tuned, peers.pytorch):
        try:
            seconds.append(float(peer(load)))
        except Exception:  # A peer that cannot run must not cost us our own figures.
            traceback.print_exc()
            seconds.append(np.nan)
    return seconds


def compare(name, options):
    """Train one job on both devices, print its line of the table, and tell whether it passed."""
    job = JOBS[name].shortened() if options.quick else JOBS[name]
    table, train = job.table(), train_sweep if job.search else train_job
    backend.use_gpu(False)
    on_cpu, cpu_seconds = timed(train, job, table)
    backend.use_gpu(not options.cpu)
    on_card, card_seconds = timed(train, job, table)

    shares = np.unique(table["y"].values, return_counts=True)[1] / job.rows
    beats_guessing = max(on_cpu.log_loss, on_card.log_loss) < -(shares @ np.log(shares))
    passes = beats_guessing and abs(on_card.log_loss / on_cpu.log_loss - 1) <= TOLERANCE
    trials = job.search["trials"] if job.search else 1
    takes_card = device.is_faster_on_a_gpu(on_card.spec, job.context(table).data, trials)
    has_peers = not options.no_peers and on_card.spec.network.type != "cascade"
    epoch_seconds = [on_cpu.epoch_seconds, on_card.epoch_seconds]
    epoch_seconds += peers_epoch_seconds(job, on_card.spec) if has_peers else []
    row(
        *(name, on_cpu.log_loss, on_card.log_loss, "passed" if passes else "FAILED"),
        *(cpu_seconds, card_seconds, on_card.compiling, "card" if takes_card else "CPU"),
        *(1000 * each for each in epoch_seconds),
    )
    return passes


def main():
    def more(parser):
        parser.add_argument("--cpu", action="store_true", help="let the CPU stand in for the card")
        parser.add_argument("--quick", action="store_true", help="few rows and epochs, to see that it works")
        parser.add_argument("--no-peers", action="store_true", help="leave out Keras `fit` and PyTorch")
        parser.add_argument("--threads", type=int, help="the cores to use; all by default")

    options = arguments(__doc__, parts=JOBS, more=more)
    print("The card:", device.prepare("jax", threads=options.threads, gpu=not options.cpu))
    header(
        *("job", "log loss, CPU", "card", "check", "seconds, CPU", "card", "compiling", "`auto` takes"),
        *("ms for a network's epoch, CPU", "card", "Keras fit", "fit, tuned", "PyTorch"),
    )
    failed = []
    for name in options.only:
        try:
            passes = compare(name, options)
        except Exception:  # Time on a card is scarce, so the other jobs still run.
            traceback.print_exc()
            passes = False
        failed += [] if passes else [name]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
