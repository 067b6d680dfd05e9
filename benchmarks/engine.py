"""Many small networks at once against Keras `fit` on one, on whatever device the backend has.

It needs only the engine, Keras, NumPy and Pydantic, so it also runs on a machine that has just JAX:

python -m benchmarks.engine
KERAS_BACKEND=jax PYTHONPATH=models:tables python -m benchmarks.engine [NETWORKS ...]
"""

import sys
import time

import keras
import numpy as np

from bolddriver_models.data.prepared import prepare
from bolddriver_models.engine.run import Stopwatch
from bolddriver_models.training.plans.single import Single
from tests.models.data import resolved, table_of

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(20_000, 8)).astype(np.float32)
COLUMNS = {"x": X, "y": (X @ RANDOM.normal(size=8) > 0).astype(int)}


def engine(networks):
    """Seconds for an epoch of all the networks."""
    spec = resolved(
        COLUMNS, network={"type": "mlp", "hidden": [64, 64]}, validation=None, batch_size=32, epochs=3
    ).spec
    plan = Single(spec, prepare(spec, table_of(COLUMNS)), None)
    weights = plan.initial_weights().repeat(networks, axis=0)
    run = plan.run_of(plan.setups(weights, plan.hyperparameters, spec.epochs))
    stopwatch = Stopwatch()
    while not run.finished:
        run.advance(stopwatch)
    return stopwatch.training / spec.epochs


def fit(**tuning):
    layers = [keras.layers.Dense(64, "relu"), keras.layers.Dense(64, "relu"), keras.layers.Dense(2)]
    model, ends = keras.Sequential([keras.Input((8,)), *layers]), []
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True), **tuning)
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(X, COLUMNS["y"], batch_size=32, epochs=3, verbose=0, callbacks=[clock])
    return min(np.diff(ends))


def main():
    plain, tuned = fit(), fit(jit_compile=True, steps_per_execution=128)
    print(f"{keras.backend.backend()} on {keras.distribution.list_devices()}")
    print(f"Keras fit: {plain:.3f} s an epoch, and {tuned:.3f} s tuned")
    for networks in map(int, sys.argv[1:] or (1, 64, 512)):
        each = engine(networks) / networks
        print(
            f"{networks} networks: {each:.4f} s an epoch each, "
            f"{plain / each:.0f}× fit and {tuned / each:.0f}× tuned"
        )


if __name__ == "__main__":
    main()
