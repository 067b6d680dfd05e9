"""A checkpoint is used whole or not at all."""

import numpy as np
import pytest

from bolddriver_models.fitting.checkpoints import StaleCheckpoint
from bolddriver_models.serving.stored import pack_arrays, unpack_arrays
from bolddriver_models.training.trainer import JobTrainer
from tests.models.data import curve
from tests.models.support import start, train


@pytest.fixture(scope="module")
def trainer():
    return start(curve(), network={"type": "mlp", "hidden": [2]}, optimizer={"ema_momentum": 0.9})


def resume(trainer, arrays):
    return JobTrainer(trainer.spec, trainer.data, checkpoint=pack_arrays(arrays))


def test_arrays_are_named_by_their_fields(trainer):
    names = unpack_arrays(trainer.checkpoint()).keys()
    fields = ("best.weights", "memory.rule.square", "callbacks.0.wait.epochs")
    assert {"search", "search.round", *(f"search.round.state.{each}" for each in fields)} <= names


def test_no_array_may_be_missing(trainer):
    arrays = unpack_arrays(trainer.checkpoint())
    resume(trainer, arrays)
    for missing in arrays:
        with pytest.raises(StaleCheckpoint, match=missing):
            resume(trainer, {name: array for name, array in arrays.items() if name != missing})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"search.round.state.weights": np.zeros((1, 3))}, "another shape"),
        ({"search": '{"epochs": "many"}'}, "other fields"),
        ({"constants": "{}"}, "units"),
    ],
)
def test_another_engines_checkpoint_is_refused(trainer, change, words):
    with pytest.raises(StaleCheckpoint, match=words):
        resume(trainer, unpack_arrays(trainer.checkpoint()) | change)


@pytest.mark.parametrize(
    "fields",
    [
        {"network": {"type": "mlp", "hidden": [2]}, "validation": {"refit": True}},
        pytest.param({"network": {"type": "cascade", "max_units": 2}}, marks=pytest.mark.slow),
        pytest.param(
            {"network": {"type": "mlp", "hidden": [2]}, "regularization": {"bayesian": True}},
            marks=pytest.mark.slow,
        ),
    ],
    ids=["refit", "cascade", "evidence"],
)
def test_a_finished_job_gives_the_same_model_from_its_checkpoint(fields):
    done = train(curve(), epochs=60, **fields)
    again = resume(done.trainer, unpack_arrays(done.trainer.checkpoint()))
    assert again.finished
    report = again.judge()
    assert (report.result, report.findings) == (done.report.result, done.report.findings)
    assert report.files["graph"] == done.report.files["graph"]
