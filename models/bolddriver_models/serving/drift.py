"""Drift: whether later rows are distributed as the training rows were, column by column.

The *plain findings* that come with every prediction (`Encoding.inspect`) catch what is plainly broken, such
as another unit, even in one row. This looks closer, at many rows. They are counted into the bins of the
histograms that the model keeps of its training rows, and `shares.py` tests the two sets of counts. A column
has drifted if any of its histograms has changed, or if a plain finding about it is a warning.

A change counts only if it is significant, which guards small tables from false alarms, and large enough to
matter, which guards large ones. `alpha` is always the chance of a false alarm that one test is allowed. The
allowance for the whole table is divided among its columns and their histograms (Bonferroni's correction).
"""

import math
from collections import Counter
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
from ..encoding.profiles import CellCounts, typical_size
from .histograms import Categories, Counts, Gaps, Histogram, Histograms, Numbers
from .shares import Samples

FALSE_ALARMS = 0.003
"""This is the allowance for a whole table. A histogram has up to three tests that each take all of its part,
so chance alone flags some column in up to 1% of batches. `benchmarks/drift.py` measures that."""
SMALLEST_SCALE_FACTOR = 1.15
"""Numbers' typical size must have grown or shrunk by this factor to be reported. It is a rule of thumb."""
SMALLEST_STABILITY_INDEX = 0.1
"""By convention, a population stability index from 0.1 on is a moderate change."""
FEWEST_FOR_A_FACTOR = 20
"""Each sample needs so many numbers other than 0 for that factor to be estimated."""
MOST_UNKNOWN_CATEGORIES = 200_000
"""At most so many of a column's unknown categories are counted apart, which bounds the memory."""

UNSEEN = (InputFinding.UNSEEN_CATEGORIES, InputFinding.MANY_UNSEEN_CATEGORIES)
"""These plain findings quote categories that training never saw, which no histogram can."""
PHRASES = {
    "value": "values are",
    "length": "texts' lengths are",
    "common_words": "texts' shares of common words are",
}
"""These are the subject and the verb of a sentence about a histogram of numbers, by what it measures."""


class _Change(NamedTuple):
    """The result of testing one histogram."""

    score: float
    """This is a population stability index, which is 0 for samples that are alike."""
    sentences: list[str]
    """There is one sentence for each change that counts, and none if nothing drifted."""


def compare(encoding: Encoding, histograms: Histograms | None, tables: Iterable[Table]) -> list[ColumnDrift]:
    """Test each input column over these batches of rows, and list the most changed first.

    Without histograms, as for a model of bolddriver 0.1.0, only the plain findings can tell.
    """
    columns = [
        _ColumnTest(code, histograms.inputs[index] if histograms else [])
        for index, code in enumerate(encoding.inputs)
    ]

    def counted() -> Iterator[Table]:
        """Pass each batch on to `inspect`, which refuses a column of the wrong type, and then count it."""
        for table in tables:
            yield table
            for column in columns:
                column.add(table[column.code.column])

    findings: dict[str | None, list[Finding]] = {name: [] for name in encoding.columns}
    for finding in encoding.inspect(counted()):
        findings[finding.column].append(finding)
    drifts = [
        column.conclude(findings[column.code.column], FALSE_ALARMS / len(columns)) for column in columns
    ]
    return sorted(drifts, key=lambda drift: (not drift.drifted, -drift.score))


