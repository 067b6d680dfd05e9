"""Reads a text as its character n-grams, each hashed to a bucket, like scikit-learn's `HashingVectorizer`.

N-grams need no splitting into words, so they suit any script. And hashing them takes only shifts and integer
arithmetic, so the downloads can do it too. For that, `tidied` and `hash_ngrams` are written on `ops`, which
is NumPy here and a graph there.

They work on *points*: the case-folded code points of all cells end to end, each cell closed by `END`. So a
whole batch of texts is one flat array, without any padding.
"""

from collections.abc import Iterable, Iterator
from typing import Annotated

import numpy as np
from scipy import sparse

from ...core.on_host import on_host
from ...core.tensors import Tensor, ops
from ..forms import Form

END = 0
BLANK = ord(" ")
UNKNOWN = 0xFFFD
"""Any character that the training text lacked reads as this one."""
NO_NGRAM = 0
"""The bucket of an n-gram that does not count. Its weights are 0, so the few that hash to it are lost."""

LENGTHS_ANYWHERE = (1, 2, 4)
"""N-grams of these lengths count wherever they start."""
LENGTHS_FROM_A_BLANK = (3, 5, 6, 8, 11)
"""These count only from the blank before a word, and so stand for words and their stems."""
BASE = 1_000_003
"""An n-gram's hash reads its points as the digits of a number in this base."""
SCRAMBLER = 48_271
"""The hash is then multiplied by this, which spreads neighbouring hashes over distant buckets."""
PRIME = 2**31 - 1
"""The rolling hash is taken modulo this, so that its products fit in 64 bits."""

MOST_CHARACTERS = 100_000
"""Only so many characters of a cell are read."""
POINTS_AT_ONCE = 2**16
"""About how many points are hashed in one step. It bounds the temporary arrays."""


def letters_in(texts: Iterable[str]) -> str:
    """Lists the distinct case-folded characters of these texts."""
    characters = set().union(*(text[:MOST_CHARACTERS] for text in texts)) - {"\0"}
    return "".join(sorted(set().union(*map(Form.FOLDED.of, characters))))


def point_of(letter: str) -> int:
    """Gives the code point of a letter. Any white space or control character is a blank."""
    return BLANK if letter.isspace() else max(ord(letter), BLANK)


def tidied(points: Annotated[Tensor, "points"]) -> Annotated[Tensor, "points"]:
    """Puts an `END` before the first cell too, and keeps blanks only between words, one at a time."""
    points = ops.pad(points, [[1, 0]])
    before_a_word = ops.greater(_ahead(points), BLANK)
    points = _keep(points, ops.logical_or(ops.not_equal(points, BLANK), before_a_word))
    after_a_word = ops.greater(ops.pad(points[:-1,], [[1, 0]]), BLANK)
    return _keep(points, ops.logical_or(ops.not_equal(points, BLANK), after_a_word))


def hash_ngrams(points: Tensor, buckets: int) -> Iterator[Tensor]:
    """Yields, for each length, the bucket of the n-gram that starts at each of the `tidied` points.

    An `END` reads as a blank. An n-gram may start or stop at one, but not pass over it into the next cell.
    """
    at_a_blank = ops.less_equal(points, BLANK)
    # This tells whether the n-gram is still within one cell. It starts as true everywhere.
    is_within = ops.greater_equal(points, END)
    hashes = ops.maximum(points, BLANK)
    for length in range(1, max(LENGTHS_FROM_A_BLANK) + 1):
        if length > 2:
            is_within = ops.logical_and(is_within, ops.not_equal(points, END))
        if length > 1:
            points = _ahead(points)
            hashes = ops.mod(hashes * BASE + ops.maximum(points, BLANK), PRIME)
        if length in LENGTHS_ANYWHERE + LENGTHS_FROM_A_BLANK:
            is_kept = is_within if length in LENGTHS_ANYWHERE else ops.logical_and(is_within, at_a_blank)
            scrambled = ops.mod(hashes * SCRAMBLER, PRIME)
            yield ops.where(is_kept, ops.mod(scrambled, buckets), NO_NGRAM)


def count_ngrams(texts: Iterable[str], letters: str, buckets: int) -> Iterator[sparse.csr_array]:
    """Yields a sparse matrix of texts × buckets for a few texts at a time.

    Each occurrence of an n-gram is an entry of 1, and entries for the same bucket are not yet summed.
    `letters` are the characters that training knew, from `letters_in`.
    """
    for folded in _folded_in_parts(texts, letters):
        with on_host():
            points = tidied(np.frombuffer(folded.encode("utf-32-le"), "<u4").astype(np.int64))
            found = np.column_stack([each.astype(np.int32) for each in hash_ngrams(points, buckets)])[:-1]
        (bounds,) = np.nonzero(points == END)
        # An empty cell is two ENDs in a row, and has no n-grams at all.
        found[bounds[:-1][np.diff(bounds) == 1]] = NO_NGRAM
        places = np.flatnonzero(found != NO_NGRAM)
        # `places` counts through `found` row by row, so each text's n-grams follow each other.
        starts = np.searchsorted(places, bounds * found.shape[1]).astype(np.int32)
        entries = np.ones(len(places), np.float32)
        yield sparse.csr_array((entries, found.take(places), starts), (len(bounds) - 1, buckets))


class _Folding(dict[int, str]):
    """A table for `str.translate` that folds case. It takes a character at a time, as the downloads must."""

    def __init__(self, letters: str) -> None:
        self._letters = set(letters)

    def __missing__(self, character: int) -> str:
        folded = Form.FOLDED.of(chr(character))
        if not all(each in self._letters or each.isspace() for each in folded):
            return chr(UNKNOWN)
        return self.setdefault(character, "".join(chr(point_of(each)) for each in folded))


def _folded_in_parts(texts: Iterable[str], letters: str) -> Iterator[str]:
    """Yields strings of a few folded texts end to end, each closed by `END`."""
    folding = _Folding(letters)
    part = []
    length = 0
    for text in texts:
        part.append(text[:MOST_CHARACTERS].translate(folding) + chr(END))
        length += len(part[-1])
        if length >= POINTS_AT_ONCE:
            yield "".join(part)
            part = []
            length = 0
    if part:
        yield "".join(part)


def _ahead(points: Tensor) -> Tensor:
    """Gives the point that follows each point."""
    return ops.pad(points[1:,], [[0, 1]])  # A symbolic tensor takes a slice only in a tuple.


def _keep(points: Tensor, kept: Tensor) -> Tensor:
    """Keeps the flagged points."""
    return ops.take(points, ops.nonzero(kept)[0], axis=0)
