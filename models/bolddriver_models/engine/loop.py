"""The training loop, as pure functions from one `State` to the next, so that it can run as one program.

An epoch of mini-batches goes through the training rows in a random order. That order is computed for one
*window* of rows at a time, which bounds its memory:

    epoch     |------------------------------------------|  validation, callbacks, a line of history
    windows   |-----------------|-----------------|------|
    steps     |--|--|--|--|--|--|--|--|--|--|--|--|--|--||

All random numbers are hashes of a network's key, the epoch and the step. So the loop can return after any
step, and later goes on as if it had not. That is what makes a resumed job equal to an unbroken one.

What the loop needs is split in two. A `Blueprint` is fixed when the program is traced. `Inputs` are tensors,
so they can change without a new program.

Several networks train side by side, along the first axis of each tensor. The program is either compiled by
XLA for fixed sizes, or *interpreted*: run as a plain TensorFlow graph, in which sizes such as the batch's are
tensors. `is_known(size)` tells the two apart.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, NamedTuple, TypeVar, get_args

import keras
from keras import ops

from bolddriver_answers.outcomes import StopReason

from .. import backend
from ..core.shapes import PerNetwork, Scalar, Weights
from ..core.tensors import (
    Tensor,
    Tree,
    choose,
    count_parts,
    full_column,
    halves_of,
    is_known,
    is_used,
    joined,
    part_of,
)
from ..encoding.encoding import Image
from ..methods.callbacks.base import OWN, Context, Monitor
from ..methods.hyperparameters import Hyperparameters
from ..methods.losses.base import Loss
from ..methods.optimizers.base import Rule, StepInfo
from ..methods.optimizers.projection import Bounds, Projected
from ..methods.randomness import derive
from ..methods.state import RUNNING, EpochWeights, State
from ..network.architecture import Architecture
from ..network.network import Network
from .batches import Batch, RowLists, WholeBatch
from .curvature import CurvedObjective
from .examples import Examples
from .noise import NoiseSource

T = TypeVar("T")

SHUFFLED_AT_ONCE = 2**15
"""About the most rows in a window."""
SHUFFLED_AT_ONCE_IF_INTERPRETED = 2**11
"""An interpreted graph has one size of window for all tables, so it is kept small for the small ones."""
STEPS_AT_ONCE_ON_A_GPU = 8
"""The most steps that run between two checks for the end of a window. See `window_and_block`."""
ORDER, STEPS, NOISE, OPTIMIZER = range(4)
"""Each use of random numbers has a stream of its own, which these name."""

History = Annotated[Tensor, "epochs networks values"]


@dataclass(frozen=True)
class Blueprint:
    """All that a compiled program depends on, besides the shapes of its `Inputs`."""

    architecture: Architecture
    loss: Loss
    hyperparameters: Hyperparameters
    """Only their structure counts here. Their floats are in `Inputs.floats`."""
    batch_size: Tensor | None
    """The rows in a step, or None if each step takes all rows."""
    image: Image | None
    """Where the features hold an image that is to be distorted."""
    classifies: bool
    """Whether the history is to have an accuracy."""
    networks_per_model: int
    """This many consecutive networks make one model, and callbacks judge them by their mean score."""


class Inputs(NamedTuple):
    """The tensors that stay the same throughout a run."""

    examples: Examples
    train: RowLists
    validation: RowLists
    key: PerNetwork
    """The seed of each network's random numbers."""
    epochs: PerNetwork
    """The most epochs that each network may train for."""
    floats: dict[str, PerNetwork]
    """Each network's value of each numeric hyperparameter, by its path."""
    bounds: Bounds
    """What the weights must stay between."""
    input_masks: Annotated[Tensor, "networks features"]
    """What each network multiplies its features by: 0 leaves one out, and other factors weaken or strengthen
    it. The second axis is empty if no network does so.
    """

    def of(self, networks: slice) -> "Inputs":
        """Give the inputs of only these networks."""
        return Inputs(self.examples, *part_of(self[1:], networks))