class _ColumnTest:
    """The tests of all of one column's histograms. The first is always that of its gaps, or empty cells."""

    def __init__(self, code: ColumnCode, histograms: list[Histogram]) -> None:
        self.code = code
        self._tests = [_HistogramTest(code, each) for each in histograms]

    def add(self, cells: Cells) -> None:
        for test in self._tests:
            test.add(cells)

    def conclude(self, findings: list[Finding], alpha: float) -> ColumnDrift:
        """Say whether the column has drifted, given the plain findings about it too."""
        # The gaps cannot change by chance if training had none, and then use up none of the allowance.
        alpha /= max(1, len(self._tests) - (not self.code.profile.gap_share))
        results = [each.conclude(alpha) for each in self._tests]
        sentences = self._sentences(results)
        warnings = [each for each in findings if each.level == "warning"]
        # Where the histograms tell of a change, all plain findings but the `UNSEEN` would only repeat it.
        told = [each.detail for each in findings if each.code in UNSEEN or not sentences]
        drifted = bool(sentences or warnings)
        return ColumnDrift(
            name=self.code.column,
            score=max((result.score for result in results), default=0.0),
            drifted=drifted,
            detail=" ".join([*sentences, *told] if drifted else [self._unchanged(), *told]),
        )

    def _sentences(self, results: list[_Change]) -> list[str]:
        """Gather the tests' sentences.

        An array, which is a column with a `shape`, has a test for each element. Only the most changed of
        those is described.
        """
        if not (self.code.shape and results):
            return [change for result in results for change in result.sentences]
        gaps, *of_elements = results
        elements = [each.histogram.element for each in self._tests if isinstance(each.histogram, Numbers)]
        changed = {
            element: each for element, each in zip(elements, of_elements, strict=True) if each.sentences
        }
        if not changed:
            return gaps.sentences
        most = max(changed, key=lambda element: changed[element].score)
        lead = f"Element {most} has changed."
        if len(changed) > 1:
            lead = f"Of {len(elements)} elements {len(changed)} have changed, element {most} the most."
        return [*gaps.sentences, lead, *changed[most].sentences]

    def _unchanged(self) -> str:
        if self.code.type == "date":
            return "No change that matters. Later dates are ordinary, and do not count."
        return "No change that matters."


