"""Standard-normal weights saturate a unit with many inputs. Divided by √fan-in, they do not."""

from ..problems import patterns
from .common import UNSCALED, curve, run


def lesson(client, figure):
    table, axes, findings = client.datasets.upload(patterns(3000, seed=1)), figure.subplots(), {}
    for init in ("standard_normal", "scaled"):
        job = client.train(
            table,
            "y",
            scaling=UNSCALED,
            network={
                "type": "mlp",
                "hidden": [30],
                "activation": "sigmoid",
                "output": "sigmoid",
                "init": init,
            },
            optimizer={"type": "sgd", "learning_rate": 0.1},
            callbacks=[],
            batch_size=10,
            epochs=20,
        )
        accuracy = curve(client, job, "validation_accuracy")
        axes.plot(range(1, 21), accuracy, marker=".", label=init)
        findings[f"accuracy after three epochs, {init}"] = accuracy[2]
    axes.set(xlabel="epoch", ylabel="validation accuracy", xticks=range(0, 21, 5))
    axes.legend()
    return findings


if __name__ == "__main__":
    run(lesson)
