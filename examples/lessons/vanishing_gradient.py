"""Each sigmoid layer shrinks the gradient on its way back, so the first layers learn last. ReLU does not."""

from ..problems import rings
from .common import curve, run


def lesson(client, figure):
    table, findings = client.datasets.upload(rings(1000, seed=0)), {}
    for axes, (activation, init) in zip(
        figure.subplots(1, 2, sharey=True), [("sigmoid", "scaled"), ("relu", "he")], strict=True
    ):
        job = client.train(
            table,
            "y",
            network={"type": "mlp", "hidden": [30] * 6, "activation": activation, "init": init},
            optimizer={"type": "sgd", "learning_rate": 0.02},
            callbacks=[],
            batch_size="full",
            epochs=100,
        )
        norms = curve(client, job, "gradient_norms")
        axes.semilogy(norms, label=[f"layer {layer}" for layer in range(1, 8)])
        axes.set(title=activation, xlabel="epoch")
        findings[f"first layer's gradient over the last's, {activation}"] = norms[0, 0] / norms[0, -1]
    figure.axes[0].set(ylabel="gradient norm")
    axes.legend(ncols=2, fontsize="small")
    return findings


if __name__ == "__main__":
    run(lesson)
