"""The settings that a job with a `time_budget` may try, and which of them it tries next.

A `Configuration` says how a candidate differs from the job's own spec: by its *shape*, which is what changes
the compiled program, and by *factors* on some numbers. Fields are named by their dotted paths in the spec.

The search is evolutionary, and goes in rounds. Round 0 trains the job's own spec, and whichever of its
lengths did best is what the factors refer to. After that, each new configuration is a *mutation* of a
*parent*, which is a candidate that is already in the model:

- Round 1 follows the parent's learning curve. If it overfitted, it gets more regularisation and a few more
  epochs. Otherwise it gets less weight decay and many more epochs.
- The next rounds each make one large change that often pays. These rounds and round 1 are the *openings*.
- After that most mutations are random.

`search.py` picks the parents. The openings were chosen by what each added to the default's networks, on rows
held out from the training files of 27 tables. The sizes of the other mutations are rules of thumb.
docs/benchmarks.md shows what they gain together.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from pydantic import ConfigDict

from bolddriver_answers.paths import get, put

from ...core.settings import Report
from ...fitting.candidates import Candidate, SharedData
from ...spec import Spec
from ..trials import Params

LayerSizes = tuple[int, ...]
"""How many units each hidden layer has."""

CODES = "network.bins"
"""Beside its value, a number may be encoded by its bin and by which frequent value it is. Those features are
its *codes*. The factor at this path multiplies them, and does not change the count of bins."""
PATIENCE = "callbacks.early_stopping.patience"
"""The patience has no factor of its own. It follows that of `epochs`."""
MOST_DROPOUT = 0.5
"""No factor raises the dropout beyond this."""
EARLY_PEAK = 0.55
"""Networks whose best epoch came before this share of their `epochs` count as having overfitted."""
MUTATION_CHANCES = (0.5, 0.25, 0.25)
"""How often a late mutation changes only numbers, changes the shape too, or follows the learning curve."""


class FactorRange(NamedTuple):
    """How the factor on one number may vary."""

    step: float
    """The standard deviation of a random change in the factor's logarithm."""
    least: float
    most: float
    """The factor is kept between `least` and `most`."""


RANGES = {
    "optimizer.learning_rate": FactorRange(0.5, 0.1, 3),
    "optimizer.kernel_rate": FactorRange(0.4, 0.3, 3),
    "optimizer.weight_decay": FactorRange(0.9, 0.02, 6),
    "regularization.dropout": FactorRange(0.7, 0.1, 12),
    "epochs": FactorRange(0.5, 0.3, 30),
    CODES: FactorRange(0.6, 0.15, 4),
}


class Mutation(NamedTuple):
    """A change to a configuration."""

    factors: dict[str, float]
    """By their paths in the spec, what the parent's factors are multiplied by."""
    shape: dict[str, Any]
    """New values for fields of the parent's shape."""


MORE_REGULARIZED = Mutation({"regularization.dropout": 2.5, "optimizer.weight_decay": 1.6, "epochs": 1.3}, {})
"""This follows the learning curve of a parent that has overfitted."""
LONGER = Mutation({"epochs": 2.2, "optimizer.weight_decay": 0.7}, {})
"""This follows the learning curve of a parent that was still improving late."""


class CandidateShape(Report):
    """What candidates must share in order to train in one round, with one compiled program."""

    model_config = ConfigDict(frozen=True)

    hidden: LayerSizes
    loss: str
    is_coded: bool = True
    """Whether it takes the numbers' codes. Without them it is smoother, and cheaper."""
    is_screened: bool = False
    """Whether it takes only the columns that a statistical test finds related to the target."""


class Configuration(Report):
    """The settings of one candidate. It trains with its `seed`, which also identifies it in the search."""

    shape: CandidateShape
    seed: int
    factors: dict[str, float] = {}  # noqa: RUF012
    """By their paths, what the job's own numbers are multiplied by."""

    def factor(self, path: str) -> float:
        return self.factors.get(path, 1.0)

    @property
    def code_strength(self) -> float:
        """What the numbers' codes are multiplied by before they reach the network."""
        return self.factor(CODES) if self.shape.is_coded else 0.0

    def times(self, factors: dict[str, float]) -> "Configuration":
        """Multiply some factors, and keep each within its range."""
        scaled = {
            path: float(np.clip(self.factor(path) * factor, RANGES[path].least, RANGES[path].most))
            for path, factor in factors.items()
        }
        return self.model_copy(update={"factors": self.factors | scaled})


