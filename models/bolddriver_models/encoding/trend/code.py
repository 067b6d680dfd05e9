"""The arithmetic of a trend: taking it out of the targets, and putting it back into the predictions.

A network cannot carry a trend beyond its training rows, since its features of time level off there. So the
trend is taken out of the targets first, and the network learns what each row's target would have been at one
fixed time, the *origin*. With u the time since the origin, the model then predicts

    network's value × max((1 + proportional · u) × exp(exponential · u), least factor) + additive · u

At most one of a target's three slopes is not 0. Far ahead the trend is *damped*, by letting u level off:

    u |                 . - - - - - - -    bend + fade
      |             . '
      |           /                        bend
      |         /
      +-------/-------------------- time
           origin
"""

from collections.abc import Mapping
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import BaseModel

from ...core.arrays import Truth
from ...core.on_host import on_host
from ...core.tensors import Tensor, ops
from ..targets import TargetCode

Kind = Literal["additive", "proportional", "exponential"]
"""How a target changes with time. `additive` adds the same amount to every row. The other two multiply, and
so scale the seasons too: `proportional` by a factor that is a straight line, and `exponential` by one that
compounds."""
KINDS: tuple[Kind, ...] = get_args(Kind)

ByRow = Annotated[Tensor, "rows 1"]
Fed = Mapping[int, ByRow]
"""The arrays that `Encoding.feed` gives, by the index of their input."""
Values = Annotated[Tensor, "... rows values"]


class Trend(BaseModel):
    """A fitted trend. Times are in the units of the column of time, which for a date are seconds."""

    time: int
    """The index of the input that holds the time."""
    series: int | None = None
    """The index of the category input, such as a shop, whose values have slopes of their own, if any."""
    slopes: dict[Kind, list[list[float]]]
    """For each kind in use, the change in one unit of time. A table has a column for each predicted value.
    Its first row is for an unknown series, or for all rows if there is no `series`, and the others follow the
    positions of that input's categories."""
    first: float
    """The earliest training time. Earlier times count as this one."""
    last: float
    """The latest training time."""
    origin: float
    """The time at which the trend changes nothing. A row without a time gets no trend either."""
    bend: float
    """Up to this time the trend is followed in full."""
    fade: float
    """After the `bend`, the trend adds at most as much as it did in this length of time."""
    least_factor: float = 0.2
    """Dividing by a smaller factor would blow up the noise of the earliest rows. It is a rule of thumb."""

    @property
    def places(self) -> list[int]:
        """Lists the indices of the inputs that the trend depends on."""
        return [self.time] if self.series is None else [self.time, self.series]

    def restore(self, values: Values, target: TargetCode, fed: Fed) -> Values:
        """Puts the trend into the networks' values."""
        factor, shift = self._factor_and_shift(fed)
        return target.clipped(values * factor + shift)

    @on_host()
    def remove(self, truth: Truth, fed: Fed) -> Truth:
        """Gives what the targets would have been at the origin."""
        factor, shift = self._factor_and_shift(fed)
        return (truth - shift) / factor

    def _factor_and_shift(self, fed: Fed) -> tuple[Tensor, Tensor]:
        elapsed = self._elapsed(fed[self.time])
        change = {}
        for kind, table in self.slopes.items():
            slopes = np.array(table)
            if self.series is not None:
                slopes = ops.take(slopes, ops.squeeze(fed[self.series], 1), axis=0)
            change[kind] = elapsed * slopes
        factor = change.get("proportional", 0.0) + 1.0
        if "exponential" in change:
            factor = ops.exp(change["exponential"]) * factor
        if change.keys() - {"additive"}:
            factor = ops.maximum(factor, np.array([self.least_factor]))
        return factor, change.get("additive", 0.0)

    def _elapsed(self, times: ByRow) -> ByRow:
        """Gives u, the damped time since the origin."""
        # The constants are arrays, because Keras would round a plain float to float32.
        first, origin, bend, fade = np.array([[self.first], [self.origin], [self.bend], [self.fade]])
        times = ops.maximum(ops.where(ops.isnan(times), origin, times), first)
        in_full = ops.minimum(times, bend)
        if not self.fade:
            return in_full - origin
        return in_full - origin + (1.0 - ops.exp((in_full - times) / fade)) * fade
