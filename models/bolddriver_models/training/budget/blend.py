"""The candidates that make up the model so far."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from ...core.arrays import Rows
from ...encoding.prepared import TrainingData
from ...network.architecture import Architecture
from ...network.fitted import FittedNetworks
from ...network.padding import padded
from ...search.candidates import Candidate, Hidden
from ...search.ensemble_selection import Evidence, Jury
from ...spec import Spec
from ...validation.splits import find_units, inner_parts, unit_times
from ..checkpoints import Checkpoint

MOST_NETWORKS = 40
MOST_WEIGHTS = 2**23
FEWEST_SEATS = 4
"""A size of network that leaves room for fewer is not tried."""


class Entry(BaseModel):
    """A candidate that has trained."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    candidate: Candidate
    best_epoch: int
    epochs: int
    seconds: float
    score: float = np.inf


class Seating(BaseModel):
    entries: dict[int, Entry] = {}
    """Those that have a seat, by their candidates' seeds."""
    seats: list[list[int]] = []
    """For each part of the held-out rows, who holds its seats. More seats are a larger share."""


class Blend:
    def __init__(
        self,
        spec: Spec,
        data: TrainingData,
        larger: Sequence[Hidden],
        most_weights: int,
        saved: Checkpoint | None,
    ) -> None:
        self._spec = spec
        self._data = data
        self._parts = _halves(spec, data) if len(data.folds) == 1 else None
        self._jury = Jury(data, self._parts)
        self._most_weights = min(most_weights, MOST_WEIGHTS)
        self.sizes = [
            spec.network.hidden,
            *(each for each in larger if self._seats_for(each) >= FEWEST_SEATS),
        ]
        self._seating, self._weights, self._evidence = _unpack(saved) if saved else (Seating(), {}, {})
        self._first: Evidence = saved["first"] if saved else np.zeros(0)
        """The first candidate's, which all others are held against."""

    @property
    def entries(self) -> dict[int, Entry]:
        return self._seating.entries

    @property
    def shares(self) -> dict[int, float]:
        """Of the model, the largest first."""
        counts = Counter(key for seats in self._seating.seats for key in seats)
        ranked = sorted(counts, key=lambda key: (-counts[key], self.entries[key].score))
        return {key: counts[key] / counts.total() for key in ranked}

    @property
    def score(self) -> float:
        means = [np.mean([self._evidence[key] for key in seats], axis=0) for seats in self._seating.seats]
        return self._jury.fair_error(means)

    def weight_count(self, *others: Hidden) -> int:
        """Of the model with all its seats, if candidates of these sizes join it."""
        sizes = [*others, *(entry.candidate.shape.hidden for entry in self.entries.values())]
        networks = sum(map(len, self._seating.seats)) * self._spec.network.members
        return networks * max(map(self.size_of, sizes), default=0)

    def size_of(self, hidden: Hidden) -> int:
        return Architecture.of(self._spec, self._data.encoding, hidden).size

    def offer(self, entry: Entry, networks: FittedNetworks, expected: int) -> None:
        """The first offer sets the number of seats. More than the `expected` candidates would be wasted."""
        evidence = self._jury.evidence_of(networks)
        entry.score = self._jury.error(evidence)
        if np.isfinite(networks.weights).all() and (np.isfinite(entry.score) or not self.entries):
            if not self.entries:
                self._first = evidence
                count = min(self._seats_for(self.sizes[-1]), expected)
                self._seating.seats = [[entry.candidate.seed] * count for _ in range(self._jury.part_count)]
            self._admit(entry, networks.weights, evidence, range(self._jury.part_count))

    def merge(self, saved: Checkpoint) -> None:
        """Offers another blend's entries, each to the parts that chose it there."""
        seating, weights, evidence = _unpack(saved)
        for key, entry in seating.entries.items():
            parts = [part for part, seats in enumerate(seating.seats) if key in seats]
            self._admit(entry, weights[key], evidence[key], parts)

    def save(self) -> dict[str, Any]:
        arrays: dict[str, Any] = {"seating": self._seating.model_dump_json(), "first": self._first}
        for key in self.entries:
            arrays |= {f"weights.{key}": self._weights[key], f"evidence.{key}": self._evidence[key]}
        return arrays

    def networks(self) -> FittedNetworks:
        """They take the parts in turn."""
        shares = self.shares
        whole = self.joined(self._weights, self._data)
        if len(shares) == 1:
            return whole
        by_key = dict(zip(self._weights, np.split(whole.weights, len(self._weights)), strict=True))
        folds = len(self._data.folds)
        by_part = [
            np.concatenate([by_key[key][part % folds :: folds] for key in sorted(seats, key=[*shares].index)])
            for part, seats in enumerate(self._seating.seats)
        ]
        weights = np.stack(by_part, axis=1).reshape(-1, whole.architecture.size)
        return replace(whole, weights=weights, parts=self._parts)

    def seats_of_one_part(self) -> Counter[int]:
        """The whole blend's shares, as nearly as that many seats can give them."""
        ranked = sorted((key for seats in self._seating.seats for key in seats), key=[*self.shares].index)
        return Counter(ranked[:: self._jury.part_count])

    def joined(self, weights: dict[int, NDArray[Any]], data: TrainingData) -> FittedNetworks:
        """These entries' networks one after another, in the least architecture that holds them all."""
        sizes = [self.entries[key].candidate.shape.hidden for key in weights]
        architectures = [Architecture.of(self._spec, data.encoding, hidden) for hidden in sizes]
        largest = max(architectures, key=lambda each: each.size)
        parts = [padded(*each, largest) for each in zip(weights.values(), architectures, strict=True)]
        return FittedNetworks(largest, np.concatenate(parts), self._spec.build_loss(), data.encoding)

    def _admit(self, entry: Entry, weights: NDArray[Any], evidence: Evidence, parts: Sequence[int]) -> None:
        key, seats = entry.candidate.seed, self._seating.seats
        self.entries[key] = entry
        self._weights[key] = weights
        self._evidence[key] = evidence
        for part in parts:
            seats[part] = self._jury.admit(key, seats[part], self._evidence, self._first, part)
        for unseated in self.entries.keys() - {key for each in seats for key in each}:
            del self.entries[unseated], self._weights[unseated], self._evidence[unseated]

    def _seats_for(self, hidden: Hidden) -> int:
        networks_in_a_seat = self._jury.part_count * self._spec.network.members
        return max(1, min(MOST_NETWORKS, self._most_weights // self.size_of(hidden)) // networks_in_a_seat)


def _halves(spec: Spec, data: TrainingData) -> Rows:
    """Of a single fold's validation rows. Copies, groups and neighbours in time err alike, so share one."""
    held = data.folds[0].validation
    table = {name: cells.take(held) for name, cells in data.table.items()}
    how = spec.validation
    if how is None or how.order_by is None:
        return inner_parts(spec, table, data.encoding.columns, data.truth[held], 2)
    units = find_units(how, table, None, len(held))
    ends = np.empty(units.max() + 1)
    ends[units] = unit_times(table[how.order_by], units)
    return (np.argsort(np.argsort(ends, kind="stable")) * 2 // len(ends))[units]


def _unpack(saved: Checkpoint) -> tuple[Seating, dict[int, NDArray[Any]], dict[int, Evidence]]:
    seating = Seating.model_validate_json(str(saved["seating"]))
    weights = {key: saved[f"weights.{key}"] for key in seating.entries}
    return seating, weights, {key: saved[f"evidence.{key}"] for key in seating.entries}