@dataclass(frozen=True)
class Space:
    """The configurations that one job can have. Apart from the seed, only the fields in `vary` change."""

    spec: Spec
    sizes: list[LayerSizes]
    """The hidden layers to choose from, the job's own first and the largest last."""
    has_codes: bool
    """Whether any of the table's numbers has codes."""
    has_useless_columns: bool
    """Whether screening may vary, and enough columns look useless for that to be worth trying."""

    def own(self, *, is_screened: bool) -> Configuration:
        """Give the configuration that stands for the job's own spec."""
        shape = CandidateShape(hidden=self.spec.network.hidden, loss=self.spec.loss, is_screened=is_screened)
        return Configuration(shape=shape, seed=self.spec.seed)

    @cached_property
    def openings(self) -> list[Mutation]:
        """The large changes for round 2 onwards, in the order of what they tend to gain for their time.

        One is left out if it would change a field of the shape that this job may not vary.
        """
        less_decay = Mutation({"optimizer.weight_decay": 0.3}, {})
        # Without the codes, a network needs more steps to learn the same bends.
        slower = {"epochs": 3, "optimizer.weight_decay": 0.6}
        smoother = Mutation(slower, {"is_coded": False})
        with_codes = {"is_coded": True} if self._varies(CODES) else {}
        sharper = Mutation({"optimizer.learning_rate": 0.6, CODES: 3}, with_codes)
        wider = Mutation({}, {"hidden": self.sizes[1 % len(self.sizes)]})
        changes = (sharper, less_decay, wider, smoother)
        return [each for each in changes if each.shape.keys() <= self._choices.keys()]

    def offspring(
        self, parent: Configuration, best_epoch: int, round_number: int, random: np.random.Generator
    ) -> Configuration:
        """Mutate a parent as befits this round. `best_epoch` is where the parent's networks were best."""
        has_overfitted = best_epoch < EARLY_PEAK * self.spec.epochs * parent.factor("epochs")
        guided = MORE_REGULARIZED if has_overfitted else LONGER
        if self.is_opening(round_number):
            return self._mutated(parent, [guided, *self.openings][round_number - 1], random)
        mutations = [_random_mutation(random), self._random_reshaping(parent, random), guided]
        return self._mutated(parent, mutations[random.choice(len(mutations), p=MUTATION_CHANCES)], random)

    def is_opening(self, round_number: int) -> bool:
        """Tell whether this round's mutation is one of the fixed ones. Round 0 is the job's own spec."""
        return round_number <= 1 + len(self.openings)

    def sibling(self, other: Configuration, random: np.random.Generator) -> Configuration:
        """Give a random configuration with the other's shape and epochs, so it can train beside it."""
        mutation = _random_mutation(random)
        mutation.factors.pop("epochs", None)
        return self._mutated(other, mutation, random)

    def spec_of(self, configuration: Configuration) -> Spec:
        """Apply a configuration to the job's spec."""
        fields = self.spec.model_dump(mode="json") | {"seed": configuration.seed}
        for path, value in self._fields_of(configuration).items():
            put(fields, path, value, defaults={})
        return Spec.model_validate(fields)

    def candidate(self, configuration: Configuration, shared: SharedData) -> Candidate:
        """Make the candidate that trains a configuration on these rows."""
        encoding = shared.data.encoding
        # Each network multiplies each feature by its strength. `owners` has each feature's column.
        strengths = np.ones((self.spec.network_count, len(encoding.owners)))
        if configuration.shape.is_screened:
            strengths *= np.resize(shared.relevant_columns[:, encoding.owners], strengths.shape)
        strengths[:, encoding.coded] *= configuration.code_strength
        return Candidate(self.spec_of(configuration), strengths)

    def params_of(self, configuration: Configuration) -> Params:
        """Describe a configuration for the job's result, by the values of the fields that vary."""
        codes = {"code_strength": _rounded(configuration.code_strength)} if self._varies(CODES) else {}
        return self._fields_of(configuration) | codes

    def _mutated(
        self, parent: Configuration, mutation: Mutation, random: np.random.Generator
    ) -> Configuration:
        """Apply a mutation, without its factors on fields that may not vary, and draw a new seed."""
        factors = {path: factor for path, factor in mutation.factors.items() if self._varies(path)}
        shape = parent.shape.model_copy(update=mutation.shape)
        return parent.times(factors).model_copy(update={"shape": shape, "seed": int(random.integers(2**32))})

    def _random_reshaping(self, parent: Configuration, random: np.random.Generator) -> Mutation:
        """Draw a random mutation that also makes another choice for one field of the shape."""
        others = [
            {field: choice}
            for field, choices in self._choices.items()
            for choice in choices
            if choice != getattr(parent.shape, field)
        ]
        return _random_mutation(random)._replace(shape=others[random.integers(len(others))] if others else {})

    def _fields_of(self, configuration: Configuration) -> Params:
        """Give the configuration's value for each field of the spec that varies, by its path."""
        shape = configuration.shape
        own = self.spec.model_dump(mode="json", exclude={"inputs", "ignore"})
        fields: Params = {
            "network.hidden": list(shape.hidden),
            "network.screening": "always" if shape.is_screened else "never",
            "loss": shape.loss,
        }
        for path in filter(self._varies, (*RANGES, PATIENCE)):
            if path in ("epochs", PATIENCE):
                fields[path] = math.ceil(get(own, path) * configuration.factor("epochs"))
            elif path == "regularization.dropout":
                dropout = get(own, path)
                fields[path] = min(_rounded(dropout * configuration.factor(path)), max(dropout, MOST_DROPOUT))
            elif path != CODES:
                fields[path] = _rounded(get(own, path) * configuration.factor(path))
        return {path: value for path, value in fields.items() if self._varies(path)}

    @cached_property
    def _choices(self) -> dict[str, list[Any]]:
        """The values of each field of a shape that may vary."""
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


def larger_sizes(spec: Spec) -> list[LayerSizes]:
    """Give hidden layers that are twice as wide as the spec's, and then those with one layer more.

    The final model pads all its networks to the largest one's size. Only with ReLU can a layer be added
    without changing what a network computes, so with other activations the depth stays as it is.
    """
    if "network.hidden" not in (spec.vary or ()):
        return []
    wider = tuple(2 * units for units in spec.network.hidden)
    return [wider, (*wider, wider[-1])] if spec.network.activation == "relu" else [wider]


def _random_mutation(random: np.random.Generator) -> Mutation:
    """Draw log-normal changes for about half of the numbers."""
    chosen = [path for path in RANGES if random.random() < 0.5]
    return Mutation({path: math.exp(random.normal(0, RANGES[path].step)) for path in chosen}, {})


def _rounded(value: float) -> float:
    """Keep three significant digits, so that the value is easy to read and to post again."""
    return float(f"{value:.3g}")
