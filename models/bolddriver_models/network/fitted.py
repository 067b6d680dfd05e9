"""A fitted model: networks with their weights, and the encoding that makes their features.

A model's prediction is the mean of its networks' predictions. With cross-validation the networks take the
folds in turn, so with F folds, network k trained without the validation rows of fold k mod F:

    network   0  1  2  3  4  5
    fold      0  1  2  0  1  2      `networks[1::3]` are those that may judge the rows of fold 1.

Several models with equally many networks may be *stacked*, one model's networks after another's, as the
trials of a sweep are. Here the networks run on NumPy, so scoring them compiles nothing. `formula.py` writes
the same model as a graph.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Predicted, Rows
from ..core.cores import across_cores
from ..core.on_host import on_host
from ..core.tensors import ops
from ..encoding.encoding import Encoding
from ..encoding.prepared import TrainingData
from ..methods.losses.base import Loss
from .architecture import Architecture, FlatWeights
from .layers import Signals, StackedLayers, forward

ACTIVATIONS_AT_ONCE = 2**20
"""A chunk of rows gives rise to about so many values in all networks, which is 4 MiB in float32."""
FEWEST_PREDICTED_ROWS = 64
"""With fewer rows, a large network's time would go to reading its weights."""
LOSS_SAMPLE_ROWS = 4096
"""A training loss is estimated from at most so many rows."""

HostFeatures = Annotated[NDArray[Any], "rows features"]
"""Some rows' features as a NumPy array, and not on a device."""
ByModel = Annotated[NDArray[np.float64], "models rows values"]
"""Each stacked model's predictions. For a single model the first axis is 1 long."""


class Posterior(NamedTuple):
    """What a Bayesian regression keeps to give a `std`.

    A prediction's variance is `noise` + |(h, 1) · `root`|², where h holds the inputs of the last layer. If
    `root` has more rows than (h, 1) has entries, the vector is (features, h, 1). The variance is that of the
    standardised target.
    """

    noise: float
    root: Annotated[NDArray[np.float64], "terms rank"]


