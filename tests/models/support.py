"""Training in this process, for tests of the numerics."""

from dataclasses import dataclass

import numpy as np

from bolddriver_models.networks.network import network_of
from bolddriver_models.resolve import needed_columns
from bolddriver_models.stored import StoredModel
from bolddriver_models.training import Training
from tests.models.data import outline_of, resolved, table_of

PLAIN = {
    "validation": None,
    "scaling": {"inputs": "none", "target": "none"},
    "batch_size": "full",
    "callbacks": [],
}
"""Nothing between the table and the formulas."""


def start(columns, *, parent=None, checkpoint=None, held_out=None, **spec):
    spec, table = resolved(columns, parent=parent, **spec).spec, table_of(columns)
    needed = {name: table[name] for name in needed_columns(spec, outline_of(columns).columns)}
    validation = held_out and table_of(held_out)
    return Training(spec, needed, validation=validation, parent=parent, checkpoint=checkpoint)


@dataclass
class Done:
    training: Training
    history: list

    @property
    def weights(self):
        return self.training.trainee().weights[0].astype(np.float64)

    @property
    def variables(self):
        trainee = self.training.trainee()
        return network_of(trainee.architecture).members(trainee.weights)[0]

    def column(self, field):
        return np.array([getattr(epoch, field) for epoch in self.history], dtype=float)

    def stored(self):
        trained = self.training.finish()
        return StoredModel(trained.card, trained.files.__getitem__)


def train(columns, **spec):
    training, history = start(columns, **spec), []
    while not training.finished:
        history += training.advance()
    return Done(training, history)


def train_in_pieces(columns, steps, **spec):
    """Goes on from a checkpoint, in a new `Training`, after every few steps."""
    checkpoint, history = None, []
    while not (training := start(columns, checkpoint=checkpoint, **spec)).finished:
        for _ in range(3):
            history += [] if training.finished else training.advance(steps)
        checkpoint = training.checkpoint()
    return Done(training, history)


def initial_weights(columns, **spec):
    return start(columns, **spec).trainee().weights[0].astype(np.float64)


def assert_same_run(first, second):
    np.testing.assert_array_equal(first.training.trainee().weights, second.training.trainee().weights)
    lines = [[epoch.model_dump(exclude={"seconds"}) for epoch in run.history] for run in (first, second)]
    assert lines[0] == lines[1]
    assert [line["epoch"] for line in lines[0]] == list(range(1, first.training.epoch + 1))
