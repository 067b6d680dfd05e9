"""Resilient propagation, RProp (Riedmiller and Braun 1993).

A gradient's size says little about how far to go, above all behind saturated units. So RProp uses only its
sign, and keeps a step size for each weight. That grows while the sign stays the same. A flip shows that the
weight has jumped over a minimum, so the step size shrinks.

The variants, named as by Igel and Hüsken (2000), differ in what else happens on a flip:

    rprop-    nothing
    irprop-   the weight rests for one step
    rprop+    the weight's last step is undone
    irprop+   it is undone only if the objective rose; otherwise the weight rests
"""

from typing import Any, Literal, NamedTuple, Self

from pydantic import model_validator

from ...core.settings import Growth, NonNegative, Positive, Shrinkage
from ...core.shapes import PerNetwork, Weights
from ...core.tensors import full_column, ops
from ..state import Point
from .base import OptimizerSettings, Rule, StepInfo

Variant = Literal["irprop-", "rprop-", "irprop+", "rprop+"]
STEP_FIELDS = ("min_step", "initial_step", "max_step")


class Steps(NamedTuple):
    """Each weight's step size, previous sign and previous change, and the previous objective."""

    sizes: Weights
    signs: Weights
    change: Weights
    value: PerNetwork


class RProp(OptimizerSettings, Rule[Steps]):
    """One step size for each weight, adapted from the gradient's sign alone."""

    full_batch = True
    type: Literal["rprop"] = "rprop"
    variant: Variant = "irprop-"
    initial_step: Positive = 0.01
    increase: Growth = 1.2
    decrease: Shrinkage = 0.5
    min_step: NonNegative = 1e-6
    max_step: Positive = 50.0

    @model_validator(mode="before")
    @classmethod
    def _defaults_give_way(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Moves the step sizes that were left out, so that they are in order with those that were given."""
        given = [fields[name] for name in STEP_FIELDS if name in fields]
        low, initial, high = (cls.model_fields[name].default for name in STEP_FIELDS)
        low = fields.get("min_step", min([low, *given]))
        high = fields.get("max_step", max([high, *given]))
        return {"min_step": low, "initial_step": min(max(initial, low), high), "max_step": high} | fields

    @model_validator(mode="after")
    def _steps_are_in_order(self) -> Self:
        if not self.min_step <= self.initial_step <= self.max_step:
            raise ValueError("The steps must be in order: `min_step` ≤ `initial_step` ≤ `max_step`.")
        return self

    def init(self, weights: Weights) -> Steps:
        zeros = ops.zeros_like(weights)
        return Steps(zeros + self.initial_step, zeros, zeros, full_column(weights))

    def update(
        self, point: Point, rate: PerNetwork, memory: Steps, step_info: StepInfo
    ) -> tuple[Weights, Steps]:
        """The step is −size · sign(g), where each size first adapts to whether g kept its sign."""
        signs = ops.sign(point.gradient)
        kept = signs * memory.signs > 0
        flipped = signs * memory.signs < 0
        sizes = ops.where(kept, ops.minimum(memory.sizes * self.increase, self.max_step), memory.sizes)
        sizes = ops.where(flipped, ops.maximum(sizes * self.decrease, self.min_step), sizes)
        if self.variant != "rprop-":
            signs = ops.where(flipped, ops.zeros_like(signs), signs)
        change = -sizes * signs
        if self.variant == "rprop+":
            change = ops.where(flipped, -memory.change, change)
        elif self.variant == "irprop+":
            change = ops.where(ops.logical_and(flipped, point.value > memory.value), -memory.change, change)
        return change, Steps(sizes, signs, change, point.value)
