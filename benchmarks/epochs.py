"""Seconds for an epoch, through the running service with its history being written, beside the peers.

python -m benchmarks.epochs [WORKLOAD ...]

The first epoch is left out, and the data are random. No one holds out validation rows.
"""

import multiprocessing
import os
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from benchmarks.common import arguments, header, row, timed, warm_service

PEER_EPOCHS = 4


class Workload(NamedTuple):
    rows: int
    sizes: tuple[int, ...]
    batch: int
    optimizer: str

    def data(self):
        random = np.random.default_rng(0)
        x = random.normal(size=(self.rows, self.sizes[0])).astype(np.float32)
        return x, (x @ random.normal(size=(self.sizes[0], self.sizes[-1]))).argmax(axis=1)

    @property
    def operations(self):
        """Three matrix products for each layer, but two for the first."""
        products = [2 * self.rows * fan_in * units for fan_in, units in pairwise(self.sizes)]
        return 3 * sum(products) - products[0]


WORKLOADS = {
    "small": Workload(20_000, (8, 64, 64, 2), 32, "adam"),
    "digits": Workload(50_000, (784, 30, 10), 10, "sgd"),
    "medium": Workload(50_000, (784, 100, 10), 128, "adam"),
    "wide": Workload(20_000, (784, 512, 512, 10), 256, "adam"),
}
RATES = {"adam": 0.001, "sgd": 0.01}


def ours(service, load):
    """The time between epochs as a client sees it, so all that the worker does meanwhile counts."""
    x, y = load.data()
    job = service.submit(
        dataset_id=service.upload({"x": x, "y": y})["id"],
        target="y",
        validation=None,
        scaling={"inputs": "none"},
        network={"hidden": load.sizes[1:-1], "activation": "relu"},
        optimizer={"type": load.optimizer, "learning_rate": RATES[load.optimizer]},
        callbacks=[],
        batch_size=load.batch,
        epochs=100_000,
    )
    arrivals = []
    with service.http.stream("GET", f"/v1/jobs/{job['id']}/events") as events:
        for line in events.iter_lines():
            arrivals += [time.perf_counter()] * (line == "event: epoch")
            if arrivals and arrivals[-1] - arrivals[0] > 8:
                break
    service.post(f"/v1/jobs/{job['id']}/cancel")
    service.wait(job["id"])
    # Epochs arrive in bursts, so count from the end of one burst to the end of another.
    ends = np.flatnonzero(np.diff(arrivals) > 0.05)
    return (arrivals[ends[-1]] - arrivals[ends[0]]) / (ends[-1] - ends[0])


def keras_fit(load, **tuning):
    import keras

    hidden = [keras.layers.Dense(units, "relu") for units in load.sizes[1:-1]]
    model = keras.Sequential([keras.Input(load.sizes[:1]), *hidden, keras.layers.Dense(load.sizes[-1])])
    optimizer = keras.optimizers.get(
        {"class_name": load.optimizer, "config": {"learning_rate": RATES[load.optimizer]}}
    )
    model.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits=True), **tuning)
    ends = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(
        *load.data(), batch_size=load.batch, epochs=PEER_EPOCHS if tuning else 2, verbose=0, callbacks=[clock]
    )
    return np.median(np.diff(ends))


def keras_tuned(load):
    return keras_fit(load, jit_compile=True, steps_per_execution=128)


def scikit_learn(load):
    from sklearn.neural_network import MLPClassifier

    def fit(epochs):
        settings = {
            "solver": load.optimizer,
            "learning_rate_init": RATES[load.optimizer],
            "momentum": 0,
            "alpha": 0,
        }
        return timed(
            MLPClassifier(load.sizes[1:-1], batch_size=load.batch, max_iter=epochs, **settings).fit, *data
        )[1]

    warnings.simplefilter("ignore")
    data = load.data()
    return (fit(PEER_EPOCHS) - min(fit(1), fit(1))) / (PEER_EPOCHS - 1)


def pytorch(load):
    import torch

    layers = [each for sizes in pairwise(load.sizes) for each in (torch.nn.Linear(*sizes), torch.nn.ReLU())]
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = torch.nn.Sequential(*layers[:-1]).to(device)
    x, y = (torch.from_numpy(each).to(device) for each in load.data())
    kind = torch.optim.Adam if load.optimizer == "adam" else torch.optim.SGD
    optimizer = kind(model.parameters(), RATES[load.optimizer], fused=True)

    def epoch():
        for rows in torch.randperm(load.rows, device=device).split(load.batch):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
            optimizer.step()
        next(model.parameters()).sum().item()  # A GPU has not finished until a result is read.

    return np.median([timed(epoch)[1] for _ in range(PEER_EPOCHS)][1:])


def peak(_):
    """Operations a second in a large float32 matrix product, by NumPy's BLAS."""
    matrix = np.ones((2048, 2048), np.float32)
    return 2 * 2048**3 / min(timed(np.matmul, matrix, matrix)[1] for _ in range(6))


def apart(function, load):
    """In a process of its own, so that no library's idle threads slow another."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return float(pool.submit(function, load).result())


def main():
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    options, best = arguments(__doc__, parts=WORKLOADS), apart(peak, None)
    print(f"Matrix-product peak: {best / 1e9:.0f} GFLOP/s")
    with warm_service() as service:
        header(
            "workload",
            "bolddriver",
            "Keras fit",
            "fit, tuned",
            "scikit-learn",
            "PyTorch",
            "× faster of tuned fit and scikit-learn",
            "× PyTorch",
            "of peak",
        )
        for name in options.only:
            load = WORKLOADS[name]
            own, peers = (
                float(ours(service, load)),
                [apart(each, load) for each in (keras_fit, keras_tuned, scikit_learn, pytorch)],
            )
            row(
                name,
                own,
                *peers,
                f"{min(peers[1:3]) / own:.2f}",
                f"{peers[3] / own:.2f}",
                f"{load.operations / own / best:.0%}",
            )


if __name__ == "__main__":
    main()
