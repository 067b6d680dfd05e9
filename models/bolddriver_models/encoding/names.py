"""Names for a model's inputs and layers."""

from collections.abc import Container


def unique(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def input_names(columns: list[str]) -> list[str]:
    """Each column's own name, but for what one of the formats forbids."""
    taken, names = set(columns), []
    for column in columns:
        allowed = column.replace("/", "_").replace(":", "_")
        names.append(column if allowed == column else unique(allowed, taken))
        taken.add(names[-1])
    return names
