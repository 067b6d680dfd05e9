"""Training in this process, for tests of the numerics."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from bolddriver_models.encoding.prepared import columns_to_read, prepare
from bolddriver_models.export import make_download
from bolddriver_models.serving.stored import StoredModel
from bolddriver_models.training.trainer import JobTrainer
from bolddriver_tables.options import Description
from tests.models.data import resolved, table_of

PLAIN = {
    "validation": None,
    "scaling": {"inputs": "none", "target": "none"},
    "batch_size": "full",
    "callbacks": [],
}
"""Nothing between the table and the formulas."""


def start(columns, *, parent=None, held_out=None, **fields):
    spec = resolved(columns, parent=parent, **fields).spec
    wanted = columns_to_read(spec, parent, columns)
    table = {name: cells for name, cells in table_of(columns).items() if name in wanted}
    data = prepare(spec, table, held_out and table_of(held_out), parent)
    return JobTrainer(spec, data, parent)


@dataclass
class Done:
    trainer: JobTrainer
    history: list

    @cached_property
    def networks(self):
        return self.trainer.networks()

    @cached_property
    def report(self):
        return self.trainer.judge()

    @property
    def weights(self):
        return self.networks.weights[0].astype(np.float64)

    @property
    def variables(self):
        return {name: each[0] for name, each in self.networks.variables.items()}

    def column(self, field):
        return np.array([getattr(epoch, field) for epoch in self.history], dtype=float)

    def predict(self, columns):
        """By the networks themselves, which is much quicker than to export them."""
        encoding = self.networks.encoding
        features = np.array(encoding.encode(encoding.feed(table_of(columns))))
        (values,) = self.networks.predict(features.__getitem__, np.arange(len(features)))
        return encoding.with_trend(values, table_of(columns))

    def stored(self, notations=None):
        """It makes a download when one is read."""
        files = self.report.files
        description = Description(rows=0, columns=[], notations=notations or {})

        @cache
        def read(name):
            return files[name] if name in files else make_download(name, model, description)

        model = StoredModel(self.report.card, read, files.keys())
        return model


def train(columns, **fields):
    trainer = start(columns, **fields)
    history = []
    while not trainer.finished:
        history += trainer.advance()
    return Done(trainer, history)


def train_in_pieces(columns, steps, **fields):
    """Goes on from a checkpoint, in a new trainer, after every few steps."""
    trainer = start(columns, **fields)
    history = []
    while not trainer.finished:
        for _ in range(3):
            history += [] if trainer.finished else trainer.advance(steps)
        trainer = JobTrainer(trainer.spec, trainer.data, checkpoint=trainer.checkpoint())
    return Done(trainer, history)


def initial_weights(columns, **fields):
    return Done(start(columns, **fields), []).weights


def assert_same_run(first, second):
    np.testing.assert_array_equal(first.networks.weights, second.networks.weights)
    lines = [[epoch.model_dump(exclude={"seconds"}) for epoch in run.history] for run in (first, second)]
    assert lines[0] == lines[1]
    assert [line["epoch"] for line in lines[0]] == list(range(1, first.trainer.epoch + 1))
