"""The host's side of the loop: it calls the compiled program for a moment at a time."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from .. import backend
from ..backend import Tensor
from ..checkpoints import StaleCheckpoint
from ..networks.architecture import Architecture
from ..results import TrainingError
from ..spec import Spec
from ..spec.callbacks import EarlyStopping
from .augment import Picture
from .batches import Examples, Rows
from .loop import Blueprint, Inputs, Loop
from .losses import Loss
from .settings import stack
from .state import REASONS, State
from .streaming import StreamingLoop

SECONDS_PER_CALL = 0.2
HISTORY_ENTRIES_PER_CALL = 2048

Array = NDArray[Any]


class Member(NamedTuple):
    """One of the K networks. The specs of a run may differ only in their numbers."""

    spec: Spec
    weights: Array
    train: NDArray[np.intp]
    validation: NDArray[np.intp]
    key: int


class Stretch(NamedTuple):
    """The epochs that one call finished."""

    first_epoch: int
    history: dict[str, Array]
    took_part: NDArray[np.bool_]
    """[epochs, K]"""
    seconds: list[float]


class Outcome(NamedTuple):
    weights: Array
    epochs: Array
    """The epoch that each network's weights are from."""
    reasons: list[str]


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
        members: Sequence[Member],
        *,
        row_weights: Array | None = None,
        picture: Picture | None = None,
    ) -> None:
        specs, dtype = [member.spec for member in members], architecture.dtype
        callbacks = [_compiled_callbacks(member) for member in members]
        self._inputs = Inputs(
            examples,
            Rows.of([member.train for member in members], row_weights, dtype),
            Rows.of([member.validation for member in members], row_weights, dtype),
            key=ops.convert_to_tensor(np.array([[member.key] for member in members], np.uint32)),
            epochs=ops.convert_to_tensor(np.array([[spec.epochs] for spec in specs], np.int32)),
            optimizer=stack([spec.optimizer for spec in specs], dtype),
            callbacks=tuple(stack(parts, dtype) for parts in zip(*callbacks, strict=True)),
            regularization=stack([spec.regularization for spec in specs], dtype),
        )
        spec, rows = specs[0], self._inputs.train.index.shape[1]
        blueprint = Blueprint(
            architecture,
            loss,
            spec.optimizer.blank(),
            tuple(callback.blank() for callback in callbacks[0]),
            spec.regularization.blank(),
            batch_size=rows if spec.batch_size == "full" else min(spec.batch_size, rows),
            picture=picture if spec.regularization.augment else None,
            classifies=spec.task == "classification",
            team=spec.members,
        )
        loop = Loop(blueprint, self._inputs)
        self.state = loop.start(ops.convert_to_tensor(np.array([each.weights for each in members], dtype)))
        self.steps_per_epoch, self._fields = loop.steps_per_epoch, loop.fields
        self._keeps_best = any(callback.type == "early_stopping" for callback in spec.callbacks)
        shapes = str(keras.tree.map_structure(lambda each: each.shape, self._inputs))
        self._program = (
            partial(_advance, StreamingLoop, blueprint)
            if examples.are_on_host
            else _program(blueprint, shapes)
        )
        self._steps, self._seconds_into_epoch = 0, 0.0

    @property
    def epoch(self) -> int:
        return int(self.state.epoch)

    @property
    def finished(self) -> bool:
        return not ops.convert_to_numpy(self.state.running).any()

    def advance(self, stopwatch: Stopwatch, most_steps: int = 2**30) -> Stretch:
        """Train for a moment. The first call takes no step, so that compiling is timed apart."""
        epoch, step, steps = self.epoch, int(self.state.step), min(self._steps, most_steps)
        started = time.perf_counter()
        with advice_on_memory():
            self.state, history = self._program(
                self._inputs, self.state, ops.convert_to_tensor(steps, "int32")
            )
        epochs, seconds = self.epoch - epoch, time.perf_counter() - started
        if taken := epochs * self.steps_per_epoch + int(self.state.step) - step:
            stopwatch.training += seconds
            self._steps = max(1, min(int(taken * SECONDS_PER_CALL / seconds), 50 * taken))
        else:
            stopwatch.compiling += seconds
            self._steps = max(1, self._steps)

        pace = seconds / max(taken, 1)
        durations = [pace * self.steps_per_epoch] * epochs
        if epochs:
            durations[0] += self._seconds_into_epoch - pace * step
            self._seconds_into_epoch = pace * int(self.state.step)
        elif taken:
            self._seconds_into_epoch += seconds
        took_part = epoch + np.arange(epochs)[:, None] < ops.convert_to_numpy(self.state.last.epoch)[:, 0]
        columns = np.split(
            ops.convert_to_numpy(history)[:epochs], np.cumsum([*self._fields.values()])[:-1], 2
        )
        return Stretch(epoch + 1, dict(zip(self._fields, columns, strict=True)), took_part, durations)

    def outcome(self) -> Outcome:
        """The best epoch's weights under early stopping or when cut short, and otherwise the last's."""
        state = keras.tree.map_structure(ops.convert_to_numpy, self.state)
        use_best = (state.best.epoch > 0) & (self._keeps_best | state.running)
        latest = np.where(state.running & (state.last.epoch == 0), state.weights, state.last.weights)
        return Outcome(
            np.where(use_best, state.best.weights, latest),
            np.where(use_best, state.best.epoch, state.last.epoch)[:, 0],
            [REASONS[reason] for reason in state.reason[:, 0]],
        )

    def steps_until(self, epoch: int) -> int:
        return min((epoch - self.epoch) * self.steps_per_epoch - int(self.state.step), 2**30)

    def save(self, members: Sequence[int] | None = None) -> dict[str, Array]:
        """The state by path, or the part of it that belongs to these networks."""
        state = keras.tree.map_structure(ops.convert_to_numpy, self.state)
        if members is not None:
            state = keras.tree.map_structure(lambda leaf: leaf[members] if leaf.ndim else leaf, state)
            state = state._replace(epoch=state.epoch if state.running.any() else state.last.epoch.max())
        return dict(_by_path(state))

    def restore(self, saved: dict[str, Array]) -> None:
        leaves = []
        for path, leaf in _by_path(self.state):
            if saved[path].shape != tuple(leaf.shape):
                raise StaleCheckpoint(f"its `{path}` has another shape")
            leaves.append(ops.convert_to_tensor(saved[path]))
        self.state = keras.tree.pack_sequence_as(self.state, leaves)


