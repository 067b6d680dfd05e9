"""Which columns a model leans on.

A layer is linear in the inputs that it sees, so shuffling a column only adds that column's change to the
layer's sums. The inputs are multiplied out once, and each column then costs as much in a table of any width.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.results import Importance

from ..core.arrays import Rows
from ..core.cores import across_cores
from ..core.on_host import on_host
from ..encoding.prepared import TrainingData
from ..encoding.statistics.cross_fitting import scaled
from ..network.fitted import CELLS_AT_ONCE, FittedNetworks
from ..network.layers import StackedLayers, first_input, forward
from .metrics import errors

FEWEST_ROWS = 50
MOST_ROWS = 2000
MOST_SHUFFLED_CELLS = 2**18
"""Rows times columns, so that a very wide table is judged on fewer rows."""

Matrix = NDArray[Any]


def importance(data: TrainingData, networks: FittedNetworks) -> list[Importance]:
    """How much the error rises when a column is shuffled among the validation rows, or else training's."""
    columns = data.encoding.columns
    random = np.random.default_rng(0)
    most = np.clip(MOST_SHUFFLED_CELLS // len(columns), FEWEST_ROWS, MOST_ROWS) // len(data.folds)
    judged = (fold.validation if len(fold.validation) else fold.train for fold in data.folds)
    samples = [random.permutation(rows)[: max(most, 2)] for rows in judged]

    def of_fold(place: int) -> NDArray[np.float64]:
        return Shuffling(data, networks[place : place + 1], place, samples[place]).rises()

    rises = np.mean(across_cores(of_fold, range(len(data.folds))), axis=0)
    return [Importance(column=columns[each], importance=rises[each]) for each in np.argsort(-rises)]


class Shuffling:
    """Of one network, on rows in random order: so each one's neighbour is a random other row."""

    def __init__(self, data: TrainingData, network: FittedNetworks, fold: int, rows: Rows) -> None:
        self._data = data
        self._network = network
        self._fold = fold
        self._rows = rows
        architecture = network.architecture
        variables = network.formula.variables
        features = data.features_of(fold, rows).astype(architecture.dtype)
        with on_host():
            (self._inputs,) = first_input(architecture, StackedLayers(variables), features[None])

        seeing = range(len(architecture.hidden) + 1 if architecture.shortcuts else 1)
        kernels = {f"kernel_{layer}": variables[f"kernel_{layer}"][0] for layer in seeing}
        self._from_inputs = np.hstack([kernel[: architecture.fan_in] for kernel in kernels.values()])
        # The same network, which takes the inputs' sums as its features and only passes them on.
        units = self._from_inputs.shape[1]
        self._rest = replace(architecture, features=units, embedded=0)
        self._variables = dict(variables)
        start = 0
        for name, kernel in kernels.items():
            passing = np.eye(units, kernel.shape[1], -start, kernel.dtype)
            self._variables[name] = np.vstack([passing, kernel[architecture.fan_in :]])[None]
            start += kernel.shape[1]

    def rises(self) -> NDArray[np.float64]:
        sums = self._inputs @ self._from_inputs
        (unshuffled,) = self._errors(sums[None])
        rises = np.zeros(len(self._data.encoding.inputs))
        at_once = max(1, CELLS_AT_ONCE // (len(sums) * self._rest.activations))
        changes = self._changes()
        while batch := dict(islice(changes, at_once)):
            rises[list(batch)] = self._errors(sums + np.array(list(batch.values()))) - unshuffled
        return rises

    @on_host()
    def _errors(self, versions: Matrix) -> NDArray[np.float64]:
        features = versions.reshape(1, -1, versions.shape[2])
        predicted = self._network.decode(forward(self._rest, self._variables, features).logits)
        truth = self._data.truth[self._rows]
        return errors(self._data.encoding.target, truth, predicted.reshape(*versions.shape[:2], -1))

    def _changes(self) -> Iterator[tuple[int, Matrix]]:
        """What shuffling each column adds to the sums, if it adds anything."""
        differences = (np.roll(self._inputs, 1, axis=0) - self._inputs).T.copy()
        is_moved = differences.any(axis=1) & self._from_inputs.any(axis=1)
        for column, own in enumerate(self._inputs_by_column()):
            pairs, new_values = self._new_pairs(column)
            own = [each for each in own if is_moved[each] and each not in pairs]
            if own or pairs:
                moves = np.vstack([differences[own], new_values - self._inputs.T[pairs]])
                yield column, np.dot(moves.T, self._from_inputs[own + pairs])

    def _inputs_by_column(self) -> list[list[int]]:
        architecture = self._network.architecture
        owners = self._data.encoding.owners
        plain = architecture.features - architecture.embedded
        of_vectors = np.repeat(owners[plain:], architecture.constants.embedding_size).tolist()
        inputs: list[list[int]] = [[] for _ in self._data.encoding.inputs]
        for place, column in enumerate([*owners[:plain], *of_vectors]):
            inputs[column].append(place)
        return inputs

    def _new_pairs(self, column: int) -> tuple[list[int], Matrix]:
        """A pair's means belong to two columns. Shuffling one of them makes new pairs, not a neighbour's."""
        cross_fitted, encoding = self._data.cross_fitted, self._data.encoding
        if not (cross_fitted and column in cross_fitted.positions):
            return [], self._inputs.T[:0]
        means = cross_fitted.means[self._fold]
        positions = {place: each[self._rows] for place, each in cross_fitted.positions.items()}
        positions[column] = np.roll(positions[column], 1, axis=0)
        scores = encoding.statistic_count - len(means.sources)
        statistics = scaled(encoding, np.pad(means.look_up(positions), [(0, 0), (scores, 0)]))
        changed = [place for place, pair in enumerate(means.sources, scores) if column in pair]
        return changed, statistics.T[changed]
