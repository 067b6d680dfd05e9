"""Bounds on a network's weights that make its prediction monotone in some inputs.

Call it a *rise* when the constrained inputs move the way that should raise the prediction, and all other
inputs stay. Every feature and every unit is given a *direction*, which says what it does in a rise:

    UP      It never falls.
    DOWN    It never rises.
    FREE    It stays as it is, since no constrained input reaches it.

A unit keeps to its direction if its activation never falls, and its weights have these signs:

                 to UP    to DOWN   to FREE
    from UP       ≥ 0       ≤ 0        0
    from DOWN     ≤ 0       ≥ 0        0
    from FREE     any       any       any

The output is UP. So by induction over the layers it never falls in a rise, whatever the inputs' values are.

Both directions are needed. With ReLU, UP units alone could only make curves that get steeper, and a DOWN unit
with a negative weight makes one that levels off. Free inputs reach every unit with any sign. So they can
switch units on and off, and thereby change how steep a constrained effect is.

The result is an ordinary dense network, and nothing that runs, stores or exports it needs to know of this. A
mean of such networks is monotone too, and so is whatever never falls in it: an output's activation, a
temperature, and the way back to the target's units.
"""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..encoding import numbers
from ..encoding.encoding import Encoding
from ..methods.optimizers.projection import Bounds
from ..spec.job import Direction
from .architecture import Architecture

UP, DOWN, FREE = 1.0, -1.0, 0.0

UNIT_DIRECTIONS = (UP, DOWN, FREE)
"""A hidden layer's units take these in turn. A unit's direction thus does not depend on the size of its
layer, so a network that `padding.py` has widened or deepened is within the bounds of the larger one. A model
that is continued by `init_from` relies on the same order."""
LEAST_SCALE = 1e-3
"""A constrained feature's learned scale stays this far above 0, so that rounding cannot turn its sign."""

Directions = Annotated[NDArray[np.float64], "signals"]
"""The direction of each feature, or of each unit in a layer."""


def feature_directions(encoding: Encoding, monotone: Mapping[str, Direction]) -> Directions:
    """Tell what each feature does in a rise.

    A number's scaled value and its bins follow the number. The flags for a gap and for words are FREE, since
    they are 0 for every number. A constrained column has no other features: its code in `encoding/columns/`
    leaves out frequent values, seasons and holidays.
    """
    signs = {column: UP if direction == "increasing" else DOWN for column, direction in monotone.items()}
    of_numbers = np.array([signs.get(code.column, FREE) for code in encoding.inputs for _ in code.numbers])
    scaled, flagged, binned, _, _ = numbers.sources(encoding.number_codes)
    ordered = np.concatenate([of_numbers[scaled], np.full(len(flagged), FREE), of_numbers[binned]])
    # The target statistics come before the numbers. They are learned from categories and text alone.
    directions = np.full(len(encoding.owners), FREE)
    directions[encoding.statistic_count :][: len(ordered)] = ordered
    return directions


def monotone_bounds(architecture: Architecture, features: Directions, *, of_classes: bool) -> Bounds:
    """Give the bounds on the flat weights, for features with these directions.

    A flat weight has the sign of the weight that the layer uses, as long as its input's scale is positive.
    """
    lower = {name: np.full(shape, -np.inf) for name, shape in architecture.shapes.items()}
    upper = {name: np.full(shape, np.inf) for name, shape in architecture.shapes.items()}
    # A learned vector takes several inputs of the first layer. They come last, and are FREE.
    sources = np.pad(features, (0, architecture.fan_in - len(features)), constant_values=FREE)
    if architecture.rescaled:
        lower["scale_0"][sources != FREE] = (LEAST_SCALE - 1) / architecture.gains["scale_0"]

    # The second class's probability rises with its own logit, and falls with the first class's.
    has_two_logits = of_classes and architecture.outputs == 2
    outputs = np.array([DOWN, UP]) if has_two_logits else np.full(architecture.outputs, UP)
    hidden = [np.resize(UNIT_DIRECTIONS, units) for units in architecture.hidden]
    for layer, units in enumerate([*hidden, outputs]):
        is_bounded = (sources != FREE)[:, None]
        # The product is 0 for a FREE unit, so a weight that leads there gets both bounds.
        signs = np.outer(sources, units)
        lower[f"kernel_{layer}"][is_bounded & (signs >= 0)] = 0
        upper[f"kernel_{layer}"][is_bounded & (signs <= 0)] = 0
        sources = np.concatenate([sources, units]) if architecture.shortcuts else units
    return Bounds(*(np.concatenate([*each.values()], axis=None)[None] for each in (lower, upper)))
