"""Drift: whether later rows are spread as the training rows were, column by column.

The warnings of `profiles.py` catch what is plainly broken, even in one row. This looks closer, at many rows.
A change counts only if it is too much for chance, which guards small tables, and large enough to matter,
which guards large ones.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bolddriver_answers.drift import ColumnDrift
from bolddriver_answers.findings import Finding
from bolddriver_tables.table import Cells, Table
from bolddriver_tables.wording import quote

from ..core.findings import InputFinding
from ..encoding.columns.base import ColumnCode
from ..encoding.encoding import Encoding
from ..encoding.profiles import Tally, typical_size
from .histograms import Categories, Counts, Gaps, Histogram, Histograms, Numbers
from .shares import ROWS_IN_A_BIN, Samples

FALSE_ALARMS = 0.01
"""About how often chance alone may flag any of a table's columns."""
SMALLEST_FACTOR = 1.15
SMALLEST_INDEX = 0.1
FEWEST_FOR_A_FACTOR = 20

UNSEEN = (InputFinding.UNSEEN_CATEGORIES, InputFinding.MANY_UNSEEN_CATEGORIES)
PHRASES = {
    "value": "values are",
    "length": "texts' lengths are",
    "common_words": "texts' shares of common words are",
}


class Verdict(NamedTuple):
    score: float
    changes: list[str]
    """A sentence for each that counts."""


def compare(encoding: Encoding, histograms: Histograms | None, tables: Iterable[Table]) -> list[ColumnDrift]:
    """The most changed first. Without histograms, only the profiles' warnings tell."""
    columns = [
        _Column(code, histograms.inputs[place] if histograms else [])
        for place, code in enumerate(encoding.inputs)
    ]

    def counted() -> Iterator[Table]:
        for table in tables:
            yield table
            for column in columns:
                column.add(table[column.code.column])

    findings: dict[str | None, list[Finding]] = {name: [] for name in encoding.columns}
    for finding in encoding.inspect(counted()):
        findings[finding.column].append(finding)
    drifts = [column.judge(findings[column.code.column], FALSE_ALARMS / len(columns)) for column in columns]
    return sorted(drifts, key=lambda drift: (not drift.drifted, -drift.score))


class _Column:
    def __init__(self, code: ColumnCode, histograms: list[Histogram]) -> None:
        self.code = code
        self._comparisons = [_Comparison(code, each) for each in histograms]

    def add(self, cells: Cells) -> None:
        for comparison in self._comparisons:
            comparison.add(cells)

    def judge(self, findings: list[Finding], chance: float) -> ColumnDrift:
        # Gaps seldom change by chance, so only the other histograms share the allowance.
        chance /= max(1, len(self._comparisons) - 1)
        verdicts = [each.judge(chance) for each in self._comparisons]
        changes = self._changes(verdicts)
        warnings = [each for each in findings if each.level == "warning"]
        told = [each.detail for each in findings if each.code in UNSEEN or not changes]
        drifted = bool(changes or warnings)
        return ColumnDrift(
            name=self.code.column,
            score=max((verdict.score for verdict in verdicts), default=0.0),
            drifted=drifted,
            detail=" ".join([*changes, *told] if drifted else [self._unchanged(), *told]),
        )

    def _changes(self, verdicts: list[Verdict]) -> list[str]:
        """Of an array's elements, only the one that changed most is described."""
        if not (self.code.shape and verdicts):
            return [change for verdict in verdicts for change in verdict.changes]
        gaps, *of_elements = verdicts
        elements = [
            each.histogram.element for each in self._comparisons if isinstance(each.histogram, Numbers)
        ]
        changed = {element: each for element, each in zip(elements, of_elements, strict=True) if each.changes}
        if not changed:
            return gaps.changes
        most = max(changed, key=lambda element: changed[element].score)
        lead = f"Element {most} has changed."
        if len(changed) > 1:
            lead = f"Of {len(elements)} elements {len(changed)} have changed, element {most} the most."
        return [*gaps.changes, lead, *changed[most].changes]

    def _unchanged(self) -> str:
        if self.code.type == "date":
            return "No change that matters. Later dates are ordinary, and do not count."
        return "No change that matters."


