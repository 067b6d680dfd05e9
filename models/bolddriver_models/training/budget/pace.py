"""How long a round will take, by the rounds before it."""

from pydantic import BaseModel

from ...search.candidates import Shape

UNCODED_COST = 0.7


class Timing(BaseModel):
    shape: Shape
    candidates: int
    weights: int
    seconds_per_epoch: float
    is_own: bool
    """The job's own networks are another program than any round's."""


class Pace(BaseModel):
    timings: list[Timing] = []
    """The latest round of each program, in the order that they last ran."""
    compiling: float = 0.0
    """The longest that a round took to begin."""
    predicting: float = 0.0
    """For each weight of a model, the seconds to predict all rows."""

    def note(self, timing: Timing, compiling: float) -> None:
        earlier = self._find(timing.shape, timing.candidates)
        self.timings = [*(each for each in self.timings if each is not earlier), timing]
        self.compiling = max(self.compiling, compiling)

    def seconds_to_begin(self, shape: Shape, candidates: int) -> float:
        earlier = self._find(shape, candidates)
        return 0.0 if earlier and not earlier.is_own else self.compiling

    def seconds_per_epoch(self, shape: Shape, candidates: int, weights: int) -> float:
        """A shape that has not run is judged from the nearest that has."""

        def distance(timing: Timing) -> tuple[bool, ...]:
            differs = (getattr(timing.shape, field) != getattr(shape, field) for field in fields)
            return *differs, timing.candidates != candidates

        fields = ("is_screened", "is_coded", "hidden")
        nearest = min(reversed(self.timings), key=distance)
        coding = UNCODED_COST ** (int(nearest.shape.is_coded) - int(shape.is_coded))
        return (
            nearest.seconds_per_epoch * coding * candidates / nearest.candidates * weights / nearest.weights
        )

    def _find(self, shape: Shape, candidates: int) -> Timing | None:
        return next(
            (each for each in self.timings if (each.shape, each.candidates) == (shape, candidates)), None
        )
