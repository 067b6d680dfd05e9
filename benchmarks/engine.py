"""Many small networks, and the default model, against Keras `fit` on whatever device the backend has.

It needs no service and no TensorFlow, so it also runs on a machine that has just JAX:

python -m benchmarks.engine [NETWORKS ...]
KERAS_BACKEND=jax PYTHONPATH=client:models:tables python -m benchmarks.engine [NETWORKS ...]
"""

import sys
import time

import keras
import numpy as np

from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.engine.run import Stopwatch
from bolddriver_models.fitting.candidates import Candidate, TrainingSet
from bolddriver_models.fitting.round import Round
from tests.models.data import resolved, table_of

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(20_000, 8)).astype(np.float32)
COLUMNS = {"x": X, "y": (X @ RANDOM.normal(size=8) + RANDOM.normal(size=len(X)) > 0).astype(int)}
SMALL = {"network": {"type": "mlp", "hidden": [64, 64]}, "validation": None, "batch_size": 32, "epochs": 3}


def plan_of(**fields):
    spec = resolved(COLUMNS, **fields).spec
    return Round([Candidate(spec)], TrainingSet(prepare(spec, table_of(COLUMNS))))


def engine(plan, weights):
    """Seconds for an epoch of one of the networks, and seconds to compile."""
    run = plan.run_of(plan.setups(plan.spec, weights, plan.spec.build_hyperparameters(), plan.spec.epochs))
    stopwatch = Stopwatch()
    while not run.finished:
        run.advance(stopwatch)
    return stopwatch.training / run.epoch / len(weights), stopwatch.compiling


def fit(plan, **tuning):
    """Seconds for an epoch of one such network on the same features, with Adam and no validation."""
    rows = plan.data.folds[0].train
    features = plan.data.features_of(0, rows)
    layers = [keras.Input(features.shape[1:])]
    for units in plan.architecture.hidden:
        layers.append(keras.layers.Dense(units, "relu"))
        if dropout := plan.spec.regularization.dropout:
            layers.append(keras.layers.Dropout(dropout))
    model = keras.Sequential([*layers, keras.layers.Dense(2)])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True), **tuning)
    ends = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(features, COLUMNS["y"][rows], plan.spec.batch_size, epochs=3, verbose=0, callbacks=[clock])
    return min(np.diff(ends))


def compare(name, plan, copies):
    plain = fit(plan)
    tuned = fit(plan, jit_compile=True, steps_per_execution=128)
    print(f"{name}: Keras fit takes {plain:.3f} s an epoch, and {tuned:.3f} s tuned")
    for count in copies:
        weights = plan.initial_weights.repeat(count, axis=0)
        each, compiling = engine(plan, weights)
        print(
            f"  {len(weights)} networks: {each:.4f} s an epoch each, {plain / each:.1f}× fit and "
            f"{tuned / each:.1f}× tuned, after {compiling:.1f} s to compile"
        )


def main():
    print(f"{keras.backend.backend()} on {keras.distribution.list_devices()}")
    compare("Small networks", plan_of(**SMALL), map(int, sys.argv[1:] or (1, 64, 512)))
    compare("The default model", plan_of(), [1])


if __name__ == "__main__":
    main()
