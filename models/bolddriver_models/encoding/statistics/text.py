"""Scores for text: the prediction of a ridge regression on the TF-IDF of the text's character n-grams.

A network on a table cannot take hundreds of thousands of sparse inputs. So a linear model reads the text, and
the network gets that model's prediction of each *outcome* (the target as standardised columns) as an input.
This is known as stacking.

A ridge all but memorises the rows that it was fitted to. Scores for those rows would look far better than
scores for new text, and the network would trust them too much. So they are cross-fitted: every training row
is scored by a ridge that has not seen it. `_RidgePlan` says by which.

`ngrams.py` hashes each n-gram to a *bucket*. The IDF is multiplied into the stored weights, so that scoring a
text takes only a sum of table rows and one division, which the downloads can do too.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy import sparse

from bolddriver_tables.table import Cells

from ...core.arrays import Mask, Rows, RowWeights
from ...core.on_host import on_host
from ...core.tensors import Tensor, ops
from ...validation.splits import training_rows
from .arrays import StoredArray
from .ngrams import MOST_CHARACTERS, count_ngrams, letters_in
from .outcomes import FittingRows
from .ridge import Matrix, solve_dual

FEWEST_BUCKETS = 2**10
"""Between this and `MOST_BUCKETS`, there is one bucket for each character of training text in the longest
column. Every text column gets as many.
"""
MOST_BUCKETS = 2**18
MOST_WEIGHTS = 2**22
"""This bounds the tables of all text columns together, at 16 MiB."""
FEWEST_ROWS_OF_AN_NGRAM = 2
"""An n-gram of fewer rows gets no weight, as with scikit-learn's `min_df`."""
MOST_FITTED_CHARACTERS = 2**24
"""Beyond this much text, or `MOST_FITTED_ROWS`, the ridges learn from a sample. That bounds their time and
memory.
"""
MOST_FITTED_ROWS = 200_000
TEXT_INNER_FOLDS = 5
"""Text has fewer inner folds than categories have, since each one costs a regression."""


class TextEncoder(BaseModel):
    """The fitted weights of all text columns of a model."""

    places: list[int]
    """The indices of the inputs that are read as text."""
    letters: str
    """The case-folded characters of the training text. Any other character reads as one unknown letter."""
    table: Annotated[StoredArray, "columns buckets 1+outcomes"]
    """For each bucket, its IDF squared, and then what one occurrence adds to each score."""

    @property
    def owners(self) -> list[int]:
        """Gives the index of the input that each score comes from."""
        return [place for place in self.places for _ in range(self.table.shape[2] - 1)]

    def scores(self, columns: Sequence[Cells]) -> Annotated[NDArray[np.float64], "rows columns*outcomes"]:
        """Scores new rows, given the cells of the text columns."""
        parts = zip(columns, self.table, strict=True)
        return np.hstack([_scores(cells, self.letters, table) for cells, table in parts], dtype=np.float64)


def normalized(sums: Annotated[Tensor, "rows 1+outcomes"]) -> Annotated[Tensor, "rows outcomes"]:
    """Turns the sum of the table's rows over each text's n-grams into scores.

    The first column sums the squared IDFs, so its root is about the length of the TF-IDF vector. Dividing by
    it keeps long texts from getting large scores, and the added 1 keeps an empty text at 0.
    """
    return sums[:, 1:] / ops.sqrt(sums[:, :1] + 1.0)


def cross_fit_text(
    places: list[int], columns: Sequence[Cells], fitting_rows: FittingRows, earlier: TextEncoder | None = None
) -> tuple[TextEncoder, Annotated[Matrix, "folds rows columns*outcomes"]]:
    """Fits the ridges, and gives the weights to store and every fold's cross-fitted scores.

    `places` has the indices of the text inputs, and `columns` their cells. One ridge reads all columns
    together, and each column's score is its own part of the prediction.

    `earlier` holds the weights of the model in `init_from`. The ridges then learn only its residuals, and are
    added to it.
    """
    rows = _sample(columns, np.flatnonzero(fitting_rows.usable(training_rows(fitting_rows.folds))))
    texts = [_Distinct.of(cells.take(rows)) for cells in columns]
    outcomes = fitting_rows.outcomes[rows]
    width = outcomes.shape[1]
    code = earlier or _empty_code(places, texts, width)
    counts = [_counts(each.texts, code) for each in texts]
    if earlier:
        known = earlier.scores([cells.take(rows) for cells in columns])
        outcomes = outcomes - known.reshape(len(rows), len(columns), width).sum(axis=1, dtype=np.float32)
    else:
        code.table[:, :, 0] = [_idf(*each) ** 2 for each in zip(counts, texts, strict=True)]

    plan = _RidgePlan.of(fitting_rows)
    ridges = _fit_ridges(
        counts, texts, code.table[:, :, 0], outcomes, fitting_rows.weights[rows], plan.masks[rows]
    )
    table = code.table.copy()
    scores = []
    for cells, own, weights in zip(columns, table, ridges, strict=True):
        # `own` is this column's table: the squared IDF, and then the earlier weights, which may be 0.
        weights += own[:, None, 1:]
        by_ridge = _scores(cells, code.letters, np.hstack([own[:, :1], weights.reshape(len(own), -1)]))
        scores.append(plan.for_each_fold(by_ridge.reshape(len(by_ridge), -1, width)))
        own[:, 1:] = weights[:, plan.final].mean(axis=1)
    return code.model_copy(update={"table": table}), np.concatenate(scores, axis=2)