class _HistogramTest:
    """One histogram of the training rows, and the later rows as they are counted into the same bins."""

    def __init__(self, code: ColumnCode, histogram: Histogram) -> None:
        self.histogram = histogram
        self._code = code
        self._samples = Samples(np.array(histogram.counts), np.zeros(len(histogram.counts), int))
        self._magnitudes = CellCounts()
        """This sums the logarithms of the later numbers' absolute values, for `_shift`."""
        self._unknown = Counter[int]()
        """This counts the later rows of each category that the model does not know."""

    def add(self, cells: Cells) -> None:
        if isinstance(self.histogram, Numbers):
            values = self.histogram.read(cells)
            counts = self.histogram.bin(np.sort(values))
            if self.histogram.scale:
                self._magnitudes.add_numbers(values, self.histogram.scale)
        else:
            counts = self.histogram.count(self._code, cells)
        if isinstance(self.histogram, Categories) and counts[0]:
            for name, rows in self.histogram.count_unknown(self._code, cells).items():
                if name in self._unknown or len(self._unknown) < MOST_UNKNOWN_CATEGORIES:
                    self._unknown[name] += rows
        self._samples = self._samples._replace(now=self._samples.now + counts)

    def conclude(self, alpha: float) -> _Change:
        if not all(each.any() for each in self._samples):  # One of the samples has no values to test.
            return _Change(0.0, [])
        match self.histogram:
            case Gaps():
                return self._of_gaps(self.histogram, alpha)
            case Categories():
                return self._of_categories(self.histogram, alpha)
            case Numbers(measure="date"):
                return self._of_dates(self.histogram, alpha)
            case _:
                return self._of_numbers(self.histogram, alpha)

    def _of_gaps(self, histogram: Gaps, alpha: float) -> _Change:
        # Bin 0 holds the filled-in rows, and is not tested. Then come the gaps, and a bin for each word.
        share = self._samples.most_changed(Samples(*(each[1:] for each in self._samples)), alpha)
        if share is None:
            return _Change(self._samples.stability().score, [])
        what = ["have a gap", *(f"say {quote(word)}" for word in histogram.words)][share.group]
        return _Change(share.score, [share.sentence(f"rows {what}")])

    def _of_categories(self, histogram: Categories, alpha: float) -> _Change:
        before, now = self._samples
        whole = self._by_category(histogram).by_pooled_count()

        # Each category is also tested alone. Bin 0 holds those that the model does not know. Training has
        # none, yet some later values are bound to be new. So that bin is given the count to be expected, or
        # less if fewer came, which is no change.
        profile = self._code.profile
        expected = before.astype(float)
        expected[0] += before.sum() * profile.unseen_share / (1 - profile.gap_share)
        expected[0] = min(expected[0], now[0] / now.sum() * before.sum())
        share = self._samples.most_changed(Samples(expected, now), alpha)
        if share is None:
            return _overall(whole, alpha, "The mix of categories has changed, though none by much alone.")
        what = quote(histogram.written(self._code, share.group)) if share.group else "new to the model"
        return _Change(max(share.score, whole.stability().score), [share.sentence(f"values are {what}")])

    def _by_category(self, histogram: Categories) -> Samples:
        """Give the samples with bin 0 split up, so that each unknown category has a bin like any other."""
        names = list(histogram.unknown.keys() | self._unknown.keys())
        before, now = (
            [counts.get(name, 0) for name in names] for counts in (histogram.unknown, self._unknown)
        )
        if self._samples.before[0] != sum(before):  # A histogram of an older format did not split that bin.
            return self._samples
        # The rows past `MOST_UNKNOWN_CATEGORIES` are each taken for a category of its own.
        beyond = np.ones(self._samples.now[0] - sum(now))
        return Samples(
            np.concatenate([self._samples.before[1:], before, 0 * beyond]),
            np.concatenate([self._samples.now[1:], now, beyond]),
        )

    def _of_dates(self, histogram: Numbers, alpha: float) -> _Change:
        """Test for more early dates only, since new rows' dates are later as a matter of course."""
        before, now = (_below_edges(each) for each in self._samples)
        # Raising each later count to what training's share would give hides any fall from the test.
        as_before = before * self._samples.now.sum() / self._samples.before.sum()
        share = self._samples.most_changed(Samples(before, np.maximum(now, as_before)), alpha)
        if share is None:
            return _Change(0.0, [])
        return _Change(share.score, [share.sentence(f"dates are before {histogram.written(share.group)}")])

    def _of_numbers(self, histogram: Numbers, alpha: float) -> _Change:
        are = PHRASES[histogram.measure]
        # The groups of bins that are tested: the values at each edge, above each edge, and below each edge.
        groups = (
            np.concatenate([each[1::2], _below_edges(each[::-1])[::-1], _below_edges(each)])
            for each in self._samples
        )
        # An edge's three groups tell nearly the same, so they can share one part of the allowance.
        share = self._samples.most_changed(Samples(*groups), 3 * alpha)
        if share is None:
            score, sentences = _overall(self._samples, alpha, f"The {are} spread otherwise than in training.")
        else:
            side, edge = divmod(share.group, len(histogram.edges))
            where = f"{('exactly', 'above', 'below')[side]} {histogram.written(edge)}"
            score = max(share.score, self._samples.stability().score)
            sentences = [share.sentence(f"{are} {where}")]
        if shift := self._shift(histogram, alpha):
            sentences.insert(0, f"The {are} {typical_size(shift)}.")
        return _Change(score, sentences)

    def _shift(self, histogram: Numbers, alpha: float) -> float | None:
        """Give the logarithm of the factor by which the numbers' typical size has changed, if that counts.

        The typical size is the geometric mean of the absolute values that are not 0.
        """
        scale = histogram.scale
        if scale is None or min(scale.count, self._magnitudes.non_zero) < FEWEST_FOR_A_FACTOR:
            return None
        shift, error = scale.shift(self._magnitudes, self._magnitudes.non_zero)
        # The chance of lying z standard errors off is below exp(−z² / 2), which is solved here for z.
        beyond_chance = error * math.sqrt(-2 * math.log(alpha))
        return shift if abs(shift) >= max(math.log(SMALLEST_SCALE_FACTOR), beyond_chance) else None


def _overall(samples: Samples, alpha: float, change: str) -> _Change:
    """Test all bins together, for when no single share has changed enough. `change` words the result."""
    stability = samples.stability()
    matters = stability.score >= SMALLEST_STABILITY_INDEX and stability.p_value < alpha
    return _Change(stability.score, [change] if matters else [])


def _below_edges(counts: Counts) -> Counts:
    """Count the values below each edge. The bins alternate between those below an edge and those at it."""
    return np.cumsum(counts)[:-1:2]