@contextmanager
def advice_on_memory() -> Iterator[None]:
    try:
        yield
    except (backend.OutOfMemory, MemoryError) as shortage:
        raise TrainingError(
            "out_of_memory",
            "The device ran out of memory. Use a smaller `batch_size` or network, fewer folds, "
            "or another `device`.",
        ) from shortage


def _by_path(state: State) -> list[tuple[str, Tensor]]:
    return [
        (".".join(map(str, ("state", *path))), leaf) for path, leaf in keras.tree.flatten_with_path(state)
    ]


def _compiled_callbacks(member: Member) -> list[Any]:
    """A time limit is the host's to keep. The best epoch is always tracked, for a run that is cut short."""
    callbacks = [callback for callback in member.spec.callbacks if callback.type != "time_limit"]
    if len(member.validation) and not any(callback.type == "early_stopping" for callback in callbacks):
        callbacks.append(EarlyStopping.model_construct(patience=np.inf))
    return callbacks


@lru_cache(maxsize=16)
def _program(blueprint: Blueprint, shapes: str) -> Callable[[Inputs, State, Tensor], tuple[State, Tensor]]:
    """`shapes` is in the key so that each entry holds one compiled program, and the cache is bounded."""
    return backend.jit(lambda inputs, state, steps: _advance(Loop, blueprint, inputs, state, steps))


def _advance(
    loop: type[Loop], blueprint: Blueprint, inputs: Inputs, state: State, steps: Tensor
) -> tuple[State, Tensor]:
    room = max(32, HISTORY_ENTRIES_PER_CALL // state.weights.shape[0])
    return loop(blueprint, inputs).advance(state, steps, room)