class _Distinct(NamedTuple):
    """The distinct texts of a column, so that one that repeats is read only once."""

    texts: list[str]
    places: Rows
    """The index of each row's text in `texts`."""

    @classmethod
    def of(cls, cells: Cells) -> Self:
        used, places = np.unique(cells.values, return_inverse=True)
        return cls([cells.spellings[each] for each in used], places)

    @property
    def characters(self) -> int:
        return sum(min(len(text), MOST_CHARACTERS) for text in self.texts)


class _RidgePlan(NamedTuple):
    """Which ridges to fit, and which of them scores each row in each outer fold of the cross-validation.

    An outer fold's training rows are dealt into inner folds. Each inner fold is scored by a ridge that learns
    from the others. The validation rows, which none of those ridges has seen, get the mean of their scores.

    With five outer folds that would take 25 ridges. But where the outer folds are random, they can serve as
    the inner folds too. The ridge that leaves out folds A and B then has two uses, so ten are enough:

        rows of fold           A       B       C       D       E
        this ridge             -       -     learns  learns  learns
        when A validates    (mean)  scored
        when B validates    scored  (mean)

    More than five outer folds are merged into five for this. Folds in time cannot share, since a ridge must
    never learn from the future.
    """

    masks: Annotated[Mask, "rows ridges"]
    """The rows that each ridge learns from."""
    choices: list[Rows]
    """For each outer fold, the ridge that scores each row. It is -1 for a row that none of the fold's ridges
    learns from.
    """
    final: list[int]
    """The ridges whose mean the model stores: all of them, or for folds in time those of the latest fold."""

    @classmethod
    def of(cls, fitting_rows: FittingRows) -> Self:
        inner_of_row = fitting_rows.inner_folds % TEXT_INNER_FOLDS
        are_shared = len(fitting_rows.folds) >= TEXT_INNER_FOLDS and not fitting_rows.is_ordered
        for outer, fold in enumerate(fitting_rows.folds if are_shared else []):
            inner_of_row[fold.validation] = outer % TEXT_INNER_FOLDS
        # Ridges are numbered by the rows that they learn from, so that equal ones are fitted once.
        ridges: dict[bytes, int] = {}
        choices = []
        for outer, fold in enumerate(fitting_rows.folds):
            usable = fitting_rows.usable(fold.train)
            if are_shared:
                usable &= inner_of_row != outer % TEXT_INNER_FOLDS
            choice = np.full(len(inner_of_row), -1)
            for inner_fold in np.unique(inner_of_row[usable]):
                mask = usable & (inner_of_row != inner_fold)
                choice[usable & ~mask] = ridges.setdefault(mask.tobytes(), len(ridges))
            choices.append(choice)
        # If no row is usable, there is one ridge that learns from nothing.
        masks = np.column_stack([np.frombuffer(each, bool) for each in ridges] or [inner_of_row < 0])
        final = _used(choices[-1]) if fitting_rows.is_ordered else [*range(masks.shape[1])]
        return cls(masks, choices, final)

    def for_each_fold(
        self, scores: Annotated[Matrix, "rows ridges outcomes"]
    ) -> Annotated[Matrix, "folds rows outcomes"]:
        """Picks each row's score in each outer fold. A row without a ridge of its own gets the mean of the
        fold's ridges.
        """
        folds = np.zeros((len(self.choices), len(scores), scores.shape[2]), np.float32)
        for fold, choice in zip(folds, self.choices, strict=True):
            if used := _used(choice):
                fold[:] = scores[:, used].mean(axis=1)
                fold[choice >= 0] = scores[choice >= 0, choice[choice >= 0]]
        return folds


def _used(choice: Rows) -> list[int]:
    """Lists the ridges that one outer fold uses."""
    return np.unique(choice[choice >= 0]).tolist()


