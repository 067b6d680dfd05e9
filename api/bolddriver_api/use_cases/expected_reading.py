"""Refuses a request that was made for a table as it was read before.

A data set keeps its id when its owner chooses another sheet or another type for a column. A request that was
prepared before that would then use other rows than those that its author saw. So answers carry a digest
of the reading options, and a request may send one back as `expected_reading`.

The file never changes, so the options settle the table. Going back to earlier options brings back their
digest.
"""

import hashlib
import json

from bolddriver_answers.datasets import TableReading
from bolddriver_store.records import Dataset

from .refusals import ProblemCode, Refusal


def current_reading(dataset: Dataset, expected: str | None = None) -> TableReading:
    """Says how the data set is read, and refuses the request if that is not the `expected` digest."""
    options = dataset.reading.request.options.model_dump(mode="json", exclude_defaults=True)
    digest = hashlib.sha256(json.dumps(options, sort_keys=True).encode()).hexdigest()[:16]
    if expected not in (None, digest):
        now = f"with the options {json.dumps(options, ensure_ascii=False)}" if options else "without options"
        raise Refusal(
            ProblemCode.READING_CHANGED,
            f"{dataset.name!r} is no longer read as `expected_reading` says, but {now}. "
            "Change it back, or look at it again.",
        )
    return TableReading(digest=digest, options=options)
