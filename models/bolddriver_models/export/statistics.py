"""Computes a row's text scores and target encodings inside a download's graph.

Together these features are called statistics. Training learns their tables (see `encoding/statistics/`):

- A text's scores come from a linear model on its hashed character n-grams. The table has a row of weights for
  each hash bucket, and a cell's scores are the normalised sum of its n-grams' rows.
- A target encoding is ln(1 + count of rows) and the smoothed mean target of a category, or of a pair of
  categories. The table is sorted by an integer key that stands for the category or the pair.

The service looks both up with NumPy and SciPy. This module does the same with tensor operations, and shares
the tables and the hashing with it.
"""

from typing import Annotated

import numpy as np

from ..core.tensors import Tensor, ops
from ..encoding.categories import GAP
from ..encoding.encoding import Encoding
from ..encoding.forms import Form
from ..encoding.sorted_keys import find_keys
from ..encoding.statistics import ngrams
from ..encoding.statistics.target_encoding import Positions, TargetEncoder, counts_and_means
from ..encoding.statistics.text import TextEncoder, normalized
from .characters import CELL_END, Alphabet, Codes
from .runtime import Runtime


def read_statistics(
    encoding: Encoding, inputs: list[Tensor], positions: Positions, runtime: Runtime
) -> Annotated[Tensor, "rows statistics"]:
    """Returns the text scores, and then the target encodings.

    `inputs` are the raw columns, and a *place* is an index among them. `positions` has, by the place of each
    column of strings, the number that stands for each row's category.
    """
    assert encoding.statistics
    parts = []
    if text := encoding.statistics.text:
        alphabet = Alphabet([text.letters], [Form.FOLDED])
        codes = runtime.split(alphabet, [inputs[place] for place in text.places])
        scores = _scores(text, _points(alphabet, codes), runtime)
        is_filled = _is_filled(encoding, text.places, positions)
        parts.append(ops.reshape(scores * is_filled, (-1, len(text.owners))))
    if means := encoding.statistics.means:
        parts.append(_means(means, positions, runtime))
    return ops.concatenate(parts, axis=1)


def _points(alphabet: Alphabet, codes: Codes) -> Annotated[Tensor, "points"]:
    """Turns the cells into the folded Unicode code points that n-grams are made of.

    `codes` has an integer for each character as written (see `characters.py`), and `CELL_END` after each
    cell. In the result the cells stay end to end, with `ngrams.END` before, between and after them.
    """
    # Number the characters within each cell, and drop those past the limit.
    is_end = ops.equal(codes, CELL_END)
    ends = ops.cast(is_end, "int64")
    starts = ops.pad(ops.cast(ops.nonzero(is_end)[0], "int64") + 1, [[1, 0]])
    # The first running sum numbers all characters from 1, and the second tells each one's cell.
    counted = ops.cumsum(ends * 0 + 1) - ops.take(starts, ops.cumsum(ends) - ends, axis=0)
    is_read = ops.logical_or(is_end, ops.less_equal(counted, ngrams.MOST_CHARACTERS))
    symbols = alphabet.fold(ops.take(codes, ops.nonzero(is_read)[0], axis=0))
    # This is indexed by symbol. It begins with NOTHING (which folding drops), OTHER_CHARACTER and CELL_END.
    points = [ngrams.UNKNOWN, ngrams.UNKNOWN, ngrams.END, *map(ngrams.point_of, alphabet.symbols)]
    return ngrams.tidied(ops.take(np.array(points, np.int64), symbols, axis=0))


def _scores(code: TextEncoder, points: Tensor, runtime: Runtime) -> Annotated[Tensor, "cells outcomes"]:
    """Sums the table's rows over each cell's n-grams, and normalises the sums. Cells go row by row.

    The table's first column only serves `normalized`. Each of the others gives one score.
    """
    columns, buckets, width = code.table.shape
    is_bound = ops.equal(points, ngrams.END)
    # The text columns' tables are stacked, so each point needs the first row of its own column's.
    first_rows = (ops.cumsum(ops.cast(is_bound, "int64")) - 1) % columns * buckets
    table = runtime.table(code.table.reshape(-1, width), "text")
    # There is a tensor for each length of n-gram, with the weights of the one that starts at each point.
    first, *others = (table(first_rows + each) for each in ngrams.hash_ngrams(points, buckets))
    # Each cell's sum is the difference of two running sums, which need float64 to keep its digits.
    running = ops.pad(ops.cumsum(ops.cast(sum(others, first), "float64"), axis=0), [[1, 0], [0, 0]])
    bounds = ops.nonzero(is_bound)[0]
    at_bounds = ops.take(running, bounds, axis=0)
    # A cell scores 0 if the part that is read is all blanks, even though the cell is no gap.
    has_letters = ops.cast(ops.greater(ops.diff(bounds), 1), "float64")
    return normalized(at_bounds[1:, :] - at_bounds[:-1, :]) * ops.reshape(has_letters, (-1, 1))


def _is_filled(encoding: Encoding, places: list[int], positions: Positions) -> Annotated[Tensor, "cells 1"]:
    """Returns 0 for each text cell that is a gap (a missing value, however spelled), and 1 for any other."""
    gaps = np.array([encoding.categories[place].position(GAP) for place in places], np.int64)
    is_filled = ops.not_equal(ops.concatenate([positions[place] for place in places], axis=1), gaps)
    return ops.reshape(ops.cast(is_filled, "float64"), (-1, 1))


def _means(
    code: TargetEncoder, positions: Positions, runtime: Runtime
) -> Annotated[Tensor, "rows statistics"]:
    """Finds each row's keys in the sorted table, and returns their target encodings.

    A key that is not in the table gets the extra last row of `code.sums`.
    """
    places = find_keys(code.keys, ops.reshape(code.keys_of(positions), (-1, 1)), runtime.table, "keys")
    statistics = runtime.table(counts_and_means(code.sums[:, None]), "means")(places)
    return ops.cast(ops.reshape(statistics, (-1, len(code.sources))), "float64")
