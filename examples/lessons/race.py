"""Every optimizer, with its defaults, from the same weights on one smooth curve."""

import numpy as np
from matplotlib import colormaps

from ..problems import noisy_curve
from .common import curve, run

OPTIMIZERS = [
    *("sgd", "adam", "muon", "rmsprop", "langevin", "manhattan", "local_rates", "rprop", "quickprop"),
    *("conjugate_gradient", "lbfgs", "bfgs", "newton", "levenberg_marquardt"),
]


def lesson(client, figure):
    table = client.datasets.upload(noisy_curve(200, seed=0, noise=0.01))
    (left, right), findings = figure.subplots(1, 2, sharey=True), {}
    for kind, colour in zip(OPTIMIZERS, colormaps["tab20"].colors, strict=False):
        network = {"type": "mlp", "hidden": [10], "activation": "tanh"}
        job = client.train(
            table,
            "y",
            validation=None,
            network=network,
            optimizer={"type": kind},
            batch_size="full",
            epochs=1000,
        )
        losses = curve(client, job, "train_loss")
        left.loglog(range(1, len(losses) + 1), losses, color=colour, label=kind)
        right.loglog(np.cumsum(curve(client, job, "seconds")), losses, color=colour)
        findings[kind] = job.result.metrics.train.rmse
    left.set(xlabel="epoch", ylabel="training loss")
    right.set(xlabel="seconds")
    figure.legend(loc="outside right upper", fontsize="small")
    return findings


if __name__ == "__main__":
    run(lesson)
