"""A saturated sigmoid unit hardly learns from squared error. Cross-entropy has no such lull."""

import numpy as np

from .common import UNSCALED, curve, run


def lesson(client, figure):
    # One unit and one row. First teach it to answer 1, and then ask for 0.
    unit = {"task": "regression", "validation": None, "scaling": UNSCALED, "callbacks": []}
    wrong = client.train(
        {"x": [1.0], "y": [0.98]},
        "y",
        **unit,
        network={"type": "mlp", "hidden": [], "output": "sigmoid"},
        optimizer={"type": "lbfgs"},
    )
    axes, findings = figure.subplots(), {}
    for loss in ("squared_error", "cross_entropy"):
        optimizer = {"type": "sgd", "learning_rate": 0.15}
        job = client.train(
            {"x": [1.0], "y": [0.0]},
            "y",
            **unit,
            init_from=wrong.model_id,
            loss=loss,
            optimizer=optimizer,
            epochs=300,
        )
        losses = curve(client, job, "train_loss")
        outputs = (2 * losses) ** 0.5 if loss == "squared_error" else 1 - np.exp(-losses)
        axes.plot(outputs, label=loss)
        findings[f"epochs to an output of 0.5, {loss}"] = np.sum(outputs > 0.5)
    axes.set(xlabel="epoch", ylabel="output (the target is 0)")
    axes.legend()
    return findings


if __name__ == "__main__":
    run(lesson)
