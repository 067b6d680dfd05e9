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
            network={"type": "mlp", "hidden": [3] * layers, "activation": "tanh"},
            loss="squared_error",
            batch_size="full",
            epochs=150,
        )
        surfaces = client.models.surfaces(job.model_id)
        # The weights from both inputs into the first unit.
        grid = surfaces.wait(surfaces.submit({"weights": [0, 3], "radius": 5, "points": 81})).result
        objective = np.array(grid.objective, dtype=float)
        axes.contourf(grid.x, grid.y, objective, levels=30)
        axes.plot(grid.x[40], grid.y[40], "w+")
        axes.set(title=f"hidden layers: {layers}", aspect="equal")
        findings[f"steepest slope, {layers} layers"] = np.hypot(*np.gradient(objective, grid.y, grid.x)).max()
    return findings


if __name__ == "__main__":
    run(lesson)
