"""What tells jobs, sweeps and models apart: their names and tags, their table and their target.

These are kept inside a row's JSON documents, in a different place for each kind. This module alone knows
where, both to read them and to change them. A row is a dict of its columns, and a model's has no `kind`.
"""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class Labels:
    """The name and the tags that a person gave. They have no bearing on training."""

    name: str | None
    tags: dict[str, str]

    def following(self, before: "Labels", after: "Labels") -> "Labels":
        """Gives a model's labels once those of its job have gone from `before` to `after`.

        The name and each tag follow the job's, except where the model had been given one of its own.
        """
        keys = self.tags | after.tags
        tags = {
            key: (after if self.tags.get(key) == before.tags.get(key) else self).tags.get(key) for key in keys
        }
        return Labels(
            after.name if self.name == before.name else self.name,
            {key: text for key, text in tags.items() if text is not None},
        )


def spec_of(row: Row) -> Row:
    """Gives the spec that names the row's table and target. A sweep's is its `base`."""
    if "card" in row:
        return row["card"]["spec"]
    return row["request"]["sweep"]["base"] if row["kind"] == "sweep" else row["request"]["spec"]


def targets_of(spec: Row) -> list[str]:
    return [spec["target"]] if isinstance(spec["target"], str) else spec["target"]


def labels_of(row: Row) -> Labels:
    holder = row["request"]["sweep"] if row.get("kind") == "sweep" else spec_of(row)
    return Labels(holder.get("name"), holder.get("tags", {}))


def relabelled(row: Row, labels: Labels) -> Row:
    """Gives the one column of the row that holds its labels, as it is with these labels in their place.

    A sweep's `base` is left alone. Its trials are resolved from that, and must stay alike while it runs.
    """
    column = "card" if "card" in row else "request"
    document = deepcopy(row[column])
    if "spec" in document:
        document["spec"] |= vars(labels)
    # A request as it was posted has only the fields that are set.
    if posted := document.get("posted") or document.get("sweep"):
        for field, value in vars(labels).items():
            if value:
                posted[field] = value
            else:
                posted.pop(field, None)
    return {column: document}
