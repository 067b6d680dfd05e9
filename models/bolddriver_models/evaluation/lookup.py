"""Fills a model's `Lookup`, the table of the targets that training saw for each entity or row.

How far to trust the table is decided on the held-out rows. Each one that shares its key with other rows is
predicted as a later row of a known entity would be: from the targets of those others, and from networks that
trained on none of them. The weight of the networks that gives the lowest error is kept.

An entity's id is always looked up, since the networks do not get it. Whole rows are looked up only where that
lowers the held-out error markedly.

The table is part of every download, and the entry of a key that only one row has is that row's target. So
such keys are left out, unless they too lower the held-out error markedly. They do in a table whose rows come
in pairs: there a later row's only copy is a single training row.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bolddriver_answers.findings import Finding

from ..core.arrays import Numbering, Rows
from ..core.findings import TrainingFinding
from ..core.on_host import on_host
from ..encoding.lookup import Lookup, blended, blending_terms
from ..encoding.prepared import TrainingData
from ..spec import Spec
from ..validation.splits import find_copies, has_value, number_groups, training_rows
from .judged import JudgedRows

Sums = Annotated[NDArray[np.float64], "rows counts+values"]
"""Counts of rows, as `Lookup.counts` describes them, and then the sums of their targets."""

PRIOR_ROWS = 2.0 ** np.arange(-12, 7)
"""These are the weights that are tried for the networks' prediction."""
MOST_TRIED_CELLS = 2**20
"""They are tried on at most this many predicted values, which bounds the time."""
# These are rules of thumb.
FEWEST_COPIES = 20
"""Whole rows are looked up only if at least so many held-out rows have a copy."""
LEAST_GAIN = 0.05
"""They must also lower the error over all held-out rows by this share, since the model then holds targets.
So must the keys of single rows, beyond what the others gain."""
MOST_SHARED_KEYS = 0.01
"""At most this share of the held-out rows may have the key of a row that their fold trained on. With more,
new rows would be taken for known ones, and the score would not be the model's."""
MOST_SUMS = 2**23
"""A table of whole rows holds at most this many numbers, which take 64 MiB."""


class Trial(NamedTuple):
    """How a table did on the held-out rows."""

    prior_rows: float = 1.0
    """The best weight for the networks' prediction."""
    gains: bool = False
    """Whether the table lowers the error markedly."""
    needs_single_rows: bool = False
    """Whether it would do markedly worse without the keys that only one row has."""


def fit_lookup(
    spec: Spec, data: TrainingData, held_out: JudgedRows | None, final_data: TrainingData
) -> Lookup | None:
    """Gives the model's table, or None if it is to have none.

    Args:
        spec: The job's spec.
        data: The rows that were validated.
        held_out: Their predictions, fold after fold, unless the job has no score.
        final_data: The rows that the model learned from, which differ from `data` after a refit.
    """
    if not spec.lookup:
        return None
    # Only a job with `init_from` has one already. Its keys are kept, so that its table can be.
    earlier = final_data.encoding.lookup
    if earlier:
        return _filled(earlier, final_data)
    # A key that holds a monotone input would break its order. The recipe sees to that, except where a job
    # inherits `lookup` from a parent whose table turned out empty.
    if spec.monotone and spec.looked_up_column in (None, *spec.monotone):
        return None
    if column := spec.looked_up_column:
        trial = _try_out(data, held_out, number_groups(data.table[column])) if held_out else Trial()
        return _filled(_keyed(final_data, [column], trial, rounded=False), final_data)

    columns = data.encoding.columns
    copies = find_copies(data.table, columns, data.truth)
    if held_out is None or copies is None or np.sum(np.bincount(copies)[copies] > 1) < FEWEST_COPIES:
        return None
    if (copies.max() + 1) * held_out.predicted.shape[1] > MOST_SUMS:
        return None
    trial = _try_out(data, held_out, copies)
    if not trial.gains or _confuses_rows(_keyed(data, columns, trial, rounded=True), data):
        return None
    return _filled(_keyed(final_data, columns, trial, rounded=True), final_data)


def lookup_finding(spec: Spec, lookup: Lookup) -> Finding:
    """Tells the person what the model remembers, and what its score is for."""
    column = spec.looked_up_column
    what = f"values of {column!r}" if column else "different rows"
    singles = "" if lookup.keeps_single_rows else ", unless only one training row had it"
    detail = (
        f"The model keeps the targets of {len(lookup.keys):,} {what}, and uses them when one comes again. "
        f"The score and the intervals are for new ones. Whoever has a download and knows one of them can "
        f"read its target{singles}. To keep no targets, set `lookup` to false."
    )
    return TrainingFinding.LOOKUP.finding(detail, column)


def _keyed(data: TrainingData, columns: list[str], trial: Trial, *, rounded: bool) -> Lookup:
    """Gives an empty table whose keys are made of these inputs."""
    places = [place for place, name in enumerate(data.encoding.columns) if name in columns]
    lookup = Lookup.keyed_by(places, _fed(data, places), trial.prior_rows, rounded=rounded)
    return lookup.model_copy(update={"keeps_single_rows": trial.needs_single_rows})


