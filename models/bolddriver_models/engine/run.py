"""The host's side of the loop: it calls the program for a moment at a time."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from bolddriver_answers.outcomes import ErrorCode, StopReason

from .. import backend
from ..core.errors import TrainingError
from ..core.tensors import Tensor, count_parts, part_of
from ..encoding.encoding import Image
from ..methods.callbacks.early_stopping import KeepBest
from ..methods.hyperparameters import Hyperparameters
from ..methods.losses.base import Loss
from ..methods.state import REASON_CODES, Snapshot, State
from ..network.architecture import Architecture
from ..validation.splits import Fold
from .batches import RowLists
from .examples import FEWEST_PLACES, Examples
from .log import EpochLog
from .loop import Blueprint, Inputs, Loop
from .programs import program_for

SECONDS_PER_CALL = 0.2
ANY_NUMBER_OF_STEPS = 2**30


class NetworkSetup(NamedTuple):
    """One of the K networks. Their hyperparameters may differ only in their floats."""

    weights: NDArray[Any]
    hyperparameters: Hyperparameters
    epochs: int
    fold: Fold
    key: int
    input_mask: NDArray[Any] | None = None
    """What it multiplies each feature by. All networks of a run have one, or none."""


@dataclass
class Stopwatch:
    compiling: float = 0.0
    training: float = 0.0


class Run:
    def __init__(
        self,
        architecture: Architecture,
        loss: Loss,
        examples: Examples,
        networks: Sequence[NetworkSetup],
        *,
        batch_size: int | None = None,
        row_weights: NDArray[Any] | None = None,
        image: Image | None = None,
        classifies: bool = False,
        networks_per_model: int = 1,
    ) -> None:
        dtype = architecture.dtype
        self._keeps_best = _tracks_best(networks[0].hyperparameters)
        hyperparameters = [_with_best_epoch(network) for network in networks]
        rows = max(len(network.fold.train) for network in networks)
        if batch_size and batch_size >= max(rows, FEWEST_PLACES):
            batch_size = None
        self._steps_per_epoch = count_parts(rows, batch_size or rows)
        blueprint = Blueprint(
            architecture,
            loss,
            hyperparameters[0].with_floats({}),
            batch_size,
            image,
            classifies,
            networks_per_model,
        )
        with advice_on_memory():
            lists_of = partial(RowLists.of, weights=row_weights, dtype=dtype, table_rows=int(examples.count))
            self._inputs = Inputs(
                examples,
                train=lists_of([network.fold.train for network in networks]),
                validation=lists_of([network.fold.validation for network in networks]),
                key=_column([network.key for network in networks], "uint32"),
                epochs=_column([network.epochs for network in networks], "int32"),
                floats=stack_floats(hyperparameters, dtype),
                input_masks=_input_masks(networks, dtype),
            )
            self._loop = Loop(blueprint, self._inputs)
            self.state = self._loop.start(backend.place(np.array([each.weights for each in networks], dtype)))
        steps = self._steps_per_epoch * max(network.epochs for network in networks)
        self._program = program_for(blueprint, self._inputs, steps)
        self._steps_per_call = 0
        self._seconds_into_epoch = 0.0

    @property
    def epoch(self) -> int:
        return int(self.state.epoch)

    @property
    def finished(self) -> bool:
        return not ops.convert_to_numpy(self.state.running).any()

    @property
    def stop_reasons(self) -> list[StopReason | None]:
        by_code = {code: reason for reason, code in REASON_CODES.items()}
        return [by_code.get(code) for code in ops.convert_to_numpy(self.state.reason)[:, 0]]

    def advance(self, stopwatch: Stopwatch, most_steps: int = ANY_NUMBER_OF_STEPS) -> EpochLog:
        """Train for a moment. The first call takes no step, so that compiling is timed apart."""
        epoch, step = self.epoch, int(self.state.step)
        steps = ops.convert_to_tensor(min(self._steps_per_call, most_steps), "int32")
        started = time.perf_counter()
        with advice_on_memory():
            self.state, history = self._program(self._inputs, self.state, steps)
        epochs = self.epoch - epoch
        seconds = time.perf_counter() - started

        if taken := epochs * self._steps_per_epoch + int(self.state.step) - step:
            stopwatch.training += seconds
            self._steps_per_call = max(1, min(int(taken * SECONDS_PER_CALL / seconds), 50 * taken))
        else:
            stopwatch.compiling += seconds
            self._steps_per_call = max(1, self._steps_per_call)

        fields = self._loop.fields
        columns = np.split(ops.convert_to_numpy(history)[:epochs], np.cumsum([*fields.values()])[:-1], axis=2)
        return EpochLog(
            first_epoch=epoch + 1,
            values=dict(zip(fields, columns, strict=True)),
            took_part=epoch + np.arange(epochs)[:, None] < ops.convert_to_numpy(self.state.last.epoch)[:, 0],
            seconds=self._durations(epochs, step, seconds / taken) if taken else [],
        )

    def steps_until(self, epoch: int) -> int:
        steps = (epoch - self.epoch) * self._steps_per_epoch - int(self.state.step)
        return min(steps, ANY_NUMBER_OF_STEPS)

    def kept(self) -> Snapshot:
        """The best epoch's weights under early stopping or when cut short, and otherwise the last's."""
        state = self.save()
        use_best = (state.best.epoch > 0) & (self._keeps_best | state.running)
        latest = np.where(state.running & (state.last.epoch == 0), state.weights, state.last.weights)
        epoch: Tensor = np.where(use_best, state.best.epoch, state.last.epoch)
        return Snapshot(np.where(use_best, state.best.weights, latest), epoch[:, 0])

    def save(self, networks: Sequence[int] | None = None) -> State:
        """The state on the host, or the part of it that belongs to these networks."""
        state = keras.tree.map_structure(ops.convert_to_numpy, self.state)
        if networks is None:
            return state
        state = part_of(state, networks)
        return state if state.running.any() else state._replace(epoch=state.last.epoch.max())

    def restore(self, state: State) -> None:
        with advice_on_memory():
            self.state = keras.tree.map_structure(backend.place, state)

    def _durations(self, epochs: int, first_step: int, seconds_per_step: float) -> list[float]:
        """Of the epochs that a call finished. The first may have begun in earlier calls."""
        earlier = self._seconds_into_epoch - seconds_per_step * first_step
        durations = [seconds_per_step * self._steps_per_epoch] * epochs
        self._seconds_into_epoch = seconds_per_step * int(self.state.step)
        if epochs:
            durations[0] += earlier
        else:
            self._seconds_into_epoch += earlier
        return durations


@contextmanager
def advice_on_memory() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not backend.is_out_of_memory(error):
            raise
        raise TrainingError(
            ErrorCode.OUT_OF_MEMORY,
            "The device ran out of memory. Use a smaller `batch_size` or network, fewer folds, "
            "or another `device`.",
        ) from error


def stack_floats(networks: Sequence[Hyperparameters], dtype: str) -> dict[str, Tensor]:
    """Each float that any of the networks uses, as [K, 1]."""
    floats = [each.floats() for each in networks]
    columns = {path: [each[path] for each in floats] for path in floats[0]}
    return {path: _column(values, dtype) for path, values in columns.items() if any(values)}


def _column(values: Sequence[float], dtype: str) -> Tensor:
    return ops.convert_to_tensor(np.array(values, dtype)[:, None])


def _input_masks(networks: Sequence[NetworkSetup], dtype: str) -> Tensor:
    masks = [() if network.input_mask is None else network.input_mask for network in networks]
    return ops.convert_to_tensor(np.array(masks, dtype))


def _tracks_best(hyperparameters: Hyperparameters) -> bool:
    return any(isinstance(callback, KeepBest) for callback in hyperparameters.callbacks)


def _with_best_epoch(network: NetworkSetup) -> Hyperparameters:
    """With validation rows the best epoch is always tracked, for a run that is cut short."""
    asked = network.hyperparameters
    if _tracks_best(asked) or not len(network.fold.validation):
        return asked
    return replace(asked, callbacks=(*asked.callbacks, KeepBest()))
