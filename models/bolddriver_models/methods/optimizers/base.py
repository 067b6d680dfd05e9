"""The interface between the training loop and an optimizer.

An optimizer runs inside the compiled loop, for many networks at once, so it cannot keep anything in
attributes. What it carries from step to step, such as momentum, is its *memory*: a tuple of tensors that the
loop hands back to it. This is how optax works.

Most optimizers are a `Rule`, which turns one gradient into one step. The others try several points in each
step; see `descent.py`.
"""

from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, cast

from ...core.settings import Settings
from ...core.shapes import PerNetwork, Weights
from ...core.tensors import Tensor
from ..state import Objective, Point, State

Memory = TypeVar("Memory")


class StepInfo(NamedTuple):
    """What a rule may need to know about the step that it is taking."""

    epoch: Tensor
    """The current epoch, counted from 0."""
    key: PerNetwork
    """A key for `randomness.py` that differs at every step."""


class Kernel(NamedTuple):
    """Where a layer's weight matrix lies among a network's flat weights. It is stored row after row."""

    start: int
    rows: int
    columns: int


class Optimizer(Generic[Memory]):
    """Whatever moves the weights so as to lower the objective."""

    @property
    def suits_interpreting(self) -> bool:
        """Tells whether the loop may run as a plain TensorFlow graph, without being compiled by XLA.

        That needs steps that gain little from compiling, and a formula that works while the sizes of the
        layers are unknown. `engine/programs.py` makes the choice.
        """
        return False

    def for_kernels(self, kernels: tuple[Kernel, ...]) -> Self:
        """Gives the optimizer for a network whose hidden layers have these weight matrices.

        Only Muon needs to know them. The others treat all weights alike.
        """
        return self

    def start(self, objective: Objective, weights: Weights) -> Memory:
        """Gives the memory for the first step."""
        raise NotImplementedError

    def step(self, objective: Objective, state: State, step_info: StepInfo) -> tuple[State, Point]:
        """Takes one step. Gives the new state, and the point that the step was taken from."""
        raise NotImplementedError

    def result(self, weights: Weights, memory: Memory) -> Tensor:
        """Gives the weights to validate and to keep, which an averaging optimizer holds in its memory."""
        return weights

    def without_momentum(self, memory: Memory) -> Memory:
        """Clears whatever in the memory would repeat the last step. The bold driver needs that after undoing
        an epoch.
        """
        return memory


class Rule(Optimizer[Memory]):
    """An optimizer that computes one gradient for each step. A subclass supplies `update`, and maybe `init`.

    Those two never call the objective, so `bolddriver.keras` can wrap a rule as a Keras optimizer.
    """

    def init(self, weights: Weights) -> Memory:
        """Gives the first memory, which by default is empty."""
        return cast(Memory, ())

    def update(
        self, point: Point, rate: PerNetwork, memory: Memory, step_info: StepInfo
    ) -> tuple[Weights, Memory]:
        """Gives the change to add to the weights, and the new memory."""
        raise NotImplementedError

    def start(self, objective: Objective, weights: Weights) -> Memory:
        return self.init(weights)

    def step(self, objective: Objective, state: State, step_info: StepInfo) -> tuple[State, Point]:
        point = objective.evaluate(state.weights)
        change, memory = self.update(point, state.rate, state.memory, step_info)
        return state._replace(weights=state.weights + change, memory=memory), point


class OptimizerSettings(Settings):
    """What a spec says about its optimizer. The flags tell the recipes which other settings it can be used
    with.
    """

    type: str

    full_batch: ClassVar[bool] = False
    """Whether it needs every row in each step, and an objective without noise."""
    curvature: ClassVar[bool] = False
    """Whether it uses the objective's curvature. It then needs a smooth objective, and runs in float64."""
    dense_matrix: ClassVar[bool] = False
    """Whether it holds a matrix of weights × weights, which limits the size of the network."""

    def build(self) -> Optimizer[Any]:
        """Gives what the loop runs. That is these settings themselves, unless a subclass wraps them."""
        assert isinstance(self, Optimizer)
        return self

    @property
    def rate(self) -> float:
        """Gives the `learning_rate`, or 0 for an optimizer that sizes its own steps."""
        return getattr(self, "learning_rate", 0.0)

    @property
    def copies_of_weights(self) -> int:
        """Estimates how many arrays as large as the weights training holds, for the limit on memory."""
        return 16
