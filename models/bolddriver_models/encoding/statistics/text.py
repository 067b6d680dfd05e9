"""Scores for text: a ridge regression of the target on the TF-IDF of its runs of characters."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy import sparse

from bolddriver_tables.table import Cells

from ...core.arrays import Mask, Rows
from ...core.tensors import Tensor
from ...validation.splits import training_rows
from .arrays import StoredArray
from .lesson import Lesson
from .ngrams import MOST_CHARACTERS, count_runs, letters_in
from .ridge import Matrix, solve_dual

FEWEST_BUCKETS = 2**10
MOST_BUCKETS = 2**18
MOST_WEIGHTS = 2**22
FEWEST_ROWS_OF_A_RUN = 2
MOST_FITTED_CHARACTERS = 2**24
MOST_FITTED_ROWS = 200_000
FIFTHS = 5


class TextCode(BaseModel):
    places: list[int]
    """Of the inputs that are read as text."""
    letters: str
    """Those of the training rows, folded. All others read as one unknown letter."""
    table: StoredArray
    """[columns, buckets, 1 + outcomes]: a bucket's IDF squared, then what it adds to each score."""

    @property
    def owners(self) -> list[int]:
        return [place for place in self.places for _ in range(self.table.shape[2] - 1)]

    def scores(self, columns: Sequence[Cells]) -> NDArray[np.float64]:
        """[rows, columns × outcomes]"""
        parts = zip(columns, self.table, strict=True)
        return np.hstack([_scores(cells, self.letters, table) for cells, table in parts], dtype=np.float64)


def normalized(sums: Tensor, xp: Any) -> Tensor:
    """Scores, from the sum of the table's rows over each cell's runs."""
    return sums[:, 1:] / xp.sqrt(sums[:, :1] + 1.0)


def cross_fit_text(
    places: list[int], columns: Sequence[Cells], lesson: Lesson, prior: TextCode | None = None
) -> tuple[TextCode, Matrix]:
    """The code for new rows, and [folds, rows, scores]. With a `prior`, the ridge learns what that misses."""
    rows = _sample(columns, np.flatnonzero(lesson.teachers(training_rows(lesson.folds))))
    texts = [_Distinct.of(cells.take(rows)) for cells in columns]
    outcomes = lesson.outcomes[rows]
    width = outcomes.shape[1]
    code = prior or _empty_code(places, texts, width)
    counts = [_counts(each.texts, code) for each in texts]
    if prior:
        known = prior.scores([cells.take(rows) for cells in columns])
        outcomes = outcomes - known.reshape(len(rows), len(columns), width).sum(axis=1, dtype=np.float32)
    else:
        code.table[:, :, 0] = [_idf(*each) ** 2 for each in zip(counts, texts, strict=True)]

    plan = _Plan.of(lesson)
    ridges = _fit_ridges(counts, texts, code.table[:, :, 0], outcomes, plan.masks[rows])
    table = code.table.copy()
    scores = []
    for cells, own, weights in zip(columns, table, ridges, strict=True):
        weights += own[:, None, 1:]
        by_ridge = _scores(cells, code.letters, np.hstack([own[:, :1], weights.reshape(len(own), -1)]))
        scores.append(plan.for_each_fold(by_ridge.reshape(len(by_ridge), -1, width)))
        own[:, 1:] = weights[:, plan.final].mean(axis=1)
    return code.model_copy(update={"table": table}), np.concatenate(scores, axis=2)


class _Distinct(NamedTuple):
    """A text that repeats is read once."""

    texts: list[str]
    places: Rows
    """Each row's among the texts."""

    @classmethod
    def of(cls, cells: Cells) -> Self:
        used, places = np.unique(cells.values, return_inverse=True)
        return cls([cells.spellings[each] for each in used], places)

    @property
    def characters(self) -> int:
        return sum(min(len(text), MOST_CHARACTERS) for text in self.texts)


class _Plan(NamedTuple):
    """Each fold has a ridge for each fifth of its training rows, which learns from the other fifths.

    With five random folds or more, those make the fifths. A ridge without two of them then serves both.
    """

    masks: Mask
    """[rows, ridges]"""
    choices: list[Rows]
    """For each fold, the ridge of each row, or -1 for a row that none of the fold's ridges learns from."""
    final: list[int]
    """The ridges whose mean scores new rows."""

    @classmethod
    def of(cls, lesson: Lesson) -> Self:
        fifths = lesson.parts % FIFTHS
        are_shared = len(lesson.folds) >= FIFTHS and not lesson.is_ordered
        for turn, fold in enumerate(lesson.folds if are_shared else []):
            fifths[fold.validation] = turn % FIFTHS
        ridges: dict[bytes, int] = {}
        choices = []
        for turn, fold in enumerate(lesson.folds):
            teachers = lesson.teachers(fold.train)
            if are_shared:
                teachers &= fifths != turn % FIFTHS
            choice = np.full(len(fifths), -1)
            for fifth in np.unique(fifths[teachers]):
                mask = teachers & (fifths != fifth)
                choice[teachers & ~mask] = ridges.setdefault(mask.tobytes(), len(ridges))
            choices.append(choice)
        masks = np.column_stack([np.frombuffer(each, bool) for each in ridges] or [fifths < 0])
        return cls(masks, choices, _used(choices[-1]) if lesson.is_ordered else [*range(masks.shape[1])])

    def for_each_fold(self, scores: Matrix) -> Matrix:
        """From [rows, ridges, outcomes]. A row without a ridge of its own gets the mean of its fold's."""
        folds = np.zeros((len(self.choices), len(scores), scores.shape[2]), np.float32)
        for fold, choice in zip(folds, self.choices, strict=True):
            if used := _used(choice):
                fold[:] = scores[:, used].mean(axis=1)
                fold[choice >= 0] = scores[choice >= 0, choice[choice >= 0]]
        return folds


