"""Cascade correlation untangles two spirals, adding units until every point is right."""

import numpy as np

from ..problems import two_spirals
from .common import curve, run


def lesson(client, figure):
    points = two_spirals()
    job = client.train(points, "y", network={"type": "cascade"}, validation=None)
    across, up = np.meshgrid(*[np.linspace(-7, 7, 150)] * 2)
    chances = client.predict(job, {"a": across.ravel(), "b": up.ravel()})["probability_1"].to_numpy()

    left, right = figure.subplots(1, 2, width_ratios=[1, 1.3])
    left.pcolormesh(across, up, chances.reshape(across.shape), cmap="coolwarm", alpha=0.6)
    left.scatter(
        points["a"], points["b"], c=points["y"], cmap="coolwarm", s=12, edgecolors="k", linewidths=0.3
    )
    left.set(aspect="equal", title=f"{job.result.hidden_units} hidden units")
    right.plot(curve(client, job, "train_loss"))
    right.set(xlabel="epoch (level while candidates train)", ylabel="cross-entropy")
    return {"hidden units": job.result.hidden_units, "accuracy": job.result.metrics.train.accuracy}


if __name__ == "__main__":
    run(lesson)
