"""What the loop asks of an optimizer, and the simplest kind: a rule from gradient to step."""

from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, cast

from ...core.settings import Settings
from ...core.tensors import Tensor
from ..state import Objective, Point, State

Memory = TypeVar("Memory")


class Clock(NamedTuple):
    epoch: Tensor
    """From 0."""
    key: Tensor
    """For random numbers. It differs at every step."""


class Kernel(NamedTuple):
    """Where a layer's matrix lies among the flat weights, row after row."""

    start: int
    rows: int
    columns: int


@dataclass(frozen=True)
class Optimizer(Generic[Memory]):
    @property
    def suits_interpreting(self) -> bool:
        """Whether its steps gain little from compiling, and its formula takes sizes that are tensors."""
        return False

    def for_kernels(self, kernels: tuple[Kernel, ...]) -> Self:
        """For a network whose hidden layers have these. Most optimizers take all weights alike."""
        return self

    def start(self, objective: Objective, weights: Tensor) -> Memory:
        raise NotImplementedError

    def step(self, objective: Objective, state: State, clock: Clock) -> tuple[State, Point]:
        """The state after one step, and the point that the step was taken from."""
        raise NotImplementedError

    def result(self, weights: Tensor, memory: Memory) -> Tensor:
        """The weights to judge and to keep."""
        return weights

    def without_momentum(self, memory: Memory) -> Memory:
        """The memory with nothing left that would repeat the last step."""
        return memory


class Rule(Optimizer[Memory]):
    """A pure function of the gradient and its own memory. `bolddriver.keras` offers the same ones."""

    def init(self, weights: Tensor) -> Memory:
        return cast(Memory, ())

    def update(self, point: Point, rate: Tensor, memory: Memory, clock: Clock) -> tuple[Tensor, Memory]:
        """The change to the weights, and the new memory."""
        raise NotImplementedError

    def start(self, objective: Objective, weights: Tensor) -> Memory:
        return self.init(weights)

    def step(self, objective: Objective, state: State, clock: Clock) -> tuple[State, Point]:
        point = objective.evaluate(state.weights)
        change, memory = self.update(point, state.rate, state.memory, clock)
        return state._replace(weights=state.weights + change, memory=memory), point


class OptimizerSettings(Settings):
    type: str

    full_batch: ClassVar[bool] = False
    """Needs every row in each step, and an objective that stands still."""
    curvature: ClassVar[bool] = False
    """Uses the objective's curvature, so needs it smooth, and runs in float64."""
    dense_matrix: ClassVar[bool] = False
    """Holds a matrix of weights × weights."""

    def build(self) -> Optimizer[Any]:
        raise NotImplementedError

    @property
    def rate(self) -> float:
        """The `learning_rate`, or 0 for an optimizer that sizes its own steps."""
        return getattr(self, "learning_rate", 0.0)

    @property
    def copies_of_weights(self) -> int:
        """About how many a training holds at once."""
        return 16
