"""A fitted model's whole arithmetic, from looked-up columns to predictions.

The columns are *looked up* already: `Encoding.feed` has turned their strings into numbers. From those the
formula computes the features, runs the networks, decodes their logits, takes the mean and adds any trend. It
is written once, on `ops`, which stands for `keras.ops` or for an ONNX graph that is being written. As ONNX,
it is the graph that the service runs, and every runnable download wraps it too. So they cannot disagree.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ..core.tensors import Tensor, ops, using
from .fitted import FittedNetworks
from .layers import Signals, StackedLayers, forward


class WeightHolder:
    """Puts the weights into a graph as constants. The Keras download overrides this to put them in layers."""

    def run(self, networks: FittedNetworks, features: Annotated[Tensor, "rows features"]) -> Signals:
        """Run all networks, and give their logits and their last layers' inputs, with the networks first."""
        variables = {name: each.astype(np.float32, copy=False) for name, each in networks.variables.items()}
        return forward(networks.architecture, StackedLayers(variables), ops.expand_dims(features, 0))

    def product(self, values: Tensor, matrix: NDArray[Any], name: str) -> Tensor:
        """Multiply by a fixed matrix. `name` is for a format that keeps it as a named layer."""
        return ops.matmul(values, matrix)

    def table(self, rows: Annotated[NDArray[Any], "entries width"], name: str) -> Callable[[Tensor], Tensor]:
        """Put a table into the graph, and return a function from a tensor of indices to those rows.

        `name` is for a format that keeps the table in a named layer.
        """
        constant = ops.convert_to_tensor(rows)
        return lambda places: ops.take(constant, places, axis=0)


def model_outputs(
    networks: FittedNetworks, fed: Sequence[Tensor], holder: WeightHolder
) -> list[Annotated[Tensor, "rows values"]]:
    """Give the prediction, and a Bayesian model's `std`, from a tensor for each array of `Encoding.feed`."""
    target, architecture = networks.encoding.target, networks.architecture
    features = networks.encoding.encode(fed)
    logits, last_input = holder.run(networks, features)
    decoded = target.decode(ops.reshape(logits, (-1, target.outputs)), networks.loss.activation)
    # `guess` has an entry for each predicted value. That may be more than `outputs`: one sigmoid gives the
    # probabilities of two classes.
    mean = ops.mean(ops.reshape(decoded, (len(networks.weights), -1, len(target.guess))), axis=0)
    if trend := networks.encoding.trend:
        mean = trend.restore(mean, target, dict(enumerate(fed)))
    if lookup := networks.encoding.lookup:
        mean = lookup.blend(fed, mean, holder.table)
    if networks.posterior is None:
        return [mean]
    # A Bayesian model has a single network. `Posterior` has the formula of its variance.
    noise, root = networks.posterior
    basis = ops.pad(ops.squeeze(last_input, 0), [[0, 0], [0, 1]], constant_values=1.0)
    last_fan_in, _ = architecture.shapes[f"kernel_{len(architecture.hidden)}"]
    if len(root) > last_fan_in + 1:
        basis = ops.concatenate([features, basis], axis=1)
    projected = holder.product(ops.cast(basis, "float64"), root, "posterior")
    variance = ops.sum(projected * projected, axis=1, keepdims=True) + np.array([noise])
    # The networks learned a standardised target, so its spread brings the `std` back to the target's units.
    return [mean, ops.sqrt(variance) * np.array(target.spread)]


def onnx_graph(networks: FittedNetworks) -> bytes:
    """Write the model as ONNX. The graph's inputs are the arrays of `Encoding.feed`, in their order."""
    from .tracing import Graph  # The API only runs graphs, and need not load `onnx`.

    graph, encoding = Graph(), networks.encoding
    fed = [
        graph.input(f"input_{index}", "int64" if code.category else "float64", code.shape or [1])
        for index, code in enumerate(encoding.inputs)
    ]
    if encoding.statistics:  # These are the texts' scores and the target encodings, which `feed` computes.
        fed.append(graph.input("statistics", "float64", [encoding.statistic_count]))
    with using(graph):
        outputs = dict(zip(("prediction", "std"), model_outputs(networks, fed, WeightHolder()), strict=False))
    return graph.model(outputs, len(encoding.target.guess)).SerializeToString()