def _used(choice: Rows) -> list[int]:
    return np.unique(choice[choice >= 0]).tolist()


def _sample(columns: Sequence[Cells], rows: Rows) -> Rows:
    """Few enough that the ridge's time and memory are bounded."""
    characters = sum(_Distinct.of(cells.take(rows)).characters for cells in columns)
    count = min(len(rows) * MOST_FITTED_CHARACTERS // max(characters, 1), MOST_FITTED_ROWS)
    return np.sort(np.random.default_rng(0).permutation(rows)[:count])


def _empty_code(places: list[int], columns: Sequence[_Distinct], outcomes: int) -> TextCode:
    wanted = max(FEWEST_BUCKETS, *(each.characters for each in columns))
    buckets = min(wanted, MOST_BUCKETS, MOST_WEIGHTS // (len(columns) * (1 + outcomes)))
    letters = letters_in(text for each in columns for text in each.texts)
    table = np.zeros((len(columns), buckets, 1 + outcomes), np.float32)
    return TextCode(places=places, letters=letters, table=table)


def _counts(texts: list[str], code: TextCode) -> sparse.csr_array:
    def merged() -> Iterator[sparse.csr_array]:
        for part in count_runs(texts, code.letters, code.table.shape[1]):
            part.sum_duplicates()
            yield part

    return sparse.vstack([*merged()], format="csr")


def _idf(counts: sparse.csr_array, column: _Distinct) -> NDArray[np.float64]:
    rows_with = np.bincount(column.places) @ counts.sign()
    idf = np.log((1 + len(column.places)) / np.maximum(rows_with, 1))
    return np.where(rows_with >= FEWEST_ROWS_OF_A_RUN, idf, 0)


def _fit_ridges(
    counts: list[sparse.csr_array],
    columns: Sequence[_Distinct],
    squares: Matrix,
    targets: Matrix,
    masks: Mask,
) -> Iterator[Matrix]:
    """One regression on all columns side by side. For each column, [buckets, ridges, outcomes]."""
    rows = len(targets)
    idfs = np.sqrt(squares / len(columns))
    useds = [np.flatnonzero(idf) for idf in idfs]
    runs = []
    spreads = []
    for count, column, square, idf, used in zip(counts, columns, squares, idfs, useds, strict=True):
        weighted = count[:, used]
        weighted.data *= idf[used][weighted.indices]
        runs.append(weighted)
        factors = normalized(np.column_stack([count @ square, np.ones(len(column.texts), np.float32)]), np)
        entries = factors[column.places, 0], column.places, np.arange(rows + 1)
        spreads.append(sparse.csr_array(entries, (rows, len(column.texts))))
    # A column's matrix is spread @ runs: from the distinct texts to the rows, each at its own length.
    pairs = list(zip(spreads, runs, strict=True))

    def gram(vectors: Matrix) -> Matrix:
        return np.add.reduce([spread @ (each @ (each.T @ (spread.T @ vectors))) for spread, each in pairs])

    dual = solve_dual(gram, targets, masks)
    for (spread, each), idf, used in zip(pairs, idfs, useds, strict=True):
        weights = np.zeros((len(idf), dual[0].size), np.float32)
        weights[used] = each.T @ (spread.T @ dual.reshape(rows, -1)) * idf[used, None]
        yield weights.reshape(len(idf), *dual.shape[1:])


def _scores(cells: Cells, letters: str, table: Matrix) -> Matrix:
    texts, places = _Distinct.of(cells)
    # A long text is a sum of many terms, which float32 would not keep to the downloads' precision.
    parts = [normalized(_sums(each, table), np) for each in count_runs(texts, letters, len(table))]
    return np.concatenate(parts, dtype=np.float32)[places]


def _sums(counts: sparse.csr_array, table: Matrix) -> NDArray[np.float64]:
    is_used = np.zeros(len(table), bool)
    is_used[counts.indices] = True
    return counts[:, is_used] @ table[is_used].astype(np.float64)
