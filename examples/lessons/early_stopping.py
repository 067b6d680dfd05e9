"""On a linear model, stopping after t steps at rate η does much what a penalty of l2 = n / (ηt) does."""

import numpy as np

from .common import UNSCALED, curve, run

ROWS, INPUTS, RATE = 60, 50, 0.02


def noisy_plane(rows, seed):
    random, slope = np.random.default_rng(seed), np.random.default_rng(0).normal(size=INPUTS) / INPUTS**0.5
    x = random.normal(size=(rows, INPUTS))
    return {"x": x, "y": x @ slope + 0.7 * random.normal(size=rows)}


def lesson(client, figure):
    table, held_out = (
        client.datasets.upload(noisy_plane(ROWS, 1)),
        client.datasets.upload(noisy_plane(2000, 2)),
    )
    linear = {
        "validation": {"dataset_id": held_out.id},
        "scaling": UNSCALED,
        "callbacks": [],
        "batch_size": "full",
    }
    linear["network"] = {"type": "mlp", "hidden": [], "init": "uniform", "init_scale": 1e-6}
    job = client.train(table, "y", **linear, optimizer={"type": "sgd", "learning_rate": RATE}, epochs=5000)
    stopped = np.sqrt(2 * curve(client, job, "validation_loss"))

    steps = np.geomspace(1, 5000, 24)
    search = {"type": "grid", "space": {"regularization.l2": (ROWS / (RATE * steps)).tolist()}}
    sweep = client.sweep(table, "y", search, base=linear | {"optimizer": {"type": "newton", "damping": 0}})
    trials = sorted(client.sweeps.trials(sweep), key=lambda trial: -trial.params["regularization.l2"])
    decayed = [trial.score for trial in trials]

    axes = figure.subplots()
    axes.semilogx(range(1, 5001), stopped, label="stopped after t steps")
    axes.semilogx(steps, decayed, "o", label="trained to the end with l2 = n / (ηt)")
    axes.set(xlabel="t", ylabel="validation RMSE")
    axes.legend()
    return {
        "best RMSE by stopping": stopped.min(),
        "best RMSE by decay": min(decayed),
        "with neither": stopped[-1],
    }


if __name__ == "__main__":
    run(lesson)