def _sample(columns: Sequence[Cells], rows: Rows) -> Rows:
    """Draws as many of these rows as the ridges may learn from."""
    characters = sum(_Distinct.of(cells.take(rows)).characters for cells in columns)
    count = min(len(rows) * MOST_FITTED_CHARACTERS // max(characters, 1), MOST_FITTED_ROWS)
    return np.sort(np.random.default_rng(0).permutation(rows)[:count])


def _empty_code(places: list[int], columns: Sequence[_Distinct], outcomes: int) -> TextEncoder:
    """Sizes the table for these texts. Its weights are all 0."""
    wanted = max(FEWEST_BUCKETS, *(each.characters for each in columns))
    buckets = min(wanted, MOST_BUCKETS, MOST_WEIGHTS // (len(columns) * (1 + outcomes)))
    letters = letters_in(text for each in columns for text in each.texts)
    table = np.zeros((len(columns), buckets, 1 + outcomes), np.float32)
    return TextEncoder(places=places, letters=letters, table=table)


def _counts(texts: list[str], code: TextEncoder) -> sparse.csr_array:
    """Counts how often each bucket occurs in each text."""
    parts = []
    for part in count_ngrams(texts, code.letters, code.table.shape[1]):
        part.sum_duplicates()
        parts.append(part)
    return sparse.vstack(parts, format="csr")


def _idf(counts: sparse.csr_array, column: _Distinct) -> NDArray[np.float64]:
    """Gives each bucket's inverse document frequency over the rows, or 0 if it is too rare."""
    rows_with = np.bincount(column.places) @ counts.sign()
    idf = np.log((1 + len(column.places)) / np.maximum(rows_with, 1))
    return np.where(rows_with >= FEWEST_ROWS_OF_AN_NGRAM, idf, 0)


def _fit_ridges(
    counts: list[sparse.csr_array],
    columns: Sequence[_Distinct],
    squares: Matrix,
    targets: Matrix,
    row_weights: RowWeights,
    masks: Mask,
) -> Iterator[Annotated[Matrix, "buckets ridges outcomes"]]:
    """Fits each ridge to all text columns side by side, and yields the weights of one column after another.

    `squares` holds the squared IDFs. The weights come multiplied by the IDF, ready for the table.
    """
    rows = len(targets)
    # A weighted ridge is an ordinary one in which each row and its target are multiplied by this.
    roots = np.sqrt(row_weights, dtype=np.float32)
    # The division keeps a row's length near 1, however many columns stand side by side.
    idfs = np.sqrt(squares / len(columns))
    used_buckets = [np.flatnonzero(idf) for idf in idfs]
    ngram_weights = []
    spreads = []
    for count, column, square, idf, used in zip(counts, columns, squares, idfs, used_buckets, strict=True):
        weighted = count[:, used]
        weighted.data *= idf[used][weighted.indices]
        ngram_weights.append(weighted)
        with on_host():
            # With a sum of 1 in place of the scores, this gives the factor that normalises each text.
            factors = normalized(np.column_stack([count @ square, np.ones(len(column.texts), np.float32)]))
        entries = factors[column.places, 0] * roots, column.places, np.arange(rows + 1)
        spreads.append(sparse.csr_array(entries, (rows, len(column.texts))))
    # A column's TF-IDF matrix stays in two factors, so that a repeated text is held once. One has the n-grams
    # of the distinct texts, and the other spreads those texts over the rows and normalises them.
    pairs = list(zip(spreads, ngram_weights, strict=True))

    def gram(vectors: Matrix) -> Matrix:
        return np.add.reduce([spread @ (each @ (each.T @ (spread.T @ vectors))) for spread, each in pairs])

    dual = solve_dual(gram, targets * roots[:, None], masks)
    for (spread, each), idf, used in zip(pairs, idfs, used_buckets, strict=True):
        weights = np.zeros((len(idf), dual[0].size), np.float32)
        weights[used] = each.T @ (spread.T @ dual.reshape(rows, -1)) * idf[used, None]
        yield weights.reshape(len(idf), *dual.shape[1:])


@on_host()
def _scores(cells: Cells, letters: str, table: Matrix) -> Matrix:
    """Scores one column's cells by a table."""
    texts, places = _Distinct.of(cells)
    parts = [normalized(_sums(each, table)) for each in count_ngrams(texts, letters, len(table))]
    return np.concatenate(parts, dtype=np.float32)[places]


def _sums(counts: sparse.csr_array, table: Matrix) -> NDArray[np.float64]:
    """Sums the table's rows over each text's n-grams.

    A long text has too many terms for float32 to agree with the downloads, so the sum is in float64. Only the
    buckets that occur are copied for that.
    """
    is_used = np.zeros(len(table), bool)
    is_used[counts.indices] = True
    used = np.flatnonzero(is_used)
    renumbered = np.empty(len(table), np.int32)
    renumbered[used] = np.arange(len(used))
    entries = counts.data, renumbered.take(counts.indices), counts.indptr
    return sparse.csr_array(entries, (counts.shape[0], len(used))) @ table.take(used, axis=0).astype(
        np.float64
    )
