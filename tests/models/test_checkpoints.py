"""A checkpoint is used whole or not at all."""

import numpy as np
import pytest

from bolddriver_models.serving.stored import pack_arrays, unpack_arrays
from bolddriver_models.training.checkpoints import StaleCheckpoint
from bolddriver_models.training.trainer import JobTrainer
from tests.models.data import curve
from tests.models.support import start


@pytest.fixture(scope="module")
def trainer():
    return start(curve(), network={"type": "mlp", "hidden": [2]}, optimizer={"ema_momentum": 0.9})


def resume(trainer, arrays):
    return JobTrainer(trainer.spec, trainer.data, checkpoint=pack_arrays(arrays))


def test_arrays_are_named_by_their_fields(trainer):
    names = unpack_arrays(trainer.checkpoint()).keys()
    assert {"state.best.weights", "state.memory.rule.square", "state.callbacks.0.wait.epochs"} <= names


def test_no_array_may_be_missing(trainer):
    arrays = unpack_arrays(trainer.checkpoint())
    resume(trainer, arrays)
    for missing in arrays:
        with pytest.raises(StaleCheckpoint, match=missing):
            resume(trainer, {name: array for name, array in arrays.items() if name != missing})


@pytest.mark.parametrize(
    ("change", "words"),
    [({"state.weights": np.zeros((1, 3))}, "another shape"), ({"constants": "{}"}, "units")],
)
def test_another_engines_checkpoint_is_refused(trainer, change, words):
    with pytest.raises(StaleCheckpoint, match=words):
        resume(trainer, unpack_arrays(trainer.checkpoint()) | change)
