"""A large network memorises a small table. A penalty helps, dropout helps, and more rows help most."""

from ..problems import rings
from .common import curve, run

REMEDIES = {
    "nothing": (150, {}),
    "l2": (150, {"l2": 1.0}),
    "dropout": (150, {"dropout": 0.7}),
    "more rows": (3000, {}),
}


def lesson(client, figure):
    held_out = client.datasets.upload(rings(2000, seed=1, spare=4))
    (left, right), findings = figure.subplots(1, 2, sharey=True), {}
    for name, (rows, regularization) in REMEDIES.items():
        job = client.train(
            rings(rows, seed=0, spare=4),
            "y",
            validation={"dataset_id": held_out.id},
            network={"type": "mlp", "hidden": [64]},
            regularization=regularization,
            callbacks=[],
            batch_size=rows // 10,
            epochs=300,
        )
        left.plot(curve(client, job, "train_loss"))
        right.plot(curve(client, job, "validation_loss"), label=name)
        findings[f"validation loss with {name}"] = job.result.metrics.validation.log_loss
    left.set(title="training rows", xlabel="epoch", ylabel="log loss")
    right.set(title="validation rows", xlabel="epoch")
    right.legend(ncols=2, loc="lower center")
    return findings


if __name__ == "__main__":
    run(lesson)
