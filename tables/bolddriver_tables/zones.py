"""This keeps times from shifting when some come with a time zone and others without.

A column of dates is stored as seconds since 1970. A time with a zone is converted to UTC, and one without is
stored as its clock reads. So `14:00-04:00` becomes 18:00, while `14:00` stays. Either way works, but a model
that learned from one and is given the other would be four hours off. A column's notation therefore records
its `zones`, and later times are read to match:

    training had     a later `14:00`         a later `14:00-04:00`
    none             14:00                   14:00, with a finding
    utc              14:00, with a finding   18:00
    offsets          refused                 18:00
    mixed            14:00                   18:00
    not recorded     14:00                   18:00, with a finding

The refusal is because nothing tells that time's offset, which changes with the place and the season.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.options import Zones
from bolddriver_tables.wording import quote

Seconds = Annotated[NDArray[np.float64], "rows"]

ZONE_BELONGS = (
    "a time with its zone belongs, such as 2024-03-05T14:00-05:00, since the model was trained on those"
)


@dataclass(frozen=True)
class Times:
    """These are one column's times as they were written, before their zones are applied."""

    clocks: Seconds
    """Each time as its clock reads, in seconds since 1970. A missing value is NaN."""
    offsets: Seconds
    """How far each clock is ahead of UTC, or NaN if the cell names no zone."""

    @property
    def _lacks_zone(self) -> NDArray[np.bool_]:
        return np.isnan(self.offsets) & ~np.isnan(self.clocks)

    @property
    def _is_off_utc(self) -> NDArray[np.bool_]:
        return np.abs(self.offsets) > 0

    @property
    def zones(self) -> Zones:
        """Tell which zones these times have. A column in UTC may leave some of them out, at no harm."""
        if self._is_off_utc.any():
            return "mixed" if self._lacks_zone.any() else "offsets"
        return "none" if np.isnan(self.offsets).all() else "utc"

    def seconds(self, zones: Zones | None) -> Seconds:
        """Return the values to store, for a column whose notation has these `zones`."""
        return self.clocks if zones == "none" else self.clocks - np.nan_to_num(self.offsets)

    def refused_row(self, zones: Zones | None) -> int | None:
        """Return the first row that cannot be read for a model whose training table had these `zones`."""
        return int(self._lacks_zone.argmax()) if zones == "offsets" and self._lacks_zone.any() else None

    def findings(self, zones: Zones | None, name: str, cite: Callable[[int], str]) -> list[Finding]:
        """Say what was assumed in reading the times for these `zones`. `cite` quotes a row's cell."""
        code = ReaderFinding.TIME_ZONE
        if zones == "none" and (rows := self._is_off_utc).any():
            remark = "The model was trained without zones, so the clock is read as written, without the zone."
        elif zones is None and (rows := self._is_off_utc).any():
            remark = (
                "It is converted to UTC, since the model has no record of zones. If it was trained on local "
                "times without zones, leave the zone out."
            )
        elif zones == "mixed" and self.zones == "mixed":
            rows = self._lacks_zone
            remark = "That has no zone, while other times do, so it counts as UTC."
        elif zones == "none" and (rows := self.offsets == 0).any():
            code = ReaderFinding.ASSUMED_UTC
            remark = "The model was trained without zones. If those were local times, give local times."
        elif zones == "utc" and (rows := self._lacks_zone & (self.clocks % 86_400 != 0)).any():
            code = ReaderFinding.ASSUMED_UTC
            remark = "That has no zone, so it counts as UTC, like the column's other times."
        else:
            return []
        return [code.finding(f"Column {quote(name)} has {cite(int(rows.argmax()))}. {remark}", name)]
