"""The training loop, as pure functions of the state that XLA compiles whole."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, get_args

from keras import ops

from .. import backend
from ..backend import Tensor, Tree
from ..callbacks import callback_for
from ..networks.architecture import Architecture
from ..networks.network import network_of
from ..optimizers import Clock, method_for
from ..spec.base import Part
from ..spec.callbacks import Monitor
from .augment import Picture
from .batches import Batch, Examples, Rows
from .losses import Loss
from .noise import Noise
from .objective import Objective
from .randomness import derive
from .settings import fill
from .state import RUNNING, Kept, State, choose, for_each_network

SHUFFLED_AT_ONCE = 2**15
ORDER, STEPS, NOISE, METHOD = range(4)
"""Separate streams of random numbers."""


@dataclass(frozen=True)
class Blueprint:
    """All that a compiled program depends on, besides the shapes of its `Inputs`."""

    architecture: Architecture
    loss: Loss
    optimizer: Part
    callbacks: tuple[Part, ...]
    regularization: Part
    batch_size: int
    picture: Picture | None
    classifies: bool
    team: int
    """This many networks in a row make one model, and are judged by their mean scores."""


class Inputs(NamedTuple):
    """What stays the same through a run."""

    examples: Examples
    train: Rows
    validation: Rows
    key: Tensor
    epochs: Tensor
    optimizer: Tree
    callbacks: tuple[Tree, ...]
    regularization: Tree


class Loop:
    def __init__(self, blueprint: Blueprint, inputs: Inputs) -> None:
        self.blueprint, self.inputs = blueprint, inputs
        self.network = network_of(blueprint.architecture)
        self.method = method_for(fill(blueprint.optimizer, inputs.optimizer))
        self.objective = Objective(
            self.network,
            blueprint.loss,
            Batch.whole(inputs.examples, inputs.train),
            fill(blueprint.regularization, inputs.regularization),
        )
        self.rate = inputs.optimizer.get("learning_rate", ops.zeros_like(inputs.epochs, self.dtype))
        self.callbacks = [
            callback_for(fill(part, numbers), self.objective, self.method, self.rate, inputs.epochs)
            for part, numbers in zip(blueprint.callbacks, inputs.callbacks, strict=True)
        ]
        self.rows = inputs.train.index.shape[1]
        self.steps_per_epoch = -(-self.rows // blueprint.batch_size)

    @property
    def dtype(self) -> str:
        return self.blueprint.architecture.dtype

    def start(self, weights: Tensor) -> State:
        zero, kept = ops.zeros((), "int32"), Kept(weights, for_each_network(weights, 0, "int32"))
        state = State(
            weights=weights,
            memory=self.method.start(self.objective, weights),
            rate=self.rate,
            callbacks=(),
            epoch=zero,
            step=zero,
            loss_sum=for_each_network(weights),
            gradient_sum=ops.zeros_like(weights),
            reason=for_each_network(weights, RUNNING, "int32"),
            running=self.inputs.epochs > 0,
            last=kept,
            best=kept,
        )
        for callback in self.callbacks:
            state, memory = callback.start(state)
            state = state._replace(callbacks=(*state.callbacks, memory))
        return state.stop(ops.equal(self.inputs.epochs, 0), "max_epochs")

    def advance(self, state: State, steps: Tensor, room: int) -> tuple[State, Tensor]:
        """Take up to `steps` steps, and finish up to `room` epochs. Where a run is cut makes no difference.

        The history is [room, K, values], with the values laid out as in `fields`.
        """
        first_epoch = state.epoch

        def goes_on(carry: tuple[State, Tensor, Tensor]) -> Tensor:
            state, _, steps = carry
            may = ops.logical_and(steps > 0, state.epoch - first_epoch < room)
            return ops.logical_and(may, ops.any(state.running))

        def record(carry: tuple[State, Tensor]) -> tuple[State, Tensor]:
            state, entry = self._end_epoch(carry[0])
            line = ops.concatenate([entry[name] for name in self.fields], axis=1)
            return state, ops.slice_update(
                carry[1], ops.stack([carry[0].epoch - first_epoch, 0, 0]), line[None]
            )

        def go_on(carry: tuple[State, Tensor, Tensor]) -> tuple[State, Tensor, Tensor]:
            state, history, steps = carry
            key = derive(self.inputs.key, state.epoch)
            if self.steps_per_epoch == 1:
                return *record((self._step(state, key, self.objective.batch), history)), steps - 1
            after = self._mini_batches(state, key, steps)
            ends_epoch = ops.equal(after.step, self.steps_per_epoch)
            return *backend.cond(ends_epoch, record, (after, history)), steps - (after.step - state.step)

        history = ops.zeros((room, state.weights.shape[0], sum(self.fields.values())), self.dtype)
        return backend.while_loop(goes_on, go_on, (state, history, steps))[:2]

    def _mini_batches(self, state: State, key: Tensor, steps: Tensor) -> State:
        """Shuffle the epoch's next rows, and step through them."""
        size = self.blueprint.batch_size
        batches = min(self.steps_per_epoch, -(-SHUFFLED_AT_ONCE // size))
        window = self.inputs.train.shuffled(derive(key, ORDER), state.step * size, batches * size)
        end = ops.minimum(state.step + ops.minimum(steps, batches), self.steps_per_epoch)
        return self.step_through(state, key, window, end)

    def step_through(self, state: State, key: Tensor, window: Rows, end: Tensor) -> State:
        size = self.blueprint.batch_size

        def step(now: State) -> State:
            start, count = (now.step - state.step) * size, ops.minimum(size, self.rows - now.step * size)
            return self._step(now, key, Batch(self.inputs.examples, window, size, start, count))

        return backend.while_loop(lambda now: now.step < end, step, state)

    def _step(self, state: State, key: Tensor, batch: Batch) -> State:
        key = derive(derive(key, STEPS), state.step)
        regularization = self.objective.regularization
        noise = Noise(regularization, self.blueprint.architecture, self.blueprint.picture, derive(key, NOISE))
        objective = replace(self.objective, batch=batch, noise=noise)
        state, point = self.method.step(objective, state, Clock(state.epoch, derive(key, METHOD)))
        share = ops.cast(batch.count, self.dtype) / self.rows
        return state._replace(
            step=state.step + 1,
            loss_sum=state.loss_sum + share * point.loss,
            gradient_sum=state.gradient_sum + share * point.gradient,
        )

    def _end_epoch(self, before: State) -> tuple[State, dict[str, Tensor]]:
        entry = {
            "train_loss": before.loss_sum,
            "learning_rate": before.rate,
            "gradient_norms": self.network.layer_norms(before.gradient_sum),
        }
        state, memories = before._replace(epoch=before.epoch + 1), list(before.callbacks)
        for place, callback in enumerate(self.callbacks):
            state, memories[place], report = callback.revise(state, memories[place])
            entry |= report
        result = self.method.result(state)
        state = state.stop(~ops.isfinite(ops.sum(result * 0, axis=1, keepdims=True)), "diverged")
        if self.inputs.validation.index.shape[1]:
            judge = replace(self.objective, batch=Batch.whole(self.inputs.examples, self.inputs.validation))
            entry["validation_loss"], entry["validation_accuracy"] = judge.loss_and_accuracy(result)
        scores = {name: self._team_mean(value) for name, value in entry.items() if name in get_args(Monitor)}
        for place, callback in enumerate(self.callbacks):
            state, memories[place] = callback.review(state, memories[place], scores)
        state = state.stop(state.epoch >= self.inputs.epochs, "max_epochs")

        return state._replace(
            callbacks=tuple(memories),
            step=ops.zeros_like(state.step),
            loss_sum=ops.zeros_like(state.loss_sum),
            gradient_sum=ops.zeros_like(state.gradient_sum),
            last=choose(before.running, Kept(result, before.last.epoch + 1), before.last),
            best=choose(before.running, state.best, before.best),
            running=ops.equal(state.reason, RUNNING),
        ), entry

    def _team_mean(self, values: Tensor) -> Tensor:
        if self.blueprint.team == 1:
            return values
        teams = ops.reshape(values, (-1, self.blueprint.team))
        return ops.reshape(ops.broadcast_to(ops.mean(teams, axis=1, keepdims=True), teams.shape), (-1, 1))

    @cached_property
    def fields(self) -> dict[str, int]:
        """What the history holds, and how many values of each."""
        fields = ["train_loss", *(name for callback in self.callbacks for name in callback.reports)]
        if "learning_rate" in self.inputs.optimizer:
            fields.append("learning_rate")
        if self.inputs.validation.index.shape[1]:
            fields += ["validation_loss", *(["validation_accuracy"] if self.blueprint.classifies else [])]
        return dict.fromkeys(fields, 1) | {"gradient_norms": self.network.layers}
