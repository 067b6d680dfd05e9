"""XOR's error over two first-layer weights. With depth, slopes give way to plateaus and cliffs."""

import numpy as np

from .common import UNSCALED, run

XOR = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]}


def lesson(client, figure):
    table, findings = client.datasets.upload(XOR), {}
    for axes, layers in zip(figure.subplots(1, 3), (1, 3, 10), strict=True):
        job = client.train(
            table,
            "y",
            validation=None,
            scaling=UNSCALED,
            network={"hidden": [4] * layers, "activation": "tanh"},
            loss="squared_error",
            optimizer={"type": "rprop"},
            epochs=100,
        )
        surfaces = client.models.surfaces(job.model_id)
        # The weights from both inputs into the first unit.
        grid = surfaces.wait(surfaces.submit({"weights": [0, 4], "radius": 10, "points": 81})).result
        objective = np.array(grid.objective, dtype=float)
        axes.pcolormesh(grid.x, grid.y, objective)
        axes.plot(grid.x[40], grid.y[40], "w+")
        axes.set(title=f"hidden layers: {layers}", aspect="equal")
        findings[f"share of the surface that is flat, {layers}"] = np.mean(
            np.hypot(*np.gradient(objective)) < 1e-4
        )
    return findings


if __name__ == "__main__":
    run(lesson)