@dataclass(frozen=True)
class FittedNetworks:
    """Trained networks of one architecture, with all that it takes to predict with them."""

    architecture: Architecture
    weights: FlatWeights
    loss: Loss
    """This is what they were trained by. It tells the output units' activation."""
    encoding: Encoding
    epoch: int = 0
    """This is the epoch that the weights are from."""
    hidden_units: int | None = None
    """This is how many units a cascade has grown."""
    l2: float | None = None
    """This is the weight penalty that training ended with, where a Bayesian fit chose it."""
    gamma: float | None = None
    """This is a Bayesian fit's effective number of parameters."""
    posterior: Posterior | None = None
    parts: Rows | None = None
    """This is set where there is only one fold, and its validation rows have also chosen the networks.

    Scoring on the rows that chose would flatter the model. So those rows are cut into P parts, and this holds
    each row's part. Network k was chosen without the rows of part k mod P, and so may judge them.
    """

    @cached_property
    def variables(self) -> dict[str, Annotated[NDArray[Any], "networks ..."]]:
        """These are the kernels, biases and learned vectors by name."""
        return self.architecture.unflatten(self.weights.astype(self.architecture.dtype, copy=False))

    def __getitem__(self, networks: slice) -> Self:
        return replace(self, weights=self.weights[networks])

    def of_fold(self, data: TrainingData, index: int) -> Self:
        """Give the networks that trained on this fold. In a backtest they have an encoding of their own."""
        networks = self[index :: len(data.folds)]
        return replace(networks, encoding=data.encoding_of(index)) if data.earlier_encodings else networks

    def as_one_model(self, data: TrainingData) -> Self:
        """Give networks that all suit `encoding`, so that their mean is a model.

        In a backtest only the latest fold's do, and only they know all of the past. They take the places of
        the others, so that the model has as many networks as its spec says.
        """
        if not data.earlier_encodings:
            return self
        folds = len(data.folds)
        return replace(self, weights=np.repeat(self.weights[folds - 1 :: folds], folds, axis=0))

    def at_temperature(self, temperature: float) -> Self:
        """Divide all logits by the temperature, by scaling the last layer's weights."""
        last = len(self.architecture.hidden)
        of_last = (f"kernel_{last}", f"bias_{last}")
        factors = (1 / temperature if name in of_last else 1 for name in self.architecture.shapes)
        return replace(self, weights=self.weights * self.architecture.for_each_weight(factors))

    @property
    def rows_at_once(self) -> int:
        """This is how many rows make a chunk, which is predicted in one forward pass."""
        features = self.architecture.features
        units = self.architecture.activations - features
        # The networks share the features, unless shortcuts or learned vectors give each its own copy.
        copies = len(self.weights) if self.architecture.shortcuts or self.architecture.embedded else 1
        return max(
            FEWEST_PREDICTED_ROWS, ACTIVATIONS_AT_ONCE // (copies * features + len(self.weights) * units)
        )

    def chunks(self, rows: Rows) -> Iterator[Rows]:
        """Cut the rows into chunks that are small enough to predict at once."""
        size = self.rows_at_once
        return (rows[start : start + size] for start in range(0, len(rows), size))

    def predict(self, features_of: Callable[[Rows], HostFeatures], rows: Rows, models: int = 1) -> ByModel:
        """Predict these rows by each of so many stacked models. `features_of` gives any rows' features.

        Features do not tell of the target's trend, so the caller must add any, by `TrainingData.with_trend`.
        """

        def mean(chunk: Rows) -> ByModel:
            decoded = self.decode(self._forward(features_of(chunk)).logits)
            return decoded.reshape(models, -1, len(chunk), decoded.shape[1]).mean(axis=1)

        return np.concatenate(across_cores(mean, self.chunks(rows)), axis=1)

    def basis(self, features: HostFeatures) -> Annotated[NDArray[np.float64], "rows units+1"]:
        """Give the (h, 1) of `Posterior`: the inputs of the first network's last layer, and then a 1."""
        seen = self._forward(features).last_input[0]
        return np.column_stack([seen, np.ones(len(seen))])

    @on_host()
    def decode(self, logits: Annotated[NDArray[Any], "networks rows outputs"]) -> Predicted:
        """Turn logits into probabilities or target values, with each network's rows after the last one's."""
        return self.encoding.target.decode(logits.reshape(-1, logits.shape[-1]), self.loss.activation)

    def predict_held_out(self, data: TrainingData, models: int = 1) -> ByModel:
        """Predict each validation row by the networks that did not train on it.

        The rows come fold after fold. If several `models` are stacked here, each gets its own predictions.
        """
        if self.parts is not None:
            count = self.parts.max() + 1
            # Each part's networks predict all the rows, and each row takes the prediction of its own part's.
            of_parts = (replace(self[part::count], parts=None) for part in range(count))
            by_part = [networks.predict_held_out(data, models) for networks in of_parts]
            return np.choose(self.parts[:, None], by_part)
        by_fold = []
        for index, (_, rows) in enumerate(data.folds):
            values = self.of_fold(data, index).predict(partial(data.features_of, index), rows, models)
            by_fold.append(data.with_trend(index, values, rows))
        return np.concatenate(by_fold, axis=1)

    def training_losses(self, data: TrainingData) -> Annotated[NDArray[np.float64], "networks"]:
        """Give each network's weighted mean loss on its training rows, or on an even sample of many."""
        loss_weights = np.ones(len(data.truth)) if data.loss_weights is None else data.loss_weights

        def of_fold(index: int) -> NDArray[np.float64]:
            networks = self[index :: len(data.folds)]
            targets = data.targets(self.architecture.dtype, index)
            train = data.folds[index].train
            sample = train[:: 1 + len(train) // LOSS_SAMPLE_ROWS]
            sums = np.zeros(len(networks.weights))
            for chunk in networks.chunks(sample):
                if networks.weights.any():
                    logits = networks._forward(data.features_of(index, chunk)).logits
                else:  # Weights of 0 give logits of 0, whatever the features are.
                    logits = np.zeros((len(sums), len(chunk), targets.shape[1]), targets.dtype)
                logits = ops.convert_to_tensor(logits)
                terms = ops.convert_to_numpy(self.loss.known_terms(logits, targets[chunk][None]))
                sums += terms.sum(axis=2, dtype=np.float64) @ loss_weights[chunk]
            return sums / loss_weights[sample].sum()

        losses = np.zeros(len(self.weights))
        for index, own in enumerate(across_cores(of_fold, range(len(data.folds)))):
            losses[index :: len(data.folds)] = own
        return losses

    @on_host()
    def _forward(self, features: HostFeatures) -> Signals:
        # A first axis that is 1 long gives all networks the same features.
        shared = features.astype(self.architecture.dtype, copy=False)[None]
        return forward(self.architecture, StackedLayers(self.variables), shared)
