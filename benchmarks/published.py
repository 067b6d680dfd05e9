"""Published results, reproduced through the HTTP API.

python -m benchmarks.published --data DIR [proben1] [mnist] [augment]

DIR/proben1 holds PROBEN1's .dt files (Lutz Prechelt, 1994) and published.json, with that report's figures.
DIR/mnist holds MNIST's gzipped IDX files (Yann LeCun, Corinna Cortes and Christopher Burges).
"""

import gzip
import json

import numpy as np

from benchmarks.common import arguments, header, row, warm_service

NIELSEN = [
    # hidden units, init, rate, l2, epochs, the rows that judge, published accuracy
    (30, "standard_normal", 0.5, 0, 30, "test", 95.49),
    (100, "standard_normal", 0.5, 0, 30, "test", 96.82),
    (30, "scaled", 0.1, 5, 30, "validation", 96.50),
    (100, "standard_normal", 0.5, 5, 30, "validation", 97.92),
    (100, "standard_normal", 0.1, 5, 60, "validation", 98.04),
]


def upload_proben1(service, data, name):
    """The ids of the file's own training, validation and test rows."""
    lines = (data / "proben1" / f"{name}.dt").read_text().splitlines()
    sizes = {key: int(value) for key, value in (line.split("=") for line in lines[:7])}
    values, inputs = np.loadtxt(lines[7:]), sizes["bool_in"] + sizes["real_in"]
    parts = np.split(values, np.cumsum([sizes["training_examples"], sizes["validation_examples"]]))
    return [service.upload({"x": part[:, :inputs], "y": part[:, inputs:]})["id"] for part in parts]


def proben1_spec(train, hidden):
    return {
        "dataset_id": train,
        "target": "y",
        "scaling": {"inputs": "none", "target": "none"},
        "network": {
            "hidden": hidden,
            "activation": "softsign",
            "shortcuts": True,
            "init": "uniform",
            "init_scale": 0.01,
        },
        "optimizer": {"type": "rprop"},
        "epochs": 1000,
    }


def proben1(service, data):
    header("problem", "mean of 5 seeds", "published", "its deviation", "ratio", "deviations above")
    for name, report in json.loads((data / "proben1" / "published.json").read_text()).items():
        train, validation, test = upload_proben1(service, data, name)
        spec = proben1_spec(train, report["pivot_architecture"]["hidden_layers"])
        spec |= {
            "validation": {"dataset_id": validation},
            "callbacks": [{"type": "early_stopping", "patience": 50}],
        }
        models = (service.train(**spec, seed=seed)["model_id"] for seed in range(5))
        mean = float(np.mean([100 * service.evaluate(model, test)["rmse"] ** 2 for model in models]))
        published = report["pivot"]["test_squared_error_percentage"]
        above = (mean - published["mean"]) / published["stddev"]
        row(
            name,
            f"{mean:.2f}",
            f"{published['mean']:.2f}",
            f"{published['stddev']:.2f}",
            f"{mean / published['mean']:.2f}",
            f"{above:+.1f}",
        )


def read_mnist(data):
    """Nielsen's split, with pixels divided by 256."""

    def read(part):
        def idx(kind, offset):
            return np.frombuffer(
                gzip.decompress((data / "mnist" / f"{part}-{kind}-ubyte.gz").read_bytes()),
                np.uint8,
                offset=offset,
            )

        return idx("images-idx3", 16).reshape(-1, 28, 28) / np.float32(256), idx("labels-idx1", 8)

    (x, y), test = read("train"), read("t10k")
    return {"train": (x[:50_000], y[:50_000]), "validation": (x[50_000:], y[50_000:]), "test": test}


def nielsen_spec(ids, hidden, init, rate, l2, epochs, judge):
    return {
        "dataset_id": ids["train"],
        "target": "y",
        "validation": {"dataset_id": ids[judge]},
        "scaling": {"inputs": "none"},
        "network": {"hidden": [hidden], "activation": "sigmoid", "output": "sigmoid", "init": init},
        "optimizer": {"type": "sgd", "learning_rate": rate},
        "regularization": {"l2": l2},
        "callbacks": [],
        "batch_size": 10,
        "epochs": epochs,
    }


def upload_mnist(service, data):
    return {part: service.upload({"x": x, "y": y})["id"] for part, (x, y) in read_mnist(data).items()}


def best_accuracy(service, spec, seed):
    history = service.history(service.train(3600, **spec, seed=seed)["id"])
    return 100 * max(epoch["validation_accuracy"] for epoch in history)


def mnist(service, data):
    ids = upload_mnist(service, data)
    header("hidden", "init", "η", "l2", "epochs", "rows", "best epoch, mean of 3 seeds", "published")
    for *settings, published in NIELSEN:
        mean = np.mean([best_accuracy(service, nielsen_spec(ids, *settings), seed) for seed in range(3)])
        row(*map(str, settings), f"{mean:.2f}%", f"{published:.2f}%")


def augment(service, data):
    spec = nielsen_spec(upload_mnist(service, data), 100, "scaled", 0.5, 0, 15, "validation")
    header("augment", "best validation accuracy")
    for distortion in (None, {"shift": 1, "rotate": 8, "elastic": 0.7}):
        row(
            json.dumps(distortion),
            f"{best_accuracy(service, spec | {'regularization': {'augment': distortion}}, 0):.2f}%",
        )


def main():
    parts = {part.__name__: part for part in (proben1, mnist, augment)}
    options = arguments(__doc__, data=True, parts=parts)
    with warm_service() as service:
        for name in options.only:
            parts[name](service, options.data)


if __name__ == "__main__":
    main()
