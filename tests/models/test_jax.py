"""The engine gives the same weights on JAX as on TensorFlow."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from keras import ops

from bolddriver_models import backend
from bolddriver_models.core.errors import TrainingError
from bolddriver_models.engine.run import advice_on_memory
from tests.models.data import blobs
from tests.models.support import train

SPECS = [
    {"validation": {"folds": 2}, "regularization": {"input_noise": 0.1}, "epochs": 3},
    {"network": {"hidden": [3]}, "optimizer": {"type": "lbfgs"}, "epochs": 5},
    {"network": {"hidden": [3]}, "optimizer": {"type": "levenberg_marquardt"}, "epochs": 3},
]


def weights():
    return [train(blobs(), **fields).networks.weights.tolist() for fields in SPECS]


def check_out_of_memory():
    with pytest.raises(TrainingError, match="out of memory"), advice_on_memory():
        backend.jit(lambda value: ops.zeros((2**24, 2**24)) + value)(1.0)
    with pytest.raises(TypeError), advice_on_memory():
        backend.jit(lambda value: ops.zeros(2) + value)(ops.zeros(3))


@pytest.mark.slow
def test_jax_without_tensorflow_agrees():
    program = f"""
import json, sys
sys.modules["tensorflow"] = None
from bolddriver_models.training import device
device.prepare("jax")
from {__name__} import check_out_of_memory, weights
check_out_of_memory()
print(json.dumps(weights()))
"""
    twin = subprocess.run(
        [sys.executable, "-c", program],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert twin.returncode == 0, twin.stderr
    for theirs, ours in zip(json.loads(twin.stdout), weights(), strict=True):
        np.testing.assert_allclose(theirs, ours, atol=1e-3)
