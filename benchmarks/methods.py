"""What the classic methods achieve, and what they cost, through the HTTP API.

python -m benchmarks.methods --data DIR [PART ...]
"""

import threading
import warnings
from contextlib import contextmanager, suppress
from datetime import datetime

import numpy as np
import psutil
from sklearn.neural_network import MLPRegressor

from benchmarks.common import arguments, timed, warm_service
from benchmarks.epochs import WORKLOADS
from benchmarks.published import proben1_spec, upload_proben1
from examples.problems import noisy_curve, two_spirals
from tests.harness import PENGUINS


def spirals(service, data):
    spec = {"dataset_id": service.upload(two_spirals())["id"], "target": "y", "validation": None}
    runs = [timed(service.train, **spec, network={"type": "cascade"}, seed=seed) for seed in range(20)]
    solved = sum(job["result"]["metrics"]["train"]["accuracy"] == 1 for job, _ in runs)
    units, seconds = [job["result"]["hidden_units"] for job, _ in runs], max(each for _, each in runs)
    print(
        f"Two spirals: {solved} of 20 solved, with {np.mean(units):.1f} ± {np.std(units):.1f} units, "
        f"in at most {seconds:.1f} s."
    )


def evidence(service, data):
    errors, coverages = [], []
    for seed in range(10):
        spec = {"dataset_id": service.upload(noisy_curve(150, seed))["id"], "target": "y", "validation": None}
        job = service.train(**spec, network={"hidden": [30]}, regularization={"bayesian": True}, seed=seed)
        new = noisy_curve(2000, 100 + seed)
        predictions = service.predict(job["model_id"], dataset_id=service.upload(new)["id"])
        values, std = np.array([(each["value"], each["std"]) for each in predictions]).T
        errors.append(np.sqrt(np.mean((values - new["y"]) ** 2)) / 0.1)
        coverages.append(np.mean(np.abs(values - new["y"]) < 1.96 * std))
    print(
        f"Evidence, over 10 draws: RMSE {np.mean(errors):.2f}× the noise (worst {max(errors):.2f}×); "
        f"95% intervals cover {np.mean(coverages):.1%}."
    )


def rprop(service, data):
    train, validation, _ = upload_proben1(service, data, "cancer1")
    spec = proben1_spec(train, [4, 2]) | {"validation": {"dataset_id": validation}, "callbacks": []}
    job = [service.train(**spec) for _ in range(2)][1]
    assert len(service.history(job["id"])) == 1000
    whole = (
        datetime.fromisoformat(job["finished_at"]) - datetime.fromisoformat(job["started_at"])
    ).total_seconds()
    rest = whole - job["timings"]["prepare"] - job["timings"]["export"]
    print(
        f"1,000 RProp epochs on cancer1, compiled: {job['timings']['train']:.3f} s, "
        f"and {rest:.3f} s with the history written."
    )


def lbfgs(service, data):
    """The loss to reach is the one that scikit-learn has after 200 iterations."""
    random = np.random.default_rng(0)
    x = random.normal(size=(2000, 10))
    y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + np.abs(x[:, 3]) + 0.1 * random.normal(size=2000)
    spec = {
        "dataset_id": service.upload({"x": x, "y": y})["id"],
        "target": "y",
        "validation": None,
        "epochs": 1000,
    }
    spec |= {"scaling": {"inputs": "none", "target": "none"}, "optimizer": {"type": "lbfgs"}}
    warnings.simplefilter("ignore")
    theirs, ours = [], []
    for seed in range(5):
        peer = MLPRegressor(
            hidden_layer_sizes=(32,), activation="tanh", solver="lbfgs", alpha=0, tol=0, random_state=seed
        )
        theirs.append(timed(peer.fit, x, y)[1])
        job = service.train(
            **spec, network={"hidden": [32], "activation": "tanh", "init": "glorot"}, seed=seed
        )
        history = service.history(job["id"])
        reached = [epoch["train_loss"] <= peer.loss_ for epoch in history]
        ours.append(
            sum(epoch["seconds"] for epoch in history[: reached.index(True)]) if any(reached) else np.inf
        )
    print(
        f"L-BFGS to the same loss, median of 5 seeds: {np.median(ours):.3f} s after compiling, "
        f"and scikit-learn {np.median(theirs):.3f} s."
    )


@contextmanager
def largest_process(service):
    """Watches the service's processes, and gives the most memory that one of them held, in MiB."""
    peak, done = [0.0], threading.Event()

    def watch():
        while not done.wait(0.02):
            with suppress(psutil.Error):
                peak[0] = max(peak[0], *(process.memory_info().rss / 2**20 for process in service.family()))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


def dense_memory(service, data):
    x = np.random.default_rng(0).normal(size=(3000, 47))
    spec = {"dataset_id": service.upload({"x": x, "y": np.sin(x[:, 0])})["id"], "target": "y", "epochs": 2}
    for kind in ("bfgs", "levenberg_marquardt", "newton"):
        with largest_process(service) as peak:
            job = service.train(**spec, network={"hidden": [40]}, optimizer={"type": kind})
        print(
            f"{kind} with 1,961 weights and 3,000 rows: {peak[0]:,.0f} MiB, "
            f"{job['timings']['train'] / 2:.2f} s an epoch."
        )


def memory(service, data):
    x, y = WORKLOADS["medium"].data()
    table = service.upload({"x": x, "y": y})["id"]
    with largest_process(service) as peak:
        service.train(dataset_id=table, target="y", network={"type": "mlp", "hidden": [100]}, epochs=2)
    print(f"A worker with {x.nbytes / 2**20:.0f} MiB of encoded data: {peak[0]:,.0f} MiB.")


def latency(service, data):
    spec = {"dataset_id": service.upload(PENGUINS)["id"], "target": "species"}
    (job, first), (_, again) = (timed(service.train, **spec) for _ in range(2))
    accuracy = job["result"]["metrics"]["validation"]["accuracy"]
    print(
        f"Penguins from POST to succeeded: {first:.1f} s, and {again:.1f} s once compiled; "
        f"{accuracy:.1%} right. {job['timings']}"
    )
    rows = [
        dict.fromkeys(
            (each["column"] for each in service.get(f"/v1/models/{job['model_id']}")["inputs"]), None
        )
        | {"bill_length_mm": 40, "island": "Dream"}
    ]
    seconds = [timed(service.predict, job["model_id"], rows=rows)[1] for _ in range(200)]
    print(f"One row predicted: median {1000 * np.median(seconds):.1f} ms.")


def main():
    parts = {part.__name__: part for part in (latency, memory, spirals, evidence, rprop, lbfgs, dense_memory)}
    options = arguments(__doc__, data=True, parts=parts)
    with warm_service() as service:
        for name in options.only:
            parts[name](service, options.data)


if __name__ == "__main__":
    main()
