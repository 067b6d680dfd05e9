"""Which networks a job with a `time_budget` tries next.

The first candidate is the job's own spec. A few bold changes follow, each made to the best so far. From then
on the search evolves: a candidate is a small random change to one that is in the model.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from pydantic import ConfigDict

from bolddriver_answers.paths import get, put

from ..core.settings import Report
from ..spec import Spec
from .trials import Params

Hidden = tuple[int, ...]

CODES = "network.bins"
"""Its factor is how strongly bins and frequent values reach the network."""
PATIENCE = "callbacks.early_stopping.patience"
MOST_DROPOUT = 0.5
EARLY_PEAK = 0.55
"""Of the epochs that the rate's schedule spans."""


class Scale(NamedTuple):
    step: float
    """The deviation of a change in its logarithm."""
    least: float
    most: float


SCALES = {
    "optimizer.learning_rate": Scale(0.5, 0.1, 3),
    "optimizer.kernel_rate": Scale(0.4, 0.3, 3),
    "optimizer.weight_decay": Scale(0.9, 0.02, 6),
    "regularization.dropout": Scale(0.7, 0.1, 12),
    "epochs": Scale(0.5, 0.2, 16),
    CODES: Scale(0.6, 0.15, 4),
}


class Change(NamedTuple):
    factors: dict[str, float]
    fields: dict[str, Any]


class Shape(Report):
    """What candidates must share to be networks of one run."""

    model_config = ConfigDict(frozen=True)

    hidden: Hidden
    loss: str
    is_coded: bool = True
    """Whether it takes bins and frequent values. Without them it is smoother, and much cheaper."""
    is_screened: bool = False


class Candidate(Report):
    shape: Shape
    seed: int
    factors: dict[str, float] = {}  # noqa: RUF012
    """By their paths, what the job's own numbers are multiplied by."""

    def factor(self, path: str) -> float:
        return self.factors.get(path, 1.0)

    @property
    def code_strength(self) -> float:
        return self.factor(CODES) if self.shape.is_coded else 0.0

    def times(self, factors: dict[str, float]) -> "Candidate":
        scaled = {
            path: float(np.clip(self.factor(path) * factor, SCALES[path].least, SCALES[path].most))
            for path, factor in factors.items()
        }
        return self.model_copy(update={"factors": self.factors | scaled})


@dataclass(frozen=True)
class Space:
    spec: Spec
    sizes: list[Hidden]
    """The hidden layers to choose from, the job's own first and the largest last."""
    has_codes: bool
    has_useless_columns: bool

    def own(self, *, is_screened: bool) -> Candidate:
        shape = Shape(hidden=self.spec.network.hidden, loss=self.spec.loss, is_screened=is_screened)
        return Candidate(shape=shape, seed=self.spec.seed)

    def remedy(self, parent: Candidate, best_epoch: int) -> Change:
        """Networks that were at their best early had begun to overfit. The others had more to learn."""
        if best_epoch < EARLY_PEAK * self.spec.epochs * parent.factor("epochs"):
            return Change({"regularization.dropout": 2.5, "optimizer.weight_decay": 1.6, "epochs": 1.3}, {})
        return Change({"epochs": 2.2, "optimizer.weight_decay": 0.4}, {})

    @cached_property
    def openings(self) -> list[Change]:
        """In the order of what they tend to gain for their time."""
        smooth = Change({"regularization.dropout": 0.6}, {"is_coded": False})
        wider = Change({}, {"hidden": self.sizes[1 % len(self.sizes)]})
        with_codes = {"is_coded": True} if self._varies(CODES) else {}
        sharper = Change({"optimizer.learning_rate": 0.6, CODES: 3}, with_codes)
        return [
            change
            for change in (smooth, sharper, wider)
            if all(self._choices.get(field) for field in change.fields)
        ]

    def changed(self, parent: Candidate, change: Change, random: np.random.Generator) -> Candidate:
        factors = {path: factor for path, factor in change.factors.items() if self._varies(path)}
        shape = parent.shape.model_copy(update=change.fields)
        return parent.times(factors).model_copy(update={"shape": shape, "seed": int(random.integers(2**32))})

    def nudge(self, random: np.random.Generator, *, keep_epochs: bool = False) -> Change:
        """Moves about half of the numbers."""
        factors = {
            path: math.exp(random.normal(0, scale.step))
            for path, scale in SCALES.items()
            if random.random() < 0.5 and not (keep_epochs and path == "epochs")
        }
        return Change(factors, {})

    def leap(self, parent: Candidate, random: np.random.Generator) -> Change:
        """A nudge, and another choice for one part of the shape."""
        others = [
            {field: choice}
            for field, choices in self._choices.items()
            for choice in choices
            if choice != getattr(parent.shape, field)
        ]
        return self.nudge(random)._replace(fields=others[random.integers(len(others))] if others else {})

    def spec_of(self, candidate: Candidate) -> Spec:
        fields = self.spec.model_dump(mode="json") | {"seed": candidate.seed}
        for path, value in self._fields_of(candidate).items():
            put(fields, path, value, defaults={})
        return Spec.model_validate(fields)

    def params_of(self, candidate: Candidate) -> Params:
        """For people to read."""
        codes = {"code_strength": _rounded(candidate.code_strength)} if self._varies(CODES) else {}
        return self._fields_of(candidate) | codes

    def _fields_of(self, candidate: Candidate) -> Params:
        shape = candidate.shape
        own = self.spec.model_dump(
            mode="json", include={"optimizer", "regularization", "callbacks", "epochs"}
        )
        fields: Params = {
            "network.hidden": list(shape.hidden),
            "network.screening": "always" if shape.is_screened else "never",
            "loss": shape.loss,
        }
        for path in filter(self._varies, (*SCALES, PATIENCE)):
            if path in ("epochs", PATIENCE):
                fields[path] = math.ceil(get(own, path) * candidate.factor("epochs"))
            elif path == "regularization.dropout":
                dropout = get(own, path)
                fields[path] = min(_rounded(dropout * candidate.factor(path)), max(dropout, MOST_DROPOUT))
            elif path != CODES:
                fields[path] = _rounded(get(own, path) * candidate.factor(path))
        return {path: value for path, value in fields.items() if self._varies(path)}

    @cached_property
    def _choices(self) -> dict[str, list[Any]]:
        """For each field of a shape that may vary."""
        choices: dict[str, list[Any]] = {}
        if len(self.sizes) > 1:
            choices["hidden"] = self.sizes
        if self._varies("loss"):
            choices["loss"] = ["squared_error", "absolute_error"]
        if self._varies(CODES):
            choices["is_coded"] = [True, False]
        if self.has_useless_columns:
            choices["is_screened"] = [False, True]
        return choices

    def _varies(self, path: str) -> bool:
        return path in (self.spec.vary or ()) and (path != CODES or self.has_codes)


def larger_sizes(spec: Spec) -> list[Hidden]:
    """Twice as wide, and then a layer deeper. Only with ReLU can a deeper network hold a shallower one."""
    if "network.hidden" not in (spec.vary or ()):
        return []
    wider = tuple(2 * units for units in spec.network.hidden)
    return [wider, (*wider, wider[-1])] if spec.network.activation == "relu" else [wider]


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
