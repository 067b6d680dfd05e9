"""The host's side of the training loop, which is what the rest of the library calls.

A `Run` holds the state of some networks that train side by side. Each `advance` calls the loop's program for
about a fifth of a second, so that in between the caller can write the history, take a checkpoint or stop:

    run = Run(architecture, loss, examples, networks, batch_size=256)
    while not run.finished:
        log = run.advance(stopwatch)
    weights, epochs = run.kept()
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, NamedTuple

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from bolddriver_answers.outcomes import ErrorCode, StopReason

from .. import backend
from ..core.errors import TrainingError
from ..core.shapes import PerNetwork
from ..core.tensors import Tensor, count_parts, part_of
from ..encoding.encoding import Image
from ..methods.callbacks.early_stopping import KeepBest
from ..methods.hyperparameters import Hyperparameters
from ..methods.losses.base import Loss
from ..methods.optimizers.projection import Bounds
from ..methods.state import REASON_CODES, EpochWeights, State
from ..network.architecture import Architecture
from ..validation.splits import Fold
from .batches import RowLists
from .examples import FEWEST_PLACES, Examples
from .log import EpochLog
from .loop import Blueprint, Inputs, Loop
from .programs import program_for

SECONDS_PER_CALL = 0.2
"""A call is long enough that its overhead hardly counts, and short enough to answer a cancel soon."""
ANY_NUMBER_OF_STEPS = 2**30
NO_BOUNDS = Bounds(np.zeros((1, 0)), np.zeros((1, 0)))


class NetworkSetup(NamedTuple):
    """What one network of a run starts from. The hyperparameters of a run may differ only in their floats."""

    weights: Annotated[NDArray[Any], "weights"]
    hyperparameters: Hyperparameters
    epochs: int
    fold: Fold
    """The rows that it trains on, and those that it is validated on."""
    key: int
    """The seed of its random numbers."""
    input_mask: Annotated[NDArray[Any], "features"] | None = None
    """What it multiplies each feature by. All networks of a run have one, or none."""


@dataclass
class Stopwatch:
    """The seconds that runs have spent on compiling and on training."""

    compiling: float = 0.0
    training: float = 0.0


class Run:
    """Networks of one architecture that train side by side on one table.

    Args:
        architecture: The shape that all the networks have.
        loss: What they minimise.
        examples: The table.
        networks: Each network's initial weights, hyperparameters and rows.
        batch_size: The rows in a step, or None for all of them.
        row_weights: How much each row of the table counts, or None if all count alike.
        image: Where the features hold an image, for distortions.
        classifies: Whether the history is to have an accuracy.
        networks_per_model: How many consecutive networks make one model, and stop together.
        bounds: What the weights must stay between, if anything. The initial ones are clipped to them.
    """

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
        bounds: Bounds | None = None,
    ) -> None:
        dtype = architecture.dtype
        self._keeps_best = _tracks_best(networks[0].hyperparameters)
        hyperparameters = [_with_best_epoch(network) for network in networks]
        rows = max(len(network.fold.train) for network in networks)
        # A batch that holds all rows needs no shuffling. A small one stays a mini-batch all the same, so that
        # a tiny table shares the program of larger ones.
        if batch_size and batch_size >= max(rows, FEWEST_PLACES):
            batch_size = None
        self._steps_per_epoch = count_parts(rows, batch_size or rows)
        fixed = hyperparameters[0].with_floats({})
        blueprint = Blueprint(architecture, loss, fixed, batch_size, image, classifies, networks_per_model)
        with advice_on_memory():
            lists_of = partial(RowLists.of, weights=row_weights, dtype=dtype, table_rows=int(examples.count))
            self._inputs = Inputs(
                examples,
                train=lists_of([network.fold.train for network in networks]),
                validation=lists_of([network.fold.validation for network in networks]),
                key=_column([network.key for network in networks], "uint32"),
                epochs=_column([network.epochs for network in networks], "int32"),
                floats=_stack_floats(hyperparameters, dtype),
                bounds=Bounds(*(ops.convert_to_tensor(each.astype(dtype)) for each in bounds or NO_BOUNDS)),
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
        """Why each network has stopped, with None for one that is still training."""
        by_code = {code: reason for reason, code in REASON_CODES.items()}
        return [by_code.get(code) for code in ops.convert_to_numpy(self.state.reason)[:, 0]]

    def advance(self, stopwatch: Stopwatch, most_steps: int = ANY_NUMBER_OF_STEPS) -> EpochLog:
        """Train for a moment, and give the history of the epochs that ended in it.

        The first call takes no step, so that compiling is timed apart. Each later call takes as many steps as
        should fill `SECONDS_PER_CALL`, going by the call before it, but at most 50 times as many as that one.
        """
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
        """Count the steps from here to the end of this epoch, for use as `most_steps`."""
        steps = (epoch - self.epoch) * self._steps_per_epoch - int(self.state.step)
        return min(steps, ANY_NUMBER_OF_STEPS)

    def kept(self) -> EpochWeights:
        """Give the weights that each network would keep if the run ended now, with their epoch.

        Those are the best epoch's under early stopping, and also for a network that is still training and has
        validation rows. Otherwise they are the last epoch's, or the current ones if no epoch has ended yet.
        """
        state = self.save()
        use_best = (state.best.epoch > 0) & (self._keeps_best | state.running)
        latest = np.where(state.running & (state.last.epoch == 0), state.weights, state.last.weights)
        epoch: Tensor = np.where(use_best, state.best.epoch, state.last.epoch)
        return EpochWeights(np.where(use_best, state.best.weights, latest), epoch[:, 0])

    def save(self, networks: Sequence[int] | None = None) -> State:
        """Copy the state to the host, or only the part of it that belongs to these networks."""
        state = keras.tree.map_structure(ops.convert_to_numpy, self.state)
        if networks is None:
            return state
        state = part_of(state, networks)
        # If all of these have stopped, the run's epoch has gone on without them, so it is set back.
        return state if state.running.any() else state._replace(epoch=state.last.epoch.max())

    def restore(self, state: State) -> None:
        """Go on from a state that `save` gave."""
        with advice_on_memory():
            self.state = keras.tree.map_structure(backend.place, state)

    def _durations(self, epochs: int, first_step: int, seconds_per_step: float) -> list[float]:
        """Share a call's time out among the epochs that it finished, by their steps.

        The first of them may have begun in earlier calls, whose time is carried over.
        """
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
    """Turn a lack of memory within the block into a `TrainingError` that says what to change."""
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


def _stack_floats(networks: Sequence[Hyperparameters], dtype: str) -> dict[str, PerNetwork]:
    """Gather each numeric hyperparameter of the networks into a tensor, by its path.

    One that is 0 for all networks is left out, so that the program can skip its arithmetic.
    """
    floats = [each.floats() for each in networks]
    columns = {path: [each[path] for each in floats] for path in floats[0]}
    return {path: _column(values, dtype) for path, values in columns.items() if any(values)}


def _column(values: Sequence[float], dtype: str) -> PerNetwork:
    return ops.convert_to_tensor(np.array(values, dtype)[:, None])


def _input_masks(networks: Sequence[NetworkSetup], dtype: str) -> Annotated[Tensor, "networks features"]:
    masks = [() if network.input_mask is None else network.input_mask for network in networks]
    return ops.convert_to_tensor(np.array(masks, dtype))


def _tracks_best(hyperparameters: Hyperparameters) -> bool:
    return any(isinstance(callback, KeepBest) for callback in hyperparameters.callbacks)


def _with_best_epoch(network: NetworkSetup) -> Hyperparameters:
    """Add the tracking of the best epoch wherever there are validation rows, since a run may be cut short."""
    asked = network.hyperparameters
    if _tracks_best(asked) or not len(network.fold.validation):
        return asked
    return replace(asked, callbacks=(*asked.callbacks, KeepBest()))