def _fed(data: TrainingData, places: list[int]) -> list[NDArray[Any]]:
    """Gives the arrays of `Encoding.feed` for these inputs, and empty ones in the places of the others."""
    codes = enumerate(data.encoding.inputs)
    return [code.feed(data.table[code.column]) if place in places else np.zeros(0) for place, code in codes]


def _keys(lookup: Lookup, data: TrainingData) -> Annotated[NDArray[np.int64], "rows"]:
    """Gives each row's key, or -1 for a row that must not be remembered.

    That is a row with a category that the encoding lacks, since it would stand for every such category. It is
    also a row without an id.
    """
    fed = _fed(data, lookup.places)
    with on_host():
        keys = lookup.keys_of(fed)[:, 0]
    for place in lookup.places:
        code = data.encoding.inputs[place]
        if code.type == "category":
            keys[fed[place][:, 0] == 0] = -1
        if not lookup.rounded:
            keys[~has_value(data.table[code.column])] = -1
    return keys


def _counts_needed(data: TrainingData) -> int:
    """Tells how many counts of rows a key needs."""
    return data.truth.shape[1] if np.isnan(data.truth).any() else 1


def _sums_of_rows(data: TrainingData, rows: Rows, counts: int) -> Sums:
    """Gives what each of these rows adds to its key's sums. It counts by its weight in the loss."""
    weights = np.ones(len(data.truth)) if data.loss_weights is None else data.loss_weights
    classes, truth = data.encoding.target.classes, data.truth[rows]
    targets = truth == np.arange(len(classes)) if classes else truth
    known = ~np.isnan(truth[:, :counts])
    return np.hstack([known, np.nan_to_num(targets)]) * (weights[rows, None] / weights.mean())


def _added_up(sums: Sums, groups: Numbering, count: int) -> Sums:
    members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), (count, len(groups)))
    return members @ sums


def _try_out(data: TrainingData, held_out: JudgedRows, groups: Numbering) -> Trial:
    """Predicts each held-out row with the help of the other rows of its key, and tells how that went.

    `groups` numbers all of the job's rows, so that those of one entity, or copies, share a number.
    """
    rows = np.concatenate([fold.validation for fold in data.folds])
    counts = _counts_needed(data)
    groups, own = groups[rows], _sums_of_rows(data, rows, counts)
    others = _added_up(own, groups, groups.max() + 1)[groups] - own
    other_rows = np.bincount(groups)[groups] - 1
    repeated = int(np.count_nonzero(other_rows))
    tried = slice(None, None, 1 + held_out.predicted.size // MOST_TRIED_CELLS)
    judged, with_singles = held_out.take(tried), others[tried]
    without_singles = with_singles * (other_rows[tried, None] > 1)

    def error(sums: Sums, prior_rows: float) -> float:
        terms = blending_terms(sums, counts, prior_rows)
        return float(judged.errors(blended(judged.predicted, terms, counts)).score)

    # However well so many rows agree, the next class may differ about once in as many.
    least = 1 / max(repeated, 1) if data.encoding.target.vocabulary else 0

    def best(sums: Sums) -> tuple[float, float]:
        """Gives the lowest error, and the weight that reaches it."""
        return min((error(sums, each), float(each)) for each in PRIOR_ROWS[least <= PRIOR_ROWS])

    full, reduced = best(with_singles), best(without_singles)
    needs_single_rows = full[0] < (1 - LEAST_GAIN) * reduced[0]
    lowest, prior_rows = full if needs_single_rows else reduced
    gains = lowest <= (1 - LEAST_GAIN) * judged.errors().score and repeated >= FEWEST_COPIES
    return Trial(prior_rows, bool(gains), needs_single_rows)


def _confuses_rows(lookup: Lookup, data: TrainingData) -> bool:
    """Tells whether held-out rows have the keys of training rows, as those do that differ only in a text."""
    keys = _keys(lookup, data)
    shared = sum(np.isin(keys[held], keys[train][keys[train] >= 0]).sum() for train, held in data.folds)
    return bool(shared > MOST_SHARED_KEYS * sum(len(held) for _, held in data.folds))


def _filled(lookup: Lookup, data: TrainingData) -> Lookup | None:
    """Enters the training rows. They replace what the table had for their keys, as a new price does.

    It gives None if the table stays empty.
    """
    keys, rows = _keys(lookup, data), training_rows(data.folds)
    rows = rows[keys[rows] >= 0]
    if not lookup.keeps_single_rows:
        _, key_of_row, sizes = np.unique(keys[rows], return_inverse=True, return_counts=True)
        # A key that a parent's table has was had by other rows before.
        rows = rows[(sizes[key_of_row] > 1) | np.isin(keys[rows], lookup.keys)]
    counts = max(lookup.counts, _counts_needed(data))
    own = _sums_of_rows(data, rows, counts)
    is_kept = ~np.isin(lookup.keys, keys[rows])
    kept = lookup.sums[is_kept]
    # A parent's single count stands for each value's.
    kept = np.hstack([kept[:, :1].repeat(counts - lookup.counts, axis=1), kept]).reshape(-1, own.shape[1])
    distinct, groups = np.unique(np.concatenate([lookup.keys[is_kept], keys[rows]]), return_inverse=True)
    if not len(distinct):
        return None
    sums = _added_up(np.vstack([kept, own]), groups, len(distinct))
    return lookup.model_copy(update={"keys": distinct, "sums": sums, "counts": counts})
