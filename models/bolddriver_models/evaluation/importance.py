"""Permutation importance: how much a model's error rises when one column is shuffled among the rows.

Done plainly, that takes a whole forward pass for each column, so its cost grows with the square of the
table's width. But a layer's weighted sums are linear in its inputs. Shuffling a column therefore adds
(shuffled inputs − inputs) × their weights to the sums, and leaves the other columns' share alone. So the
inputs are multiplied by their weights once, and for each column only the small rest of the network runs
again.

Here a *column* is one of the table's. The *inputs* are those of the first layer, and a column may have many:
its scaled value, its bins, its one-hot code, its target encoding or its learned vector. As in a forward
pass, arrays that go through the network have a first axis for the networks, which here is 1 long.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.results import Importance

from ..core.arrays import Predicted, Rows
from ..core.cores import across_cores
from ..core.on_host import on_host
from ..encoding.prepared import TrainingData
from ..encoding.statistics.cross_fitting import scaled
from ..network.fitted import ACTIVATIONS_AT_ONCE, FittedNetworks
from ..network.layers import StackedLayers, first_input, forward
from ..validation.samples import by_weight
from .judged import JudgedRows

# These bound the time that importance takes. They are rules of thumb.
FEWEST_SHUFFLED_ROWS = 50
MOST_SHUFFLED_ROWS = 2000
MOST_SHUFFLED_CELLS = 2**18
"""This limits rows times columns, so that a very wide table is judged on fewer rows."""

Sums = Annotated[NDArray[Any], "rows units"]
"""What the inputs add to the weighted sum of each unit that sees them."""


def importance(data: TrainingData, networks: FittedNetworks) -> list[Importance]:
    """Rank the columns by how much shuffling each one raises the main metric, averaged over the folds.

    The main metric is an error, such as the RMSE or the log loss. Each fold is judged by one network, on a
    sample of its validation rows, or of its training rows if it has none. The sample is drawn by the rows'
    weights, so those decide both whose error counts and whose values are shuffled in.
    """
    columns = data.encoding.columns
    random = np.random.default_rng(0)
    in_all = np.clip(MOST_SHUFFLED_CELLS // len(columns), FEWEST_SHUFFLED_ROWS, MOST_SHUFFLED_ROWS)
    in_a_fold = max(in_all // len(data.folds), 2)
    by_fold = [
        random.permutation(fold.validation if len(fold.validation) else fold.train) for fold in data.folds
    ]
    samples = [by_weight(rows, data.row_weights[rows], in_a_fold) for rows in by_fold]

    def of_fold(index: int) -> NDArray[np.float64]:
        return _Shuffler(data, networks.of_fold(data, index)[:1], index, samples[index]).rises()

    fold_weights = [data.row_weights[rows].mean() for rows in by_fold]
    rises = np.average(across_cores(of_fold, range(len(data.folds))), 0, fold_weights)
    return [Importance(column=columns[each], importance=rises[each]) for each in np.argsort(-rises)]


class _Shuffler:
    """Shuffles each column in turn for one network of one fold.

    The rows must come in random order. Then moving a column down by one row is a random shuffle.
    """

    def __init__(self, data: TrainingData, network: FittedNetworks, fold: int, rows: Rows) -> None:
        self._data = data
        self._network = network
        self._fold = fold
        self._rows = rows
        architecture = network.architecture
        variables = network.variables
        features = data.features_of(fold, rows).astype(architecture.dtype)
        with on_host():
            (self._inputs,) = first_input(architecture, StackedLayers(variables), features[None])

        # With shortcuts every layer sees the inputs. Without, only the first does.
        seeing = range(len(architecture.hidden) + 1 if architecture.shortcuts else 1)
        kernels = {f"kernel_{layer}": variables[f"kernel_{layer}"][0] for layer in seeing}
        # These weights lead from the inputs to all units that see them. Their shape is [inputs, units].
        self._from_inputs = np.hstack([kernel[: architecture.fan_in] for kernel in kernels.values()])
        # `_rest` is the remainder of the network, and takes the inputs' sums as its features. Where a kernel
        # had the inputs' weights, it has an identity matrix that passes its own share of those sums on.
        units = self._from_inputs.shape[1]
        self._rest = replace(architecture, features=units, embedded=0)
        self._variables = dict(variables)
        start = 0
        for name, kernel in kernels.items():
            passing = np.eye(units, kernel.shape[1], -start, kernel.dtype)
            self._variables[name] = np.vstack([passing, kernel[architecture.fan_in :]])[None]
            start += kernel.shape[1]

    def rises(self) -> Annotated[NDArray[np.float64], "columns"]:
        """Give the rise in error for each column. Several columns share one pass through the network."""
        sums = self._inputs @ self._from_inputs
        (predicted,) = self._predict(sums[None])
        predicted = self._with_trend(predicted, shuffled=None)
        # The rows were drawn by their weights, so here each counts once.
        judged = JudgedRows.of(self._data.encoding.target, self._data.truth[self._rows], predicted)
        unshuffled = judged.errors().score
        rises = np.zeros(len(self._data.encoding.columns))
        at_once = max(1, ACTIVATIONS_AT_ONCE // (len(sums) * self._rest.activations))
        changes = self._changes()
        while batch := dict(islice(changes, at_once)):
            shuffled = self._predict(sums + np.array(list(batch.values())))
            shuffled = np.array([*map(self._with_trend, shuffled, batch)])
            rises[list(batch)] = judged.errors(shuffled).score - unshuffled
        return rises

    def _with_trend(self, values: Predicted, shuffled: int | None) -> Predicted:
        """Add any trend to the network's values. `shuffled` is the index of the column that was shuffled."""
        encoding = self._network.encoding
        table = {}
        for name in encoding.trend_columns:
            is_shuffled = shuffled is not None and encoding.inputs[shuffled].column == name
            table[name] = self._data.table[name].take(np.roll(self._rows, 1) if is_shuffled else self._rows)
        return encoding.with_trend(values, table)

    @on_host()
    def _predict(
        self, versions: Annotated[NDArray[Any], "versions rows units"]
    ) -> Annotated[NDArray[np.float64], "versions rows values"]:
        """Predict from several versions of the sums, as if they were more rows."""
        features = versions.reshape(1, -1, versions.shape[2])
        predicted = self._network.decode(forward(self._rest, StackedLayers(self._variables), features).logits)
        return predicted.reshape(*versions.shape[:2], -1)

    def _changes(self) -> Iterator[tuple[int, Sums]]:
        """Yield each column's index with what shuffling it adds to the sums, unless that is nothing."""
        # This has a row for each input, which is what shuffling adds to that input in each of the rows.
        differences = (np.roll(self._inputs, 1, axis=0) - self._inputs).T.copy()
        # An input cannot matter if shuffling leaves it the same, or if all of its weights are 0.
        is_moved = differences.any(axis=1) & self._from_inputs.any(axis=1)
        encoding = self._network.encoding
        for column, own in enumerate(self._inputs_by_column()):
            encoded, new_values = self._target_encodings(column)
            own = [each for each in own if is_moved[each] and each not in encoded]
            if own or encoded or encoding.inputs[column].column in encoding.trend_columns:
                moves = np.vstack([differences[own], new_values - self._inputs.T[encoded]])
                yield column, np.dot(moves.T, self._from_inputs[own + encoded])

    def _inputs_by_column(self) -> list[list[int]]:
        """List the indices of each column's inputs. Those of learned vectors come after all others."""
        architecture = self._network.architecture
        owners = self._data.encoding.owners  # This has the index of the column behind each feature.
        plain = architecture.features - architecture.embedded
        of_vectors = np.repeat(owners[plain:], architecture.constants.embedding_size).tolist()
        inputs: list[list[int]] = [[] for _ in self._data.encoding.columns]
        for index, column in enumerate([*owners[:plain], *of_vectors]):
            inputs[column].append(index)
        return inputs

    def _target_encodings(self, column: int) -> tuple[list[int], Annotated[NDArray[Any], "inputs rows"]]:
        """Give the indices of the target-encoded inputs that shuffling this column changes, and their values.

        Such an input may hold the target's mean for a pair of categories, from two columns. Shuffling one of
        the two makes new pairs, so their means must be looked up again and cannot be taken from the next row.
        """
        cross_fitted, encoding = self._data.cross_fitted, self._data.encoding
        if not (cross_fitted and column in cross_fitted.positions):
            return [], self._inputs.T[:0]
        means = cross_fitted.means[self._fold]
        # A position is the number that stands for a row's category.
        positions = {index: each[self._rows] for index, each in cross_fitted.positions.items()}
        positions[column] = np.roll(positions[column], 1, axis=0)
        # The inputs begin with any texts' scores, and the means follow. Zeros hold the scores' places here.
        text_scores = encoding.statistic_count - len(means.sources)
        statistics = scaled(encoding, np.pad(means.look_up(positions), [(0, 0), (text_scores, 0)]))
        changed = [index for index, pair in enumerate(means.sources, text_scores) if column in pair]
        return changed, statistics.T[changed]
