"""The ways to run the training loop, and the choice between them. Mainly it is compiled, or interpreted.

XLA compiles a program for one set of shapes, in about two seconds. The default job trains for about as long,
and its steps are mostly matrix products, which compiling does not speed up. So such a job is interpreted
instead: TensorFlow runs one graph without XLA. That graph is traced with its sizes left open, so it serves
tables of any size.

The two round differently. So the choice between them follows from the job and the kind of device, never from
which programs a worker has at hand.

There are two variants. Many compiled networks run as two halves, on two threads (`halves.py`). A table that
does not fit on the device is fed to it in pieces (`streaming.py`).

Two rules follow for whoever changes the loop:

- In an interpreted program sizes are tensors, so a formula must not count on `shape`. An optimizer that keeps
  to this says so in `suits_interpreting`.
- Workers keep traced graphs on disk, and find one by the blueprint's `repr`, the arguments' shapes and a
  digest of the library's code. So everything that shapes the loop must show in that `repr`.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import keras
import numpy as np

from .. import backend
from ..core.tensors import Tensor, Tree, halves_of
from ..methods.state import State
from .halves import InHalves
from .loop import Blueprint, Inputs, Loop, Program
from .streaming import StreamingLoop

Shape = tuple[int | None, ...]

HISTORY_ENTRIES_PER_CALL = 2048
"""A call returns once it has filled about this many entries, with one for each network and epoch."""
LARGEST_INTERPRETED_BATCH = 2048
"""An interpreted batch is computed in one piece, so a larger one is compiled, and computed in chunks."""
FEWEST_MODELS_FOR_HALVES = 8
"""A *model* is a group of networks that stop together, such as the folds of one trial. It is never split."""

# An interpreted step is slower by a fixed overhead, and by the passes over memory that XLA would have fused.
# Both are counted in passes over one value, and so is the time that compiling takes.
PASSES_FOR_A_STEP = 1e6
PASSES_FOR_A_WEIGHT = 16
PASSES_FOR_AN_ACTIVATION = 4
PASSES_FOR_COMPILING = 1e10


class Sizes(NamedTuple):
    """The sizes that an interpreted program takes as tensors. A compiled one has them in its blueprint."""

    features: Tensor = 0
    outputs: Tensor = 0
    batch: Tensor = 0

    def fill(self, blueprint: Blueprint) -> Blueprint:
        """Give the blueprint with these sizes in place of its own."""
        architecture = replace(blueprint.architecture, features=self.features, outputs=self.outputs)
        return replace(blueprint, architecture=architecture, batch_size=self.batch)


def program_for(blueprint: Blueprint, inputs: Inputs, steps: int) -> Program:
    """Choose how to run the loop for a run of at most this many steps, and give that program."""
    if inputs.examples.are_on_host:
        return partial(_advance, StreamingLoop, blueprint)
    if _suits_interpreting(blueprint, inputs) and not _repays_compiling(blueprint, inputs, steps):
        architecture = blueprint.architecture
        sizes = np.array([architecture.features, architecture.outputs, blueprint.batch_size], np.int32)
        # With its sizes set to 0, the blueprint is the same for all tables, and so is the cached graph.
        return partial(interpreted_program(Sizes().fill(blueprint), inputs.key.shape[0]), Sizes(*sizes))
    if _suits_halves(blueprint, inputs):
        halves = [inputs.of(networks) for networks in halves_of(inputs.key.shape[0])]
        return InHalves(_compiled_for(blueprint, halves[0]), halves)
    return _compiled_for(blueprint, inputs)


def _compiled_for(blueprint: Blueprint, inputs: Inputs) -> Program:
    return compiled_program(blueprint, str(keras.tree.map_structure(lambda each: each.shape, inputs)))


def _suits_halves(blueprint: Blueprint, inputs: Inputs) -> bool:
    """Tell whether there are enough models for two threads, in two halves of the same size."""
    models = inputs.key.shape[0] // blueprint.networks_per_model
    return (
        backend.has_spare_core()
        and blueprint.batch_size is not None
        and models >= FEWEST_MODELS_FOR_HALVES
        and models % 2 == 0
    )


def _suits_interpreting(blueprint: Blueprint, inputs: Inputs) -> bool:
    """Tell whether the run can be interpreted. Others need their sizes known, or are slow without XLA."""
    return (
        backend.can_interpret()
        and blueprint.hyperparameters.optimizer.suits_interpreting
        and (blueprint.batch_size or np.inf) <= LARGEST_INTERPRETED_BATCH
        and blueprint.architecture.dtype == "float32"
        and not blueprint.architecture.embedded
        and not blueprint.image
        and not inputs.examples.unpacking
        and not any(path.startswith("/penalty") for path in inputs.floats)
    )


def _repays_compiling(blueprint: Blueprint, inputs: Inputs, steps: int) -> bool:
    """Tell whether interpreting all the steps would add more time than compiling takes."""
    assert blueprint.batch_size
    architecture = blueprint.architecture
    for_weights = PASSES_FOR_A_WEIGHT * architecture.size
    for_activations = PASSES_FOR_AN_ACTIVATION * architecture.activations * blueprint.batch_size
    networks = inputs.key.shape[0]
    return steps * (PASSES_FOR_A_STEP + networks * (for_weights + for_activations)) > PASSES_FOR_COMPILING


@lru_cache(maxsize=16)
def compiled_program(blueprint: Blueprint, shapes: str) -> Program:
    """Compile the loop. `shapes` only joins the cache's key, so that each entry holds one program."""
    return backend.jit(
        lambda inputs, state, steps: _advance(Loop, blueprint, inputs, state, steps), repr(blueprint)
    )


@lru_cache(maxsize=16)
def interpreted_program(blueprint: Blueprint, networks: int) -> Callable[..., tuple[State, Tensor]]:
    """Trace the loop with its sizes left open. The program takes a `Sizes` before the usual arguments."""

    def advance(sizes: Sizes, inputs: Inputs, state: State, steps: Tensor) -> tuple[State, Tensor]:
        return _advance(Loop, sizes.fill(blueprint), inputs, state, steps)

    def shapes(sizes: Sizes, inputs: Inputs, state: State, steps: Tensor) -> list[Shape]:
        """Give the shape to trace each argument with, where None leaves a length open.

        The first axis stays known wherever it counts networks. The widths of both kinds of features, of the
        bounds and of the masks are left open even if they are 0.
        """
        examples, *others, bounds, _ = inputs
        return [
            *_opened(sizes, first_axis=0),
            (None, None),  # The features that all folds share.
            *_opened(examples.targets, first_axis=0),
            (None, None),  # Each fold's own features.
            *_opened(examples.count, first_axis=0),
            *_opened(others, first_axis=1),
            *[(1, None)] * len(bounds),
            (networks, None),
            *_opened((state, steps), first_axis=1),
        ]

    return backend.interpret(advance, shapes, repr(blueprint))


def _opened(tree: Tree, first_axis: int) -> Iterator[Shape]:
    """Give each leaf's shape, with None for the lengths from `first_axis` on.

    A length of 0 or 1 stays known, since it tells that something is missing or shared.
    """
    for leaf in keras.tree.flatten(tree):
        yield tuple(size if axis < first_axis or size <= 1 else None for axis, size in enumerate(leaf.shape))


def _advance(
    loop: type[Loop], blueprint: Blueprint, inputs: Inputs, state: State, steps: Tensor
) -> tuple[State, Tensor]:
    # This is how many epochs the call's history has room for.
    room = max(32, HISTORY_ENTRIES_PER_CALL // state.weights.shape[0])
    return loop(blueprint, inputs).advance(state, steps, room)