Program = Callable[[Inputs, State, Scalar], tuple[State, History]]
"""A `Loop.advance` that is ready to run. It takes the most steps, and gives the new state and the history."""


def window_and_block(places: int, batch_size: int) -> tuple[int, int]:
    """Give the steps in a window of shuffled rows, and the steps that run between two checks for its end.

    `places` is the length of the padded list of training rows. The rows fill at least about a quarter of it.

    A GPU waits for the host at each turn of a loop, unless the count of turns is fixed. So it takes its steps
    in blocks, and throws away any that pass the window's end. A window is a whole number of blocks, so that
    only an epoch's last window can waste a step.
    """
    steps = count_parts(min(places // 4, SHUFFLED_AT_ONCE), batch_size)
    block = min(steps, STEPS_AT_ONCE_ON_A_GPU) if backend.uses_gpu() else 1
    return steps // block * block, block


class Carry(NamedTuple):
    """What `Loop.advance` hands from one window to the next."""

    state: State
    history: History
    steps_left: Scalar


class Loop:
    """The operations of training, for the networks that a blueprint and its inputs describe."""

    def __init__(self, blueprint: Blueprint, inputs: Inputs) -> None:
        self.blueprint = blueprint
        self.inputs = inputs
        self.dtype = blueprint.architecture.dtype
        self.network = Network(blueprint.architecture)
        self.hyperparameters = blueprint.hyperparameters.with_floats(inputs.floats)
        optimizer = self.hyperparameters.optimizer.for_kernels(self.network.hidden_kernels)
        # Only a rule's steps can be projected. The recipes refuse `monotone` with any other optimizer.
        self.optimizer = Projected(optimizer, inputs.bounds) if isinstance(optimizer, Rule) else optimizer
        self.callbacks = self.hyperparameters.callbacks
        whole = WholeBatch.of(inputs.examples, inputs.train)
        input_masks = None if inputs.input_masks.shape[1] == 0 else inputs.input_masks
        self.objective = CurvedObjective(
            self.network, blueprint.loss, whole, self.hyperparameters.penalty, input_masks=input_masks
        )
        rate = ops.zeros_like(inputs.epochs, self.dtype) + self.hyperparameters.learning_rate
        self.context = Context(self.objective, self.optimizer, rate, inputs.epochs)
        self.rows = inputs.train.length
        self.validates = inputs.validation.index.shape[1] != 0
        self.takes_all_rows = blueprint.batch_size is None
        self.steps_per_epoch = 1 if self.takes_all_rows else count_parts(self.rows, blueprint.batch_size)

    def start(self, weights: Weights) -> State:
        """Make the state before the first step."""
        weights = self.inputs.bounds.clip(weights)
        initial = EpochWeights(weights, full_column(weights, 0, "int32"))
        state = State(
            weights=weights,
            memory=self.optimizer.start(self.objective, weights),
            rate=self.context.initial_rate,
            callbacks=(),
            epoch=ops.zeros((), "int32"),
            step=ops.zeros((), "int32"),
            loss_sum=full_column(weights),
            gradient_sum=ops.zeros_like(weights),
            reason=full_column(weights, RUNNING, "int32"),
            running=self.inputs.epochs > 0,
            last=initial,
            best=initial,
        )
        for callback in self.callbacks:
            state, memory = callback.start(state, self.context)
            state = state._replace(callbacks=(*state.callbacks, memory))
        return state.stop(ops.equal(self.inputs.epochs, 0), StopReason.MAX_EPOCHS)

    def advance(self, state: State, steps: Scalar, room: int) -> tuple[State, History]:
        """Take up to `steps` steps, and finish up to `room` epochs. Where a run is cut makes no difference.

        The history has `room` lines, of which those of the finished epochs are filled. `fields` tells how its
        last axis is laid out.
        """
        first_epoch = state.epoch

        def goes_on(carry: Carry) -> Tensor:
            may = ops.logical_and(carry.steps_left > 0, carry.state.epoch - first_epoch < room)
            return ops.logical_and(may, ops.any(carry.state.running))

        def end_epoch(carry: Carry) -> Carry:
            state, logs = self._end_epoch(carry.state)
            line = ops.concatenate([logs[name] for name in self.fields], axis=1)
            corner = ops.stack([carry.state.epoch - first_epoch, 0, 0])
            return Carry(state, ops.slice_update(carry.history, corner, line[None]), carry.steps_left)

        def go_on(carry: Carry) -> Carry:
            before, history, steps_left = carry
            key = derive(self.inputs.key, before.epoch)
            if self.takes_all_rows:
                after = self._step(before, key, self.objective.batch)
                return end_epoch(Carry(after, history, steps_left - 1))
            after = self._mini_batches(before, key, steps_left)
            carry = Carry(after, history, steps_left - (after.step - before.step))
            return backend.cond(ops.equal(after.step, self.steps_per_epoch), end_epoch, carry)

        history = ops.zeros((room, state.weights.shape[0], sum(self.fields.values())), self.dtype)
        state, history, _ = backend.while_loop(goes_on, go_on, Carry(state, history, steps))
        return state, history

    def _mini_batches(self, state: State, key: PerNetwork, steps: Scalar) -> State:
        """Take up to `steps` steps of this epoch. A compiled loop takes only those of one window."""
        end = state.step + ops.minimum(steps, self.steps_per_epoch - state.step)
        if is_known(self.blueprint.batch_size):
            return self.next_window(state, key, end)

        def to_the_end(half: "Loop", state: State, key: PerNetwork) -> State:
            step = partial(half.next_window, key=key, end=end)
            return backend.while_loop(lambda now: now.step < end, step, state)

        return self._side_by_side(to_the_end, state, key)

    def _side_by_side(self, work: Callable[..., T], *arguments: Tree) -> T:
        """Give `work(self, *arguments)`. An interpreted loop computes it for each half of the networks apart.

        Interpreted work is mostly one chain of operations, each on one core. Two chains keep two cores busy.
        """
        count = self.inputs.key.shape[0]
        size = self.blueprint.batch_size
        if size is None or is_known(size) or count == 1:
            return work(self, *arguments)
        halves = [
            work(Loop(self.blueprint, self.inputs.of(networks)), *part_of(arguments, networks))
            for networks in halves_of(count)
        ]
        return joined(halves)

    def next_window(self, state: State, key: PerNetwork, end: Scalar) -> State:
        """Shuffle the epoch's next window of rows, and step through it, but not beyond step `end`."""
        size: Tensor = self.blueprint.batch_size
        if is_known(size):
            batches, _ = window_and_block(self.inputs.train.index.shape[1], size)
        else:
            batches = count_parts(SHUFFLED_AT_ONCE_IF_INTERPRETED, size)
        window = self.inputs.train.shuffled(derive(key, ORDER), state.step * size, batches * size)
        return self.step_through(state, key, window, ops.minimum(state.step + batches, end))

    def step_through(self, state: State, key: PerNetwork, window: RowLists, end: Scalar) -> State:
        """Take one step on each batch of the window, until the epoch has had `end` steps."""
        size: Tensor = self.blueprint.batch_size

        def step(now: State) -> State:
            start = (now.step - state.step) * size
            count = ops.minimum(size, self.rows - now.step * size)
            return self._step(now, key, Batch(self.inputs.examples, window, size, start, count))

        def step_unless_done(_: Tensor, now: State) -> State:
            return keras.tree.map_structure(partial(ops.where, now.step < end), step(now), now)

        block = window_and_block(self.inputs.train.index.shape[1], size)[1] if is_known(size) else 1
        steps = step if block == 1 else partial(ops.fori_loop, 0, block, step_unless_done)
        return backend.while_loop(lambda now: now.step < end, steps, state)

    def _step(self, state: State, key: PerNetwork, batch: Batch) -> State:
        """Move the weights once, and add the batch's loss and gradient to the epoch's sums."""
        key = derive(derive(key, STEPS), state.step)
        architecture, image = self.blueprint.architecture, self.blueprint.image
        noise = NoiseSource(self.hyperparameters.noise, architecture, image, derive(key, NOISE))
        objective = replace(self.objective, batch=batch, noise=noise)
        state, point = self.optimizer.step(objective, state, StepInfo(state.epoch, derive(key, OPTIMIZER)))
        share = ops.cast(batch.count, self.dtype) / ops.cast(self.rows, self.dtype)
        return state._replace(
            step=state.step + 1,
            loss_sum=state.loss_sum + share * point.loss,
            gradient_sum=state.gradient_sum + share * point.gradient,
        )

    def _end_epoch(self, before: State) -> tuple[State, dict[str, Tensor]]:
        """Validate, run the callbacks, and give the new state with the epoch's measurements.

        Callbacks have two turns. `revise` comes first and may change the weights, as the bold driver does
        when it undoes an epoch. `review` then sees the validation scores of those weights, and may stop a
        network.
        """
        logs = {
            "train_loss": before.loss_sum,
            "learning_rate": before.rate,
            "gradient_norms": self.network.layer_norms(before.gradient_sum),
        }
        state = before._replace(epoch=before.epoch + 1)
        memories = list(before.callbacks)
        for place, callback in enumerate(self.callbacks):
            state, memories[place], reported = callback.revise(state, memories[place], self.context)
            logs |= reported

        result = self.optimizer.result(state.weights, state.memory)
        # Times 0, a finite weight gives 0 and any other gives NaN. So the sum cannot overflow by itself.
        state = state.stop(~ops.isfinite(ops.sum(result * 0, axis=1, keepdims=True)), StopReason.DIVERGED)
        if self.validates:
            logs["validation_loss"], logs["validation_accuracy"] = self._side_by_side(Loop.validate, result)
        own = {name: value for name, value in logs.items() if name in get_args(Monitor)}
        scores = {name: self._model_mean(value) for name, value in own.items()}
        scores |= {OWN + name: value for name, value in own.items()}
        for place, callback in enumerate(self.callbacks):
            state, memories[place] = callback.review(state, memories[place], scores, self.context)
        state = state.stop(state.epoch >= self.inputs.epochs, StopReason.MAX_EPOCHS)

        state = state._replace(
            callbacks=tuple(memories),
            step=ops.zeros_like(state.step),
            loss_sum=ops.zeros_like(state.loss_sum),
            gradient_sum=ops.zeros_like(state.gradient_sum),
            last=choose(before.running, EpochWeights(result, before.last.epoch + 1), before.last),
            best=choose(before.running, state.best, before.best),
            running=ops.equal(state.reason, RUNNING),
        )
        return state, logs

    def validate(self, weights: Weights) -> tuple[PerNetwork, PerNetwork]:
        """Give each network's loss and accuracy on its validation rows."""
        held_out = WholeBatch.of(self.inputs.examples, self.inputs.validation)
        return replace(self.objective, batch=held_out).loss_and_accuracy(weights)

    def _model_mean(self, values: PerNetwork) -> PerNetwork:
        """Replace each network's value by the mean over its model's networks, so that they stop together."""
        if self.blueprint.networks_per_model == 1:
            return values
        models = ops.reshape(values, (-1, self.blueprint.networks_per_model))
        return ops.reshape(ops.broadcast_to(ops.mean(models, axis=1, keepdims=True), models.shape), (-1, 1))

    @cached_property
    def fields(self) -> dict[str, int]:
        """The names of the measurements in a line of the history, in order, with how many values each has."""
        fields = ["train_loss", *(name for callback in self.callbacks for name in callback.reports)]
        if is_used(self.hyperparameters.learning_rate):
            fields.append("learning_rate")
        if self.validates:
            fields.append("validation_loss")
        if self.validates and self.blueprint.classifies:
            fields.append("validation_accuracy")
        return dict.fromkeys(fields, 1) | {"gradient_norms": self.network.layers}
