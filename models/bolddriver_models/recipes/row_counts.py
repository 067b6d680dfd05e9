"""Counting the rows of a file that a job uses, and those that it loses on the way.

A row is lost if the reader takes it for a total, a comment or a heading, if it has no target, or if its
weight is 0. The counts are known when a job is posted, so a person hears of them before any training.
"""

from collections.abc import Mapping

import numpy as np

from bolddriver_answers.findings import Finding
from bolddriver_answers.work import RowCounts
from bolddriver_tables.findings import ReaderFinding

from ..core.findings import TrainingFinding
from ..encoding.targets import find_vocabulary, has_truth, read_truth
from ..spec import Spec
from .context import JobContext

LOST_SHARE = 0.1
"""Losing this share of the rows gets a warning. Like the next, it is a rule of thumb."""
FEWEST_LOST = 5
"""Fewer rows than this never do, since a short table with a total and a footnote is good input."""


def count_rows(spec: Spec, context: JobContext, skipped: Mapping[str, int]) -> RowCounts:
    """Counts the training table's rows. `skipped` has those that the reader left out, by its finding."""
    data = context.data
    has_weight = np.ones(data.rows, bool)
    if spec.row_weights is not None:
        has_weight = context.read_column(spec.row_weights).values > 0
    is_used = has_weight.copy()
    if all(data.column(name, "/target").missing for name in spec.targets):
        table = {name: context.read_column(name) for name in spec.targets}
        classes = find_vocabulary(spec.task, spec.targets, context.counts_in)
        is_used &= has_truth(read_truth(table, spec.targets, classes))
    totals = skipped.get(ReaderFinding.SKIPPED_TOTAL, 0)
    return RowCounts(
        read=data.rows + sum(skipped.values()),
        used=int(is_used.sum()),
        without_target=int((has_weight & ~is_used).sum()),
        without_weight=int((~has_weight).sum()),
        totals=totals,
        remarks=sum(skipped.values()) - totals,
    )


def lost_rows_findings(rows: RowCounts) -> list[Finding]:
    """Warns if many rows are lost. Those of weight 0 do not count, since the person has asked for that."""
    lost = rows.without_target + rows.totals + rows.remarks
    if lost < max(FEWEST_LOST, LOST_SHARE * (rows.used + lost)):
        return []
    remedies = {
        "fill in their targets": rows.without_target,
        "read the file with `keep_totals`": rows.totals,
        "read the file with `keep_comments` or `keep_headings`": rows.remarks,
    }
    advice = ", and ".join(remedy for remedy, count in remedies.items() if count)
    return [TrainingFinding.MANY_ROWS_LEFT_OUT.finding(f"{rows.summary} To use them, {advice}.")]
