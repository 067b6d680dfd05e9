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
from bolddriver_store.store import Store

from .refusals import ProblemCode, Refusal, blaming, invalid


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


def check_reading(store: Store, owner: int, dataset_id: str | None, expected: str | None) -> None:
    """Refuses to use a model on a request's data set, if that is no longer read as `expected`."""
    if expected is None:
        return
    if dataset_id is None:
        raise invalid("/dataset_id", "`expected_reading` is about a data set, so it needs a `dataset_id`.")
    with blaming("/dataset_id"):
        current_reading(store.datasets.get(owner, dataset_id), expected)