class _Comparison:
    """One histogram of the training rows, and the same of the later rows."""

    def __init__(self, code: ColumnCode, histogram: Histogram) -> None:
        self.histogram = histogram
        self._code = code
        self._samples = Samples(np.array(histogram.counts), np.zeros(len(histogram.counts), int))
        self._tally = Tally()

    def add(self, cells: Cells) -> None:
        if isinstance(self.histogram, Numbers):
            values = self.histogram.read(cells)
            counts = self.histogram.bin(np.sort(values))
            if self.histogram.scale:
                self._tally.add_numbers(values, self.histogram.scale)
        else:
            counts = self.histogram.count(self._code, cells)
        self._samples = self._samples._replace(now=self._samples.now + counts)

    def judge(self, chance: float) -> Verdict:
        if not all(each.any() for each in self._samples):
            return Verdict(0.0, [])
        match self.histogram:
            case Gaps():
                return self._judge_gaps(self.histogram, chance)
            case Categories():
                return self._judge_categories(self.histogram, chance)
            case Numbers(measure="date"):
                return self._judge_dates(self.histogram, chance)
            case _:
                return self._judge_numbers(self.histogram, chance)

    def _judge_gaps(self, histogram: Gaps, chance: float) -> Verdict:
        share = self._samples.most_changed(Samples(*(each[1:] for each in self._samples)), chance)
        if share is None:
            return Verdict(self._samples.stability().score, [])
        what = ["have a gap", *(f"say {quote(word)}" for word in histogram.words)][share.place]
        return Verdict(share.score, [share.sentence(f"rows {what}")])

    def _judge_categories(self, histogram: Categories, chance: float) -> Verdict:
        before, now = self._samples
        # Rare categories count as one, with the unseen, since it is chance which of them a sample holds.
        is_common = before + now >= ROWS_IN_A_BIN
        is_common[0] = False
        whole = Samples(*(np.append(each[is_common], each[~is_common].sum()) for each in self._samples))

        # Some values are expected to be new, and fewer than that are no change.
        profile = self._code.profile
        expected = before.astype(float)
        expected[0] += before.sum() * profile.unseen_share / (1 - profile.gap_share)
        expected[0] = min(expected[0], now[0] / now.sum() * before.sum())
        # Chernoff's bound has room for about ten groups.
        share = self._samples.most_changed(Samples(expected, now), chance / max(1, is_common.sum() / 10))
        if share is None:
            return _overall(whole, chance, "The mix of categories has changed, though none by much alone.")
        what = quote(histogram.written(self._code, share.place)) if share.place else "new to the model"
        return Verdict(max(share.score, whole.stability().score), [share.sentence(f"values are {what}")])

    def _judge_dates(self, histogram: Numbers, chance: float) -> Verdict:
        """New rows' dates are later as a matter of course, so only more early ones are a change."""
        before, now = (_below_edges(each) for each in self._samples)
        as_before = before * self._samples.now.sum() / self._samples.before.sum()
        share = self._samples.most_changed(Samples(before, np.maximum(now, as_before)), chance)
        if share is None:
            return Verdict(0.0, [])
        return Verdict(share.score, [share.sentence(f"dates are before {histogram.written(share.place)}")])

    def _judge_numbers(self, histogram: Numbers, chance: float) -> Verdict:
        are = PHRASES[histogram.measure]
        groups = (
            np.concatenate([each[1::2], _below_edges(each[::-1])[::-1], _below_edges(each)])
            for each in self._samples
        )
        share = self._samples.most_changed(Samples(*groups), chance)
        if share is None:
            score, changes = _overall(self._samples, chance, f"The {are} spread otherwise than in training.")
        else:
            side, edge = divmod(share.place, len(histogram.edges))
            where = f"{('exactly', 'above', 'below')[side]} {histogram.written(edge)}"
            score = max(share.score, self._samples.stability().score)
            changes = [share.sentence(f"{are} {where}")]
        if shift := self._shift(histogram, chance):
            changes.insert(0, f"The {are} {typical_size(shift)}.")
        return Verdict(score, changes)

    def _shift(self, histogram: Numbers, chance: float) -> float | None:
        """Of the numbers' logarithms, if it counts."""
        scale = histogram.scale
        if scale is None or min(scale.count, self._tally.non_zero) < FEWEST_FOR_A_FACTOR:
            return None
        shift, error = scale.shift(self._tally, self._tally.non_zero)
        beyond_chance = error * math.sqrt(-2 * math.log(chance))
        return shift if abs(shift) >= max(math.log(SMALLEST_FACTOR), beyond_chance) else None


def _overall(samples: Samples, chance: float, change: str) -> Verdict:
    stability = samples.stability()
    counts = stability.score >= SMALLEST_INDEX and stability.chance < chance
    return Verdict(stability.score, [change] if counts else [])


def _below_edges(counts: Counts) -> Counts:
    return np.cumsum(counts)[:-1:2]
